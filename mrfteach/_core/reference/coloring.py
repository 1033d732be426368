"""Color a graph so that no edge joins two nodes of one color. Nodes of one color can then be updated at once."""

from itertools import count

import numpy as np

from ..._runtime.checks import Labels
from ...models.mrf import MRF


def greedy_colors(model: MRF) -> Labels:
    """Give each node in turn the lowest color that none of its neighbors has yet."""
    colors = np.full(model.n_nodes, -1, np.int32)
    for i in range(model.n_nodes):
        taken = set(colors[model.neighbors(i)])
        colors[i] = next(color for color in count() if color not in taken)
    return colors
