"""Poses over a picture, one at a time or in a pile, and the parabolas of a distance transform."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from ..pictorial.appearance import render
from ..pictorial.structure import PictorialStructure, check_structure
from . import basics
from .basics import COLORS

PART_COLORS = [COLORS[name] for name in ("sky", "yellow", "green", "purple", "orange", "red")]


def _colors(model: PictorialStructure) -> Floats:
    return np.array([to_rgb(PART_COLORS[i % len(PART_COLORS)]) for i in range(len(model.parts))])


def pose(
    model: PictorialStructure, labels: ArrayLike, image: ArrayLike, title: str = "", *, ax: Axes | None = None
) -> Axes:
    """Outline each part of one pose, or of a few, on a picture.

    >>> import mrfteach as mt
    >>> scene = mt.pictorial.cluttered_scene()
    >>> ax = pose(scene.model, scene.truth, scene.image)
    """
    x = check_structure(model).check_poses(labels).reshape(-1, len(model.parts), 3)
    ends, widths = model.segments(x)[..., ::-1], np.array([[part.width] for part in model.parts])
    aside = model.directions[x[..., 0]] * (1, -1) * widths / 2
    corners = ends[:, :, [0, 1, 1, 0]] + aside[:, :, None] * np.c_[[1, 1, -1, -1]]
    ax = basics.image(image, title, ax=ax)
    outlines = PolyCollection(list(corners.reshape(-1, 4, 2)), facecolors="none", edgecolors=_colors(model))
    outlines.set_linewidth(1.8 if len(x) == 1 else 0.6)
    ax.add_collection(outlines, autolim=False)
    return ax


def superimpose(model: PictorialStructure, poses: ArrayLike, image: ArrayLike) -> Floats:
    """An RGB picture: the image dimmed, and each part's color as strong as the root of the share that cover a pixel.

    >>> import mrfteach as mt
    >>> scene = mt.pictorial.cluttered_scene()
    >>> superimpose(scene.model, [scene.truth], scene.image).shape
    (200, 200, 3)
    """
    segments = check_structure(model).segments(poses).reshape(-1, len(model.parts), 2, 2)
    pixels, share = checks.image(image), 1 / max(len(segments), 1)
    if pixels.ndim not in (2, 3):
        raise ValueError(f"image must have the shape (rows, columns) or (rows, columns, channels), not {pixels.shape}")
    gray = np.atleast_3d(pixels)[..., :3].mean(axis=2, keepdims=True).clip(0, 1)
    covers = [render(segments[:, i], part.width, pixels.shape[:2], weights=share) for i, part in enumerate(model.parts)]
    cover = np.stack(covers, axis=2)
    total = cover.sum(axis=2, keepdims=True)
    opacity = np.sqrt(total.clip(0, 1))  # the root keeps a rare alternative visible
    return (1 - opacity) * 0.45 * gray + opacity * (cover @ _colors(model)) / np.maximum(total, 1e-12)


def pile(
    model: PictorialStructure, poses: ArrayLike, image: ArrayLike, title: str = "", *, ax: Axes | None = None
) -> Axes:
    """Show sampled poses superimposed on a picture: sharp where they agree, and faint where they do not.

    >>> import mrfteach as mt
    >>> scene = mt.pictorial.cluttered_scene()
    >>> ax = pile(scene.model, mt.pictorial.sum_product(scene.model).sample(50, rng=0), scene.image)
    """
    return basics.image(superimpose(model, poses, image), title, ax=ax)


def envelope(costs: ArrayLike, stiffness: float, *, ax: Axes | None = None) -> Axes:
    """The parabola costs[p] + stiffness·(q − p)² of each position p, and the lowest of them.

    >>> ax = envelope([3, 0, 4, 1], 0.5)
    """
    f, k = checks.finite_array("costs", costs), checks.positive("stiffness", stiffness)
    if f.ndim != 1 or not 0 < len(f) <= 1000:
        raise ValueError(f"costs must be a list of 1 to 1,000 numbers, not have the shape {f.shape}")
    p, q = np.arange(len(f)), np.linspace(-0.5, len(f) - 0.5, 400)
    parabolas, ax = f + k * (q[:, None] - p) ** 2, basics.axes(ax)
    ax.plot(q, parabolas, color="0.75", linewidth=1)
    ax.plot(q, parabolas.min(axis=1), color=COLORS["blue"], label="message: the lower envelope")
    ax.plot(p, f, "o", color=COLORS["orange"], label="the child's cost")
    ax.set(xlabel="position", ylabel="energy", ylim=(f.min() - 0.5, f.max() + 0.3 * np.ptp(f) + 1))
    ax.legend(loc="upper center", ncols=2, frameon=True, framealpha=1, edgecolor="white")
    return ax
