"""An edge that is listed twice is one edge with two costs. Message passing must not take it for a loop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime import checks
from ..models.grid import GridMRF
from ..models.mrf import MRF


class Merged(NamedTuple):
    """A model with the same energy and no two edges between the same nodes, and where each given edge went."""

    model: MRF
    edge: NDArray[np.intp]
    turned: NDArray[np.bool_]


def merge_repeats(model: MRF) -> Merged:
    """Add up the edges that join the same two nodes. The model is returned as it is if there are none."""
    tails, heads = model.edges.T
    unchanged = Merged(model, np.arange(len(tails)), np.zeros(len(tails), bool))
    if isinstance(model, GridMRF) and not (model.periodic and min(model.shape) <= 2):
        return unchanged
    pairs = np.minimum(tails, heads).astype(np.int64) * model.n_nodes + np.maximum(tails, heads)
    if np.diff(np.sort(pairs)).all():
        return unchanged
    _, kept, edge = np.unique(pairs, return_index=True, return_inverse=True)
    turned, live = tails != tails[kept][edge], model.edge_weights != 0
    table, k = model.pairwise, model.n_labels
    if table.ndim == 2 and (not turned[live].any() or np.array_equal(table, table.T)):
        weights = np.bincount(edge, model.edge_weights)
    else:
        checks.size("a table for each edge, to add up those that are listed twice,", len(pairs) * k * k)
        costs = np.broadcast_to(table, (len(pairs), k, k))[live] * model.edge_weights[live, None, None]
        costs[turned[live]] = costs[turned[live]].mT
        table, weights = np.zeros((len(kept), k, k)), np.bincount(edge, live).clip(max=1)
        np.add.at(table, edge[live], costs)
    return Merged(MRF(model.node_costs, model.edges[kept], table, weights), edge, turned)
