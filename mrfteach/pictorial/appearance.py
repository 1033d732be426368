"""Parts as bars in a picture: drawing them, and scoring every place at which one could lie."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import fft

from .._runtime import checks
from .._runtime.checks import Floats
from .structure import MAX_STATES, Part, check_parts, unit_steps


def _bar(down: Any, right: Any, direction: Floats, length: float, width: float, aside: float = 0) -> Floats:
    """About what share of each pixel a bar covers. `down` and `right` are measured from its pivot."""
    along = down * direction[0] + right * direction[1]
    across = right * direction[0] - down * direction[1] - aside
    return np.clip(length / 2 + 0.5 - abs(along - length / 2), 0, 1) * np.clip(width / 2 + 0.5 - abs(across), 0, 1)


def _for_each_bar(name: str, values: ArrayLike, ends: Floats) -> Floats:
    given = checks.finite_array(name, values)
    try:
        return np.broadcast_to(given, ends.shape[:-2]).ravel()
    except ValueError:
        raise ValueError(f"{name} must broadcast to the bars' shape {ends.shape[:-2]}, not be {given.shape}") from None


def render(segments: ArrayLike, widths: ArrayLike, shape: tuple[int, int], *, weights: ArrayLike = 1.0) -> Floats:
    """The weighted sum of bars, as a picture. With weights 1/n for n sampled poses, it superimposes them.

    Parameters
    ----------
    segments : (..., 2, 2) array
        The two ends of each bar as (row, column), as from ``model.segments(poses)``.
    widths, weights : arrays that broadcast to (...)

    Examples
    --------
    >>> render([[1, 0], [1, 3]], 1, (3, 4))[1].tolist()
    [0.5, 1.0, 1.0, 0.5]
    """
    ends = checks.finite_array("segments", segments)
    if ends.shape[-2:] != (2, 2):
        raise ValueError(f"segments must have the shape (..., 2, 2), not {ends.shape}")
    if checks.real_array("shape", shape).shape != (2,):
        raise ValueError(f"shape must be (rows, columns), not {shape!r}")
    rows, columns = (checks.integer("each side of shape", side, 1) for side in shape)
    checks.size("the picture", rows * columns)
    widths, weights = _for_each_bar("widths", widths, ends), _for_each_bar("weights", weights, ends)
    checks.refuse("widths", widths, widths <= 0, "positive")
    # Sampled poses share most of their parts, so each distinct bar is drawn once.
    bars, which = np.unique(np.c_[ends.reshape(-1, 4), widths], axis=0, return_inverse=True)
    picture = np.zeros((rows, columns))
    for bar, weight in zip(bars, np.bincount(which, weights)):
        pivot, tip, width = bar[:2], bar[2:4], bar[4]
        top, left = (np.minimum(pivot, tip) - width / 2 - 1).clip(0, picture.shape).astype(int)
        bottom, right = (np.maximum(pivot, tip) + width / 2 + 2).clip(0, picture.shape).astype(int)
        if length := math.dist(pivot, tip):
            offsets = np.arange(top, bottom)[:, None] - pivot[0], np.arange(left, right) - pivot[1]
            picture[top:bottom, left:right] += weight * _bar(*offsets, (tip - pivot) / length, length, width)
    return picture


class _BarMeans:
    """The mean color under a bar, for every pivot at once: a correlation, done by Fourier transform."""

    def __init__(self, pixels: Floats, margin: int, spacing: int) -> None:
        padded = np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), mode="edge")
        self.size = [fft.next_fast_len(side, real=True) for side in padded.shape[:2]]
        self.spectrum = fft.rfft2(np.moveaxis(padded, 2, 0), self.size)
        self.offsets = np.ogrid[-margin : margin + 1, -margin : margin + 1]
        self.pivots = np.s_[:, : pixels.shape[0] : spacing, : pixels.shape[1] : spacing]

    def template(self, direction: Floats, length: float, width: float, aside: float) -> Floats:
        cover = _bar(self.offsets[0], self.offsets[1], direction, length, width, aside)
        return cover / max(cover.sum(), 1e-12)

    def contrast(self, direction: Floats, length: float, width: float) -> list[Floats]:
        """The color of a bar less that of the strip beside it, for its two sides."""
        inside = self.template(direction, length, width, 0)
        sides = [inside - self.template(direction, length, width / 2, side * 0.75 * width) for side in (-1, 1)]
        return [fft.irfft2(self.spectrum * fft.rfft2(side, self.size).conj(), self.size)[self.pivots] for side in sides]


def part_costs(
    image: ArrayLike,
    parts: Sequence[Part],
    *,
    angles: int = 24,
    spacing: int = 1,
    score: Literal["contrast", "brightness"] = "contrast",
    gain: float = 20.0,
) -> Floats:
    """(parts, angles, rows, columns): −gain times how far a bar stands out from the less different of its two sides.

    Parameters
    ----------
    image : (H, W) or (H, W, channels) array
    spacing : int
        Pivots lie on every `spacing`-th row and column of pixels.
    score : "contrast" or "brightness"
        Whether any difference of color counts, or only being brighter.

    Examples
    --------
    >>> picture = render([[2, 5], [12, 5]], 3, (16, 12))
    >>> costs = part_costs(picture, [Part("stick", 10, 3)], angles=4, score="brightness")
    >>> bool(np.isclose(costs[0, 0, 2, 5], costs.min()))
    True
    """
    pixels, parts = checks.image(image), check_parts(parts)
    if pixels.ndim not in (2, 3):
        raise ValueError(f"image must have the shape (rows, columns) or (rows, columns, channels), not {pixels.shape}")
    angles, spacing = checks.integer("angles", angles, 1), checks.integer("spacing", spacing, 1)
    by_color, gain = (
        checks.choice("score", score, ("contrast", "brightness")) == "contrast",
        checks.number("gain", gain),
    )
    pixels, shape = np.atleast_3d(pixels), (len(parts), angles, *pixels[::spacing, ::spacing].shape[:2])
    checks.size("the states of all parts (raise spacing)", math.prod(shape), MAX_STATES)
    margins = [math.ceil(math.hypot(part.length + 1, part.width + 1)) for part in parts]
    padded = math.prod(side + 2 * max(margins) for side in pixels.shape[:2]) * pixels.shape[2]
    checks.size("the picture with a margin for its longest part", padded, MAX_STATES)
    costs, first_of_size = np.empty(shape), dict[tuple[float, float], int]()
    for i, part in enumerate(parts):
        if (twin := first_of_size.setdefault((part.length, part.width), i)) != i:
            costs[i] = costs[twin]
            continue
        means = _BarMeans(pixels, margins[i], spacing)
        for a, direction in enumerate(unit_steps(angles)):
            sides = means.contrast(direction, part.length, part.width)
            scores = [np.sqrt(np.mean(side**2, axis=0)) if by_color else side.mean(axis=0) for side in sides]
            costs[i, a] = -gain * np.minimum(*scores)
    return costs
