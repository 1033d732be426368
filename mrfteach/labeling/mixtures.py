"""Mixtures of Gaussians, the appearance model of GrabCut and of scene labeling.

Each point belongs to one component, so that assigning and refitting lower the same energy as the cut does.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels

MAX_PIXELS = 2**26
COMPONENTS = 5
SAMPLE = 4096  # points that are enough to place a few Gaussians
REFITS = 3


@dataclass(frozen=True, eq=False)
class Mixture:
    """Points are the columns of a (dimensions, N) array. `floor` is added to each variance, so flat colors are safe."""

    means: Floats
    whiteners: Floats  # lower triangular, with WᵀW = Σ⁻¹
    offsets: Floats
    floor: float
    backend: Backend

    @classmethod
    def from_groups(cls, points: Floats, groups: Labels, floor: float, backend: Backend) -> Self:
        """One Gaussian for each group that has points. A point of group −1 is left out."""
        counts, means, covariances = _statistics(points, groups, backend)
        whiteners = np.linalg.inv(np.linalg.cholesky(covariances + floor * np.eye(len(points))))
        heights = counts / counts.sum() * (whiteners.diagonal(axis1=1, axis2=2) / math.sqrt(2 * math.pi)).prod(axis=1)
        # The last term, ½·floor·tr Σ⁻¹, makes the floored covariance the exact minimizer of the total cost.
        offsets = -np.log(heights) + floor / 2 * (whiteners**2).sum(axis=(1, 2))
        return cls(means, whiteners, offsets, floor, backend)

    @classmethod
    def fit(cls, points: Floats, chosen: NDArray[np.bool_], floor: float, backend: Backend) -> Self:
        """Fit the chosen points with no random start: keep cutting the widest group across its longest axis."""
        sample = points.take(spaced(chosen), axis=1)
        groups = np.zeros(sample.shape[1], np.int32)
        for new in range(1, COMPONENTS):
            _, means, covariances = _statistics(sample, groups, backend)
            variances, axes = np.linalg.eigh(covariances)
            widest = variances[:, -1].argmax()
            if variances[widest, -1] <= floor:
                break
            groups[(groups == widest) & (axes[widest, :, -1] @ (sample - means[widest, :, None]) > 0)] = new
        for _ in range(REFITS):
            groups = cls.from_groups(sample, groups, floor, backend).assign(sample)[1]
        return cls.from_groups(sample, groups, floor, backend)

    def assign(self, points: Floats) -> tuple[Floats, Labels]:
        """Each point's cost, −log (weight × density) of its best component, and that component."""
        return load_kernel("labeling.gaussians", self.backend).assign(points, self.means, self.whiteners, self.offsets)


def spaced(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The places of enough of the chosen points for a fit, evenly spread among them."""
    places = np.flatnonzero(chosen)
    return places[np.linspace(0, len(places) - 1, min(len(places), SAMPLE), dtype=int)]


def check_picture(image: ArrayLike) -> NDArray[Any]:
    """(rows, columns, channels), in its own dtype and not copied."""
    pixels = checks.real_array("image", image)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or pixels.size == 0:
        raise ValueError(f"image must have the shape (rows, columns) or (rows, columns, 1 to 4), not {pixels.shape}")
    checks.size("the picture's pixels", pixels.shape[0] * pixels.shape[1], MAX_PIXELS)
    return np.atleast_3d(pixels)


def _statistics(points: Floats, groups: Labels, backend: Backend) -> tuple[Floats, Floats, Floats]:
    sums = load_kernel("labeling.gaussians", backend).moments(points, groups, COMPONENTS)
    sums = sums[sums[:, 0, 0] > 0]
    counts, averages = sums[:, 0, 0], sums / sums[:, :1, :1]
    return counts, averages[:, 0, 1:].copy(), averages[:, 1:, 1:] - averages[:, 1:, :1] * averages[:, :1, 1:]
