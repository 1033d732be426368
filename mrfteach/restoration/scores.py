"""How close a restoration is to the clean picture."""

import math

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import ndimage

from .._runtime import checks
from .._runtime.checks import Floats
from ..tv.observation import observe_gray
from ..tv.reference.primal_dual import gradient, magnitude


def psnr(restored: ArrayLike, clean: ArrayLike, *, peak: float = 1.0) -> float:
    """The peak signal-to-noise ratio, 10·log10(peak² / mean squared error), in decibels; inf for equal pictures.

    >>> round(psnr([0.1, 0.9], [0, 1]), 6)
    20.0
    """
    errors, peak = np.subtract(*_pair(restored, clean)), checks.positive("peak", peak)
    if not (worst := float(np.abs(errors).max())):
        return math.inf
    return 20 * (math.log10(peak) - math.log10(worst)) - 10 * math.log10(np.mean((errors / worst) ** 2))


def edge_score(restored: ArrayLike, clean: ArrayLike, *, threshold: float = 0.1) -> float:
    """How well the edges of a gray picture agree with the clean one's, from 0 to 1.

    An edge is a pixel whose gradient is longer than `threshold`, and it is matched if the other picture has one within
    a pixel. The score is the harmonic mean of the two shares that are matched, so both blur and noise lower it.

    >>> edge_score([0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1]), edge_score([0, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1])
    (1.0, 0.0)
    """
    threshold = checks.number("threshold", threshold, 0)
    found, true = (magnitude(gradient(observe_gray(u).f[0]), True) > threshold for u in _pair(restored, clean))
    if not (found.any() and true.any()):
        return float(found.any() == true.any())
    precision, recall = (float(ndimage.maximum_filter(b, 3)[a].mean()) for a, b in [(found, true), (true, found)])
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def _pair(restored: ArrayLike, clean: ArrayLike) -> tuple[Floats, Floats]:
    u, truth = checks.image(restored, "restored"), checks.image(clean, "clean")
    if u.shape != truth.shape:
        raise ValueError(f"restored and clean must have one shape, not {u.shape} and {truth.shape}")
    return u, truth
