"""Restored pictures with their lines and scores."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from .._runtime import checks
from ..models.grid import edge_mask
from ..restoration import edge_score, psnr
from .basics import COLORS, image


def lines(pixels: ArrayLike, broken: ArrayLike, title: str = "", *, ax: Axes | None = None) -> Axes:
    """Show a picture with its (H, W, 2) lines, to the right and downward, drawn between the pixels.

    >>> len(lines([[0, 1], [0, 1]], [[[1, 0], [0, 0]], [[1, 0], [0, 0]]]).collections[0].get_segments())
    2
    """
    values, on = checks.image(pixels, "pixels"), checks.index_array("broken", broken, 2)
    if on.shape != (*values.shape[:2], 2):
        raise ValueError(f"broken must have the shape {(*values.shape[:2], 2)}, not {on.shape}")
    ax = image(values, title, ax=ax, interpolation="nearest")
    y, x, down = np.nonzero(on * edge_mask(on.shape[:2], 4, False))
    corners = np.column_stack([x, y]) + 0.5  # both kinds of line end at their pixel's lower right corner
    segments = np.stack([corners - np.column_stack([down, 1 - down]), corners], axis=1)
    width = min(1.5, 150 / max(on.shape))
    ax.add_collection(LineCollection(list(segments), colors=COLORS["orange"], linewidths=width), autolim=False)
    return ax


def scored(restored: ArrayLike, clean: ArrayLike, name: str, *, ax: Axes | None = None) -> Axes:
    """Show a gray restoration, with its PSNR and edge score in the title.

    >>> scored([[0.1, 0.9]], [[0, 1]], "TV").get_title()
    'TV\\n20.0 dB, edges 1.00'
    """
    return image(restored, f"{name}\n{psnr(restored, clean):.1f} dB, edges {edge_score(restored, clean):.2f}", ax=ax)
