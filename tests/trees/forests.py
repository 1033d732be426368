"""Random forests, and their answers by listing every state."""

import numpy as np
from scipy.special import logsumexp

import mrfteach as mt
from tests.support import brute_force


def random_forest(seed, nodes=6, labels=3, *, scale=1.0, awkward=False, pairwise=None, integers=False):
    """Nodes and edges in any order. An awkward one has forbidden labels and pairs, repeats, and edges of weight 0."""
    rng = np.random.default_rng(seed)

    def costs(*shape):
        return scale * (rng.integers(3, size=shape).astype(float) if integers else rng.normal(size=shape))

    names = rng.permutation(nodes)
    edges = [rng.permutation(names[[i, rng.integers(i)]]) for i in range(1, nodes) if rng.random() < 0.9]
    if awkward and edges:
        edges += [rng.permutation(edges[e]) for e in rng.integers(len(edges), size=2)]
    weights = [float(rng.integers(1, 3)) if integers else rng.uniform(0 if awkward else -0.5, 1.5) for _ in edges]
    if awkward and nodes > 1:
        edges, weights = [*edges, *(rng.choice(nodes, 2, replace=False) for _ in range(2))], [*weights, 0, 0]
    unary, shuffle = costs(nodes, labels), rng.permutation(len(edges))
    if pairwise is None:
        pairwise = costs(len(edges), labels, labels) if rng.random() < 0.5 else costs(labels, labels)
    if awkward:  # label 0 everywhere stays allowed
        unary[:, 1:][rng.random((nodes, labels - 1)) < 0.2] = np.inf
        forbidden = rng.random(pairwise.shape) < 0.2
        forbidden[..., 0, 0] = False
        pairwise = np.where(forbidden, np.inf, pairwise)
    return mt.MRF(unary, np.reshape(edges, (-1, 2))[shuffle], pairwise, np.array(weights)[shuffle])


def listed(model, temperature=1.0):
    """(log Z, marginals, pair marginals, entropy)."""
    states, energies, p = brute_force(model, temperature)
    k = model.n_labels
    marginals = np.array([np.bincount(column, p, k) for column in states.T]).reshape(model.unary.shape)
    pairs = [np.bincount(states[:, i] * k + states[:, j], p, k * k) for i, j in model.edges]
    return logsumexp(-energies / temperature), marginals, np.reshape(pairs, (-1, k, k)), -p[p > 0] @ np.log(p[p > 0])
