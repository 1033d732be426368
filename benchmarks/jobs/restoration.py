"""Non-convex restoration of the pictures and signals that the TV jobs use."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import restoration as peers
from .tv import photograph, staircase


def as_low(ours, theirs, slack):
    return ours <= theirs * (1 + slack), f"energies {ours:.2f} and {theirs:.2f}"


def weak_string(n):
    problem = staircase(n), 100, 1
    baseline = {"numba loop": peers.weak_string_numba(*problem)}
    return Race(partial(mt.restoration.weak_string, *problem), baseline, lambda a, b: as_low(a.energy, b, 1e-9))


def weak_membrane(side):
    _, f = photograph(side)

    def energy(u):
        return np.sum((u - f) ** 2) / 2 + sum(np.minimum(2 * np.diff(u, axis=k) ** 2, 0.02).sum() for k in (0, 1))

    ours, baseline = partial(mt.restoration.weak_membrane, f, 4, 0.02), peers.weak_membrane_numba(f, 4, 0.02)
    return Race(ours, {"numba loop": baseline}, lambda a, b: as_low(a.energy, energy(b), 1e-3))


def geman_geman(side, sweeps):
    options = {"noise": 0.1, "blur": np.outer([1, 6, 1], [1, 6, 1]) / 64, "ending": 2, "corner": 0.7, "junction": 2}
    model = mt.restoration.LineProcess(photograph(side)[1], 16, mt.truncated_quadratic(16, np.inf), 2, **options)
    ours = partial(mt.restoration.geman_geman, model, sweeps, rng=0)
    baseline = {"numba loop": peers.geman_geman_numba(model, ours().temperatures)}
    # Both sample one law, so their energies differ by chance alone: between seeds, by about 1.5/side.
    return Race(ours, baseline, lambda a, b: as_low(a.energy, model.energy(*b), 6 / side))


for n, name in (10**3, "10³"), (10**5, "10⁵"), (10**6, "10⁶"):
    add("Weak string", f"{name} points", partial(weak_string, n))
for side in 32, 256, 800:
    add("Weak membrane", f"{side}²", partial(weak_membrane, side), threaded=side == 800)
for side in 32, 128, 400:
    add("Geman and Geman", f"{side}², 16 levels, 30 sweeps", partial(geman_geman, side, 30))
