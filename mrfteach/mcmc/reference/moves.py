"""A transition matrix, built from the updates of single sites or blocks.

An update moves only among states that agree outside its block. Each row of `groups` lists such states, and
K_r[groups[g, a], groups[g, b]] = chances[g, a, b]. The rest of K_r is 0.
"""

import numpy as np
from numpy.typing import NDArray

from ..._runtime.checks import Floats


def add(groups: NDArray[np.intp], chances: Floats, weight: float, matrix: Floats) -> None:
    """K ← K + ρ·K_r: one more update that a random scan may pick."""
    for states, table in zip(groups, chances):
        matrix[np.ix_(states, states)] += weight * table


def precede(groups: NDArray[np.intp], chances: Floats, matrix: Floats) -> None:
    """K ← K_r·K: one more update, made before the others."""
    for states, table in zip(groups, chances):
        matrix[states] = table @ matrix[states]
