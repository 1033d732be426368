"""One photograph, and the models that the demos make of it."""

import os
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from .. import labeling
from .._runtime import checks
from .._runtime.checks import Floats
from ..io.images import read_image, shrink
from ..models.grid import GridMRF
from ..models.potentials import potts
lazy from ..labeling.grabcuts import Box, Segmentation

MIN_SIDE = 16
NOISE = 0.2  # the standard deviation added to each channel
FLIP = 0.2  # the chance that a pixel of the binary picture is flipped
COLORS = 6
PERTURB_TEMPERATURE = 12.0  # GrabCut's energy is so sure of itself that samples at T = 1 hardly differ


class Photograph:
    """A picture as RGB from 0 to 1. Each model is made when it is first asked for, always with the same noise."""

    def __init__(self, image: ArrayLike, box: Box | None = None) -> None:
        pixels = checks.image(image)
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or min(pixels.shape[:2]) < MIN_SIDE:
            raise ValueError(
                f"the picture must be gray or RGB, at least {MIN_SIDE} pixels each way, not {pixels.shape}"
            )
        low, high = min(pixels.min(), 0), max(pixels.max(), 1)
        self.rgb = np.broadcast_to(np.atleast_3d((pixels - low) / (high - low)), (*pixels.shape[:2], 3))
        rows, columns = self.shape = pixels.shape[:2]
        self.box = box or (rows // 16, columns // 8, rows - rows // 16, columns - columns // 8)

    @classmethod
    def of(cls, picture: Any, max_side: int) -> Self:
        """From a file or an array, scaled down so that a demo stays quick."""
        whole = cls(read_image(picture, max_side=max_side) if isinstance(picture, str | os.PathLike) else picture)
        return cls(shrink((255 * whole.rgb).round().astype(np.uint8), max_side))

    @cached_property
    def gray(self) -> Floats:
        """Brightness, from 0 to 1."""
        return self.rgb @ [0.299, 0.587, 0.114]

    @cached_property
    def noisy(self) -> Floats:
        """The picture with Gaussian noise."""
        return self.rgb + np.random.default_rng(0).normal(0, NOISE, self.rgb.shape)

    @cached_property
    def spins(self) -> NDArray[np.int_]:
        """+1 where the picture is brighter than its median, −1 elsewhere."""
        return np.where(self.gray > np.median(self.gray), 1, -1)

    @cached_property
    def noisy_spins(self) -> NDArray[np.int_]:
        """`spins`, with some flipped."""
        return np.where(np.random.default_rng(0).random(self.shape) < FLIP, -self.spins, self.spins)

    @property
    def field(self) -> Floats:
        """The Ising field that says what `noisy_spins` says: half the log odds."""
        return self.noisy_spins * np.log((1 - FLIP) / FLIP) / 2

    @cached_property
    def palette(self) -> Floats:
        """(K, 3): a few colors that sum up the picture."""
        picture = Image.fromarray((255 * self.rgb[::4, ::4]).round().astype(np.uint8))
        reduced = picture.quantize(COLORS, Image.Quantize.MAXCOVERAGE, kmeans=5)
        return np.unique(np.reshape(reduced.getpalette() or [], (-1, 3))[:COLORS], axis=0) / 255

    @cached_property
    def color_model(self) -> GridMRF:
        """Which color of the palette lies under each noisy pixel? Gaussian unaries and a Potts prior."""
        distances = np.sum((self.noisy[:, :, None] - self.palette) ** 2, axis=-1)
        return GridMRF(distances / (2 * NOISE**2), potts(len(self.palette)), 1.3)

    @cached_property
    def segmentation(self) -> Segmentation:
        """GrabCut from the box."""
        return labeling.grabcut(self.rgb, box=self.box)

    def cut_out(self, opacity: ArrayLike) -> Floats:
        """The picture where `opacity` is 1, fading to nearly white where it is 0."""
        alpha = 0.1 + 0.9 * np.asarray(opacity, float)[..., None]
        return alpha * self.rgb + (1 - alpha)

    def blocks(self, rows: int, columns: int) -> Floats:
        """The brightness averaged over a few large blocks, from −1 for the darkest to +1 for the brightest."""
        means = np.array(Image.fromarray(self.gray.astype(np.float32)).resize((columns, rows), Image.Resampling.BOX))
        return np.interp(means, [means.min() - 1e-6, means.max() + 1e-6], [-1, 1])
