"""Scene labeling: learn each class's look from labelled pixels, and turn it into unary costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import ndimage

from .._runtime import checks
from .._runtime.backend import Backend
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from .mixtures import Mixture

MAX_CLASSES = 1024
VARIANCE_FLOOR = 0.01  # of a feature's variance over the training pixels
LEAST_SPREAD = 1e-3  # of the pictures' contrast; or the rounding noise of a constant feature would count as signal
BAND = 2**14  # pixels that are scored at once
TEXTURE_WINDOWS = (5, 17)
WORST_COST = 8.0  # a few strokes never show all of a class's looks, so no pixel's evidence counts as certain


class Appearance(Result):
    """What each class looks like: its share of the training pixels, and a mixture of Gaussians over their features."""

    shares: Floats
    _mixtures: list[Mixture | None]
    _contrast: float
    _center: Floats
    _spread: Floats

    def unary(self, image: ArrayLike) -> Floats:
        """(H, W, K): −log P(class | the pixel's color and texture), at most 8. A class never shown is +inf."""
        pixels = _checked_picture(image)
        if pixels.shape[2] + 2 * len(TEXTURE_WINDOWS) != len(self._center):
            raise ValueError(f"image has the shape {np.shape(image)}, but the training pictures had other channels")
        checks.size("the unary costs", pixels[..., 0].size * len(self.shares))
        planes = [plane.ravel() for plane in _features(pixels, self._contrast)]
        unary = np.empty((len(planes[0]), len(self.shares)))
        for first in range(0, len(unary), BAND):
            unary[first : first + BAND] = self._costs(np.array([plane[first : first + BAND] for plane in planes])).T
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
    if len({pixels.shape[2] for pixels in pictures}) > 1:
        raise ValueError("the pictures must all have the same channels")
    classes = np.concatenate([marks[marks >= 0] for marks in maps])
    if not len(classes):
        raise ValueError("labels marks no pixel: every entry is −1")
    extent = max(pixels.max() for pixels in pictures) - min(pixels.min() for pixels in pictures)
    contrast = max(float(extent) or 1.0, 1 / checks.LARGEST)
    marked = [[plane[marks >= 0] for plane in _features(pixels, contrast)] for pixels, marks in zip(pictures, maps)]
    points, (center, spread) = np.empty((len(marked[0]), len(classes))), np.empty((2, len(marked[0]), 1))
    for f, parts in enumerate(zip(*marked)):
        feature = np.concatenate(parts)
        center[f], spread[f] = feature.mean(), max(feature.std(), LEAST_SPREAD)
        points[f] = (feature - center[f]) / spread[f]
    counts = np.bincount(classes)
    mixtures = [Mixture.fit(points, classes == a, VARIANCE_FLOOR, backend) if n else None for a, n in enumerate(counts)]
    return Appearance(counts / counts.sum(), mixtures, contrast, center, spread)


def _pairs(images: Any, labels: Any) -> list[tuple[Any, Any]]:
    if not (_is_list(labels) and len(labels) and checks.real_array("labels", labels[0]).ndim == 2):
        return [(images, labels)]
    if not _is_list(images) or len(images) != len(labels):
        raise ValueError(f"labels has {len(labels)} maps, so images must be a list of as many pictures")
    return list(zip(images, labels))


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray) and np.iterable(value)


def _checked_picture(image: ArrayLike) -> Floats:
    pixels = checks.image(image)
    if pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] > 4:
        raise ValueError(f"image must have the shape (rows, columns) or (rows, columns, up to 4), not {pixels.shape}")
    return np.atleast_3d(pixels)


def _checked_pair(image: ArrayLike, labels: ArrayLike) -> tuple[Floats, Labels]:
    pixels, marks = _checked_picture(image), checks.finite_array("labels", labels)
    if marks.shape != pixels.shape[:2]:
        raise ValueError(f"labels must have its picture's shape {pixels.shape[:2]}, not {marks.shape}")
    legal = (marks >= -1) & (marks < MAX_CLASSES) & (marks == np.floor(marks))
    checks.refuse("labels", marks, ~legal, f"−1 for unmarked, or a class from 0 to {MAX_CLASSES - 1}")
    return pixels, marks.astype(np.int32)


def _features(pixels: Floats, contrast: float) -> list[Floats]:
    """Brightness, its differences from the channels, and the local roughness across and down, in units of contrast."""
    channels = [channel / contrast for channel in np.moveaxis(pixels, 2, 0)]
    gray = np.asarray(sum(channels)) / len(channels)
    steps = [np.abs(ndimage.correlate1d(gray, [-1, 0, 1], axis)) for axis in (0, 1)]
    # The square root evens out the spread of smooth and rough regions. A running mean can round to just below 0.
    roughness = [np.sqrt(ndimage.uniform_filter(step, side).clip(0)) for step in steps for side in TEXTURE_WINDOWS]
    return [gray, *(channel - gray for channel in channels[1:]), *roughness]
