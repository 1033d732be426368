"""GrabCut: learn the object's and the background's colors, cut, and repeat."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.interrupts import in_parts
from .._runtime.results import Result
from ..models.grid import GridMRF
from ..models.potentials import potts
from .cuts import Cutter
from .mixtures import Mixture, check_picture

type Box = tuple[int, int, int, int]
type Mask = NDArray[np.bool_]

OBJECT, BACKGROUND = 1, 2  # the marks of `scribbles`
STRIP = 10  # pixels round the box from which the background is learned
VARIANCE_FLOOR = 1.0  # squared gray levels
COARSE_PIXELS = 2**13
COARSE_ROUNDS = 4
SETTLED = 2e-3  # the share of pixels that may still change in the last round
START_SHARES = (0.3, 0.4, 0.5, 0.6, 0.7)
FILL_MARGIN = 0.05


class Segmentation(Result):
    """The object's mask, with the energy after each round. `.model` is the last round's model, label 1 the object."""

    mask: Mask
    energy: float
    energies: Floats
    converged: bool
    history: Mask | None
    _window: tuple[slice, slice]
    _unary: Floats
    _weights: Floats

    @cached_property
    def model(self) -> GridMRF:
        """The model whose MAP is `mask`, over the whole picture."""
        unary, weights = np.zeros((*self.mask.shape, 2)), np.zeros((*self.mask.shape, 4))
        unary[..., 1] = np.inf
        unary[self._window], weights[self._window] = self._unary, self._weights
        return GridMRF(unary, potts(2), weights, connectivity=8)


@dataclass(frozen=True)
class _Problem:
    """The part of the picture that matters, as (channels, H, W), and which of its pixels the user has decided."""

    colors: Floats
    sure_object: Mask
    sure_background: Mask
    smoothness: float
    backend: Backend

    @property
    def points(self) -> Floats:
        return self.colors.reshape(len(self.colors), -1)

    @cached_property
    def weights(self) -> Floats:
        return load_kernel("labeling.gaussians", self.backend).edge_weights(self.colors, self.smoothness)

    @cached_property
    def cutter(self) -> Cutter:
        blank = np.broadcast_to(0.0, (*self.sure_object.shape, 2))
        return Cutter(GridMRF(blank, potts(2), self.weights, connectivity=8), self.backend)

    @property
    def undecided(self) -> Mask:
        return ~self.sure_object & ~self.sure_background

    def coarse(self) -> Self:
        """Every step-th pixel. Areas shrink by step² and boundaries by step, so the smoothness is divided by step."""
        for step in range(math.ceil(math.sqrt(self.sure_object.size / COARSE_PIXELS)), 1, -1):
            kept = np.s_[..., ::step, ::step]
            sure = self.sure_object[kept], self.sure_background[kept]
            smaller = type(self)(self.colors[kept].copy(), *sure, self.smoothness / step, self.backend)
            if smaller.undecided.any() and smaller.sure_background.any():
                return smaller
        return self

    def learn(self, chosen: Mask) -> Mixture:
        return Mixture.fit(self.points, chosen.ravel(), VARIANCE_FLOOR, self.backend)


class _Rounds:
    """Coordinate descent on one energy: cut with the colors fixed, then refit the colors with the mask fixed."""

    def __init__(self, problem: _Problem, mixtures: list[Mixture]) -> None:
        self.problem, self.mixtures = problem, list(mixtures)
        self.mask, self.unary = problem.sure_object, np.empty((*problem.sure_object.shape, 2))
        self.components: tuple[Labels, ...] = ()
        self.energies: list[float] = []

    def refit(self) -> None:
        for label, components in enumerate(self.components):
            if (chosen := self.mask.ravel() == label).any():
                groups = np.where(chosen, components, -1)
                self.mixtures[label] = Mixture.from_groups(
                    self.problem.points, groups, VARIANCE_FLOOR, self.problem.backend
                )

    def assign(self) -> None:
        """Each pixel's best component in each mixture, and its cost."""
        costs, self.components = zip(*(mixture.assign(self.problem.points) for mixture in self.mixtures))
        for cost, forbidden in zip(costs, [self.problem.sure_object, self.problem.sure_background]):
            cost[forbidden.ravel()] = np.inf
        in_parts(lambda part: np.stack([cost[part] for cost in costs], axis=1), self.unary.reshape(-1, 2))

    def advance(self, first: int, count: int) -> int | None:
        for taken in range(1, count + 1):
            self.refit()
            self.assign()
            cut, before = self.problem.cutter.cut(self.unary), self.mask
            self.mask = cut.labels == 1
            self.energies.append(cut.energy)
            if len(self.energies) > 1 and np.mean(self.mask != before) <= SETTLED:
                return taken
        return None

    def trial(self) -> Mask:
        self.advance(0, COARSE_ROUNDS)
        return self.mask


def grabcut(
    image: ArrayLike,
    *,
    box: Box | None = None,
    scribbles: ArrayLike | None = None,
    init: ArrayLike | None = None,
    smoothness: float = 50.0,
    max_iter: int = 5,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Segmentation:
    """Cut an object out of a picture, from a box round it, scribbles, or both. Nothing is random.

    Parameters
    ----------
    image : (H, W) or (H, W, channels) array
        Its range is stretched over 256 levels, so dtype and scale do not matter.
    box : (top, left, bottom, right), ends excluded
        Everything outside is background.
    scribbles : (H, W) array
        0 unmarked, 1 object, 2 background. They overrule the box. To refine a mask, add some and call again.
    init : (H, W) mask, optional
        Learn the first colors from it. By default they come from trial runs on a smaller copy of the picture.
    smoothness : float
        The cost of cutting between two neighbors of one color.
    max_iter : int
        The most rounds of learning and cutting. They end when at most 0.2% of the pixels change.

    Returns
    -------
    Segmentation
        `.mask`, `.energy`, `.energies`, `.converged` and `.model`. The history and the callback see masks.

    Examples
    --------
    >>> import mrfteach as mt
    >>> picture = np.zeros((20, 20, 3))
    >>> picture[6:12, 8:14, 0] = 1
    >>> int(mt.labeling.grabcut(picture, box=(4, 5, 15, 16)).mask.sum())
    36
    """
    pixels = check_picture(image)
    shape = pixels.shape[:2]
    if pixels.dtype.kind == "f":
        checks.finite_array("image", pixels)
    sure_object, sure_background, window = _decided(shape, box, scribbles)
    smoothness, max_iter = checks.number("smoothness", smoothness, 0), checks.integer("max_iter", max_iter, 1)
    watch = Watch(keep_every, callback, progress)
    problem = _Problem(_levels(pixels[window]), sure_object[window], sure_background[window], smoothness, backend)

    if init is not None:
        chosen = problem.sure_object | problem.undecided & (_marks("init", init, shape, 2)[window] == 1)
        if not chosen.any():
            raise ValueError("the object is empty: init marks no pixel that may belong to it")
        rounds = _Rounds(problem, [problem.learn(~chosen), problem.learn(chosen)])
    else:
        rounds = _Rounds(problem, _first_colors(problem, boxed=box is not None))

    def whole_mask() -> Mask:
        mask = np.zeros(shape, bool)
        mask[window] = rounds.mask
        return mask

    run = watch.drive(rounds.advance, max_iter, whole_mask, unit="round", may_converge=True)
    energies = np.array(rounds.energies)
    return Segmentation(
        whole_mask(), rounds.energies[-1], energies, run.converged, run.history, window, rounds.unary, problem.weights
    )


def check_box(box: Any, shape: tuple[int, ...]) -> Box:
    """A box of some area that lies within a picture."""
    if checks.real_array("box", box).shape != (4,):
        raise ValueError(f"box must be (top, left, bottom, right), not {box!r}")
    top, left, bottom, right = (
        checks.integer(f"the box's {name}", edge, 0, side)
        for name, edge, side in zip(("top", "left", "bottom", "right"), box, shape * 2)
    )
    if bottom <= top or right <= left:
        raise ValueError(
            f"the object is empty: the box (top, left, bottom, right) = {top, left, bottom, right} has no area"
        )
    return top, left, bottom, right


def _marks(name: str, given: ArrayLike, shape: tuple[int, ...], count: int) -> NDArray[np.int32]:
    marks = checks.index_array(name, given, count)
    if marks.shape != shape:
        raise ValueError(f"{name} must have the picture's shape {shape}, not {marks.shape}")
    return marks


def _decided(shape: tuple[int, ...], box: Any, scribbles: Any) -> tuple[Mask, Mask, tuple[slice, slice]]:
    """The pixels that are surely object, those that are surely background, and the window that matters."""
    if box is None and scribbles is None:
        raise ValueError("grabcut needs a box, scribbles or both")
    marks = np.zeros(shape, np.int8) if scribbles is None else _marks("scribbles", scribbles, shape, 3)
    top, left, bottom, right = (0, 0, *shape) if box is None else check_box(box, shape)
    inside = np.zeros(shape, bool)
    inside[top:bottom, left:right] = True
    sure_object = marks == OBJECT
    sure_background = (marks == BACKGROUND) | ~inside & ~sure_object
    if not sure_background.any():
        raise ValueError("the background is empty: leave some of the picture outside a box, or scribble some with 2")
    if sure_background.all() or (box is None and not sure_object.any()):
        raise ValueError("the object is empty: leave some of it unmarked inside a box, or scribble some with 1")
    rows, columns = (np.flatnonzero((inside | (marks != 0)).any(axis=axis)) for axis in (1, 0))
    window = np.s_[max(rows[0] - STRIP, 0) : rows[-1] + 1 + STRIP, max(columns[0] - STRIP, 0) : columns[-1] + 1 + STRIP]
    return sure_object, sure_background, window


def _levels(pixels: NDArray[Any]) -> Floats:
    """(channels, H, W) whole numbers from 0 to 255, the same for one picture in any dtype."""
    colors = np.empty((pixels.shape[2], *pixels.shape[:2]))
    in_parts(pixels.__getitem__, np.moveaxis(colors, 0, 2))
    colors -= colors.min(axis=(1, 2), keepdims=True)
    colors *= 255 / max(colors.max(), 1e-300)
    colors += 0.501  # no 8-bit picture has a level this near a threshold, so float32's rounding moves none across
    return np.floor(colors, out=colors)


def _first_colors(problem: _Problem, boxed: bool) -> list[Mixture]:
    """Run each start on a small copy. A user draws a box tightly, so the masks that best fill it vote."""
    small = problem.coarse()
    if boxed and small.undecided.any():
        starts = _box_starts(small)
    else:
        starts = [[problem.learn(problem.sure_background), problem.learn(problem.sure_object)]]
    masks = np.array([_Rounds(small, mixtures).trial() for mixtures in starts])
    fills = np.array([min(_extent(mask) / _extent(~small.sure_background)) for mask in masks])
    elected = masks[fills >= fills.max() - FILL_MARGIN].mean(axis=0) >= 0.5
    if not elected.any():  # an object too thin for the small copy
        return starts[len(starts) // 2]
    return [small.learn(~elected), small.learn(elected)]


def _box_starts(problem: _Problem) -> list[list[Mixture]]:
    """The object starts as a share of the box: the pixels that look least like the sure background."""
    strangeness = problem.learn(problem.sure_background).assign(problem.points)[0].reshape(problem.undecided.shape)
    thresholds = np.quantile(strangeness[problem.undecided], 1 - np.array(START_SHARES))
    masks = [problem.sure_object | problem.undecided & (strangeness >= threshold) for threshold in thresholds]
    return [[problem.learn(~mask), problem.learn(mask)] for mask in masks]


def _extent(mask: Mask) -> NDArray[np.int_]:
    """The height and width of the smallest box round a mask."""
    return np.array([np.ptp(places) + 1 if len(places) else 0 for places in np.nonzero(mask)])
