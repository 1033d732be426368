"""A ten-part human figure, and a picture of it in which the best pose is the wrong one."""

from collections.abc import Sequence

import numpy as np
lazy from scipy import ndimage

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from .._runtime.streams import Rng, generator
from .appearance import part_costs, render
from .structure import Part, PictorialStructure

SIDE, SPACING, ANGLES, HEIGHT = 200, 2, 24, 150
# In degrees, for the parts of `human` in order. The figure waves with the arm on the right of the picture.
TRUE_ANGLES = (0, 180, -45, -15, 120, 165, -15, 0, 30, 0)
DECOY_ANGLES = (45, 75)
WAVING = [4, 5]
NECK = (20, 46)  # row and column of the states
CLUTTER = 60  # sticks
BLUR = 3.0  # pixels
STICK_BRIGHTNESS = 0.6  # set so that the decoy beats the arm narrowly


def human(height: float) -> list[Part]:
    """Torso, head, two arms and two legs of two parts each, for a figure so many pixels tall.

    Left and right are those of the picture, for an upright figure. The torso's pivot is the neck.

    Examples
    --------
    >>> [part.name for part in human(150)][:4]
    ['torso', 'head', 'left upper arm', 'left forearm']
    """
    unit = checks.number("height", height, 1, 1e6) / 100

    def part(name: str, size: tuple[float, float], parent: str, joint: tuple[float, float], *turn: float) -> Part:
        (length, width), (along, across), (angle, bend) = unit * np.array(size), unit * np.array(joint), turn
        return Part(name, length, width, parent=parent, joint=(along, across), angle=angle, bend=bend, slack=1.5 * unit)

    arms, legs = [], []
    for side, out in ("left", -1), ("right", 1):
        arms.append(part(f"{side} upper arm", (18, 5), "torso", (3, 10 * out), 75 * out, 50))
        arms.append(part(f"{side} forearm", (17, 4), f"{side} upper arm", (18, 0), 0, 60))
        legs.append(part(f"{side} thigh", (24, 7), "torso", (33, 5 * out), 15 * out, 30))
        legs.append(part(f"{side} shin", (24, 5.5), f"{side} thigh", (24, 0), 0, 40))
    return [Part("torso", 33 * unit, 17 * unit), part("head", (14, 10), "torso", (-2, 0), 180, 15), *arms, *legs]


class Scene(Result):
    """A gray picture, the model that scores it, and the pose that was drawn."""

    image: Floats
    model: PictorialStructure
    truth: Labels


def _relaxed_pose(model: PictorialStructure, degrees: Sequence[int]) -> Labels:
    """The pose with these angles in which every pivot is at rest."""
    pose = np.array([(angle * ANGLES // 360 % ANGLES, *NECK) for angle in degrees], np.int32)
    for i, parent in enumerate(model.parents[1:], 1):
        pose[i, 1:] = pose[parent, 1:] + np.round([spring.rest[pose[parent, 0]] for spring in model.springs[i][1:]])
    return pose


def cluttered_scene(*, rng: Rng = 0) -> Scene:
    """A waving figure among sticks and noise, with a model of ten parts on 100×100 positions and 24 angles.

    The waving arm is blurred, and two crisp sticks lie where an arm could be. With the default `rng` the MAP takes
    the sticks, while about one sample in seven takes the arm. Another `rng` gives other clutter and noise.

    Examples
    --------
    >>> scene = cluttered_scene()
    >>> scene.image.shape, scene.model.grid
    ((200, 200), (24, 100, 100))
    """
    random, parts, shape = generator(rng), human(HEIGHT), (SIDE, SIDE)
    skeleton = PictorialStructure(
        parts, np.zeros((len(parts), ANGLES, SIDE // SPACING, SIDE // SPACING)), spacing=SPACING
    )
    truth = _relaxed_pose(skeleton, TRUE_ANGLES)
    decoy = _relaxed_pose(skeleton, [*TRUE_ANGLES[:4], *DECOY_ANGLES, *TRUE_ANGLES[6:]])
    bars, widths = skeleton.segments([truth, decoy]), np.array([part.width for part in parts])
    waving = np.isin(range(len(parts)), WAVING)
    body = render(bars[0, ~waving], widths[~waving], shape).clip(0, 1)
    arm = ndimage.gaussian_filter(render(bars[0, waving], 1.3 * widths[waving], shape).clip(0, 1), BLUR)
    sticks = render(bars[1, waving], widths[waving], shape).clip(0, 1)
    starts, turns = random.uniform(0, SIDE, (CLUTTER, 2)), random.uniform(0, 2 * np.pi, CLUTTER)
    ends = starts + random.uniform(15, 35, (CLUTTER, 1)) * np.c_[np.cos(turns), np.sin(turns)]
    clutter = render(np.stack([starts, ends], axis=1), random.uniform(3, 7, CLUTTER), shape).clip(0, 1)
    layers = np.max([body, arm, STICK_BRIGHTNESS * sticks, 0.4 * clutter], axis=0)
    image = 0.2 + 0.6 * layers + 0.08 * random.normal(size=shape)
    costs = part_costs(image, parts, angles=ANGLES, spacing=SPACING, score="brightness")
    return Scene(image, PictorialStructure(parts, costs, spacing=SPACING), truth)
