"""A pairwise Markov random field on any graph."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import LARGE_COPY, interruptible
from .base import Field, derived

type Node = int | tuple[int, ...]

MAX_NODES = 2**27  # so that eight neighbors a node can still be counted in 32 bits


class Adjacency(NamedTuple):
    """Both directions of each edge whose weight is not 0. The arcs that leave node i are first[i]:first[i + 1]."""

    first: NDArray[np.int32]
    neighbor: NDArray[np.int32]
    edge: NDArray[np.int32]
    side: NDArray[np.uint8]  # which end of the edge node i is: at 1, its label indexes the table's columns


class MRF(Field):
    """E(x) = Σ_i U_i(x_i) + Σ_(i,j) w_ij·V(x_i, x_j), each edge once, and P(x) ∝ exp(−E(x)/T).

    Parameters
    ----------
    unary : (N, K) array
        U. +inf forbids a label, so a node with fewer labels has +inf on the rest.
    edges : (M, 2) array
        Pairs of nodes (i, j). An edge listed twice counts twice.
    pairwise : (K, K) or (M, K, K) array
        V[label of i, label of j], for all edges or for each. +inf forbids a pair.
    weights : number or (M,) array
        w. A weight of 0 removes the edge, forbidden pairs included.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.MRF([[0, 1], [2, 0]], [(0, 1)], mt.potts(2), weights=0.5)
    >>> model.energy([0, 1])
    0.5
    """

    unary: Floats
    pairwise: Floats
    weights: Floats
    uniform_weight: float | None  # the weight, if one number was given for all edges
    forbids_labels: bool
    forbids_pairs: bool

    def __init__(self, unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike, weights: ArrayLike = 1.0) -> None:
        self._set_unary(unary, "(nodes, labels)", 2)
        self._set(_edges=_checked_edges(edges, self.n_nodes))
        k, m = self.n_labels, len(self.edges)
        self._set_pairwise(pairwise, (k, k), (m, k, k))
        self._set_weights(weights, (m,))

    def _set_unary(self, unary: ArrayLike, axes: str, ndim: int) -> None:
        given = checks.real_array("unary", unary)
        if given.ndim != ndim or given.size == 0:
            raise ValueError(f"unary must have the shape {axes}, with at least one of each, not {given.shape}")
        checks.size("the nodes", math.prod(given.shape[:-1]), MAX_NODES)
        costs, forbids = checks.cost_array("unary", given)
        if forbids and (stuck := (costs == np.inf).all(axis=-1)).any():
            raise ValueError(f"unary{np.argwhere(stuck)[0].tolist()} forbids every label of its node")
        self._set(unary=costs, forbids_labels=forbids)

    def _set_pairwise(self, pairwise: ArrayLike, *shapes: tuple[int, ...]) -> None:
        table, forbids = checks.cost_array("pairwise", pairwise)
        if table.shape not in shapes:
            raise ValueError(f"pairwise must have the shape {' or '.join(map(str, shapes))}, not {table.shape}")
        self._set(pairwise=table, forbids_pairs=forbids)

    def _set_weights(self, weights: ArrayLike, shape: tuple[int, ...]) -> None:
        given = checks.finite_array("weights", weights, copy=True)
        if given.shape not in ((), shape):
            raise ValueError(f"weights must be a number or have the shape {shape}, not {given.shape}")
        self._set(weights=np.broadcast_to(given, shape), uniform_weight=None if given.ndim else float(given))
        if self.forbids_pairs:
            wrong = (self.edge_weights < 0) & np.isinf(self.pairwise).any(axis=(-2, -1))
            if wrong.any():
                edge = tuple(self.edges[wrong.argmax()].tolist())
                raise ValueError(f"edge {edge} has a negative weight, which would turn a forbidden pair into −inf")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a labeling."""
        return self.unary.shape[:-1]

    @property
    def n_nodes(self) -> int:
        """N."""
        return math.prod(self.shape)

    @property
    def n_labels(self) -> int:
        """K."""
        return self.unary.shape[-1]

    @property
    def node_costs(self) -> Floats:
        """`unary` with one row a node: (N, K), for a grid too."""
        return self.unary.reshape(-1, self.n_labels)

    @derived
    def edges(self) -> NDArray[np.int32]:
        """(M, 2): the two nodes of each edge."""
        return self.__dict__["_edges"]

    @derived
    def edge_weights(self) -> Floats:
        """`weights` with one entry for each row of `edges`: (M,), for a grid too."""
        return self.weights

    def edge_table(self, edge: int) -> Floats:
        """(K, K): w·V of one row of `edges`."""
        table = self.pairwise if self.pairwise.ndim == 2 else self.pairwise[edge]
        weight = self.edge_weights[edge]
        return weight * table if weight else np.zeros_like(table)

    @derived
    def adjacency(self) -> Adjacency:
        """The edges sorted by node, as the kernels read them."""
        return interruptible(self._sort_arcs, self.edges.ravel())

    def _sort_arcs(self, ends: NDArray[np.int32]) -> Adjacency:
        keys = ends.astype(np.int64) << 32 | np.arange(len(ends))  # sorting these is far quicker than a stable argsort
        if not self.edge_weights.all():
            keys = keys[np.repeat(self.edge_weights != 0, 2)]
        keys.sort()
        first, arcs = np.zeros(self.n_nodes + 1, np.int32), keys.astype(np.int32)
        np.cumsum(np.bincount(keys >> 32, minlength=self.n_nodes), out=first[1:])
        parts = first, ends.take(arcs ^ 1), arcs >> 1, (arcs & 1).astype(np.uint8)
        return Adjacency._make(map(checks.read_only, parts))

    def bonds(self, node: int) -> Iterator[tuple[int, Floats]]:
        """For each edge at a node: the neighbor, and the edge's cost as table[node's label, neighbor's label]."""
        first, neighbor, edge, side = self.adjacency
        for arc in range(first[node], first[node + 1]):
            table = self.edge_table(edge[arc])
            yield int(neighbor[arc]), table.T if side[arc] else table

    def node_number(self, node: Node) -> int:
        """The number of a node, given by that number or, on a grid, as (row, column)."""
        if isinstance(node, tuple) and len(node) == len(self.shape):
            place = [checks.integer(f"each index of node {node}", i, 0, side - 1) for i, side in zip(node, self.shape)]
            return int(np.ravel_multi_index(place, self.shape))
        return checks.integer("node", node, 0, self.n_nodes - 1)

    def neighbors(self, node: Node) -> NDArray[np.int32]:
        """The numbers of the nodes that share an edge with this one, each once, in order."""
        i = self.node_number(node)
        return np.unique(self.adjacency.neighbor[self.adjacency.first[i] : self.adjacency.first[i + 1]])

    def check_labels(self, labels: ArrayLike, name: str = "labels") -> Labels:
        """One labeling, in the model's shape or flat, as a new flat int32 array."""
        x = checks.index_array(name, labels, self.n_labels)
        if x.shape not in (self.shape, (self.n_nodes,)):
            raise ValueError(f"{name} must have the model's shape {self.shape}, not {x.shape}")
        return x.ravel()

    def energy(self, labels: ArrayLike) -> Any:
        """E(x): a number for one labeling, an array for a stack of them. A grid's labelings may be flat."""
        x = checks.index_array("labels", labels, self.n_labels)
        if x.shape[-len(self.shape) :] == self.shape:
            x = x.reshape(*x.shape[: -len(self.shape)], self.n_nodes)
        elif x.shape[-1:] != (self.n_nodes,):
            raise ValueError(f"labels must have the model's shape {self.shape}, or be a stack of such, not {x.shape}")
        total = interruptible(self._energies, x, LARGE_COPY // 4)
        return total if total.ndim else float(total)

    def _energies(self, x: Labels) -> Floats:
        pairs = x.take(self.edges[:, 0], axis=-1) * self.n_labels + x.take(self.edges[:, 1], axis=-1)
        if self.pairwise.ndim == 3:
            pairs += np.arange(len(self.edges), dtype=np.int32) * self.n_labels**2
        costs = self.pairwise.take(pairs)
        if self.forbids_pairs:
            costs[..., self.edge_weights == 0] = 0
        total = self.unary.take(x + np.arange(self.n_nodes) * self.n_labels).sum(axis=-1)
        return total + (costs * self.edge_weights).sum(axis=-1)

    def _local_energies(self, labels: ArrayLike, node: int) -> Floats:
        x = self.check_labels(labels)
        return self.node_costs[node] + sum(table[:, x[j]] for j, table in self.bonds(node))

    def _label_number(self, node: int, label: Any, what: str) -> int:
        return checks.integer(what, label, 0, self.n_labels - 1)

    def condition(self, evidence: Mapping[Any, int]) -> Self:
        """The same model with {node: label} clamped: every other label of those nodes is forbidden."""
        costs = self.clamped_costs(evidence)
        for i, a in self.check_evidence(evidence).items() if self.forbids_pairs else ():
            for j, table in self.bonds(i):
                if (table[a] + costs[j]).min() == np.inf:
                    raise ValueError(f"the evidence has probability 0: label {a} at node {i} leaves node {j} no label")
        return self.replace(unary=costs.reshape(self.unary.shape))

    def _arguments(self) -> dict[str, Any]:
        weights = self.weights if self.uniform_weight is None else self.uniform_weight
        return {"unary": self.unary, "pairwise": self.pairwise, "weights": weights} | self._structure()

    def _structure(self) -> dict[str, Any]:
        return {"edges": self.edges}

    def _summary(self) -> dict[str, Any]:
        return {"nodes": self.n_nodes, "labels": self.n_labels} | self._arguments()


def _checked_edges(edges: ArrayLike, n_nodes: int) -> NDArray[np.int32]:
    pairs = checks.real_array("edges", edges)
    if pairs.shape == (0,):
        pairs = pairs.reshape(0, 2)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"edges must have the shape (edges, 2), not {pairs.shape}")
    legal = (pairs >= 0) & (pairs < n_nodes)
    if pairs.dtype.kind == "f":
        legal &= pairs == np.floor(pairs)
    wrong = ~(legal[:, 0] & legal[:, 1]) | (pairs[:, 0] == pairs[:, 1])
    if wrong.any():
        e = wrong.argmax()
        raise ValueError(f"edge {e} is {tuple(pairs[e].tolist())}, but must join two nodes from 0 to {n_nodes - 1}")
    return checks.read_only(pairs.astype(np.int32, order="C"))


def check_model(model: Any) -> MRF:
    """Refuse anything but a pairwise model."""
    if not isinstance(model, MRF):
        raise ValueError(f"model must be an MRF or a GridMRF, not {type(model).__name__}")
    return model


def chain(unary: ArrayLike, pairwise: ArrayLike, weights: ArrayLike = 1.0) -> MRF:
    """An MRF on the path 0 – 1 – ... – (N − 1).

    >>> import mrfteach as mt
    >>> mt.chain([[0, 1], [1, 0], [0, 1]], mt.potts(2)).edges.tolist()
    [[0, 1], [1, 2]]
    """
    costs = checks.real_array("unary", unary)
    nodes = np.arange(len(costs) if costs.ndim == 2 and len(costs) <= MAX_NODES else 0, dtype=np.int32)
    return MRF(costs, np.stack([nodes[:-1], nodes[1:]], axis=1), pairwise, weights)
