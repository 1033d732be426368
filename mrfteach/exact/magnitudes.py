"""Sums in which a huge cost, paid by every state, does not swamp the small ones that tell the states apart."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from .._runtime.checks import Floats

HARMLESS = 2**16  # temperatures: rounding a cost up to this size changes a probability in its 11th digit
PART_BITS = 32  # of float64's 53, so that two million such parts add up exactly


def by_magnitude(costs: Floats, temperature: float) -> Iterator[Floats]:
    """Cut costs into parts that add up to them, leading digits first. Ordinary costs are a single part."""
    while (largest := np.abs(costs).max(where=costs < np.inf, initial=0)) > HARMLESS * temperature:
        unit = 2.0 ** (math.frexp(largest)[1] - PART_BITS)
        leading = np.trunc(costs / unit) * unit
        yield leading
        costs = np.subtract(costs, leading, out=np.zeros_like(costs), where=costs < np.inf)
    yield costs


def above_lowest(parts: Iterable[Floats]) -> Floats:
    """E − min E along the last axis, from the totals of each part. What all share goes before the next part."""
    excess = np.zeros(())
    for part in parts:
        excess = excess + part
        lowest = excess.min(axis=-1, keepdims=True)
        np.subtract(excess, lowest, out=excess, where=lowest < np.inf)
    return excess
