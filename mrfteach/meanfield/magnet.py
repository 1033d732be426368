"""What mean field says of a uniform ferromagnet, in closed form."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks


def critical_temperature(*, neighbors: int = 4, coupling: float = 1.0) -> float:
    """z·J, for spins with z neighbors each. The truth is 2.269·J on the square lattice, and 0 on a chain.

    Examples
    --------
    >>> critical_temperature(), critical_temperature(neighbors=2)
    (4.0, 2.0)
    """
    return checks.integer("neighbors", neighbors) * checks.number("coupling", coupling, 0)


def magnetization(temperature: ArrayLike, *, neighbors: int = 4, coupling: float = 1.0) -> Any:
    """The largest solution of m = tanh(z·J·m/T), for one temperature or an array of them.

    Examples
    --------
    >>> magnetization([2, 3, 4]).round(3).tolist()
    [0.958, 0.776, 0.0]
    """
    temperatures = checks.finite_array("temperature", temperature)
    checks.refuse("temperature", temperatures, temperatures < 1 / checks.LARGEST, "positive")
    gain = critical_temperature(neighbors=neighbors, coupling=coupling) / temperatures
    low, high = np.zeros_like(gain), np.ones_like(gain)
    for _ in range(54):  # bisection: below the solution, and only there, tanh lies above the diagonal
        middle = (low + high) / 2
        below = np.tanh(gain * middle) > middle
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low if low.ndim else float(low)
