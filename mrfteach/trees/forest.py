"""A model with no cycle, hung from its roots."""

from typing import NamedTuple

import numpy as np

from .._core.repeats import merge_repeats
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from ..models.mrf import MRF, Node, check_model


class Forest(NamedTuple):
    """The nodes in an order that has parents first, and each node's parent and edge to it; −1 at a root."""

    model: MRF  # with the edges that were listed twice added up
    order: Labels
    parent: Labels
    arc: Labels  # 2·edge, plus 1 if the node is the edge's second end

    def table(self, i: int) -> Floats:
        """The cost of the edge above node i, as [label of i, label of its parent]. Above a root it is 0."""
        if self.parent[i] < 0:
            return np.zeros((self.model.n_labels, self.model.n_labels))
        edge, second = divmod(self.arc[i], 2)
        return self.model.edge_table(edge).T if second else self.model.edge_table(edge)


class Subtrees(NamedTuple):
    """What the upward pass leaves: for each node and label, how good the node's subtree is with that label on top."""

    beliefs: Floats  # (N, K) energies, each row up to a constant; the fast kernel adds a few forbidden labels
    free_energy: float  # −T·log Z, which at T = 0 is the lowest energy
    scaled_messages: Floats | None = None  # if set, the fast kernel kept these and the beliefs as weights, not energies
    in_stretches: bool = False  # whether it took a chain several stretches at a time, which needs no messages kept


def hang(model: MRF, root: Node | None, backend: Backend) -> Forest:
    """Hang each tree from its lowest node, or from `root` if it holds that one. Refuse a model with a cycle."""
    check_model(model)
    top = -1 if root is None else model.node_number(root)
    peel = load_kernel("trees.peeling", backend).peel
    forest = Forest(model, *peel(model, top))
    if len(forest.order) < model.n_nodes:
        simple = merge_repeats(model).model
        forest = Forest(simple, *peel(simple, top))
        if len(forest.order) < model.n_nodes:
            raise ValueError(
                f"the model is not a tree or a forest: edge {_edge_on_cycle(simple, peel(simple, -1)[0])} closes a "
                "cycle. Use mt.exact.infer for exact answers, or mt.labeling.belief_propagation or trws"
            )
    return forest


def _edge_on_cycle(model: MRF, peeled: Labels) -> tuple[int, int]:
    """Walk, never turning back, among the nodes that are left when no leaf is, until one comes up again."""
    left = np.ones(model.n_nodes, bool)
    left[peeled] = False
    first, neighbor, _, _ = model.adjacency
    before, node, seen = -1, int(left.argmax()), set()
    while node not in seen:
        seen.add(node)
        before, node = (
            node,
            next(j for j in neighbor[first[node] : first[node + 1]].tolist() if left[j] and j != before),
        )
    return min(before, node), max(before, node)


def pass_upward(forest: Forest, temperature: float, backend: Backend) -> Subtrees:
    """Send every message toward the roots. Refuse a model in which no labeling is allowed."""
    subtrees = load_kernel("trees.passes", backend).upward(forest, temperature)
    if subtrees.free_energy == np.inf:
        stuck = (subtrees.beliefs == np.inf).all(axis=1)
        node = forest.order[stuck[forest.order]][-1]
        raise ValueError(f"the model forbids every labeling: the forbidden pairs at node {node} leave it no label")
    return subtrees
