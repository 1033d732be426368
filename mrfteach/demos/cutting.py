"""The live demo that you draw on: GrabCut from your box and scribbles, then perturb-and-MAP samples."""

from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image, ImageDraw

import mrfteach as mt

from .._runtime.streams import Rng
from ..labeling.grabcuts import BACKGROUND, OBJECT, Box
from ..viz.basics import COLORS
from .photograph import PERTURB_TEMPERATURE, Photograph
from .player import PANEL, Live, enlargement, live, side_by_side, slider

SAMPLES = 60
PAUSE_ON_CUT = 8  # frames for which the cut stays up before the samples begin
MARKS = {"object": OBJECT, "background": BACKGROUND}


@dataclass
class Drawing:
    """What the user has drawn, and what has been made of it so far."""

    scribbles: Image.Image
    box: Box | None = None
    changed: bool = False
    cut: Any = None
    shown: Any = None
    frames: int = 0
    temperature: float = 0.0
    caption: str = "Drag a box round the object."

    def add(self, tool: str, points: list[list[float]]) -> None:
        """Take a stroke of (x, y) points."""
        inside = np.clip(points, 0, self.scribbles.size).round().astype(int)
        if tool == "box":
            (left, top), (right, bottom) = np.sort(inside[[0, -1]], axis=0).tolist()
            self.box = top, left, bottom, right
        else:
            pen = ImageDraw.Draw(self.scribbles)
            pen.line(np.ravel(points).tolist(), MARKS[tool], width=7, joint="curve")
            pen.circle(points[0], 3, MARKS[tool])
        self.changed = True


def grabcut(picture: Any = None, *, rng: Rng = None) -> Live:
    """Draw a box and scribbles on a picture (array or file). The cut appears beside it, and then samples of it.

    >>> demo = grabcut(mt.datasets.coffee(max_side=100))
    >>> demo.state.add("box", [[12, 2], [81, 65]])
    >>> demo.advance()
    >>> demo.state.caption
    'The cut.'
    """
    photo = Photograph.of(mt.datasets.coffee() if picture is None else picture, PANEL)

    def step(drawing: Drawing, rng: Rng, tool: str, temperature: float) -> None:
        if drawing.changed:
            _cut(photo, drawing)
        elif drawing.shown is None or (drawing.frames >= PAUSE_ON_CUT + SAMPLES and temperature == drawing.temperature):
            raise StopIteration
        else:
            _sample(drawing, temperature, rng)

    def draw(drawing: Drawing) -> Any:
        result = photo.cut_out(np.zeros(photo.shape) if drawing.shown is None else drawing.shown)
        return side_by_side(_marked(photo, drawing), result), drawing.caption

    def heard(screen: Any, message: dict[str, Any], buffers: Any) -> None:
        if "stroke" in message:
            demo.state.add(tool.value, (np.array(message["stroke"]) / enlargement(photo.shape)).tolist())
            demo.wake()

    tool = widgets.ToggleButtons(options=["box", *MARKS], description="draw a", style={"button_width": "9em"})
    controls = {"tool": tool, "temperature": slider(PERTURB_TEMPERATURE, 0.5, 40, log=True)}
    demo = live(step, Drawing(Image.new("L", photo.shape[::-1])), draw=draw, controls=controls, fps=10, rng=rng)
    widgets.dlink((tool, "value"), (demo.screen, "tool"))
    demo.screen.on_msg(heard)
    return demo


def _cut(photo: Photograph, drawing: Drawing) -> None:
    drawing.changed = False
    try:
        drawing.cut = mt.labeling.grabcut(photo.rgb, box=drawing.box, scribbles=np.asarray(drawing.scribbles))
    except ValueError:  # half-way through a drawing, one of the two classes may still be empty
        drawing.shown, drawing.caption = None, "Drag a box round the object, or scribble on it and on the background."
    else:
        drawing.shown, drawing.frames, drawing.caption = drawing.cut.mask, 0, "The cut."


def _sample(drawing: Drawing, temperature: float, rng: Rng) -> None:
    if temperature != drawing.temperature:
        drawing.frames, drawing.temperature = min(drawing.frames, PAUSE_ON_CUT), temperature
    drawing.frames += 1
    if (number := drawing.frames - PAUSE_ON_CUT) > 0:
        drawing.shown = mt.perturb.sample(drawing.cut.model, 1, temperature=temperature, rng=rng).samples[0]
        drawing.caption = f"Perturb-and-MAP sample {number}."


def _marked(photo: Photograph, drawing: Drawing) -> Any:
    marks = drawing.scribbles.copy()
    if drawing.box:
        top, left, bottom, right = drawing.box
        ImageDraw.Draw(marks).rectangle((left, top, right, bottom), outline=3, width=2)
    inks = np.array([to_rgb(COLORS[name]) for name in ("black", "yellow", "blue", "sky")])
    return np.where(np.asarray(marks)[..., None] > 0, inks[np.asarray(marks)], photo.rgb)
