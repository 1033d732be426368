"""The shipped photographs, as uint8 arrays. `max_side` scales one down."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..io.images import read_image

type Pixels = NDArray[np.uint8]

FOLDER = Path(__file__).parent

# Model-labelled lines of (x, y) points on china.jpg.
CHINA_STROKES = {
    "sky": [
        [(330, 30), (600, 60)],
        [(360, 130), (610, 160)],
        [(15, 20), (40, 60)],
        [(225, 55), (320, 112), (338, 185)],
    ],
    "building": [[(130, 112), (215, 75), (280, 108)], [(190, 130), (150, 220), (200, 300), (310, 370)]],
    "trees": [[(20, 380), (200, 400)], [(380, 380), (530, 320)], [(605, 190), (600, 380)], [(8, 200), (30, 230)]],
    "water": [[(355, 270), (440, 255), (535, 250)], [(350, 232), (400, 236)], [(52, 290), (62, 305)]],
}


def camera(*, max_side: int | None = None) -> Pixels:
    """A man with a camera, in gray. CC0, by Lav Varshney.

    >>> camera().shape
    (512, 512)
    """
    return read_image(FOLDER / "camera.png", max_side=max_side)


def astronaut(*, max_side: int | None = None) -> Pixels:
    """The astronaut Eileen Collins. Public domain, by NASA.

    >>> astronaut().shape
    (512, 512, 3)
    """
    return read_image(FOLDER / "astronaut.png", max_side=max_side)


def coffee(*, max_side: int | None = None) -> Pixels:
    """A cup of coffee. CC0, by Rachel Michetti.

    >>> coffee().shape
    (400, 600, 3)
    """
    return read_image(FOLDER / "coffee.png", max_side=max_side)


def chelsea(*, max_side: int | None = None) -> Pixels:
    """A cat. CC0, by Stefan van der Walt.

    >>> chelsea().shape
    (300, 451, 3)
    """
    return read_image(FOLDER / "chelsea.png", max_side=max_side)


def coins(*, max_side: int | None = None) -> Pixels:
    """Greek coins from Pompeii, in gray. From the Brooklyn Museum, with no known copyright restrictions.

    >>> coins().shape
    (303, 384)
    """
    return read_image(FOLDER / "coins.png", max_side=max_side)


def china(*, max_side: int | None = None) -> Pixels:
    """A pagoda above trees and a lake. CC BY 2.0, by danielbuechele.

    >>> china().shape
    (427, 640, 3)
    """
    return read_image(FOLDER / "china.jpg", max_side=max_side)


def horse(*, max_side: int | None = None) -> NDArray[np.bool_]:
    """A silhouette, True on the horse. CC0, by Andreas Preuss.

    >>> horse().shape
    (328, 400)
    """
    return read_image(FOLDER / "horse.png", max_side=max_side)[..., 0] < 128


def china_strokes(*, max_side: int | None = None) -> tuple[NDArray[np.int32], list[str]]:
    """Model-labelled strokes on `china`, and the names of their classes. An unmarked pixel is −1.

    >>> strokes, names = china_strokes()
    >>> names
    ['sky', 'building', 'trees', 'water']
    """
    rows, columns, _ = china(max_side=max_side).shape
    scale, canvas = columns / 640, Image.new("I", (columns, rows), -1)
    for label, lines in enumerate(CHINA_STROKES.values()):
        for line in lines:
            ImageDraw.Draw(canvas).line([(scale * x, scale * y) for x, y in line], label, max(1, round(7 * scale)))
    return np.array(canvas), list(CHINA_STROKES)
