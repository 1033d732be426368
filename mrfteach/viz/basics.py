"""The course's colors and style, and the pictures that every topic draws."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from ..models.mrf import MRF, check_model

# Okabe and Ito's palette, which color-blind readers can tell apart.
COLORS = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "yellow": "#F0E442",
    "black": "#000000",
}
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=list(COLORS.values())),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.figsize": (6.4, 3.6),
    "font.size": 11,
    "legend.frameon": False,
    "lines.linewidth": 2,
}


def use_style() -> None:
    """Give this process's figures the course's colors and sizes.

    >>> with mpl.rc_context():
    ...     use_style()
    """
    mpl.rcParams.update(STYLE)


def axes(ax: Axes | None) -> Axes:
    """The axes given, or those of a new figure."""
    return plt.subplots()[1] if ax is None else ax


def panels(columns: int, rows: int = 1, *, size: tuple[float, float] = (3.2, 3.2), **options: Any) -> NDArray[Any]:
    """The axes of a new figure as a flat array, each `size` inches wide and high.

    >>> left, right = panels(2)
    """
    figure_size = (columns * size[0], rows * size[1])
    return plt.subplots(rows, columns, figsize=figure_size, squeeze=False, layout="constrained", **options)[1].ravel()


def image(pixels: ArrayLike, title: str = "", *, ax: Axes | None = None, bar: str = "", **options: Any) -> Axes:
    """Show a picture. Gray runs from 0 to 1 unless the values leave that range by far; `bar` labels a color bar.

    >>> image(np.eye(4), "diagonal").get_title()
    'diagonal'
    """
    values = checks.image(pixels, "pixels")
    if values.ndim != 2 and values.shape[2:] not in ((3,), (4,)):
        raise ValueError(f"pixels must have the shape (rows, columns) or (rows, columns, 3 or 4), not {values.shape}")
    if values.ndim == 3:
        values = values.clip(0, 1)
    elif "norm" not in options and values.min() > -1 and values.max() < 2:
        options = {"vmin": 0, "vmax": 1} | options
    ax = axes(ax)
    drawn = ax.imshow(values, cmap=options.pop("cmap", "gray"), **options)
    if bar:
        ax.figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=bar)
    ax.set(title=title, xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.7", linewidth=0.6)
    return ax


def label_map(
    labels: ArrayLike, title: str = "", *, names: Sequence[str] = (), colors: Sequence[Any] = (), ax: Axes | None = None
) -> Axes:
    """Show a labeling with one color a label, and a legend if the labels have `names`. A label of −1 is left white.

    >>> ax = label_map([[0, 0, 1], [2, -1, 1]], names=["sky", "tree", "road"])
    """
    values = checks.finite_array("labels", labels)
    count = len(colors) or len(names) or int(values.max(initial=0)) + 1
    checks.index_array("labels", np.where(values == -1, 0, values), count)
    inks = list(colors) or list(COLORS.values())
    palette = ListedColormap(inks[:count]) if count <= len(inks) else mpl.colormaps["viridis"]
    palette = palette.with_extremes(under="white")
    ax = image(values, title, ax=ax, cmap=palette, vmin=-0.5, vmax=count - 0.5, interpolation="nearest")
    if len(names):
        patches = [Patch(color=palette((a + 0.5) / count), label=name) for a, name in enumerate(names)]
        ax.legend(handles=patches, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def graph(model: MRF, *, positions: ArrayLike | None = None, colors: Any = "white", ax: Axes | None = None) -> Axes:
    """Draw a small model's nodes and edges, at `positions` (x, y), or else as its grid or on a circle.

    >>> import mrfteach as mt
    >>> ax = graph(mt.GridMRF(np.zeros((2, 3, 2)), mt.potts(2)))
    """
    n = check_model(model).n_nodes
    checks.size("drawing each node", n, 1024)
    if positions is not None:
        points = checks.finite_array("positions", positions)
    elif len(model.shape) == 2:
        points = np.array([(column, -row) for row, column in np.ndindex(model.shape)], float)
    else:
        points = np.array([(np.sin(angle), np.cos(angle)) for angle in np.arange(n) * 2 * np.pi / n])
    if points.shape != (n, 2):
        raise ValueError(f"positions must have the shape {(n, 2)}, not {points.shape}")
    ax = axes(ax)
    ax.add_collection(LineCollection(list(points[model.edges[model.edge_weights != 0]]), colors="0.45", zorder=1))
    ax.scatter(points[:, 0], points[:, 1], s=520, c=colors, edgecolors="black", zorder=2, clip_on=False)
    for node, (x, y) in enumerate(points):
        ax.text(x, y, str(node), ha="center", va="center", zorder=3)
    ax.set_aspect("equal")
    ax.margins(0.15)
    ax.set_axis_off()
    return ax
