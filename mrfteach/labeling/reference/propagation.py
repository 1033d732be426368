"""Loopy belief propagation: the messages of a tree, sent again and again on a graph that is not one.

messages[e, s] is sent along edge e by its end number s. Messages and beliefs are energies, known up to a constant.
"""

from collections.abc import Iterator

import numpy as np

from ..._core.reference.messages import lowered, message, soft_min, without
from ..._runtime.checks import Floats, Labels
from ...models.mrf import MRF


def ends(model: MRF, i: int) -> Iterator[tuple[int, Floats, int, int]]:
    """For each edge at node i: the neighbor, table[label of i, label of the neighbor], the edge, and which end i is."""
    first, _, edge, side = model.adjacency
    for arc, (j, table) in enumerate(model.bonds(i), first[i]):
        yield j, table, edge[arc], side[arc]


def belief(model: MRF, messages: Floats, i: int) -> Floats:
    """B_i(a) = U_i(a) + Σ_j m_j→i(a)."""
    return lowered(model.node_costs[i]) + sum(messages[e, 1 - s] for _, _, e, s in ends(model, i))


def new_messages(model: MRF, messages: Floats, temperature: float) -> Floats:
    """m_i→j(b) = soft-min_a [B_i(a) − m_j→i(a) + w·V(a, b)]: each node passes on what it heard from the others."""
    sent = np.zeros_like(messages)
    for i in range(model.n_nodes):
        costs = belief(model, messages, i)
        for _, table, e, s in ends(model, i):
            sent[e, s] = message(lowered(without(costs, messages[e, 1 - s])), lowered(table), temperature)
    return sent


def bethe_free_energy(model: MRF, messages: Floats, temperature: float) -> float:
    """Σ_i F_i + Σ_ij (F_ij − F_i − F_j), where F is the soft minimum of a node's or an edge's belief."""
    beliefs = [belief(model, messages, i) for i in range(model.n_nodes)]
    nodes = [soft_min(costs, temperature) for costs in beliefs]
    total = model.node_costs.min(axis=1).sum() + sum(nodes)
    for e, (i, j) in enumerate(model.edges):
        first, second = without(beliefs[i], messages[e, 1]), without(beliefs[j], messages[e, 0])
        total += soft_min((first[:, None] + model.edge_table(e) + second).ravel(), temperature) - nodes[i] - nodes[j]
    return float(total)


def decode(model: MRF, messages: Floats) -> Labels:
    """Label each node by the labels of its earlier neighbors and the messages of later ones, so that ties agree."""
    x = np.zeros(model.n_nodes, np.int32)
    for i in range(model.n_nodes):
        costs = lowered(model.node_costs[i])
        for j, table, e, s in ends(model, i):
            costs += table[:, x[j]] if j < i else messages[e, 1 - s]
        x[i] = costs.argmin()
    return x


class Propagation:
    """The state of one run. At T = 0 it is max-product."""

    def __init__(self, model: MRF, temperature: float, start: Floats | None) -> None:
        self.model, self.temperature = model, temperature
        self._receive(np.zeros((len(model.edges), 2, model.n_labels)) if start is None else start)

    def _receive(self, messages: Floats) -> None:
        self.messages = messages
        self.beliefs = np.array([belief(self.model, messages, i) for i in range(self.model.n_nodes)])
        self.labels = self.beliefs.argmin(axis=1).astype(np.int32) if self.temperature else decode(self.model, messages)
        self.energy = self.model.energy(self.labels.reshape(self.model.shape))

    def step(self, damping: float, relative: float, absolute: float) -> bool:
        """Replace all messages at once, keeping the share `damping` of the old. True if the new were close to them."""
        old, new = self.messages, new_messages(self.model, self.messages, self.temperature)
        self._receive(damping * old + (1 - damping) * new if damping else new)
        return np.allclose(old, new, relative, absolute)

    def free_energy(self) -> float:
        """The Bethe estimate of −T·log Z."""
        return bethe_free_energy(self.model, self.messages, self.temperature)
