"""Blake and Zisserman's weak string and membrane: quadratic smoothing that tears where tearing is cheaper."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from .._runtime.interrupts import interruptible
from .._runtime.results import Result
from ..tv.observation import Observation, observe_gray
from ..tv.reference.primal_dual import gradient

MAX_STIFFNESS = 1e6  # a smoothing length of a thousand pixels


class Torn(Result):
    """The restored `image`, its `energy`, and the `lines` where it is torn.

    `lines` is (n − 1,) for a signal; for a picture it is (H, W, 2), to the right and downward, like a grid's weights.
    `energies` is the true energy after each stage.
    """

    image: Floats
    lines: NDArray[np.bool_]
    energy: float
    energies: Floats
    converged: bool
    history: Floats | None


def weak_string(
    signal: ArrayLike,
    weight: float,
    line_cost: float,
    *,
    data_weights: ArrayLike | None = None,
    backend: Backend = "fast",
) -> Torn:
    """The exact minimum of ½ Σ w (u − f)² + Σ min(½·weight·(u[i+1] − u[i])², line_cost), by dynamic programming.

    Parameters
    ----------
    signal : (n,) array
    weight : float
        The stiffness λ. Between tears the string is smoothed over about √λ samples.
    line_cost : float
        The price α of a tear. For λ ≫ 1, a lone step is kept if it is higher than about 2·√(α/√λ).
    data_weights : (n,) array, optional
        w. Where it is 0 the sample is missing.
    backend : "fast" or "reference"

    Returns
    -------
    Torn

    Examples
    --------
    >>> result = weak_string([0, 3, 20, 23], weight=1, line_cost=5)
    >>> result.image.round(6).tolist(), result.lines.tolist(), round(result.energy, 6)
    ([1.0, 2.0, 21.0, 22.0], [False, True, False], 8.0)
    """
    if (given := checks.real_array("signal", signal)).ndim != 1:
        raise ValueError(f"signal must have one axis, not the shape {given.shape}: for a picture use weak_membrane")
    seen, (weight, line_cost) = observe_gray(given, data_weights), _prices(weight, line_cost)
    kernel, u = load_kernel("restoration.string", backend), seen.f.copy()
    if weight and line_cost and seen.span:
        low = seen.bounds[0, 0]
        u = low + kernel.solve(seen.f.ravel() - low, seen.weight_array.ravel(), weight, line_cost).reshape(u.shape)
    energy = _energy(seen, u, weight, line_cost)
    return Torn(seen.unstack(u), _lines(seen, u, weight, line_cost), energy, np.array([energy]), True, None)


def weak_membrane(
    image: ArrayLike,
    weight: float,
    line_cost: float,
    *,
    data_weights: ArrayLike | None = None,
    graduated: bool = True,
    tol: float = 1e-4,
    max_iter: int = 10_000,
    init: ArrayLike | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Torn:
    """A low minimum of ½ Σ w (u − f)² + Σ min(½·weight·(u_i − u_j)², line_cost) over 4-neighbors i, j.

    Graduated non-convexity first rounds off the corners of the penalty until the energy is convex. Each further stage
    sharpens them, and follows the minimum. That usually ends near the global minimum, but nothing guarantees it.

    Parameters
    ----------
    image : (H, W) array, or (n,) for a signal
    weight, line_cost, data_weights
        As in `weak_string`.
    graduated : bool
        False descends the true energy at once, into the minimum nearest to the start.
    tol : float
        The last stage ends when a sweep moves no pixel by more than this share of the tearing threshold √(2α/λ), or
        of the image's range if that is less. Earlier stages allow a hundred times as much.
    max_iter : int
        The most sweeps in a stage.
    init : array, optional
        The start; by default the data.
    backend, keep_every, callback, progress
        As everywhere; a step is a stage.

    Returns
    -------
    Torn

    Examples
    --------
    >>> result = weak_membrane([[0, 0.3, 5], [0.3, 0, 5]], weight=1, line_cost=1)
    >>> result.image.round(2).tolist(), result.lines[..., 0].tolist()
    ([[0.12, 0.18, 5.0], [0.18, 0.12, 5.0]], [[False, True, False], [False, True, False]])
    """
    seen, (weight, line_cost) = observe_gray(image, data_weights), _prices(weight, line_cost)
    graduated, tol = checks.flag("graduated", graduated), checks.number("tol", tol, 0)
    max_iter, watch = checks.integer("max_iter", max_iter, 1), Watch(keep_every, callback, progress)
    kernel, held = load_kernel("restoration.membrane", backend), float(np.mean(seen.w))
    if weight > MAX_STIFFNESS * held:
        raise ValueError(f"weight must be at most {MAX_STIFFNESS:g} times the mean data weight, not {weight:g}")
    low = seen.bounds[0, 0]  # taken off, so that an offset costs no digits
    start, active = seen.f if init is None else seen.stack("init", init), weight > 0 and line_cost > 0 and seen.span > 0
    f, u, w = interruptible(lambda data: (data - low, start[0] - low, seen.weight_array[0]), seen.f[0])
    stages = list(_stages(weight, line_cost, held / (4 * seen.dimensions) if graduated else math.inf)) if active else []
    # The best over-relaxation for a membrane with no tears.
    omega = 2 / (1 + math.sqrt(1 - (1 - held / (held + 2 * seen.dimensions * weight)) ** 2))
    energies, settled = [], not active

    def picture() -> Floats:
        return (low + u)[None] if active else seen.f.copy()

    def advance(first: int, count: int) -> None:
        nonlocal settled
        for stage in stages[first : first + count]:
            last = stage is stages[-1]
            enough = tol * min(stages[-1][0], seen.span) * (1 if last else 100)
            settled = any(kernel.sweep(u, f, w, weight, *stage, omega) <= enough for _ in range(max_iter)) and last
            energies.append(_energy(seen, picture(), weight, line_cost))

    run = watch.drive(advance, len(stages), lambda: seen.unstack(picture()), unit="stage")
    restored, energy = picture(), energies[-1] if energies else 0.0
    lines = _lines(seen, restored, weight, line_cost)
    return Torn(seen.unstack(restored), lines, energy, np.array(energies), settled, run.history)


def softened(weight: float, line_cost: float, concavity: float) -> tuple[float, float, float]:
    """(q, r, c) of the penalty that is ½λd² up to |d| = q, then α − ½c(r − |d|)² up to r, then α, with no corner."""
    r = math.sqrt(2 * line_cost) * math.sqrt(1 / concavity + 1 / weight)
    return (r / (1 + weight / concavity), r, concavity) if concavity < math.inf else (r, r, 0.0)


def _stages(weight: float, line_cost: float, concavity: float) -> Iterator[tuple[float, float, float]]:
    """Start where the data term just outweighs the concavity, double it, and end with the true penalty."""
    while concavity < 2 * weight:
        yield softened(weight, line_cost, concavity)
        concavity *= 2
    yield softened(weight, line_cost, math.inf)


def _prices(weight: float, line_cost: float) -> tuple[float, float]:
    weight, line_cost = checks.number("weight", weight, 0), checks.number("line_cost", line_cost, 0)
    return weight and checks.positive("weight", weight), line_cost


def _springs(u: Floats, weight: float) -> Floats:
    """½λd² for the edge to the right of each pixel, and for the one below."""
    return weight / 2 * gradient(u) ** 2


def _energy(seen: Observation, u: Floats, weight: float, line_cost: float) -> float:
    return interruptible(lambda u: seen.misfit(u) + float(np.minimum(_springs(u, weight), line_cost).sum()), u)


def _lines(seen: Observation, u: Floats, weight: float, line_cost: float) -> NDArray[np.bool_]:
    right, down = interruptible(lambda u: _springs(u, weight) > line_cost, u[0])
    return right[0, :-1] if seen.dimensions == 1 else np.stack([right, down], axis=-1)
