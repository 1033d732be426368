"""From energies to probabilities, and from probabilities to a label."""

import numpy as np

from ..._runtime.checks import Floats


def boltzmann(energies: Floats, temperature: float) -> Floats:
    """P(a) = exp(−E(a)/T) / Z along the last axis. Taking off the lowest energy first keeps exp from overflowing."""
    weights = np.exp((energies.min(axis=-1, keepdims=True) - energies) / temperature)
    return weights / weights.sum(axis=-1, keepdims=True)


def draw(weights: Floats, u: float) -> int:
    """The first label whose running total passes the share u of the whole: label a with chance ∝ weights[a]."""
    running = np.cumsum(weights)
    return int(np.sum(running <= u * running[-1]))
