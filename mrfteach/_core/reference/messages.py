"""The one operation behind sum-product, max-product, belief propagation and TRW-S: a message along an edge."""

from typing import Any

import numpy as np

from ..._runtime.checks import Floats


def soft_min(energies: Floats, temperature: float) -> Any:
    """−T·log Σ_b exp(−E(b)/T) along the first axis. As T falls to 0 it becomes min_b E(b)."""
    if temperature == 0:
        return energies.min(axis=0)
    return -temperature * np.logaddexp.reduce(-energies / temperature, axis=0)


def message(costs: Floats, table: Floats, temperature: float) -> Floats:
    """m(a) = soft-min_b [costs(b) + table(b, a)]: what the sender's side costs if the receiver takes label a."""
    return soft_min(costs[:, None] + table, temperature)


def without(total: Floats, part: Floats | float) -> Floats:
    """total − part: a node's costs with one message taken back out. A forbidden label stays forbidden."""
    return total - np.where(part < np.inf, part, 0)


def lowered(costs: Floats) -> Floats:
    """The costs less their lowest. That changes no choice, and keeps messages that go round a loop from growing."""
    return without(costs, costs.min())
