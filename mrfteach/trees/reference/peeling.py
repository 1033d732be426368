"""Order a forest by taking off one leaf after another."""

import heapq

import numpy as np

from ..._runtime.checks import Labels
from ...models.mrf import MRF


def peel(model: MRF, root: int) -> tuple[Labels, Labels, Labels]:
    """Take off the highest leaf but `root` until none is left. A leaf's last neighbor is its parent.

    Returns the nodes in the reverse order of their removal, each one's parent, and its arc: 2·edge + which end it is.
    The nodes of a cycle never become leaves, so they are missing from the order.
    """
    arcs: list[dict[int, int]] = [{} for _ in range(model.n_nodes)]  # for each node, {arc: neighbor}
    for edge, (i, j) in enumerate(model.edges.tolist()):
        if model.edge_weights[edge] != 0:
            arcs[i][2 * edge], arcs[j][2 * edge + 1] = j, i
    parent, arc = np.full((2, model.n_nodes), -1, np.int32)
    removed, leaves = [], [i for i in range(model.n_nodes) if len(arcs[i]) <= 1 and i != root]
    heapq.heapify_max(leaves)
    while leaves:
        i = heapq.heappop_max(leaves)
        removed.append(i)
        if arcs[i]:
            arc[i], j = arcs[i].popitem()
            parent[i] = j
            del arcs[j][int(arc[i]) ^ 1]
            if len(arcs[j]) == 1 and j != root:
                heapq.heappush_max(leaves, j)
    if root >= 0 and not arcs[root]:
        removed.append(root)
    return np.array(removed[::-1], np.int32), parent, arc
