"""Restoration under quadratic priors. The minimum solves a linear system, so the hot loops are SciPy's."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import fft, sparse
lazy from scipy.linalg import lapack

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible
from .._runtime.results import Result
from .observation import observe
from .priors import DERIVATIVES, check_spacing, roughness

MAX_ITERATIONS = 2000
MAX_SOLVED_PIXELS = 2**22
FACTORIZED_PIXELS = 2**11


class Smoothed(Result):
    """The restored `image` and its `energy`."""

    image: Floats
    energy: float
    converged: bool


def smooth(
    image: ArrayLike,
    weight: float,
    *,
    order: int = 1,
    channel_axis: int | None = None,
    data_weights: ArrayLike | None = None,
    spacing: float = 1.0,
) -> Smoothed:
    """Minimize ½ Σ w (u − f)² + weight·R(u) for a quadratic R. The posterior is Gaussian, so this is also its mean.

    Parameters
    ----------
    image : (n,) or (H, W) array, with one more axis if `channel_axis` is given
    weight : float
        It has no gray-level unit: features narrower than about weight^(1/(2·order)) are smoothed away.
    order : 1 or 2
        1 is a membrane, R = ½ Σ (dx² + dy²). 2 is a thin plate, R = ½ Σ (dxx² + 2·dxy² + dyy²), which leaves slopes be.
    channel_axis, data_weights, spacing
        As in `denoise`.

    Returns
    -------
    Smoothed

    Examples
    --------
    >>> smooth([0, 0, 8], 1).image.round(6).tolist()
    [1.0, 2.0, 5.0]
    >>> smooth([1, 2, 0, 0], 5, order=2, data_weights=[1, 1, 0, 0]).image.round(6).tolist()
    [1.0, 2.0, 3.0, 4.0]
    """
    seen = observe(image, data_weights, channel_axis)
    order, h = checks.choice("order", order, (1, 2)), check_spacing(spacing)
    weight = checks.number("weight", weight, 0) / h ** (2 * order)
    # These differences are safe from the image's offset, and their squares from its scale.
    low, unit = seen.bounds[0, :, None, None], seen.span or 1.0
    if not (by_cosines := order == 1 and isinstance(seen.w, float)):
        checks.size("solving for this image", seen.f[0].size, MAX_SOLVED_PIXELS)
    f, converged = (seen.f - low) / unit, True
    if weight == 0 or seen.span == 0:
        return Smoothed(seen.unstack(seen.f.copy()), 0.0, True)
    if by_cosines:
        u = interruptible(partial(_by_cosines, weight=weight / float(seen.w)), f)
        penalty = interruptible(partial(roughness, order=order), u)
    else:
        fits = np.array([interruptible(partial(_free_fit, w=w, order=order), g) for g, w in zip(f, seen.weight_array)])
        bends, settled = zip(*(_solve(*channel, weight, order) for channel in zip(f - fits, seen.weight_array)))
        u, penalty, converged = fits + bends, roughness(np.array(bends), order), all(settled)
    if not converged:
        warnings.warn("the linear system did not converge: its weights span too many digits", stacklevel=2)
    energy = (float(np.sum(seen.w * (u - f) ** 2)) / 2 + weight * penalty) * unit * unit * h**seen.dimensions
    return Smoothed(seen.unstack(low + unit * u), energy, converged)


def _by_cosines(f: Floats, weight: float) -> Floats:
    """Cosines are the membrane's eigenvectors, so each is just damped, by 1 + λ·(its eigenvalue)."""
    down, right = (4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2 for n in f.shape[1:])
    axes = [axis for axis in (1, 2) if f.shape[axis] > 1]
    spectrum = fft.dctn(f, axes=axes)
    spectrum /= 1 + weight * (down[:, None] + right)
    return fft.idctn(spectrum, axes=axes, overwrite_x=True)


def _free_fit(f: Floats, w: Floats, order: int) -> Floats:
    """The best of the pictures that the prior does not charge for: constants, or planes."""
    ramps = [ramp.ravel() / ramp.max() for ramp in np.indices(f.shape) if order == 2 and ramp.any()]
    basis, root = np.transpose([np.ones(f.size), *ramps]), np.sqrt(w.ravel() / w.max())
    coefficients, _, rank, _ = np.linalg.lstsq(basis * root[:, None], root * f.ravel(), rcond=1e-12)
    if rank < basis.shape[1]:
        raise ValueError("the observed pixels do not fix a slope, so order=2 has no single answer: use order=1")
    return (basis @ coefficients).reshape(f.shape)


def _gram(n: int, order: int) -> dict[int, Floats]:
    """DᵀD for the differences D of one order along a line, as {offset: that diagonal, by columns}."""
    stencil = np.diff(np.eye(order + 1), order, axis=0)[0]
    shifted = {k: stencil @ np.eye(order + 1, k=k) for k in range(-order, order + 1) if n > order}
    return {k: np.convolve(np.ones(n - order), stencil * other) for k, other in shifted.items()}


def _normal_matrix(w: Floats, weight: float, order: int) -> Any:
    """W + λ·DᵀD. A derivative's part is a Kronecker product, whose diagonals are outer products."""
    (height, width), diagonals = w.shape, defaultdict[int, Any](float, {0: w.ravel()})
    for down, right, count in DERIVATIVES[order]:
        for (i, a), (j, b) in itertools.product(_gram(height, down).items(), _gram(width, right).items()):
            diagonals[i * width + j] = diagonals[i * width + j] + np.outer(count * weight * a, b).ravel()
    return sparse.dia_array((list(diagonals.values()), list(diagonals)), shape=(w.size, w.size)).tocsr()


def _solve(f: Floats, w: Floats, weight: float, order: int) -> tuple[Floats, bool]:
    """(W + λ·DᵀD) u = W f by conjugate gradients, until the next correction is 1e-10 of the answer or lost in f."""
    if f.shape[0] < f.shape[1]:  # short rows keep the matrix's band narrow
        u, converged = _solve(f.T, w.T, weight, order)
        return u.T, converged
    scale = max(weight, float(w.max()))
    matrix = interruptible(partial(_normal_matrix, weight=weight / scale, order=order), w / scale)
    precondition = interruptible(lambda _: _multigrid(matrix, *f.shape), f)
    u, direction, residual, previous = np.zeros(f.size), np.zeros(f.size), (w * f).ravel() / w.max(), 1.0
    for _ in range(MAX_ITERATIONS):
        correction = precondition(residual)
        if converged := bool(np.abs(correction).max() <= 1e-10 * np.abs(u).max() + 1e-15 * scale / w.max()):
            break
        progress = residual @ correction
        direction, previous = correction + progress / previous * direction, progress
        response = matrix @ direction
        if not (progress and (curvature := direction @ response)):  # rounding has left nothing to divide by
            break
        step = progress / curvature
        u += step * direction
        residual -= step * response
    return u.reshape(f.shape) * (w.max() / scale), converged


def _multigrid(matrix: Any, height: int, width: int) -> Callable[[Floats], Floats]:
    """A rough inverse: Jacobi steps remove the fine part of an error, and a grid of half the size the rest."""
    if height * width <= FACTORIZED_PIXELS or min(height, width) <= 4:
        return _banded_solver(matrix)
    up = sparse.kron(_interpolation(height), _interpolation(width), format="csr")
    down, damping = up.T.tocsr(), 1.8 / abs(matrix).sum(axis=1)
    coarse = _multigrid(down @ (matrix @ up), height // 2 + 1, width // 2 + 1)

    def cycle(target: Floats) -> Floats:
        x = damping * target
        x += up @ coarse(down @ (target - matrix @ x))
        return x + damping * (target - matrix @ x)

    return cycle


def _banded_solver(matrix: Any) -> Callable[[Floats], Floats]:
    """By LAPACK's banded LU, which wants the diagonals as rows, below as many again for its pivoting."""
    entries = matrix.tocoo()
    below = entries.row - entries.col
    reach = int(np.abs(below).max())
    band = np.zeros((3 * reach + 1, matrix.shape[0]), order="F")
    band[2 * reach + below, entries.col] = entries.data
    band[2 * reach] *= 1 + 1e-15  # if rounding has lost the data weights
    factors, pivots, _ = lapack.dgbtrf(band, reach, reach, overwrite_ab=True)
    return lambda target: lapack.dgbtrs(factors, reach, reach, target, pivots)[0]


def _interpolation(n: int) -> Any:
    """Linear interpolation from every second point of a line to all n."""
    points = np.arange(n)
    return sparse.csr_array((np.full(2 * n, 0.5), (np.r_[points, points], np.r_[points // 2, (points + 1) // 2])))
