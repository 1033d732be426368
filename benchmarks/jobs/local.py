"""Gibbs sampling, annealing and ICM on noisy posterized photographs, timed from arrays to result."""

from functools import partial

import numpy as np
from PIL import Image

import mrfteach as mt

from ..harness import Race, add
lazy from ..peers import local as peers


def noisy_levels(side, k):
    """Unary costs for the k gray levels of a photograph, seen through Gaussian noise of 0.7 levels."""
    levels = np.asarray(Image.fromarray(mt.datasets.camera()).resize((side, side))) // (256 / k)
    seen = levels + np.random.default_rng(0).normal(0, 0.7, levels.shape)
    return (seen[..., None] - np.arange(k)) ** 2


def energies(model, allowed, *, both_ways=False):
    """Compare the energy of our labeling with that of a peer's, within a share that is left to chance."""

    def compare(ours, theirs):
        ratio = ours.energy / model.energy(theirs)
        return (abs(ratio - 1) if both_ways else ratio - 1) < allowed, f"energy {ratio:.4f} of the peer's"

    return compare


def potts_gibbs(side, k, sweeps):
    unary = noisy_levels(side, k)
    return Race(
        lambda: mt.labeling.gibbs(mt.GridMRF(unary, mt.potts(k), 0.8), sweeps, rng=0),
        {"numba": peers.potts_gibbs(unary, 0.8, sweeps)},
        energies(mt.GridMRF(unary, mt.potts(k), 0.8), 6 / side, both_ways=True),
    )


def graph_gibbs(side):
    unary, rng = noisy_levels(side, 4).reshape(-1, 4), np.random.default_rng(0)
    ends = np.repeat(np.arange(side**2), 3)
    edges = np.stack([ends, (ends + rng.integers(1, 200, len(ends))) % side**2], axis=1)
    model = mt.MRF(unary, edges, mt.potts(4), 0.3)
    return Race(
        lambda: mt.labeling.gibbs(model.replace(), 50, rng=0),
        {"numba": peers.sweeps(model, np.ones(50))},
        energies(model, 6 / side, both_ways=True),
    )


def annealing(side):
    model = mt.GridMRF(noisy_levels(side, 8), mt.truncated_linear(8, 2), 0.8)
    return Race(
        lambda: mt.labeling.anneal(model.replace(), 30, rng=0),
        {"numba": peers.sweeps(model, mt.labeling.anneal(model, 30, rng=0).temperatures)},
        energies(model, 1 / side),
    )


def icm(side):
    """The order decides which local minimum ICM finds, so the peer takes the checkerboard too."""
    model = mt.GridMRF(noisy_levels(side, 8), mt.potts(8), 0.8)
    order = np.argsort(np.indices(model.shape).sum(axis=0).ravel() % 2, kind="stable")
    peer = peers.sweeps(model, np.zeros(1000), order)
    return Race(lambda: mt.labeling.icm(model.replace()), {"numba": peer}, energies(model, 1e-9))


for k in 2, 8:
    add("Potts Gibbs", f"256², K = {k}, 50 sweeps", partial(potts_gibbs, 256, k, 50), target=3, threaded=True)
add("Potts Gibbs", "32², K = 4, 50 sweeps", partial(potts_gibbs, 32, 4, 50))
add("Potts Gibbs", "800², K = 4, 50 sweeps", partial(potts_gibbs, 800, 4, 50), threaded=True)
for side in 32, 160, 512:
    add("Gibbs on a graph", f"{side**2:,} nodes, K = 4, 50 sweeps", partial(graph_gibbs, side))
    add("Annealing", f"{side}², truncated linear, K = 8, 30 sweeps", partial(annealing, side))
    add("ICM", f"{side}², K = 8", partial(icm, side))
