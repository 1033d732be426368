"""Pictures of message passing: a chain's trellis, a rooted tree, and an energy closing in on its lower bound."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._runtime import checks
from ..labeling.messages import Bounded
from ..models.mrf import MRF
from ..trees.directed import DirectedTree
from .basics import COLORS, axes, graph


def trellis(
    probabilities: ArrayLike, title: str = "", *, paths: ArrayLike = (), ax: Axes | None = None, **style: Any
) -> Axes:
    """A chain's (N, K) table as a picture, nodes across and labels up, with labelings drawn over it in `style`.

    >>> ax = trellis([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]], "marginals", paths=[0, 0, 1])
    """
    table = checks.finite_array("probabilities", probabilities)
    if table.ndim != 2 or table.size == 0:
        raise ValueError(f"probabilities must have the shape (nodes, labels), not {table.shape}")
    lines = np.atleast_2d(checks.finite_array("paths", paths))
    if lines.size and lines.shape[1:] != table.shape[:1]:
        raise ValueError(f"paths must be one labeling of the {len(table)} nodes or a stack of them, not {lines.shape}")
    ax = axes(ax)
    ax.imshow(table.T, cmap="Blues", vmin=0, origin="lower", aspect="auto", interpolation="nearest")
    if lines.size:
        style = {"color": COLORS["red"], "linewidth": 1.5, **style}
        ax.plot(lines.T, **style)
    ax.set(title=title, xlabel="node", ylabel="label")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    return ax


def rooted(tree: DirectedTree, title: str = "", *, upward: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a small directed tree with its roots on top. The arrows point as samples go, or `upward`, as messages do.

    >>> import mrfteach as mt
    >>> ax = rooted(mt.trees.sum_product(mt.chain(np.zeros((3, 2)), mt.potts(2)), root=1).directed())
    """
    n = len(tree.parents)
    checks.size("drawing each node", n, 1024)
    leaves, points, used = np.zeros(n + 1), np.zeros((n + 1, 2)), np.zeros(n + 1)  # entry −1 stands above the roots
    for i in tree.order[::-1]:
        leaves[i] = max(leaves[i], 1)
        leaves[tree.parents[i]] += leaves[i]
    for i in tree.order:  # each node is centered over its own leaves
        above = tree.parents[i]
        points[i] = points[above] + (used[above] + (leaves[i] - leaves[above]) / 2, -1)
        used[above] += leaves[i]
    colors = np.where(tree.parents < 0, COLORS["orange"], "white")
    ax = graph(MRF(np.zeros((n, 1)), [], [[0]]), positions=points[:n], colors=colors, ax=ax)
    arrow = {"arrowstyle": "<|-" if upward else "-|>", "color": COLORS["blue"], "shrinkA": 13, "shrinkB": 13, "lw": 2}
    for i in np.flatnonzero(tree.parents >= 0):
        child, parent = points[[i, tree.parents[i]]].tolist()
        ax.annotate("", child, parent, arrowprops=arrow)
    ax.set_title(title)
    return ax


def bounds(result: Bounded, title: str = "", *, ax: Axes | None = None) -> Axes:
    """The energy and the lower bound of a run of `mt.labeling.trws`. The lowest energy lies in the shaded gap.

    >>> import mrfteach as mt
    >>> ax = bounds(mt.labeling.trws(mt.GridMRF(np.arange(8).reshape(2, 2, 2), mt.potts(2))))
    """
    ax, steps = axes(ax), np.arange(1, len(result.energies) + 1)
    ax.fill_between(steps, result.lower_bounds, result.energies, color="0.9")
    ax.plot(steps, result.energies, color=COLORS["blue"], label="best labeling so far")
    ax.plot(steps, result.lower_bounds, color=COLORS["orange"], label="lower bound")
    ax.set(title=title, xlabel="iteration", ylabel="energy")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.legend()
    return ax
