"""Where the noise goes, and the ways to find a perturbed model's MAP."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.start import cheapest, start_labels
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import interruptible
from .._runtime.streams import Stream
from ..labeling.cuts import Cutter
from ..labeling.moves import Expansion
from ..labeling.submodular import non_metric_edge, non_submodular_edge
from ..models.grid import GridMRF
from ..models.mrf import MRF
lazy from .. import exact
lazy from ..labeling.local import icm


@dataclass(frozen=True)
class Noise:
    """The draws of one run. Sample s gets the same noise whichever solver, batch or thread asks for it."""

    stream: Stream
    temperature: float
    backend: Backend

    def on(self, costs: Floats, first: int, count: int) -> Floats:
        """One perturbed copy of the costs for each sample."""
        kernel = load_kernel("perturb.noise", self.backend)
        return kernel.perturbed(costs.ravel(), self.temperature, self.stream, first, count).reshape(count, *costs.shape)


class Solved(NamedTuple):
    """Some samples, flat; their perturbed energies; and whether all of them are sure to be minima."""

    labels: Labels
    minima: Floats
    exact: bool


def disjoint_edges(model: MRF) -> NDArray[np.intp]:
    """Edges that share no node, taken greedily from the most strongly coupled, where noise on pairs helps most."""
    tables = np.minimum(model.pairwise, checks.LARGEST)
    tables = tables - tables.mean(axis=-1, keepdims=True)
    strength = np.abs(model.edge_weights) * np.ptp(tables, axis=-2).max(axis=-1)
    order = interruptible(partial(np.argsort, kind="stable"), -strength)[: np.count_nonzero(strength)]
    taken, chosen = bytearray(model.n_nodes), np.zeros(len(strength), bool)
    for part in np.array_split(order, 1 + len(order) // 2**16):  # one long list would hold up Ctrl-C
        for edge, i, j in zip(part.tolist(), *model.edges[part].T.tolist()):
            if not (taken[i] or taken[j]):
                taken[i] = taken[j] = chosen[edge] = True
    return np.flatnonzero(chosen)


class Blocks:
    """The nodes shared out into the ends of some disjoint edges, and the singles that are left.

    Each joint label of a block gets a draw of its own: K for each single, and then K² for each pair.
    """

    def __init__(self, model: MRF, edges: NDArray[np.intp]) -> None:
        self.edges, self.pairs, self.k = edges, model.edges[edges], model.n_labels
        self.singles = np.flatnonzero(np.bincount(self.pairs.ravel(), minlength=model.n_nodes) == 0)

    def draw(self, noise: Noise, first: int, count: int) -> tuple[Floats, Floats]:
        """What each sample adds to the singles' costs, (count, singles, K), and to the pairs', (count, pairs, K, K)."""
        k, n_singles, n_pairs = self.k, len(self.singles), len(self.pairs)
        rows = noise.on(np.zeros((n_singles + n_pairs * k, k)), first, count)
        return rows[:, :n_singles], rows[:, n_singles:].reshape(count, n_pairs, k, k)


class Solver:
    """Finds the samples of one run. A solver serves one thread."""

    method: str
    work: int  # roughly the numbers handled for each sample
    network: Any = None

    def __init__(self, model: MRF, noise: Noise) -> None:
        self.model, self.noise, self.work = model, noise, model.unary.size

    def solve(self, first: int, count: int) -> Solved:
        raise NotImplementedError

    def cancel(self) -> None:
        """From another thread: give up the sample in hand."""
        if self.network is not None:
            self.network.cancel()


class Independent(Solver):
    """With no edges, each node takes its cheapest perturbed label."""

    method = "independent"

    def solve(self, first: int, count: int) -> Solved:
        costs = self.noise.on(self.model.node_costs, first, count).reshape(-1, self.model.n_labels)
        labels = cheapest(costs)
        lowest = np.take_along_axis(costs, labels[:, None], axis=1)
        return Solved(labels.reshape(count, -1), lowest.reshape(count, -1).sum(axis=1), True)


class Enumeration(Solver):
    """Try every state. With no blocks, the noise is of full order: one draw for each state."""

    method = "enumeration"

    def __init__(self, model: MRF, noise: Noise, blocks: Blocks | None) -> None:
        super().__init__(model, noise)
        law = exact.distribution(model)
        self.states, self.energies = law.states.reshape(-1, model.n_nodes), law.energies
        self.blocks, self.work = blocks, len(law.energies)
        if blocks:  # with the first block slowest, the noise on all states is an outer sum over the blocks
            order = np.lexsort(self.states.T[np.r_[blocks.singles, blocks.pairs.ravel()][::-1]])
            self.states, self.energies = self.states[order], self.energies[order]

    def solve(self, first: int, count: int) -> Solved:
        if self.blocks:
            singles, pairs = self.blocks.draw(self.noise, first, count)
            total = np.zeros((count, 1))
            for added in reversed([*singles.swapaxes(0, 1), *pairs.swapaxes(0, 1)]):
                total = (added.reshape(count, -1, 1) + total[:, None, :]).reshape(count, -1)
            total += self.energies
        else:
            total = self.noise.on(self.energies, first, count)
        best = total.argmin(axis=1)
        return Solved(self.states[best], total[np.arange(count), best], True)


class Cuts(Solver):
    """Unary noise leaves the edges as they are, so each cut starts from the last sample's flow."""

    method = "cut"

    def __init__(self, model: MRF, noise: Noise) -> None:
        super().__init__(model, noise)
        self.cutter = Cutter(model, noise.backend)
        self.network = self.cutter.network

    def solve(self, first: int, count: int) -> Solved:
        return Solved(*self.cutter.cut_each(self.noise.on(self.model.unary, first, count)), True)


class Expansions(Solver):
    """Expansion moves. On an edge that is not submodular a move minimizes an upper bound, so it still descends."""

    method = "expansion"

    def __init__(self, model: MRF, noise: Noise) -> None:
        super().__init__(model, noise)
        self.work = 30 * model.unary.size + 2**12
        self.kernel = load_kernel("labeling.maxflow", noise.backend)
        self.network = self.kernel.Network(model)
        self.allowed = start_labels(model) if model.forbids_pairs else None  # noise does not change what is allowed
        self.is_metric = not non_metric_edge(model)

    def solve(self, first: int, count: int) -> Solved:
        labels, minima, sure = zip(*map(self.solve_one, range(first, first + count)))
        return Solved(np.array(labels), np.array(minima), all(sure))

    def solve_one(self, number: int) -> tuple[Labels, float, bool]:
        unary = self.noise.on(self.model.node_costs, number, 1)[0]
        labels, energy = self.expand(unary, self.start(unary))
        if not self.is_metric:
            labels, energy = self.polish(
                self.model.replace(unary=unary.reshape(self.model.unary.shape)), labels, energy
            )
        return labels, energy, False

    def start(self, unary: Floats) -> Labels:
        return cheapest(unary) if self.allowed is None else self.allowed

    def expand(self, unary: Floats, labels: Labels) -> tuple[Labels, float]:
        mover = Expansion(self.model, self.network, unary, labels)
        mover.advance(0, checks.MAX_STEPS)
        return mover.labels, mover.energy

    def polish(self, perturbed: MRF, labels: Labels, energy: float) -> tuple[Labels, float]:
        """The upper bound can hide even the gain from changing one label, so take turns with ICM."""
        while True:
            nearby = icm(perturbed, init=labels, backend=self.noise.backend, progress=False).labels.ravel()
            if self.network.energy(perturbed.node_costs, nearby) >= energy:
                return labels, energy
            labels, energy = self.expand(perturbed.node_costs, nearby)


class PairExpansions(Expansions):
    """Noise on pairs changes the edges: a cut if a sample leaves all of them submodular, and otherwise moves."""

    def __init__(self, model: MRF, noise: Noise, blocks: Blocks) -> None:
        super().__init__(model, noise)
        self.blocks = blocks

    def solve_one(self, number: int) -> tuple[Labels, float, bool]:
        perturbed = self.perturbed(number)
        self.network, unary = self.kernel.Network(perturbed), perturbed.node_costs
        if perturbed.n_labels > 2:
            start = self.start(unary)
        else:  # if the cut is not exact, it minimizes a bound that is close: few edges are far from submodular
            (start,), (energy,) = self.network.cut_each(unary[None])
            if not non_submodular_edge(perturbed):
                return start, energy, True
        return *self.polish(perturbed, *self.expand(unary, start)), False

    def perturbed(self, number: int) -> MRF:
        model, blocks, table = self.model, self.blocks, self.model.pairwise
        (singles,), (pairs,) = blocks.draw(self.noise, number, 1)
        unary = model.node_costs.copy()
        unary[blocks.singles] += singles
        if not (isinstance(model, GridMRF) and model.n_labels == 2 and _is_coupling(table)):
            weights = model.edge_weights[:, None, None]
            tables = np.where(weights == 0, 0, table) * weights
            tables[blocks.edges] += pairs
            return MRF(unary, model.edges, tables)
        # A 2 × 2 table is a multiple of the grid's own plus a cost for each end, so the model can stay a grid.
        multiples, weights = _coupling(pairs) / _coupling(table), model.weights.copy()
        weights.flat[np.flatnonzero(model.edge_mask)[blocks.edges]] += multiples
        rest = pairs - multiples[:, None, None] * table
        unary[blocks.pairs[:, 0]] += rest[:, :, 0]
        unary[blocks.pairs[:, 1], 1] += rest[:, 0, 1] - rest[:, 0, 0]
        return model.replace(unary=unary.reshape(model.unary.shape), weights=weights)


def _coupling(tables: Floats) -> Floats:
    """V(0, 1) + V(1, 0) − V(0, 0) − V(1, 1), which is 0 for a sum of unary costs."""
    return tables[..., 0, 1] + tables[..., 1, 0] - tables[..., 0, 0] - tables[..., 1, 1]


def _is_coupling(table: Floats) -> bool:
    """Whether a table's coupling is safe to divide by."""
    size = np.abs(table).max()
    return bool(1e-30 < size < np.inf and abs(_coupling(table)) > size / 1000)
