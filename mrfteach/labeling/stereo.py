"""Stereo as labeling: a pixel's label is how far it has moved between two views."""

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import in_parts
from ..models.grid import GridMRF
from ..models.mrf import MAX_NODES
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
    shape, other = checks.real_array("left", left).shape, checks.real_array("right", right).shape
    if shape != other or len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(f"left and right must be pictures of one shape, and not empty, not {shape} and {other}")
    disparities = checks.integer("disparities", disparities, 1, shape[1])
    checks.size("the nodes", shape[0] * shape[1], MAX_NODES)
    checks.size("the unary costs", shape[0] * shape[1] * disparities)
    table, smoothness = truncated_linear(disparities, cap), checks.number("smoothness", smoothness, 0)
    first, second = np.atleast_3d(checks.image(left, "left"), checks.image(right, "right"))
    unary = np.empty((*shape[:2], disparities))
    in_parts(lambda rows: _mismatches(255 * first[rows], 255 * second[rows], disparities), unary)
    return GridMRF(unary, table, smoothness)


def _mismatches(left: Floats, right: Floats, disparities: int) -> Floats:
    rows, columns, channels = left.shape
    costs = np.full((rows, columns, disparities), 255.0 * channels)
    for d in range(disparities):
        costs[:, d:, d] = np.einsum("ijc->ij", np.abs(left[:, d:] - right[:, : columns - d]))
    return costs
