"""Perturb-and-MAP, timed from arrays to samples."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import perturb as peers
from .cuts import two_label_arrays


def same_law(ours, theirs):
    """The two sides draw different noise, so compare how many nodes take label 1."""
    counts = [np.reshape(samples, (len(samples), -1)).sum(axis=1) for samples in (ours.samples, theirs)]
    sigmas = abs(counts[0].mean() - counts[1].mean()) / np.sqrt(sum(each.var(ddof=1) / len(each) for each in counts))
    return ours.exact and sigmas < 5, f"exact MAPs; mean areas {sigmas:.1f} standard errors apart"


def unary_noise(kind, side, n):
    unary, weights = two_label_arrays(kind, side)

    def ours():
        return mt.perturb.sample(mt.GridMRF(unary, mt.potts(2), weights), n, rng=0)

    return Race(ours, {"bkgco": peers.bkgco_samples(unary, weights, n)}, same_law)


def full_noise(shape, n):
    model = mt.ising.model(shape, coupling=0.4, field=0.1)
    ours = partial(mt.perturb.sample, model, n, order="full", rng=0)
    return Race(ours, {"NumPy": peers.numpy_gumbel_max(model, n)}, same_law)


for kind in "contrast weights", "noisy picture":
    add("Perturb-and-MAP", f"512², {kind}, 20 samples", partial(unary_noise, kind, 512, 20), target=2, threaded=True)
add("Perturb-and-MAP", "8², 1,000 samples", partial(unary_noise, "noisy picture", 8, 1000))
add("Perturb-and-MAP", "1600², 6 samples", partial(unary_noise, "noisy picture", 1600, 6), threaded=True)
add("Perturb-and-MAP", "3×4, full order, 1,000 samples", partial(full_noise, (3, 4), 1000))
