"""Pictures of spins, and of measurements against temperature."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._runtime import checks
from ..ising.lattice import check_spins
from ..ising.measurements import Estimate
from ..ising.solutions import CRITICAL_TEMPERATURE
from .basics import axes, image


def spins(values: ArrayLike, title: str = "", *, ax: Axes | None = None) -> Axes:
    """Show +1 as white and −1 as black: a lattice, a chain as one row, or a chain's history as a row a sweep.

    >>> spins([[1, -1], [-1, 1]], "checkerboard").get_title()
    'checkerboard'
    """
    return image(np.atleast_2d(check_spins("values", values)) > 0, title, ax=ax)


def against_temperature(
    temperatures: ArrayLike, estimates: Sequence[Estimate], ylabel: str = "", *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Plot estimates with bars of two standard errors, and mark Tc. Other options go to Matplotlib's `errorbar`.

    >>> ax = against_temperature([2, 3], [Estimate(0.91, 0.01, 5), Estimate(0.1, 0.02, 3)], "magnetization")
    """
    T, table = checks.finite_array("temperatures", temperatures), checks.real_array("estimates", estimates)
    if T.ndim != 1 or table.shape != (len(T), len(Estimate._fields)):
        raise ValueError(f"give one Estimate for each temperature, not the shapes {T.shape} and {table.shape}")
    ax = axes(ax)
    dots: dict[str, Any] = {"fmt": "o", "markersize": 4, "elinewidth": 1}
    ax.errorbar(T, table[:, 0], 2 * table[:, 1], **dots | options)
    ax.axvline(CRITICAL_TEMPERATURE, color="0.6", linestyle=":", linewidth=1, zorder=0)
    ax.set(xlabel="temperature $T$", ylabel=ylabel)
    return ax
