"""Block Gibbs: redraw a whole set of sites at once, exactly, given all the others."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.reference.draws import boltzmann, draw
from .._core.start import start_labels
from .._runtime import checks
from .._runtime.backend import Backend
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, generator
from ..exact.enumeration import energy_parts, list_states
from ..exact.magnitudes import above_lowest
from ..models.mrf import MRF, check_model
from ..trees import sum_product
from ..trees.forest import hang

MAX_LISTED = 2**16  # the states of a block that has a cycle
FEW_STATES = 256  # listing this many is quicker than passing messages


class BlockSample(Result):
    """The last labeling and its energy, the energy after each sweep, and how often each label was seen."""

    labels: Labels
    energy: float
    energies: Floats
    marginals: Floats | None
    history: NDArray[Any] | None


def block_gibbs(
    model: MRF,
    blocks: Iterable[Any],
    sweeps: int,
    *,
    scan: Literal["random", "systematic"] = "random",
    rho: ArrayLike | None = None,
    burn_in: int = 0,
    temperature: ArrayLike = 1.0,
    init: ArrayLike | None = None,
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> BlockSample:
    """Pick a block r with probability ρ(r), draw it from P(x_r | its neighbors), and repeat.

    Parameters
    ----------
    model : MRF or GridMRF
    blocks : sequence
        Each is a list of nodes, or a mask in the model's shape. They may overlap, and must cover every site that is
        not clamped. A block with no cycle may be of any size; any other may have up to 65,536 states.
    sweeps : int
        A sweep is as many updates as there are blocks.
    scan : "random" or "systematic"
        A systematic sweep takes the blocks in order.
    rho : (blocks,) array, optional
        Weights for the random scan; equal by default.
    burn_in : int
        The first sweeps, which are left out of `marginals`. If none is left, `marginals` is None.

    Examples
    --------
    >>> import mrfteach as mt, numpy as np
    >>> model = mt.ising.model((8, 8), periodic=False)
    >>> rows = np.arange(64).reshape(8, 8)
    >>> mt.mcmc.block_gibbs(model, rows, 10, temperature=3, rng=0).energies.shape
    (10,)
    """
    members = check_blocks(check_model(model), blocks)
    weights = check_rho(rho, len(members), checks.choice("scan", scan, ("random", "systematic")))
    sweeps, burn_in = checks.integer("sweeps", sweeps), checks.integer("burn_in", burn_in)
    schedule, watch = checks.temperatures(temperature, sweeps), Watch(keep_every, callback, progress)
    checks.choice("backend", backend, ("fast", "reference"))
    _require_cover(model, [nodes for nodes, weight in zip(members, weights) if weight])
    place = np.full(model.n_nodes, -1)
    coldest = float(schedule.min(initial=checks.LARGEST))
    parts = [_Block(model, nodes, place, number, coldest, backend) for number, nodes in enumerate(members)]
    x, random = start_labels(model, init), generator(rng)
    energies, counts = np.empty(sweeps), np.zeros(model.node_costs.shape)

    def advance(first: int, count: int) -> None:
        for sweep in range(first, first + count):
            for r in random.choice(len(parts), len(parts), p=weights) if scan == "random" else range(len(parts)):
                parts[r].redraw(x, schedule[sweep], random)
            energies[sweep] = model.energy(x)
            counts[np.arange(len(x)), x] += sweep >= burn_in

    run = watch.drive(advance, sweeps, lambda: x.reshape(model.shape), unit="sweep")
    marginals = counts.reshape(model.unary.shape) / (run.steps - burn_in) if run.steps > burn_in else None
    return BlockSample(x.reshape(model.shape), model.energy(x), energies[: run.steps], marginals, run.history)


class _Block:
    """A set of sites as a model of its own, in which the edges that leave the set become unary costs."""

    def __init__(
        self, model: MRF, nodes: Labels, place: NDArray[np.intp], number: int, coldest: float, backend: Backend
    ) -> None:
        self.nodes, self.backend = nodes, backend
        first, neighbor, edge, side = model.adjacency
        degrees = first[nodes + 1] - first[nodes]
        owner = np.repeat(np.arange(len(nodes)), degrees)
        arcs = np.arange(len(owner)) + (first[nodes] - degrees.cumsum() + degrees)[owner]
        place[nodes] = np.arange(len(nodes))  # scratch that all blocks share, so that many small ones stay cheap
        partner = place[neighbor[arcs]]
        place[nodes] = -1

        within = (partner >= 0) & (side[arcs] == 0)
        edges, pairs = edge[arcs[within]], np.stack([owner[within], partner[within]], axis=1)
        tables = model.pairwise if model.pairwise.ndim == 2 else model.pairwise[edges]
        self.model = MRF(_lowered(model.node_costs[nodes]), pairs, tables, model.edge_weights[edges])

        leaving = arcs[partner < 0]
        self.outside, self.edge, self.second = neighbor[leaving], edge[leaving], side[leaving, None] == 1
        self.entries = (owner[partner < 0, None] * model.n_labels + np.arange(model.n_labels)).ravel()
        self.tables = np.broadcast_to(model.pairwise, (len(model.edges), model.n_labels, model.n_labels))
        self.weights = model.edge_weights[self.edge, None]
        self.listed = self._list_states(number, coldest)

    def _list_states(self, number: int, coldest: float) -> tuple[Labels, Floats] | None:
        """Every state of the block with its energy above the lowest; or None for a large tree, left to messages."""
        count = self.model.n_labels ** min(len(self.nodes), 64)
        if count > FEW_STATES:
            try:
                hang(self.model, None, self.backend)
                return None
            except ValueError:
                if count > MAX_LISTED:
                    raise ValueError(
                        f"block {number} has a cycle and more than {MAX_LISTED:,} states, so it cannot be drawn "
                        "exactly; split it into trees or smaller blocks"
                    ) from None
        sizes = [self.model.n_labels] * len(self.nodes)
        return list_states(sizes), above_lowest(energy_parts(self.model, sizes, coldest))

    def redraw(self, x: Labels, temperature: float, rng: np.random.Generator) -> None:
        """Replace the block's labels in x by a draw from their law given the rest of x."""
        labels = x[self.outside]
        costs = self.weights * np.where(self.second, self.tables[self.edge, labels], self.tables[self.edge, :, labels])
        unary = self.model.unary
        field = np.bincount(self.entries, _lowered(costs).ravel(), unary.size).reshape(unary.shape)
        if self.listed is None:
            given = self.model.replace(unary=unary + field)
            x[self.nodes] = sum_product(given, temperature=temperature, backend=self.backend).sample(1, rng=rng)[0]
        else:
            states, energies = self.listed
            energies = energies + field[np.arange(len(field)), states].sum(axis=1)
            x[self.nodes] = states[draw(boltzmann(energies, temperature), rng.random())]


def _lowered(rows: Floats) -> Floats:
    """A huge cost that all labels share would swamp whatever is added to it."""
    return rows - rows.min(axis=1, keepdims=True)


def check_blocks(model: MRF, blocks: Iterable[Any]) -> list[Labels]:
    """Each block as the sorted numbers of its nodes."""
    members = [_nodes_of(model, block, r) for r, block in enumerate(blocks)] if np.iterable(blocks) else []
    if not members:
        raise ValueError(f"blocks must be a sequence of one or more lists of nodes, not {blocks!r}")
    return members


def _nodes_of(model: MRF, block: Any, number: int) -> Labels:
    name = f"block {number}"
    given = checks.real_array(name, list(block) if isinstance(block, set | frozenset) else block)
    if given.dtype == bool:
        if given.shape not in (model.shape, (model.n_nodes,)):
            raise ValueError(f"{name}, as a mask, must have the model's shape {model.shape}, not {given.shape}")
        given = np.flatnonzero(given)
    elif given.ndim == 2 and given.shape[1] == len(model.shape) == 2:
        given = np.array([model.node_number(tuple(site)) for site in given.tolist()])
    if given.ndim != 1 or given.size == 0:
        raise ValueError(f"{name} must be a list of one or more nodes, or a mask, not an array of shape {given.shape}")
    return np.unique(checks.index_array(name, given, model.n_nodes))


def check_rho(rho: ArrayLike | None, count: int, scan: str) -> Floats:
    """The chance of picking each of `count` blocks."""
    if rho is None:
        return np.full(count, 1 / count)
    if scan != "random":
        raise ValueError(f"rho is for the random scan; a {scan} scan takes every block in turn")
    weights = checks.finite_array("rho", rho)
    checks.refuse("rho", weights, weights < 0, "0 or more")
    if weights.shape != (count,) or not weights.any():
        raise ValueError(f"rho must have one weight for each of the {count} blocks, and they must not all be 0")
    return weights / weights.sum()


def _require_cover(model: MRF, members: list[Labels]) -> None:
    missed = np.isfinite(model.node_costs).sum(axis=1) > 1
    missed[np.concatenate(members)] = False
    if missed.any():
        raise ValueError(
            f"node {missed.argmax()} is in no block that can be picked, so it would never change; "
            "to hold it fixed, clamp it with model.condition"
        )
