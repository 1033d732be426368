"""Samplers that update one spin at a time."""

from collections.abc import Callable, Iterable
from math import exp, tanh

import numpy as np

from ..._runtime.checks import Floats
from ..._runtime.streams import Stream
from ..lattice import Lattice, Spins
from .energy import totals

type Rule = Callable[[int, float, float], float]


def local_field(lattice: Lattice, spins: Spins, i: int) -> float:
    """b_i = Σ_j J_ij·s_j + h_i. The terms of E that hold s_i add up to −b_i·s_i."""
    return sum(J * spins[j] for j, J in lattice.neighbors(i)) + lattice.h[i]


def gibbs(spin: int, b: float, T: float) -> float:
    """The chance that the new spin is +1: exp(b/T) / (exp(b/T) + exp(−b/T)), whatever the old spin was."""
    return (1 + tanh(b / T)) / 2


def metropolis(spin: int, b: float, T: float) -> float:
    """The chance that the new spin is +1, if either sign is proposed and a flip accepted with min(1, exp(−ΔE/T))."""
    rise = 2 * spin * b
    flip = exp(-max(rise, 0) / T) / 2
    return 1 - flip if spin == 1 else flip


def sweep(lattice: Lattice, spins: Spins, rule: Rule, sites: Iterable[int], uniforms: Floats, T: float) -> None:
    """Toss a biased coin for each site in turn."""
    for i, u in zip(sites, uniforms):
        chance_up = rule(spins[i], local_field(lattice, spins, i), T)
        spins[i] = 1 if u < chance_up else -1


def scan_order(lattice: Lattice, scan: str, stream: Stream, step: int) -> list[int]:
    """The N sites of one sweep: drawn at random, row by row, or those with row + column even and then the others."""
    n = lattice.size
    if scan == "random":
        return [int(u * n) for u in stream.uniforms(step, n, channel=2)]
    if scan == "systematic":
        return list(range(n))
    return sorted(range(n), key=lambda i: sum(divmod(i, lattice.columns)) % 2)


def coins(stream: Stream, step: int, n: int) -> Floats:
    """n uniforms, each made of 16 leading bits and a remainder. The leading bits alone nearly always decide a toss."""
    leading = stream.words(step, n // 4 + 1).view(np.uint16)[:n]
    return (leading + stream.uniforms(step, n, channel=1)) / 2**16


def run(
    lattice: Lattice, spins: Spins, stream: Stream, first: int, temperatures: Floats, method: str, scan: str
) -> Floats:
    """One sweep at each temperature, in place. Returns (E, M) after each."""
    rule, trace = gibbs if method == "gibbs" else metropolis, []
    for step, T in enumerate(temperatures, first):
        sweep(lattice, spins, rule, scan_order(lattice, scan, stream, step), coins(stream, step, lattice.size), T)
        trace.append(totals(lattice, spins))
    return np.array(trace)
