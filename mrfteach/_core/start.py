"""A labeling to start from: the user's, checked, or one that the model allows."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import in_parts
from ..models.mrf import MRF

MAX_DEAD_ENDS = 20_000


def start_labels(model: MRF, init: ArrayLike | None = None) -> Labels:
    """A new flat labeling of finite energy: `init`, or else each node's cheapest label as far as the edges allow."""
    if init is not None:
        x = model.check_labels(init, "init")
        if fault := _fault(model, x):
            raise ValueError(f"init has infinite energy: {fault}")
        return x
    x = cheapest(model.node_costs)
    if not model.forbids_pairs or not _fault(model, x):
        return x
    x[:] = model.node_costs.sum(axis=0).argmin()  # one label everywhere suits most smoothness constraints
    return _Search(model).run() if _fault(model, x) else x


def cheapest(costs: Floats) -> Labels:
    """The argmin of each row, in parts: NumPy would first copy all of a read-only array, deaf to Ctrl-C."""
    return in_parts(lambda rows: costs[rows].argmin(axis=1), np.empty(len(costs), np.int32))


def _fault(model: MRF, x: Labels) -> str:
    """In words, one thing in x that the model forbids; empty if there is none."""
    if model.forbids_labels and (wrong := np.isinf(model.node_costs[np.arange(len(x)), x])).any():
        return f"label {x[wrong.argmax()]} is forbidden at node {wrong.argmax()}"
    if model.forbids_pairs:
        tables = np.broadcast_to(model.pairwise, (len(model.edges), model.n_labels, model.n_labels))
        pairs = x[model.edges]
        wrong = np.isinf(tables[np.arange(len(pairs)), pairs[:, 0], pairs[:, 1]]) & (model.edge_weights != 0)
        if wrong.any():
            e = wrong.argmax()
            return f"labels {tuple(pairs[e].tolist())} are forbidden on edge {tuple(model.edges[e].tolist())}"
    return ""


def _bit_sets(allowed: NDArray[np.bool_]) -> list[int]:
    """Each row as an integer, with bit a set where label a is allowed."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(allowed, axis=1, bitorder="little")]


def _partner_finder(model: MRF) -> Callable[[int, int, int], int]:
    """f(table, side, labels): the labels at the far end of an edge that go with at least one of `labels`."""
    tables = np.isfinite(model.pairwise).reshape(-1, model.n_labels, model.n_labels)

    @functools.cache
    def partners(table: int, side: int, labels: int) -> int:
        allowed = tables[table].T if side else tables[table]
        members = [a for a in range(model.n_labels) if labels >> a & 1]
        return _bit_sets(allowed[members].any(axis=0, keepdims=True))[0]

    return partners


class _Search:
    """Backtracking with arc consistency. The problem is NP-hard, but on a forest this never meets a dead end."""

    def __init__(self, model: MRF) -> None:
        self.costs, self.partners = model.node_costs, _partner_finder(model)
        self.first, self.neighbor, edge, self.side = (part.tolist() for part in model.adjacency)
        self.table = edge if model.pairwise.ndim == 3 else [0] * len(edge)
        self.options = _bit_sets(np.isfinite(self.costs))
        self.trail: list[tuple[int, int]] = []  # (node, its options before a change), to undo by

    def restrict(self, node: int, options: int) -> bool:
        """Leave a node these options, and strike out all that then have no partner. False if a node is left none."""
        pending = [(node, options)]
        for i, left in pending:
            left &= self.options[i]
            if not left:
                return False
            if left == self.options[i] and len(pending) > 1:
                continue
            self.trail.append((i, self.options[i]))
            self.options[i] = left
            for arc in range(self.first[i], self.first[i + 1]):
                partners = self.partners(self.table[arc], self.side[arc], left)
                if self.options[self.neighbor[arc]] & ~partners:
                    pending.append((self.neighbor[arc], partners))
        return True

    def undo(self, length: int) -> None:
        while len(self.trail) > length:
            node, options = self.trail.pop()
            self.options[node] = options

    def run(self) -> Labels:
        """Give the nodes in turn their cheapest remaining label; at a dead end, strike out the latest choice."""
        consistent = all(self.restrict(i, self.options[i]) for i in range(len(self.options)))
        choices: list[tuple[int, int]] = []  # for each node so far: its label, and the trail's length before
        dead_ends = 0
        while not consistent or len(choices) < len(self.options):
            if consistent:
                i = len(choices)
                label = next(a for a in self.costs[i].argsort(kind="stable").tolist() if self.options[i] >> a & 1)
                choices.append((label, len(self.trail)))
                consistent = self.restrict(i, 1 << label)
                continue
            if not choices:
                raise ValueError(
                    "the model forbids every labeling: its forbidden labels and pairs contradict each other"
                )
            if (dead_ends := dead_ends + 1) > MAX_DEAD_ENDS:
                raise ValueError("found no labeling that avoids every forbidden pair; if you know one, give it as init")
            label, length = choices.pop()
            self.undo(length)
            consistent = self.restrict(len(choices), ~(1 << label))
        return np.array([label for label, _ in choices], np.int32)
