"""Scene labeling: learn each class's look from labelled pixels, and turn it into unary costs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import ndimage

from .._runtime import checks
from .._runtime.backend import Backend
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import interruptible
from .._runtime.results import Result
from .first_features import TEXTURES, FirstFeatures
from .mixtures import Mixture, check_picture, spaced

MAX_CLASSES = 1024
VARIANCE_FLOOR = 0.01  # of a feature's variance over the training pixels
LEAST_SPREAD = 1e-3  # of the pictures' contrast; or the rounding noise of a constant feature would count as signal
BAND = 2**14  # pixels that are scored at once
SURROUNDINGS_SIDE = 400  # surroundings are measured on a copy of about this side, whatever the camera's resolution
WINDOWS = (5, 17)  # in that copy
DARKEST = 0.02  # of the contrast; below it, differences are noise
WORST_COST = 8.0  # a few strokes never show all of a class's looks, so no pixel's evidence counts as certain


class _Features:
    """A pixel's brightness and tints, and the mean tints and roughness of its surroundings."""

    def __init__(self, pixels: Floats, black: float, contrast: float) -> None:
        self.pixels, self.black, self.contrast = pixels, black, contrast
        self.step = max(1, round(math.sqrt(pixels[..., 0].size) / SURROUNDINGS_SIDE))
        gray, *tints = self.colors(_block_means(pixels, self.step))
        # Shade scales every difference down, which would make a dark tree look smooth. In the logarithm it does not.
        lightness = np.log(gray.clip(0) + DARKEST)
        slopes = [np.abs(ndimage.correlate1d(lightness, [-1, 0, 1], axis)) for axis in (0, 1)]
        # The square root evens out the spread of smooth and rough regions. A running mean can round to just below 0.
        roughness = [np.sqrt(ndimage.uniform_filter(slope, side).clip(0)) for slope in slopes for side in WINDOWS]
        self.surroundings = np.array([*(ndimage.uniform_filter(tint, WINDOWS[-1]) for tint in tints), *roughness])

    def colors(self, pixels: Floats) -> list[Floats]:
        """Brightness from 0 to 1, and its difference from each channel but the first."""
        channels = [(channel - self.black) / self.contrast for channel in np.moveaxis(pixels, -1, 0)]
        gray = np.asarray(sum(channels)) / len(channels)
        return [gray, *(channel - gray for channel in channels[1:])]

    def at(self, places: NDArray[np.intp]) -> Floats:
        """(features, places), for pixels numbered row by row."""
        rows, columns = np.divmod(places, self.pixels.shape[1])
        blocks = rows // self.step * self.surroundings.shape[2] + columns // self.step
        own = self.colors(self.pixels.reshape(-1, self.pixels.shape[2]).take(places, axis=0))
        return np.vstack([*own, self.surroundings.reshape(len(self.surroundings), -1).take(blocks, axis=1)])


def _block_means(pixels: Floats, step: int) -> Floats:
    """The picture made `step` times smaller. A block that passes the edge repeats the last pixel."""
    for axis in 0, 1:
        starts = np.arange(0, pixels.shape[axis], step)
        pixels = np.asarray(sum(pixels.take(starts + offset, axis, mode="clip") for offset in range(step))) / step
    return pixels


class Appearance(Result):
    """What each class looks like: its share of the training pixels, and a mixture of Gaussians over their features."""

    shares: Floats
    _mixtures: list[Mixture | None]
    _channels: int
    _black: float | None  # None if version 0.1.0 learned it
    _contrast: float
    _center: Floats
    _spread: Floats

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_channels": len(state["_center"]) - TEXTURES, "_black": None} | state)

    def unary(self, image: ArrayLike) -> Floats:
        """(H, W, K): −log P(class | the pixel's color and texture), at most 8. A class never shown is +inf."""
        pixels = check_picture(image)
        checks.size("the unary costs", pixels[..., 0].size * len(self.shares))
        if pixels.shape[2] != self._channels:
            raise ValueError(f"image has the shape {np.shape(image)}, but the training pictures had other channels")
        pixels, black, contrast = interruptible(checks.image, pixels), self._black, self._contrast
        features = FirstFeatures(pixels, contrast) if black is None else _Features(pixels, black, contrast)
        unary = np.empty((pixels[..., 0].size, len(self.shares)))
        for first in range(0, len(unary), BAND):
            band = np.arange(first, min(first + BAND, len(unary)))
            unary[first : first + BAND] = self._costs(features.at(band)).T
        return unary.reshape(*pixels.shape[:2], -1)

    def _costs(self, features: Floats) -> Floats:
        """(K, pixels), by Bayes' rule."""
        points = ((features - self._center) / self._spread).clip(-checks.LARGEST, checks.LARGEST)
        costs = np.full((len(self.shares), points.shape[1]), np.inf)
        for label, mixture in enumerate(self._mixtures):
            if mixture:
                costs[label] = mixture.assign(points)[0] - np.log(self.shares[label])
        costs -= costs.min(axis=0)
        costs += np.log(np.exp(-costs).sum(axis=0))
        return np.minimum(costs, WORST_COST, out=costs, where=self.shares[:, None] > 0)


def learn_unaries(
    images: ArrayLike | Sequence[Any], labels: ArrayLike | Sequence[Any], *, backend: Backend = "fast"
) -> Appearance:
    """Learn each class's color and texture, for `Appearance.unary`.

    Parameters
    ----------
    images : a picture, or a list of them
    labels : (H, W) array, or a list with one for each picture
        Classes from 0, and −1 where a pixel is unmarked. A few strokes are enough.

    Examples
    --------
    >>> import mrfteach as mt
    >>> picture, (strokes, names) = mt.datasets.china(max_side=160), mt.datasets.china_strokes(max_side=160)
    >>> unary = mt.labeling.learn_unaries(picture, strokes).unary(picture)
    >>> names[unary[5, 90].argmin()]
    'sky'
    """
    pictures, maps = zip(*(_checked_pair(image, marks) for image, marks in _pairs(images, labels)))
    channels, *others = {pixels.shape[2] for pixels in pictures}
    if others:
        raise ValueError("the pictures must all have the same channels")
    places = [np.flatnonzero(marks >= 0) for marks in maps]
    classes = np.concatenate([marks.take(marked) for marks, marked in zip(maps, places)])
    if not len(classes):
        raise ValueError("labels marks no pixel: every entry is −1")
    counts = np.bincount(classes)
    taught = np.zeros(len(classes), bool)  # a mixture needs only a few thousand of its class's pixels
    for label in np.flatnonzero(counts):
        taught[spaced(classes == label)] = True

    black = float(min(pixels.min() for pixels in pictures))
    contrast = max(float(max(pixels.max() for pixels in pictures)) - black or 1.0, 1 / checks.LARGEST)
    parts = zip(pictures, places, np.split(taught, np.cumsum([len(marked) for marked in places])))
    points = np.hstack([_Features(pixels, black, contrast).at(marked[kept]) for pixels, marked, kept in parts])
    center, spread = points.mean(axis=1, keepdims=True), points.std(axis=1, keepdims=True).clip(LEAST_SPREAD)
    points, classes = (points - center) / spread, classes[taught]
    mixtures = [Mixture.fit(points, classes == a, VARIANCE_FLOOR, backend) if n else None for a, n in enumerate(counts)]
    return Appearance(counts / counts.sum(), mixtures, channels, black, contrast, center, spread)


def _pairs(images: Any, labels: Any) -> list[tuple[Any, Any]]:
    if not (_is_list(labels) and len(labels) and checks.real_array("labels", labels[0]).ndim == 2):
        return [(images, labels)]
    if not _is_list(images) or len(images) != len(labels):
        raise ValueError(f"labels has {len(labels)} maps, so images must be a list of as many pictures")
    return list(zip(images, labels))


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray) and np.iterable(value)


def _checked_pair(image: ArrayLike, labels: ArrayLike) -> tuple[Floats, Labels]:
    pixels, marks = check_picture(image), checks.real_array("labels", labels)
    if marks.shape != pixels.shape[:2]:
        raise ValueError(f"labels must have its picture's shape {pixels.shape[:2]}, not {marks.shape}")
    legal = (marks >= -1) & (marks < MAX_CLASSES) & (marks == np.floor(marks))
    checks.refuse("labels", marks, ~legal, f"−1 for unmarked, or a class from 0 to {MAX_CLASSES - 1}")
    return interruptible(checks.image, pixels), marks.astype(np.int32)
