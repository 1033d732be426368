"""The features that `learn_unaries` had in version 0.1.0. A result pickled then can be used only with them."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy import ndimage

from .._runtime.checks import Floats

TEXTURES = 4


class FirstFeatures:
    """A pixel's brightness and tints, and the roughness around it at full resolution."""

    def __init__(self, pixels: Floats, contrast: float) -> None:
        channels = np.moveaxis(pixels, 2, 0) / contrast
        gray = channels.mean(axis=0)
        slopes = [np.abs(ndimage.correlate1d(gray, [-1, 0, 1], axis)) for axis in (0, 1)]
        roughness = [np.sqrt(ndimage.uniform_filter(slope, side).clip(0)) for slope in slopes for side in (5, 17)]
        self.planes = [gray, *(channels[1:] - gray), *roughness]

    def at(self, places: NDArray[np.intp]) -> Floats:
        return np.array([plane.flat[places] for plane in self.planes])
