"""Two passes over a tree. With T > 0 they are sum-product, and with T = 0 max-product, both written in energies."""

import numpy as np

from ..._core.reference.draws import boltzmann
from ..._core.reference.messages import message, soft_min, without
from ..._runtime.checks import Floats
from ..forest import Forest, Subtrees


def upward(forest: Forest, temperature: float) -> Subtrees:
    """From the leaves up: B_i(b) = U_i(b) + Σ_children m_c(b), and m_i(a) = soft-min_b [B_i(b) + w·V(b, a)].

    Each B_i is lowered until its least entry is 0. What is taken off, and the roots' soft minima, add up to −T·log Z.
    """
    lowest = forest.model.node_costs.min(axis=1, keepdims=True)
    beliefs, free_energy = forest.model.node_costs - lowest, lowest.sum()
    for i in forest.order[::-1]:
        free_energy += beliefs[i].min()
        if free_energy == np.inf:  # no label is left
            break
        beliefs[i] -= beliefs[i].min()
        if forest.parent[i] < 0:
            free_energy += float(soft_min(beliefs[i], temperature))
        else:
            beliefs[forest.parent[i]] += message(beliefs[i], forest.table(i), temperature)
    return Subtrees(beliefs, float(free_energy))


def downward(forest: Forest, subtrees: Subtrees, temperature: float) -> Floats:
    """From the roots down: each node adds a message from its parent, made of all that the parent heard from others.

    Returns the marginals; at T = 0, how far each label's best labeling is above the lowest energy.
    """
    beliefs = subtrees.beliefs.copy()
    for i in forest.order:
        if forest.parent[i] >= 0:
            others = without(beliefs[forest.parent[i]], message(beliefs[i], forest.table(i), temperature))
            beliefs[i] += message(others, forest.table(i).T, temperature)
        beliefs[i] -= beliefs[i].min()
    return boltzmann(beliefs, temperature) if temperature else beliefs
