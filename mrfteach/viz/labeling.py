"""Pictures of a search for labels: how the energy falls, and where doubt remains."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._runtime import checks
from .basics import axes, image


def traces(
    runs: Mapping[str, ArrayLike], *, xlabel: str = "sweep", ylabel: str = "energy", ax: Axes | None = None
) -> Axes:
    """Named traces, such as `.energies`, against the step from 1. A single number is drawn as a dashed level.

    >>> len(traces({"ICM": [9, 7, 7], "minimum": 5}).lines)
    2
    """
    ax = axes(ax)
    for name, trace in runs.items():
        values = checks.finite_array(name, trace)
        if values.ndim > 1:
            raise ValueError(f"{name} must be a number or one value for each step, not of the shape {values.shape}")
        if values.ndim:
            ax.plot(np.arange(1, len(values) + 1), values, label=name)
        else:
            ax.axhline(float(values), color="0.3", linestyle="--", linewidth=1, label=name)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.legend()
    return ax


def uncertainty(marginals: ArrayLike, title: str = "", *, ax: Axes | None = None) -> Axes:
    """The entropy of each site's marginal, from (H, W, K) marginals: 0 where sure, and 1 bit for an even pair.

    >>> uncertainty([[[0.5, 0.5], [1, 0]]]).images[0].get_array().tolist()
    [[1.0, 0.0]]
    """
    q = checks.finite_array("marginals", marginals)
    if q.ndim != 3:
        raise ValueError(f"marginals must have the shape (rows, columns, labels), not {q.shape}")
    checks.refuse("marginals", q, (q < 0) | (q > 1 + 1e-6), "a probability")
    bits = np.abs(q * np.log2(np.where(q > 0, q, 1))).sum(axis=-1)
    return image(bits, title, ax=ax, bar="entropy (bits)", cmap="magma", vmin=0, vmax=bits.max(initial=1))
