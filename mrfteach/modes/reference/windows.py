"""The step of mean shift: from a point to the mean of the samples in a window round it."""

import numpy as np

from ..._runtime.checks import Floats

GAUSSIAN_REACH = 9  # bandwidths; a weight farther out is below 3e-18


def window(offsets: Floats, bandwidth: float, kernel: str) -> Floats:
    """The weight k(x − y) of each sample, from its offset along the last axis: in a ball, in a box, or Gaussian."""
    squares = np.sum(offsets**2, axis=-1)
    if kernel == "flat":
        return 1.0 * (squares <= bandwidth**2)
    if kernel == "box":
        return 1.0 * (np.abs(offsets).max(axis=-1) <= bandwidth)
    squares[squares > (GAUSSIAN_REACH * bandwidth) ** 2] = np.inf
    return np.exp(-squares / (2 * bandwidth**2))


def shift(y: Floats, samples: Floats, weights: Floats, bandwidth: float, kernel: str) -> tuple[Floats, float]:
    """The move Σ w·k(x − y)·(x − y) / Σ w·k(x − y), and the mass below the line. An empty window gives no move."""
    near = weights * window(samples - y, bandwidth, kernel)
    mass = near.sum()
    return near @ (samples - y) / (mass or 1), mass


class Cloud:
    """Weighted samples, (n, dimensions), seen through one kind of window."""

    def __init__(self, samples: Floats, weights: Floats, bandwidth: float, kernel: str) -> None:
        self.arguments = samples, weights, bandwidth, kernel

    def shifts(self, points: Floats) -> tuple[Floats, Floats]:
        """The move and the mass at each point."""
        moves, masses = zip(*[shift(y, *self.arguments) for y in points])
        return np.array(moves), np.array(masses)
