"""TV denoising and inpainting: the most probable picture, with a proof of how close it is."""

import dataclasses
import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .observation import Observation, observe
from .priors import check_spacing
from .solvers import Solver, choose_solver

MAX_ROUNDS = 50_000


class Denoised(Result):
    """The restored `image` and its `energy`. No picture's energy is lower by more than the share `gap` of that.

    `energies` and `gaps` have one value for each round.
    """

    image: Floats
    energy: float
    gap: float
    converged: bool
    energies: Floats
    gaps: Floats
    history: Floats | None


def denoise(
    image: ArrayLike,
    weight: float,
    *,
    isotropic: bool = False,
    tol: float = 1e-4,
    channel_axis: int | None = None,
    data_weights: ArrayLike | None = None,
    spacing: float = 1.0,
    init: ArrayLike | None = None,
    max_rounds: int | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Denoised:
    """Minimize ½ Σ w (u − f)² + weight·TV(u), where TV sums forward differences, zero past the last row and column.

    A signal is solved exactly, in one round. A picture gets rounds of 16 primal-dual iterations until the duality gap
    proves it good enough.

    Parameters
    ----------
    image : (n,) or (H, W) array, with one more axis if `channel_axis` is given
        The data f. uint8 and uint16 are scaled to [0, 1].
    weight : float
        λ, in the units of the image. The standard deviation of the noise is a good first try.
    isotropic : bool
        Charge √(dx² + dy²) at each pixel, and not |dx| + |dy|.
    tol : float
        Stop once (primal − dual)/primal is at most this. If that cannot be reached, as when float64 holds too few
        digits of the data's variation, there is a warning and `converged` is False.
    channel_axis : int, optional
        The axis of the colors. Each has its own TV.
    data_weights : array, optional
        w, for each pixel. Where it is 0 the pixel is missing: its value is ignored and it is inpainted.
    spacing : float
        The distance h between pixels. In d dimensions it multiplies the data term by h^d and TV by h^(d−1).
    init : array, optional
        The picture to start from, in place of the data.
    max_rounds : int, optional
        Stop after this many rounds at the latest, and never warn.
    backend, keep_every, callback, progress
        As everywhere; a step is a round.

    Returns
    -------
    Denoised

    Examples
    --------
    >>> denoise([1, 2, 6], 1).image.tolist()
    [2.0, 2.0, 5.0]
    >>> result = denoise([[0, 0, 1], [0, 9, 1]], 0.1, data_weights=[[1, 1, 1], [1, 0, 1]], isotropic=True)
    >>> result.gap <= 1e-4, bool(result.image.max() < 1)
    (True, True)
    """
    seen = observe(image, data_weights, channel_axis)
    weight, spacing = checks.number("weight", weight, 0), check_spacing(spacing)
    isotropic, tol = checks.flag("isotropic", isotropic), checks.number("tol", tol, 0)
    start = None if init is None else seen.stack("init", init)
    rounds = None if max_rounds is None else checks.integer("max_rounds", max_rounds, 1)
    load_kernel("tv.line", backend)
    return minimize(
        seen, weight, isotropic, tol, backend, rounds, spacing, start, Watch(keep_every, callback, progress)
    )


def minimize(
    seen: Observation,
    weight: float,
    isotropic: bool,
    tol: float,
    backend: Backend,
    max_rounds: int | None,
    spacing: float = 1.0,
    start: Floats | None = None,
    watch: Watch | None = None,
) -> Denoised:
    """`denoise`, for input that has been checked."""
    scaled, unit, heaviest = _in_safe_units(seen)
    if start is not None:
        start = np.clip(start, *seen.bounds[..., None, None]) / unit
    solver = choose_solver(scaled, weight / spacing / unit / heaviest, isotropic, start, backend)
    energies, gaps = [], []

    def advance(first: int, count: int) -> int | None:
        for taken in range(1, count + 1):
            energy, gap = solver.advance()
            energies.append(energy * unit * heaviest * spacing**seen.dimensions * unit)
            gaps.append(max(gap, 0) / energy if energy else 0.0)
            if gaps[-1] <= tol or solver.exhausted:
                return taken
        return None

    def picture() -> Floats:
        return seen.unstack(solver.u if unit == 1 else solver.u * unit)

    run = (watch or Watch()).drive(advance, max_rounds or MAX_ROUNDS, picture, unit="round", may_converge=True)
    converged = gaps[-1] <= max(tol, 1e-15)
    if not converged and max_rounds is None and (run.converged or run.steps == MAX_ROUNDS):
        _warn(solver, gaps[-1], tol)
    return Denoised(picture(), energies[-1], gaps[-1], converged, np.array(energies), np.array(gaps), run.history)


def _in_safe_units(seen: Observation) -> tuple[Observation, float, float]:
    """Make the largest data weight 1, and keep squares within range. Dividing by a power of 2 loses nothing."""
    unit = 1.0 if 1e-4 < seen.span < 1e6 or seen.span == 0 else 2.0 ** math.frexp(seen.span)[1]
    heaviest = seen.w if isinstance(seen.w, float) else float(seen.w.max())
    if unit == heaviest == 1:
        return seen, 1.0, 1.0
    return dataclasses.replace(seen, f=seen.f / unit, w=seen.w / heaviest), unit, heaviest


def _warn(solver: Solver, gap: float, tol: float) -> None:
    rounding = "rounding hides any further progress; subtract the image's offset, or raise tol"
    cause = rounding if solver.exhausted else f"that took {MAX_ROUNDS:,} rounds; raise max_rounds or tol"
    warnings.warn(f"the duality gap reached {gap:.2g}, not tol={tol:g}: {cause}", stacklevel=4)
