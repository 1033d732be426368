"""Scene labeling: learn each class's look from labelled pixels, and turn it into unary costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import ndimage

from .._runtime import checks
from .._runtime.backend import Backend
from .._runtime.checks import Floats
from .._runtime.results import Result
from .mixtures import Mixture

MAX_CLASSES = 1024
VARIANCE_FLOOR = 0.01  # of a feature's variance over the training pixels
TEXTURE_WINDOWS = (5, 17)
WORST_COST = 8.0  # a few strokes never show all of a class's looks, so no pixel's evidence counts as certain


class Appearance(Result):
    """What each class looks like: its share of the training pixels, and a mixture of Gaussians over their features."""

    shares: Floats
    _mixtures: list[Mixture | None]
    _center: Floats
    _spread: Floats

    def unary(self, image: ArrayLike) -> Floats:
        """(H, W, K): −log P(class | the pixel's color and texture), at most 8. A class that was never shown is +inf."""
        planes = _features(checks.image(image))
        if len(planes) != len(self._center):
            raise ValueError(f"image has the shape {np.shape(image)}, but the training pictures had other channels")
        checks.size("the unary costs", planes[0].size * len(self.shares))
        points = (planes.reshape(len(planes), -1) - self._center) / self._spread
        costs = np.full((len(self.shares), points.shape[1]), np.inf)
        for label, mixture in enumerate(self._mixtures):
            if mixture:
                costs[label] = mixture.assign(points)[0] - np.log(self.shares[label])
        costs -= costs.min(axis=0)
        costs += np.log(np.exp(-costs).sum(axis=0))
        np.minimum(costs, WORST_COST, out=costs, where=self.shares[:, None] > 0)
        return costs.T.reshape(*planes.shape[1:], -1)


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
    examples = [_marked_features(image, marks) for image, marks in _pairs(images, labels)]
    if len({len(points) for points, _ in examples}) > 1:
        raise ValueError("the pictures must all have the same channels")
    points, classes = (np.concatenate(parts, axis=-1) for parts in zip(*examples))
    if not len(classes):
        raise ValueError("labels marks no pixel: every entry is −1")
    center, spread = points.mean(axis=1, keepdims=True), points.std(axis=1, keepdims=True)
    spread[spread <= 1e-12 * np.abs(center)] = 1  # a constant feature tells no class from another
    points, counts = (points - center) / spread, np.bincount(classes)
    mixtures = [Mixture.fit(points, classes == a, VARIANCE_FLOOR, backend) if n else None for a, n in enumerate(counts)]
    return Appearance(counts / counts.sum(), mixtures, center, spread)


def _pairs(images: Any, labels: Any) -> list[tuple[Any, Any]]:
    if not (np.iterable(labels) and len(labels) and np.ndim(labels[0]) == 2):
        return [(images, labels)]
    if not np.iterable(images) or len(images) != len(labels):
        raise ValueError(f"labels has {len(labels)} maps, so images must be a list of as many pictures")
    return list(zip(images, labels))


def _marked_features(image: ArrayLike, labels: ArrayLike) -> tuple[Floats, np.ndarray]:
    planes, marks = _features(checks.image(image)), checks.finite_array("labels", labels)
    if marks.shape != planes.shape[1:]:
        raise ValueError(f"labels must have its picture's shape {planes.shape[1:]}, not {marks.shape}")
    legal = (marks >= -1) & (marks < MAX_CLASSES) & (marks == np.floor(marks))
    checks.refuse("labels", marks, ~legal, f"−1 for unmarked, or a class from 0 to {MAX_CLASSES - 1}")
    return planes[:, marks >= 0], marks[marks >= 0].astype(int)


def _features(pixels: Floats) -> Floats:
    """(features, H, W): brightness, its differences from each channel, and the local roughness across and down."""
    if pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] > 4:
        raise ValueError(f"image must have the shape (rows, columns) or (rows, columns, up to 4), not {pixels.shape}")
    channels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    gray = channels.mean(axis=0)
    steps = [np.abs(ndimage.correlate1d(gray, [-1, 0, 1], axis)) for axis in (0, 1)]
    # The square root evens out the spread of smooth and rough regions. A running mean can round to just below 0.
    roughness = [np.sqrt(ndimage.uniform_filter(step, side).clip(0)) for step in steps for side in TEXTURE_WINDOWS]
    return np.array([gray, *(channels[1:] - gray), *roughness])
