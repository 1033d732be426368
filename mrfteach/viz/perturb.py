"""Pictures of perturb-and-MAP: where each state wins, and how far the samples are from the truth."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._runtime import checks
from ..perturb.accuracy import Bias
from ..perturb.linear import LinearModel
from .basics import COLORS, axes


def regions(
    model: LinearModel, points: ArrayLike | None = None, *, names: Sequence[str] = (), ax: Axes | None = None
) -> Axes:
    """Color the plane of two weights by the state that wins there, and scatter `points`, (n, 2), on top.

    >>> ax = regions(LinearModel([[-2, 1], [0, -1], [2, 1]]), [[0.5, 0.2]], names=["−−", "+−", "++"])
    """
    if not isinstance(model, LinearModel) or model.features.shape[1] != 2:
        raise ValueError(f"model must be a LinearModel with two features, not {model!r}")
    if len(names) not in (0, len(model.features)):
        raise ValueError(f"names must have one entry for each of the {len(model.features)} states, not {len(names)}")
    dots = np.zeros((0, 2)) if points is None else np.atleast_2d(checks.finite_array("points", points))
    if dots.shape[1:] != (2,):
        raise ValueError(f"points must have the shape (n, 2), not {dots.shape}")
    reach, ax = 1.1 * np.abs(dots).max(initial=0) or 1, axes(ax)
    angles = np.linspace(0, 2 * np.pi, 1440, endpoint=False)
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)  # regions are cones, so a direction decides
    winners, colors = model.best(rays), list(COLORS.values())[:-1]
    for place, y in enumerate(np.unique(winners).tolist()):
        won = winners == y
        start = np.argmax(won & ~np.roll(won, 1))
        fan = np.roll(rays, -start, axis=0)[np.arange(won.sum() + 1) % len(rays)]
        corners = np.vstack([[0, 0], 2 * reach * fan])
        fill = mpl.colors.to_rgba(colors[place % len(colors)], 0.35)
        ax.fill(*corners.T, facecolor=fill, edgecolor="white", linewidth=1.5)
        x, height = 0.85 * reach * fan[len(fan) // 2]
        ax.text(x, height, names[y] if len(names) else str(y), ha="center", va="center", zorder=3, parse_math=False)
    ax.scatter(dots[:, 0], dots[:, 1], s=4, color="black", alpha=0.5, linewidths=0)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), xlabel="$w_1$", ylabel="$w_2$", aspect="equal")
    return ax


def laws(columns: Mapping[str, Any], *, names: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """Bars side by side for several distributions over the same states, given as {legend entry: probabilities}.

    >>> ax = laws({"exact": [0.25, 0.75], "sampled": [0.2, 0.8]}, names=["off", "on"])
    """
    heights = checks.finite_array("the distributions", list(columns.values()))
    if heights.ndim != 2 or len(names) not in (0, heights.shape[1]):
        raise ValueError("give one or more distributions, each with one probability for each state or name")
    ax, places, width = axes(ax), np.arange(heights.shape[1]), 0.8 / len(heights)
    for place, (label, row) in enumerate(zip(columns, heights)):
        ax.bar(places - 0.4 + (place + 0.5) * width, row, width, label=label)
    if len(names):
        ax.set_xticks(places, names)
    ax.set(xlabel="state", ylabel="probability")
    ax.legend()
    return ax


def bias(results: Mapping[str, Bias], *, log_z: bool = False, ax: Axes | None = None) -> Axes:
    """Results of `perturb.bias` against the coupling: the distance from the exact law, or the gap of the log Z bound.

    >>> import mrfteach as mt
    >>> ax = bias({"unary": mt.perturb.bias(mt.chain([[0, 0], [0, 0]], mt.potts(2)), [0, 1, 2], 500, rng=0)})
    """
    if not results or not all(isinstance(result, Bias) for result in results.values()):
        raise ValueError("results must be a dict of one or more results of perturb.bias")
    ax = axes(ax)
    for label, result in results.items():
        heights, errors = (result.log_z_gap, 2 * result.log_z_error) if log_z else (result.distance, None)
        ax.errorbar(result.couplings, heights, errors, marker="o", markersize=4, label=label)
    ax.plot(result.couplings, 0 * result.floor if log_z else result.floor, ":", color="black", label="exact")
    ax.set(xlabel="coupling", ylabel="bound − log Z" if log_z else "total variation distance")
    ax.legend()
    return ax
