"""Stereo as labeling: a pixel's label is how far it has moved between two views."""

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from ..models.grid import GridMRF
from ..models.potentials import truncated_linear


def stereo_model(
    left: ArrayLike, right: ArrayLike, disparities: int, *, smoothness: float = 20.0, cap: float = 2.0
) -> GridMRF:
    """The usual model of a rectified pair, with costs in gray levels from 0 to 255.

    Label d at (y, x) costs |left(y, x) − right(y, x − d)|, summed over the channels, and the most that this can be
    where x < d. Each edge costs smoothness·min(|a − b|, cap).

    >>> stereo_model([[0.0, 1.0, 0.0]], [[1.0, 0.0, 0.0]], 2).unary[0, 1].tolist()
    [255.0, 0.0]
    """
    first, second = 255 * checks.image(left, "left"), 255 * checks.image(right, "right")
    if first.shape != second.shape or first.ndim not in (2, 3):
        raise ValueError(f"left and right must be pictures of one shape, not {first.shape} and {second.shape}")
    first, second = np.atleast_3d(first, second)
    rows, columns, channels = first.shape
    disparities = checks.integer("disparities", disparities, 1, columns)
    checks.size("the unary costs", rows * columns * disparities)
    unary = np.full((rows, columns, disparities), 255.0 * channels)
    for d in range(disparities):
        unary[:, d:, d] = np.einsum("ijc->ij", np.abs(first[:, d:] - second[:, : columns - d]))
    return GridMRF(unary, truncated_linear(disparities, cap), checks.number("smoothness", smoothness, 0))
