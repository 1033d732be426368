"""Gumbel noise: the one kind whose perturbed minimum falls on entry a with chance ∝ exp(−cost[a]/T)."""

import numpy as np

from ..._runtime.checks import Floats
from ..._runtime.streams import Stream


def gumbel(u: Floats) -> Floats:
    """γ = −log(−log u) − 0.577...: the Gumbel law has P(G ≤ g) = exp(−e^−g), and Euler's constant is its mean."""
    return -np.log(-np.log(u)) - np.euler_gamma


def perturbed(costs: Floats, temperature: float, stream: Stream, first: int, count: int) -> Floats:
    """costs − T·γ, with fresh noise on every entry: one row for each of the samples first, ..., first + count − 1."""
    u = stream.uniforms(0, count * len(costs), first=first * len(costs))
    return costs - temperature * gumbel(u).reshape(count, len(costs))
