"""Samplers that flip whole clusters.

Bonds are frozen at random, and frozen bonds tie spins into clusters. Given the frozen bonds, each cluster is one big
spin that feels only the field: b = Σ h_i·s_i over its sites, and flipping it costs 2b.
"""

import itertools
from collections.abc import Iterator
from math import exp

import numpy as np
from numpy.typing import NDArray
lazy from scipy.cluster.hierarchy import DisjointSet

from ..._runtime.checks import Floats
from ..._runtime.streams import Stream
from ..lattice import Lattice, Spins
from .energy import totals
from .sweeps import gibbs, metropolis


def freezing_chance(agreement: float, T: float) -> float:
    """1 − exp(−2|J|/T) for a satisfied bond, one whose agreement J·s_i·s_j is positive; 0 for any other."""
    return 1 - exp(-2 * max(agreement, 0) / T)


def frozen_clusters(lattice: Lattice, spins: Spins, uniforms: Floats, T: float) -> list[list[int]]:
    """Toss a coin for every bond, and list the groups of sites that the frozen ones join."""
    groups = DisjointSet(range(lattice.size))
    for bond, (i, j, J) in lattice.bonds.items():
        if uniforms[bond] < freezing_chance(J * spins[i] * spins[j], T):
            groups.merge(i, j)
    return [sorted(group) for group in groups.subsets()]


def swendsen_wang_move(lattice: Lattice, spins: Spins, for_bonds: Floats, for_sites: Floats, T: float) -> None:
    """A Gibbs update of every cluster. With no field, each flips with chance ½."""
    for cluster in frozen_clusters(lattice, spins, for_bonds, T):
        b = lattice.h[cluster] @ spins[cluster]
        spins[cluster] *= 1 if for_sites[cluster[0]] < gibbs(1, b, T) else -1


def grow_cluster(lattice: Lattice, spins: Spins, seed: int, draws: Iterator[float], T: float) -> list[int]:
    """The cluster of one site, tossing coins only for the satisfied bonds that leave it."""
    cluster, inside = [seed], {seed}
    for i in cluster:  # which grows as we go
        for j, J in lattice.neighbors(i):
            agreement = J * spins[i] * spins[j]
            if j not in inside and agreement > 0 and next(draws) < freezing_chance(agreement, T):
                cluster.append(j)
                inside.add(j)
    return cluster


def wolff_move(lattice: Lattice, spins: Spins, draws: Iterator[float], T: float) -> None:
    """A Metropolis update of the cluster of a random site. With no field, a proposed flip is always accepted."""
    seed, u = int(next(draws) * lattice.size), next(draws)
    if u > 1 / 2:  # otherwise the sign that it has is proposed, and there is nothing to grow
        cluster = grow_cluster(lattice, spins, seed, draws, T)
        b = lattice.h[cluster] @ spins[cluster]
        spins[cluster] *= 1 if u < metropolis(1, b, T) else -1


def swendsen_wang(lattice: Lattice, spins: Spins, stream: Stream, first: int, temperatures: Floats) -> Floats:
    """One move at each temperature, in place. Returns (E, M) after each."""
    n, trace = lattice.size, []
    for step, T in enumerate(temperatures, first):
        swendsen_wang_move(lattice, spins, stream.uniforms(step, 2 * n), stream.uniforms(step, n, channel=1), T)
        trace.append(totals(lattice, spins))
    return np.array(trace)


def wolff(
    lattice: Lattice, spins: Spins, stream: Stream, first: int, temperatures: Floats, moves: NDArray[np.int64]
) -> Floats:
    """At each temperature a number of moves that was fixed beforehand, in place. Returns (E, M) after each sweep."""
    trace = []
    for step, (T, count) in enumerate(zip(temperatures, moves), first):
        draws = (u for start in itertools.count(0, 256) for u in stream.uniforms(step, 256, first=start))
        for _ in range(count):
            wolff_move(lattice, spins, draws, T)
        trace.append(totals(lattice, spins))
    return np.array(trace)
