"""Perturb-and-MAP, timed from arrays to samples."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import perturb as peers
from .cuts import gray_level_costs, two_label_arrays


def same_law(ours, theirs):
    """The two sides draw different noise, so compare the sums of their labels."""
    counts = [np.reshape(samples, (len(samples), -1)).sum(axis=1) for samples in (ours.samples, theirs)]
    sigmas = abs(counts[0].mean() - counts[1].mean()) / np.sqrt(sum(each.var(ddof=1) / len(each) for each in counts))
    return sigmas < 5, f"mean sums {sigmas:.1f} standard errors apart"


def same_exact_law(ours, theirs):
    alike, evidence = same_law(ours, theirs)
    return ours.exact and alike, f"exact MAPs; {evidence}"


def unary_noise(kind, side, n):
    unary, weights = two_label_arrays(kind, side)

    def ours():
        return mt.perturb.sample(mt.GridMRF(unary, mt.potts(2), weights), n, rng=0)

    return Race(ours, {"bkgco": peers.bkgco_samples(unary, weights, n)}, same_exact_law)


def full_noise(shape, n):
    model = mt.ising.model(shape, coupling=0.4, field=0.1)
    ours = partial(mt.perturb.sample, model, n, order="full", rng=0)
    return Race(ours, {"NumPy": peers.numpy_gumbel_max(model, n)}, same_exact_law)


def pair_noise(side, n):
    unary, weights = two_label_arrays("strong smoothing", side)  # so strong that every sample stays submodular

    def ours():
        return mt.perturb.sample(mt.GridMRF(unary, mt.potts(2), weights), n, order="pairwise", rng=0)

    return Race(ours, {"bkgco": peers.bkgco_pair_samples(unary, weights, n)}, same_exact_law)


def many_labels(side, n):
    unary = gray_level_costs(side) / 100

    def ours():
        return mt.perturb.sample(mt.GridMRF(unary, mt.potts(4)), n, rng=0)

    return Race(ours, {"bkgco": peers.bkgco_expansion_samples(unary, mt.potts(4), n)}, same_law)


def bias(shape, n):
    model = mt.ising.model(shape, coupling=0.4, field=0.1, periodic=False)

    def compare(ours, theirs):
        return abs(ours.distance[0] - theirs) < 5 / np.sqrt(n), f"distances {ours.distance[0]:.3f} and {theirs:.3f}"

    return Race(lambda: mt.perturb.bias(model, n=n, rng=0), {"NumPy": peers.numpy_bias(model, n)}, compare)


def linear(states, n, integrate):
    """States round a circle. The baseline for the integrated masses is the frequencies of n samples."""
    angles, weights = 2 * np.pi * np.arange(states) / states, np.array([0.4, 0.3])
    features = np.c_[np.cos(angles), np.sin(angles)]
    model = mt.perturb.LinearModel(features)

    def compare(ours, theirs):
        shares = ours if integrate else np.bincount(ours, minlength=states) / n
        gap = np.abs(shares - np.bincount(theirs, minlength=states) / n).max()
        return gap < 4 / np.sqrt(n), f"laws {gap:.1e} apart"

    ours = partial(model.masses, weights) if integrate else partial(model.sample, weights, n, rng=0)
    return Race(ours, {"NumPy": peers.numpy_linear_samples(features, weights, n)}, compare)


for kind in "contrast weights", "noisy picture":
    add("Perturb-and-MAP", f"512², {kind}, 20 samples", partial(unary_noise, kind, 512, 20), target=2, threaded=True)
add("Perturb-and-MAP", "8², 1,000 samples", partial(unary_noise, "noisy picture", 8, 1000))
add("Perturb-and-MAP", "1600², 6 samples", partial(unary_noise, "noisy picture", 1600, 6), threaded=True)
add("Perturb-and-MAP", "3×4, full order, 1,000 samples", partial(full_noise, (3, 4), 1000))
for side, n in (16, 100), (128, 20), (400, 6):
    add("Perturb-and-MAP", f"{side}², pairwise noise, {n} samples", partial(pair_noise, side, n))
    add("Perturb-and-MAP", f"{side}², K = 4, {n} samples", partial(many_labels, side, n))
for shape, n in ((2, 2), 2000), ((3, 3), 20_000), ((3, 4), 25_000):
    add("Bias of perturb-and-MAP", f"{shape[0]}×{shape[1]}, {n:,} samples", partial(bias, shape, n))
for states, n in (3, 1000), (16, 100_000), (160, 100_000):
    add("Linear model, samples", f"{states} states, {n:,} samples", partial(linear, states, n, integrate=False))
    add("Linear model, masses", f"{states} states, against 10⁶ samples", partial(linear, states, 10**6, integrate=True))
