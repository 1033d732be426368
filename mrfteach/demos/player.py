"""`live`: animate any sampler in a notebook. The other demos are built on it."""

import copy
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from .._runtime import checks
from .._runtime.streams import Rng, generator

try:
    import anywidget
    import ipywidgets as widgets
    import traitlets
except ModuleNotFoundError as error:
    raise ImportError(f"the live demos need {error.name}: install mrfteach with its `lab` extra") from error

PANEL, GUTTER = 440, 8  # two pictures of this width fit a notebook


class Screen(anywidget.AnyWidget):
    """A canvas that reports each frame that it has painted, and each stroke drawn on it if it has a `tool`."""

    _esm = Path(__file__).with_name("screen.js").read_text(encoding="utf-8")
    frame: Any = traitlets.Dict({"number": 0}).tag(sync=True)
    fps = traitlets.Float().tag(sync=True)
    tool = traitlets.Unicode().tag(sync=True)


class Live(widgets.VBox):
    """A running demo, as `live` makes it. `.state` is the current state, and `.steps` counts the steps to it."""

    def __init__(
        self,
        step: Callable[..., Any],
        init: Any,
        draw: Callable[[Any], Any],
        controls: dict[str, Any],
        fps: float,
        rng: Rng,
    ) -> None:
        self.step, self.init, self.draw, self.controls = step, copy.deepcopy(init), draw, controls
        self.seed = generator(rng).integers(2**63)
        self.screen = Screen(fps=fps)
        self.pause, restart = widgets.ToggleButton(description="Pause"), widgets.Button(description="Reset")
        bar = widgets.HBox([self.pause, restart, *controls.values()], layout={"flex_flow": "row wrap"})
        super().__init__([bar, self.screen])
        self.reset()
        self.screen.on_msg(lambda _, message, buffers: self._heard(message))
        restart.on_click(lambda _: self.reset())
        for control in self.pause, *controls.values():
            control.observe(lambda _: self.wake(), "value")

    def reset(self) -> None:
        """Go back to the first state, with the same random numbers."""
        self.state, self.rng = copy.deepcopy(self.init), np.random.default_rng(self.seed)
        self.steps, self.resting = 0, False
        self.show()

    def advance(self) -> None:
        """Take one step and show it. A step that raises StopIteration rests until a control moves."""
        try:
            state = self.step(self.state, self.rng, **{name: control.value for name, control in self.controls.items()})
        except StopIteration:
            self.resting = True
            return
        self.state, self.steps = self.state if state is None else state, self.steps + 1
        self.show()

    def show(self) -> None:
        """Send the current state's picture to the browser."""
        drawn = self.draw(self.state)
        picture, caption = drawn if isinstance(drawn, tuple) else (drawn, f"step {self.steps:,}")
        self._send_frame(picture=_encoded(picture), caption=str(caption))

    def wake(self) -> None:
        """Go on, if the demo was resting."""
        if self.resting:
            self._play()

    def _send_frame(self, **parts: Any) -> None:
        self.screen.frame = self.screen.frame | parts | {"number": self.screen.frame["number"] + 1}

    def _heard(self, message: dict[str, Any]) -> None:
        if message.get("painted") == self.screen.frame["number"] and not self.resting:
            self._play()

    def _play(self) -> None:
        self.resting = self.pause.value
        try:
            if not self.resting:
                self.advance()
        except Exception as error:  # no cell is running, so a traceback would be lost in the log
            self.resting = True
            self._send_frame(caption=f"{type(error).__name__}: {error}")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widget, and its current picture for a page with no kernel behind it."""
        picture = self.screen.frame["picture"]
        still = {Image.open(io.BytesIO(picture)).get_format_mimetype(): picture}
        return (
            super()._repr_mimebundle_(**options) | still | {"text/plain": "A live demo: run this cell in JupyterLab."}
        )


def live(
    step: Callable[..., Any],
    init: Any,
    *,
    draw: Callable[[Any], Any] | None = None,
    controls: Mapping[str, Any] | None = None,
    fps: float = 30,
    rng: Rng = None,
) -> Live:
    """Animate ``state = step(state, rng)`` from a copy of `init`, with Pause and Reset. Make it a cell's last line.

    Parameters
    ----------
    step : function of (state, rng, **controls)
        Returns the next state, or None after changing it in place. It may raise StopIteration to rest.
    draw : function of a state
        Returns a picture or a Matplotlib figure, or that and a caption. By default the state is the picture.
        RGB runs from 0 to 1, and so does gray, unless its values leave that range: then it is stretched to fit.
    controls : {name: (low, high), list of choices, or widget}
        Each is shown, and its value is passed to `step` by name.

    Examples
    --------
    >>> def step(spins, rng, share):
    ...     return np.where(rng.random(spins.shape) < share, -spins, spins)
    >>> demo = live(step, np.ones((64, 64)), controls={"share": (0.0, 0.2)}, rng=0)
    >>> demo.advance()
    >>> np.unique(demo.state).tolist()
    [-1.0, 1.0]
    """
    if not callable(step):
        raise ValueError(f"step must be a function of (state, rng), not {step!r}")
    made = {name: _control(name, given) for name, given in (controls or {}).items()}
    return Live(step, init, draw or np.asarray, made, checks.number("fps", fps, 0.1, 240), rng)


def on_change(draw: Callable[..., Any], controls: Mapping[str, Any]) -> Live:
    """Show ``draw(**controls)``, and again whenever a control moves."""
    made = {name: _control(name, given) for name, given in controls.items()}

    def step(shown: dict[str, Any], rng: Rng, **values: Any) -> dict[str, Any]:
        if values == shown:
            raise StopIteration
        return values

    start = {name: control.value for name, control in made.items()}
    return live(step, start, draw=lambda values: draw(**values), controls=made)


def _control(name: str, given: Any) -> Any:
    control = given if isinstance(given, widgets.ValueWidget) else widgets.interactive.widget_from_abbrev(given)
    if control is None:
        raise ValueError(f"control {name!r} must be (low, high), a list of choices or a widget, not {given!r}")
    control.description = control.description or name.replace("_", " ")
    control.style.description_width = "initial"
    return control


def slider(value: float, low: float, high: float, *, log: bool = False) -> Any:
    """A slider of real numbers, evenly spaced or evenly spaced in their logarithm."""
    if log:
        return widgets.FloatLogSlider(value, min=np.log10(low), max=np.log10(high), step=0.01, readout_format=".3g")
    return widgets.FloatSlider(value, min=low, max=high, step=0.01)


def enlargement(shape: tuple[int, ...]) -> int:
    """The whole factor by which `side_by_side` enlarges a picture."""
    return max(1, PANEL // max(shape))


def side_by_side(*pictures: Any) -> Image.Image:
    """Figures, and pictures from 0 to 1, in a row from the top left. Small ones are enlarged by a whole factor."""
    parts = [_pixels(part if isinstance(part, Figure) else np.clip(part, 0, 1)) for part in pictures]
    parts = [ImageOps.scale(part, enlargement(part.size), Image.Resampling.NEAREST) for part in parts]
    lefts = np.cumsum([0, *(part.width + GUTTER for part in parts)]).tolist()
    row = Image.new("RGB", (lefts[-1] - GUTTER, max(part.height for part in parts)), "white")
    for part, left in zip(parts, lefts):
        row.paste(part, (left, 0))
    return row


def _pixels(picture: Any) -> Image.Image:
    if isinstance(picture, Image.Image):
        return picture.convert("RGB")
    if isinstance(picture, Figure):
        canvas = picture.canvas if isinstance(picture.canvas, FigureCanvasAgg) else FigureCanvasAgg(picture)
        canvas.draw()
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    values = np.atleast_2d(checks.finite_array("the picture to draw", picture))
    if values.size == 0 or values.shape[2:] not in ((), (3,)):
        raise ValueError(f"cannot show a state of shape {values.shape}: pass draw=, a function that gives a picture")
    low, high = min(values.min(), 0), max(values.max(), 1)
    if values.ndim == 3:
        values, low, high = checks.image(picture).clip(0, 1), 0, 1
    return Image.fromarray(((values - low) * (255 / (high - low)) + 0.5).astype(np.uint8))


def _encoded(picture: Any) -> bytes:
    pixels = _pixels(picture)
    with io.BytesIO() as file:
        if pixels.mode == "RGB" and pixels.width >= 512:  # PNG takes ten times as long over a photograph
            pixels.save(file, "JPEG", quality=92, subsampling=0)
        else:
            pixels.save(file, "PNG", compress_level=1)
        return file.getvalue()
