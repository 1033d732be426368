"""Signals with their restorations, and the neighborhoods of priors."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._runtime import checks
from ..tv import priors
from .basics import COLORS, axes


def signal(
    data: ArrayLike,
    curves: Mapping[str, ArrayLike],
    title: str = "",
    *,
    truth: ArrayLike | None = None,
    band: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show data as dots, NaN where missing, with named curves through them and perhaps a (low, high) band.

    >>> len(signal([1, 2, 6], {"TV": [2, 2, 5]}, truth=[2, 2, 6]).lines)
    3
    """
    values = checks.real_array("data", data)
    if values.ndim != 1:
        raise ValueError(f"data must have one axis, not the shape {values.shape}")
    ax = axes(ax)
    ax.plot(values, ".", color="0.65", markersize=4, label="data")
    if truth is not None:
        ax.plot(checks.real_array("truth", truth), "--", color="black", linewidth=1, label="truth")
    if band is not None:
        low, high = checks.real_array("band", band)
        ax.fill_between(np.arange(len(values)), low, high, color=COLORS["sky"], alpha=0.35, linewidth=0, label="band")
    for name, curve in curves.items():
        ax.plot(checks.real_array(name, curve), label=name)
    ax.set(title=title, xlabel="position $i$", ylabel="value")
    ax.legend(fontsize="small")
    return ax


def neighborhood(prior: str, *, ax: Axes | None = None) -> Axes:
    """Show a pixel, in black, and the neighbors that a prior of `mt.tv.energies` gives it.

    >>> neighborhood("isotropic").get_title()
    'isotropic: 6 neighbors'
    """
    down, right = np.transpose(priors.neighborhood(prior))
    ax = axes(ax)
    rows, columns = np.indices((5, 5)) - 2
    ax.scatter(columns, rows, s=220, color="white", edgecolors="0.7")
    ax.scatter(right, down, s=220, color=COLORS["orange"])
    ax.scatter(0, 0, s=220, color="black")
    ax.set(title=f"{prior}: {len(down)} neighbors", xlabel="columns to the right", ylabel="rows down", aspect="equal")
    ax.set(xlim=(-2.5, 2.5), ylim=(2.5, -2.5), xticks=range(-2, 3), yticks=range(-2, 3))
    return ax
