"""A choice between two labels at every node, made by a minimum cut.

A node that ends on the source's side takes its first label, and one on the sink's side its second. The capacities
are chosen so that the arcs which run from the source's side to the sink's add up to the energy, less a constant.
"""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from math import inf

import numpy as np

from ..._runtime.checks import Floats, Labels
from ...models.mrf import MRF
from ..submodular import NoLabelingError

SOURCE, SINK = -1, -2

type Capacities = dict[int, dict[int, float]]  # [tail][head]; each arc's reverse is there too


def minus(cost: float, amount: float) -> float:
    """What is forbidden stays so, whatever is taken off."""
    return inf if cost == inf else cost - amount


def split(a: float, b: float, c: float, d: float) -> tuple[list[float], list[float], float, float]:
    """Write [[a, b], [c, d]] as a cost for each row, a cost for each column, and [[0, forward], [backward, 0]].

    Taking off each row's minimum and then each column's does it, if a + d ≤ b + c. If not, b and c are raised until it
    holds, and the cut minimizes an upper bound on the energy.
    """
    if a + d > b + c:
        lift = (a + d - (b + c)) / 2
        b, c = b + lift, c + lift
    rows = [min(a, b), min(c, d)]
    a, b, c, d = minus(a, rows[0]), minus(b, rows[0]), minus(c, rows[1]), minus(d, rows[1])
    columns = [min(a, c), min(b, d)]
    return rows, columns, minus(b, columns[1]), minus(c, columns[0])


def add_arcs(capacity: Capacities, i: int, j: int, forward: float, backward: float) -> None:
    """Join two nodes, both ways."""
    capacity[i][j] = capacity[i].get(j, 0.0) + forward
    capacity[j][i] = capacity[j].get(i, 0.0) + backward


def build_network(model: MRF, unary: Floats, choices: Labels) -> Capacities:
    """The network whose cuts cost what the labelings do, when node i chooses between the two labels choices[i]."""
    costs = np.take_along_axis(unary, choices, axis=1)
    capacity: Capacities = {node: {} for node in [SOURCE, SINK, *range(model.n_nodes)]}
    for edge, (i, j) in enumerate(model.edges.tolist()):
        table = model.edge_table(edge)[choices[i]][:, choices[j]]
        rows, columns, forward, backward = split(*table.ravel().tolist())
        costs[i] += rows
        costs[j] += columns
        add_arcs(capacity, i, j, forward, backward)
    for i, (first, second) in enumerate(costs.tolist()):
        add_arcs(capacity, SOURCE, i, minus(second, min(first, second)), 0.0)  # cut if i takes its second label
        add_arcs(capacity, i, SINK, minus(first, min(first, second)), 0.0)  # cut if i takes its first
    return capacity


def shortest_path(residual: Capacities, start: int, dead_ends: set[int]) -> list[int] | None:
    """Breadth-first search from the source, through `start`, to the sink, along arcs that have capacity left."""
    parent, queue = {start: SOURCE}, deque([start])
    while queue and SINK not in parent:
        i = queue.popleft()
        for j, left in residual[i].items():
            if left > 0 and j not in parent and j not in dead_ends:
                parent[j] = i
                queue.append(j)
    if SINK not in parent:
        dead_ends.update(parent)  # no later flow can open a way out of these
        return None
    path = [SINK]
    while path[-1] != SOURCE:
        path.append(parent[path[-1]])
    return path[::-1]


def augment(residual: Capacities, path: list[int]) -> float:
    """Send as much along a path as its narrowest arc allows. The reverse arcs gain it, so it can be undone."""
    amount = min(residual[i][j] for i, j in pairwise(path))
    if amount == inf:
        raise NoLabelingError(path[1])
    for i, j in pairwise(path):
        residual[i][j] -= amount
        residual[j][i] += amount
    return amount


def max_flow(residual: Capacities) -> Iterator[tuple[list[int], float]]:
    """Ford and Fulkerson's method: augment until no path is left. It yields each path and what was sent along it."""
    dead_ends = {SOURCE}
    for start in residual[SOURCE]:
        while residual[SOURCE][start] > 0 and (path := shortest_path(residual, start, dead_ends)):
            yield path, augment(residual, path)


def sink_side(residual: Capacities) -> set[int]:
    """The nodes that can still reach the sink. After a maximum flow, no minimum cut has fewer on that side."""
    side, stack = {SINK}, [SINK]
    while stack:
        j = stack.pop()
        for i in residual[j]:
            if residual[i][j] > 0 and i not in side:
                side.add(i)
                stack.append(i)
    return side


class Network:
    """Cuts on one model's edges. Each starts from no flow; the fast twin starts from `flow`, or from its last one."""

    def __init__(self, model: MRF) -> None:
        self.model = model

    def fuse(self, unary: Floats, first: Labels, second: Labels) -> Labels:
        """The best labeling in which node i has first[i] or second[i]; in a tie, the first."""
        residual = build_network(self.model, unary, np.stack([first, second], axis=1))
        for _ in max_flow(residual):
            pass
        side = sink_side(residual)
        return np.where([i in side for i in range(len(unary))], second, first)

    def expand(self, unary: Floats, x: Labels, alpha: int, flow: Floats | None) -> Labels:
        """The best labeling in which each node keeps its label or takes α."""
        return self.fuse(unary, x, np.full_like(x, alpha))

    def swap(self, unary: Floats, x: Labels, alpha: int, beta: int, flow: Floats | None) -> Labels:
        """The best labeling in which the nodes at α or β have either, and the others stay."""
        return self.fuse(unary, np.where(x == beta, alpha, x), np.where(x == alpha, beta, x))

    def energy(self, unary: Floats, labels: Labels) -> float:
        """E(x) with these unary costs in place of the model's."""
        pairs = sum(self.model.edge_table(e)[labels[i], labels[j]] for e, (i, j) in enumerate(self.model.edges))
        return float(unary[np.arange(len(labels)), labels].sum() + pairs)

    def cut_each(self, unaries: Floats) -> tuple[Labels, Floats]:
        """The best labeling of a two-label model, and its energy, for each of a stack of unary costs."""
        zeros = np.zeros(self.model.n_nodes, np.int32)
        labels = np.array([self.fuse(unary, zeros, zeros + 1) for unary in unaries])
        return labels, np.array([self.energy(unary, x) for unary, x in zip(unaries, labels)])

    def cancel(self) -> None:
        """Stop a cut that another thread is running. The reference is only ever run on one."""
