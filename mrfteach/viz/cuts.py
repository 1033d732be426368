"""A small flow network, at any step of its maximum flow."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from ..labeling.cuts import FlowSteps
from .basics import COLORS, axes

BEND = 0.22  # of two arcs that join the same nodes, so that both show
MAX_LABELLED_ARCS = 40
SIDES = np.array([COLORS["sky"], COLORS["orange"]])


def flow(
    steps: FlowSteps, step: int | None = None, *, positions: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the result of `labeling.max_flow_steps`. Each arc shows flow/capacity, and is dashed once it is full.

    Step 0 is the empty network, and step t has the flow after t paths, with the last of them in blue. With no `step`
    it draws the minimum cut: its arcs are red, the source's side (label 0) light blue and the sink's orange.
    `positions` has (x, y) for each node of the model; by default they lie in a row, or as their grid.

    >>> import mrfteach as mt
    >>> steps = mt.labeling.max_flow_steps(mt.chain([[0, 3], [2, 0]], mt.potts(2)))
    >>> flow(steps, 1).get_title()
    'path 1 carries 1: flow 1'
    """
    if not isinstance(steps, FlowSteps):
        raise ValueError(f"steps must be the result of max_flow_steps, not {type(steps).__name__}")
    t = len(steps.paths) if step is None else checks.integer("step", step, 0, len(steps.paths))
    points, side, ax = _places(steps.labels.shape, positions), np.r_[steps.labels.ravel(), 0, 1], axes(ax)
    arcs, path = np.argwhere(steps.capacity > 0).tolist(), steps.paths[t - 1] if step else []
    marked = [[i, j] for i, j in arcs if side[i] < side[j]] if step is None else list(map(list, pairwise(path)))
    for i, j in arcs:
        sent, capacity = max(steps.flows[t, i, j], 0), steps.capacity[i, j]
        two_way = steps.capacity[j, i] > 0
        chosen = [i, j] in marked or ([j, i] in marked and not two_way)  # a path may undo the flow on a one-way arc
        color = COLORS["red" if step is None else "blue"] if chosen else "0.45"
        bend = BEND if two_way else 0
        if _passes_a_node(points, i, j):
            bend = 2 * BEND
        text = f"{sent:.3g}/{capacity:.3g}".replace("inf", "∞") if len(arcs) <= MAX_LABELLED_ARCS else ""
        _arc(ax, points[i], points[j], bend, text, color, 2.4 if chosen else 1.2, sent >= capacity * (1 - 1e-12))
    fills = SIDES[side] if step is None else [*["white"] * (len(side) - 2), *SIDES]
    ax.scatter(points[:, 0], points[:, 1], s=480, c=fills, edgecolors="black", zorder=3, clip_on=False)
    for name, (x, y) in zip([*range(len(side) - 2), "s", "t"], points):
        ax.text(x, y, str(name), ha="center", va="center", zorder=4)
    if step is None:
        ax.set_title(f"minimum cut = maximum flow = {steps.value:.4g}")
    else:
        total = steps.amounts[:t].sum()
        ax.set_title(f"path {t} carries {steps.amounts[t - 1]:.4g}: flow {total:.4g}" if t else "no flow yet")
    ax.set_aspect("equal")
    ax.margins(0.09)
    ax.set_axis_off()
    return ax


def _places(shape: tuple[int, ...], positions: ArrayLike | None) -> Floats:
    """The model's nodes, then the source above them and the sink below. A grid leans, as if seen from the side."""
    if positions is None:
        rows, columns = np.indices(shape if len(shape) == 2 else (1, *shape)).reshape(2, -1)
        points = np.stack([columns - 0.5 * rows, -0.6 * rows], axis=1)
    else:
        points = checks.finite_array("positions", positions)
    if points.shape != (np.prod(shape), 2):
        raise ValueError(f"positions must have the shape ({np.prod(shape)}, 2), not {points.shape}")
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    gap = float(max(0.3 * (right - left), 0.5 * (top - bottom))) or 1.0
    gap = max(gap, 0.7) if positions is None else gap
    return np.vstack([points, [(left + right) / 2, top + gap], [(left + right) / 2, bottom - gap]])


def _passes_a_node(points: Floats, i: int, j: int) -> bool:
    others = np.delete(points, [i, j], axis=0)
    detours = np.hypot(*(others - points[i]).T) + np.hypot(*(others - points[j]).T)
    return bool((detours < 1.005 * np.hypot(*(points[i] - points[j]))).any())


def _arc(ax: Axes, start: Floats, end: Floats, bend: float, text: str, color: str, width: float, full: bool) -> None:
    arrow = FancyArrowPatch(tuple(start), tuple(end), arrowstyle="-|>", mutation_scale=12, shrinkA=11, shrinkB=11)
    arrow.set(connectionstyle=f"arc3,rad={bend}", color=color, linewidth=width, linestyle="--" if full else "-")
    ax.add_patch(arrow)
    across, up = end - start
    x, y = (start + end) / 2 + 0.6 * bend * np.array([up, -across])
    box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
    ax.text(x, y, text, color="black" if color == "0.45" else color, size=9, ha="center", va="center", bbox=box)
