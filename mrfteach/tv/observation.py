"""A noisy signal or picture, checked once and put in the one form that every restoration kernel takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import ndimage

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible

CACHED = 2**15


@dataclass(frozen=True)
class Observation:
    """The data f, as (channels, rows, columns), and the data weights w: one number, or an array like f.

    A signal is a single row. A missing pixel has w = 0, and holds the value of the nearest observed one.
    """

    f: Floats
    w: Floats | float
    shape: tuple[int, ...]
    channel_axis: int | None

    @property
    def dimensions(self) -> int:
        """1 for a signal and 2 for a picture."""
        return len(self.shape) - (self.channel_axis is not None)

    @cached_property
    def bounds(self) -> Floats:
        """(2, channels): the lowest and highest observed value."""
        bounds = np.empty((2, len(self.f)))
        for channel, pixels in enumerate(self.f.reshape(len(self.f), -1)):
            bounds[:, channel] = _extremes(pixels)
        return bounds

    @cached_property
    def span(self) -> float:
        """The widest range of any channel."""
        return max(high - low for low, high in self.bounds.T.tolist())

    @cached_property
    def weight_array(self) -> Floats:
        """w, with an entry for every pixel."""
        return np.full(self.f.shape, self.w) if isinstance(self.w, float) else self.w

    def misfit(self, u: Floats) -> float:
        """The data term ½ Σ w (u − f)²."""
        return float(np.sum(self.w * (u - self.f) ** 2)) / 2

    def stack(self, name: str, value: ArrayLike) -> Floats:
        """Another picture of the user's shape, laid out like f."""
        pixels = checks.image(value, name)
        if pixels.shape != self.shape:
            raise ValueError(f"{name} must have the image's shape {self.shape}, not {pixels.shape}")
        return _channels_first(pixels, self.channel_axis)

    def unstack(self, u: Floats) -> Floats:
        """Back from the layout of f to the user's shape. Leading axes, such as one of samples, are kept."""
        leading = u.shape[:-3]
        if self.channel_axis is None:
            return u.reshape(*leading, *self.shape)
        channels = u.reshape(*leading, *self.f.shape[:1], *self.f.shape[-self.dimensions :])
        return np.ascontiguousarray(np.moveaxis(channels, len(leading), len(leading) + self.channel_axis))


def observe(image: ArrayLike, data_weights: ArrayLike | None = None, channel_axis: int | None = None) -> Observation:
    """Check a picture and its data weights. What a missing pixel holds is ignored, even NaN."""
    given = checks.real_array("image", image)
    checks.size("restoring this image", given.size, checks.MAX_PIXELS)
    axis = _checked_axis(given.shape, channel_axis)
    if data_weights is None and given.dtype == np.float64 and given.size:
        seen = Observation(_channels_first(given, axis), 1.0, given.shape, axis)
        if all(abs(end) <= checks.LARGEST for end in seen.bounds.flat):  # needed anyway, they spare a pass of checks
            return seen
    if data_weights is None or given.size == 0:
        return Observation(_channels_first(checks.image(given), axis), 1.0, given.shape, axis)
    return interruptible(lambda pixels: _with_weights(pixels, data_weights, axis), given)


def _with_weights(given: NDArray[Any], data_weights: ArrayLike, axis: int | None) -> Observation:
    weights = _checked_weights(data_weights, given.shape, axis)
    pixels = checks.image(np.where(weights > 0, given, given.dtype.type(0)))
    f, w = _channels_first(pixels, axis), _channels_first(weights, axis)
    for channel, missing in enumerate(w == 0):
        if missing.all():
            raise ValueError("data_weights is 0 at every pixel of a channel, so there is nothing to restore it from")
        if missing.any():
            nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
            f[channel] = f[channel][tuple(nearest)]
    return Observation(f, float(w.max()) if w.min() == w.max() else w, given.shape, axis)


def observe_gray(image: ArrayLike, data_weights: ArrayLike | None = None) -> Observation:
    """The same, for a method that has no form for color."""
    if (given := checks.real_array("image", image)).ndim > 2:
        raise ValueError(f"image must be a signal or a gray picture, not of shape {given.shape}: pass one channel")
    return observe(given, data_weights)


def _extremes(values: Floats) -> tuple[float, float]:
    """The least and the greatest, a piece at a time, so that the second is read from the cache."""
    if len(values) <= CACHED:
        return values.min(), values.max()
    lows, highs = np.transpose([_extremes(values[first : first + CACHED]) for first in range(0, len(values), CACHED)])
    return lows.min(), highs.max()


def _checked_axis(shape: tuple[int, ...], channel_axis: int | None) -> int | None:
    if channel_axis is None and len(shape) == 3:
        raise ValueError(f"image has the shape {shape}: say which axis holds the colors, as in channel_axis=-1")
    if len(shape) - (channel_axis is not None) not in (1, 2):
        raise ValueError(f"image must have 1 or 2 axes apart from any channel_axis, but its shape is {shape}")
    if channel_axis is None:
        return None
    return checks.integer("channel_axis", channel_axis, -len(shape), len(shape) - 1) % len(shape)


def _checked_weights(data_weights: ArrayLike, shape: tuple[int, ...], axis: int | None) -> Floats:
    weights = checks.finite_array("data_weights", data_weights)
    wrong = (weights != 0) & (weights < max(1 / checks.LARGEST, 1e-30 * weights.max(initial=0)))
    checks.refuse("data_weights", weights, wrong, "0, or at least 1e-100 and 1e-30 of the largest")
    if axis is not None and weights.shape == shape[:axis] + shape[axis + 1 :]:
        weights = np.expand_dims(weights, axis)
    elif weights.shape not in ((), shape):
        raise ValueError(f"data_weights must have one entry for each pixel of {shape}, not the shape {weights.shape}")
    return np.broadcast_to(weights, shape)


def _channels_first(pixels: Floats, axis: int | None) -> Floats:
    channels = pixels[None] if axis is None else np.moveaxis(pixels, axis, 0)
    return np.ascontiguousarray(channels).reshape(len(channels), -1, channels.shape[-1])
