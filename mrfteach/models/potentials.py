"""The usual pairwise tables, and edge weights that follow a picture's contrast."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import in_parts
from .grid import DIRECTIONS, edge_mask


def _distances(k: int) -> Floats:
    labels = np.arange(checks.integer("the number of labels", k, 1, math.isqrt(checks.MAX_ENTRIES)), dtype=float)
    return np.abs(labels[:, None] - labels)


def potts(k: int) -> Floats:
    """V(a, b) = 1 if the labels differ, else 0.

    >>> potts(2).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    return truncated_linear(k, 1)


def truncated_linear(k: int, cap: float) -> Floats:
    """V(a, b) = min(|a − b|, cap). A cap of inf leaves it untruncated.

    >>> truncated_linear(4, 2)[0].tolist()
    [0.0, 1.0, 2.0, 2.0]
    """
    return np.minimum(_distances(k), checks.number("cap", cap, 0, math.inf))


def truncated_quadratic(k: int, cap: float) -> Floats:
    """V(a, b) = min((a − b)², cap). A cap of inf leaves it untruncated.

    >>> truncated_quadratic(4, 5)[0].tolist()
    [0.0, 1.0, 4.0, 5.0]
    """
    return np.minimum(_distances(k) ** 2, checks.number("cap", cap, 0, math.inf))


def contrast_weights(image: ArrayLike, a: float, b: float, *, connectivity: int = 4, periodic: bool = False) -> Floats:
    """a·exp(−b·|I − I'|) on each edge of a picture, shaped for `GridMRF`: cheap to cut where the picture has an edge.

    `image` is (H, W) or (H, W, channels); for color, |I − I'| is the Euclidean distance.

    >>> contrast_weights([[0.0, 0.0, 1.0]], a=2, b=3)[0, :2, 0].round(3).tolist()
    [2.0, 0.1]
    """
    pixels = checks.image(image)
    if pixels.ndim not in (2, 3):
        raise ValueError(f"image must have the shape (rows, columns) or (rows, columns, channels), not {pixels.shape}")
    a, b = checks.number("a", a), checks.number("b", b, 0)
    mask = edge_mask(
        pixels.shape[:2], checks.choice("connectivity", connectivity, (4, 8)), checks.flag("periodic", periodic)
    )
    pixels = np.atleast_3d(pixels)

    def weights(rows: slice) -> Floats:
        band = pixels.take(range(rows.start, rows.stop + 1), axis=0, mode="wrap")
        distances = np.empty(mask[rows].shape)
        for direction, (down, right) in enumerate(DIRECTIONS[: connectivity // 2]):
            step = band[:-1] - np.roll(band[1:] if down else band[:-1], -right, axis=1)
            distances[..., direction] = np.sqrt(np.einsum("ijc,ijc->ij", step, step))
        return a * np.exp(-b * distances) * mask[rows]

    return in_parts(weights, np.empty(mask.shape))
