"""Perturb-and-MAP without mrfteach. Each function sets up, and returns the timed call."""

import numpy as np

from .cuts import bkgco_cut, bkgco_graph, bkgco_moves


def bkgco_samples(unary, weights, n):
    """One cut a sample, keeping the residual graph. The noise is drawn beforehand, off the clock."""
    noises = np.random.default_rng(0).logistic(size=(n, unary.size // 2))

    def run():
        change, previous, cuts = np.zeros((unary.size // 2, 2)), 0.0, []
        with bkgco_graph(unary, weights) as graph:
            for noise in noises:
                change[:, 1], previous = noise - previous, noise
                graph.add_tweights(change)
                graph.maxflow()
                cuts.append(graph.get_segments().reshape(unary.shape[:2]) == 0)
        return np.array(cuts)

    return run


def numpy_gumbel_max(model, n):
    """Full-order noise: list the states, and take the largest perturbed score of each sample."""

    def run():
        states = np.indices([model.n_labels] * model.n_nodes).reshape(model.n_nodes, -1).T
        noise = np.random.default_rng(0).gumbel(size=(n, len(states)))
        return states[(noise - model.energy(states)).argmax(axis=1)].reshape(n, *model.shape)

    return run


def bkgco_pair_samples(unary, weights, n):
    """Noise on the pairs of columns (0, 1), (2, 3), ..., written as unary costs and Potts weights; one cut a sample."""

    def run():
        rng, cuts = np.random.default_rng(0), []
        for _ in range(n):
            a, b, c, d = -rng.gumbel(size=(4, len(unary), unary.shape[1] // 2))
            costs, potts = unary.copy(), weights.copy()
            costs[:, 0::2, 1] += (c + d - a - b) / 2
            costs[:, 1::2, 1] += (b + d - a - c) / 2
            potts[:, 0::2, 0] += (b + c - a - d) / 2
            cuts.append(bkgco_cut(costs, potts)())
        return np.array(cuts)

    return run


def bkgco_expansion_samples(unary, pairwise, n):
    """Expansion moves on each sample's costs, in whole hundredths. The noise is drawn beforehand, off the clock."""
    noisy = 100 * (unary - np.random.default_rng(0).gumbel(size=(n, *unary.shape)))
    costs = (noisy - noisy.min()).round().astype(np.int32)
    runs = [bkgco_moves(each, (100 * pairwise).astype(np.int32), "expansion") for each in costs]
    return lambda: np.array([run() for run in runs])


def numpy_bias(model, n):
    """The total variation between the exact law and n minima under unary noise, by scoring every state of each."""

    def run():
        states = np.indices([2] * model.n_nodes).reshape(model.n_nodes, -1)
        energies, rng = model.energy(states.T), np.random.default_rng(0)
        terms = np.vstack([states, energies])
        weights = np.c_[rng.logistic(size=(n, model.n_nodes)), np.ones(n)]
        drawn = np.concatenate([(part @ terms).argmin(axis=1) for part in np.array_split(weights, 1 + n // 64)])
        law = np.exp(energies.min() - energies)
        return np.abs(np.bincount(drawn, minlength=len(law)) / n - law / law.sum()).sum() / 2

    return run


def numpy_linear_samples(features, weights, n):
    def run():
        noisy = weights + np.random.default_rng(1).standard_normal((n, len(weights)))
        return np.concatenate([(part @ features.T).argmax(axis=1) for part in np.array_split(noisy, 1 + n // 4096)])

    return run
