"""The energies from which each row of a transition matrix is made."""

import numpy as np

from ..._runtime.checks import Floats, Labels
from ...models.mrf import MRF


def block_energies(model: MRF, states: Labels, nodes: Labels, choices: Labels) -> Floats:
    """[s, c]: the terms of E that involve the block `nodes`, once state s takes the labels choices[c] there."""
    x = list(states.T[:, :, None])  # x[i] is a column with one label a state
    for i, labels in zip(nodes, choices.T):
        x[i] = labels[None, :]  # or, in the block, a row with one label a choice
    energies = np.zeros((len(states), len(choices)))
    for i in nodes:
        energies += model.node_costs[i, x[i]]
        for j, table in model.bonds(i):
            if j > i or j not in nodes:  # an edge within the block counts once
                energies += table[x[i], x[j]]
    return energies
