"""Perturb-and-MAP without mrfteach. Each function sets up, and returns the timed call."""

import numpy as np

from .cuts import bkgco_graph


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
