"""More than one answer: the exact n best labelings, and good ones that differ from each other."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from ..models.mrf import MRF, check_model
from .forest import Forest, Subtrees, hang, pass_upward
from .inference import max_product

MAX_SOLUTIONS = 2**20


class Solutions(Result):
    """A stack of labelings, and the model's energy of each."""

    labels: Labels
    energies: Floats


class _Detour(NamedTuple):
    """Follow solution `base` up to a place in the order, take the label of some rank there, and then the best."""

    excess: float  # over the lowest energy
    base: int
    turn: int  # which of the base's places, cheapest first
    rank: int


class _Search:
    """Lawler's partition: every labeling is a detour from exactly one better one, at a place after that one's own.

    A detour enters the heap only when the one just better than it has left, so the heap stays short.
    """

    def __init__(self, forest: Forest, subtrees: Subtrees, n: int, backend: Backend) -> None:
        self.forest, self.subtrees, self.n = forest, subtrees, n
        self.backtrack = load_kernel("trees.walks", backend).backtrack
        self.regrets = np.empty(forest.model.n_nodes)
        self.heap: list[_Detour] = []
        self.found: list[Labels] = []
        self.excesses: list[float] = []
        self.turns: list[tuple[NDArray[np.intp], Floats]] = []
        self.finish(np.zeros(forest.model.n_nodes, np.int32), 0, 0.0)

    def finish(self, x: Labels, start: int, excess: float) -> None:
        """Complete a labeling from a place on, and list the places where a detour from it could still be wanted."""
        self.backtrack(self.forest, self.subtrees, x, start, self.regrets)
        regrets, wanted = self.regrets[start:], self.n - len(self.found)
        limit = np.partition(regrets, wanted)[wanted] if wanted < len(regrets) else np.inf
        places = np.flatnonzero(regrets <= limit)
        places = places[regrets[places].argsort(kind="stable")[:wanted]]
        self.found.append(x)
        self.excesses.append(excess)
        self.turns.append((start + places, regrets[places]))
        self.offer_turn(len(self.found) - 1, 0)

    def offer_turn(self, base: int, turn: int) -> None:
        regrets = self.turns[base][1]
        if turn < len(regrets):
            self.offer(regrets[turn], base, turn, 1)

    def offer(self, regret: float, base: int, turn: int, rank: int) -> None:
        if regret < np.inf:
            heapq.heappush(self.heap, _Detour(self.excesses[base] + float(regret), base, turn, rank))

    def take_next(self) -> None:
        excess, base, turn, rank = heapq.heappop(self.heap)
        x, place = self.found[base].copy(), self.turns[base][0][turn]
        i = self.forest.order[place]
        costs = (
            self.subtrees.beliefs[i, : self.forest.model.n_labels] + self.forest.table(i)[:, x[self.forest.parent[i]]]
        )
        others = costs.argsort(kind="stable")
        others = others[others != x[i]]
        if rank == 1:
            self.offer_turn(base, turn + 1)
        if rank < len(others):
            self.offer(costs[others[rank]] - costs[x[i]], base, turn, rank + 1)
        x[i] = others[rank - 1]
        self.finish(x, place + 1, excess)

    def advance(self, first: int, count: int) -> int | None:
        while len(self.found) < first + count and self.heap:
            self.take_next()
        return None if len(self.found) == first + count else len(self.found) - first


def _count(model: MRF, n: int) -> int:
    n = checks.integer("n", n, 0, MAX_SOLUTIONS)
    checks.size(f"{n:,} labelings", n * check_model(model).n_nodes)
    return n


def _solutions(model: MRF, found: list[Labels]) -> Solutions:
    labels = np.array(found, np.int32).reshape(len(found), *model.shape)
    batches = np.array_split(labels, 1 + labels.size // 2**18)  # `energy` needs several times their memory
    return Solutions(labels, np.concatenate([model.energy(batch) for batch in batches]))


def n_best(
    model: MRF, n: int, *, backend: Backend = "fast", callback: Callback | None = None, progress: bool = True
) -> Solutions:
    """The `n` labelings of lowest energy of a tree or forest, exactly, best first.

    If the model allows fewer, all of them. After one pass of max-product each takes at most N·K steps.

    Returns
    -------
    Solutions
        With `labels`, stacked along a new first axis, and `energies`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> best = mt.trees.n_best(mt.chain([[0, 2], [0, 0.5], [3, 0]], mt.potts(2)), 3)
    >>> best.labels.tolist(), best.energies.tolist()
    ([[0, 0, 1], [0, 1, 1], [1, 1, 1]], [1.0, 1.5, 2.5])
    """
    n, watch, forest = _count(model, n), Watch(None, callback, progress), hang(model, None, backend)
    search = _Search(forest, pass_upward(forest, 0.0, backend), n, backend)
    run = watch.drive(search.advance, n, lambda: search.found[-1].reshape(model.shape), unit="labeling")
    found = _solutions(model, search.found[: run.steps])
    ranks = found.energies.argsort(kind="stable")  # the search adds in another order, so it may round near-ties apart
    return Solutions(found.labels[ranks], found.energies[ranks])


def diverse_best(
    model: MRF,
    n: int,
    penalty: float,
    *,
    backend: Backend = "fast",
    callback: Callback | None = None,
    progress: bool = True,
) -> Solutions:
    """Diverse M-best on a tree or forest: the MAP, then labelings that are pushed away from those before them.

    Each minimizes E(x) + penalty·Σ_earlier (the number of nodes at which x agrees with the earlier one), exactly: this
    Hamming penalty only changes the unary costs. If it is too small, a labeling comes up again.

    Returns
    -------
    Solutions
        With `labels` in the order found, and their `energies` without the penalty.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 0.2]] * 4, mt.potts(2))
    >>> mt.trees.diverse_best(model, 2, penalty=0.5).labels.tolist()
    [[0, 0, 0, 0], [1, 1, 1, 1]]
    """
    n, penalty, watch = _count(model, n), checks.number("penalty", penalty, 0), Watch(None, callback, progress)
    simple = hang(model, None, backend).model
    unary, nodes, found = simple.node_costs.copy(), np.arange(model.n_nodes), []

    def advance(first: int, count: int) -> None:
        for _ in range(count):
            found.append(max_product(simple.replace(unary=unary.reshape(simple.unary.shape)), backend=backend).labels)
            unary[nodes, found[-1].ravel()] += penalty

    watch.drive(advance, n, lambda: found[-1].reshape(model.shape), unit="labeling")
    return _solutions(model, found)
