"""Walks from the roots down, in which each node chooses its label knowing only its parent's."""

import numpy as np

from ..._core.reference.draws import boltzmann, draw
from ..._runtime.checks import Floats, Labels
from ..._runtime.streams import Stream
from ..forest import Forest, Subtrees


def choices(forest: Forest, subtrees: Subtrees, i: int, a: int) -> Floats:
    """B_i(b) + w·V(b, a): what each label b of node i costs, with its subtree, when its parent has label a."""
    return subtrees.beliefs[i] + forest.table(i)[:, a]


def sample(forest: Forest, subtrees: Subtrees, temperature: float, stream: Stream, n: int) -> Labels:
    """Draw each node from P(x_i = b | its parent has a) ∝ exp(−[B_i(b) + w·V(b, a)]/T), parents first."""
    samples = np.zeros((n, forest.model.n_nodes), np.int32)
    for i in forest.order:
        for x, u in zip(samples, stream.uniforms(i, n)):
            x[i] = draw(boltzmann(choices(forest, subtrees, i, x[forest.parent[i]]), temperature), u)
    return samples


def conditionals(forest: Forest, subtrees: Subtrees, temperature: float, nodes: Labels) -> Floats:
    """The table [a, b] = P(x_i = b | its parent has a) of some nodes. A parent's label that leaves no b is ignored."""
    k = forest.model.n_labels
    tables = np.empty((len(nodes), k, k))
    for table, i in zip(tables, nodes):
        for a in range(k):
            costs = choices(forest, subtrees, i, a)
            table[a] = boltzmann(costs if costs.min() < np.inf else subtrees.beliefs[i], temperature)
    return tables


def backtrack(forest: Forest, subtrees: Subtrees, x: Labels, start: int, regrets: Floats | None) -> None:
    """From place `start` of the order on, give each node its cheapest label.

    If asked, note at each of those places how much more the second cheapest would have cost.
    """
    for place, i in enumerate(forest.order[start:], start):
        costs = choices(forest, subtrees, i, x[forest.parent[i]])
        x[i] = costs.argmin()
        if regrets is not None:
            regrets[place] = np.delete(costs, x[i]).min(initial=np.inf) - costs[x[i]]
