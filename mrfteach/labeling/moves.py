"""Many labels by a sequence of cuts. A move offers each node two labels, and one cut makes the best choice for all."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.start import start_labels
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.interrupts import in_parts
from .._runtime.results import Result
from ..models.mrf import MRF, check_model
from .submodular import require_metric, require_semimetric

MAX_KEPT_FLOWS = 2**26  # entries; past this, each move starts from no flow


class Moves(Result):
    """Where the moves ended, and the energy after each. `converged` says that no move can lower it further."""

    labels: Labels
    energy: float
    energies: Floats
    converged: bool
    history: Labels | None = None


class Mover:
    """Tries a cycle of moves, round and round, until a whole cycle has gained nothing. The start must be allowed."""

    def __init__(self, model: MRF, network: Any, unary: Floats, labels: Labels, cycle: int) -> None:
        self.network, self.labels, self.cycle = network, labels, cycle
        self.unary = in_parts(unary.__getitem__, np.empty(unary.shape, order="F"))  # a move reads few labels of a node
        self.energy = network.energy(self.unary, labels)
        self.energies: list[float] = []
        self.settled = 0  # the moves in a row that cannot improve on `labels`
        # Few labels change from one cycle to the next, so a move's earlier flow is nearly its answer.
        edges = model.weights.size
        self.flows = dict(enumerate(np.zeros((min(model.n_labels, MAX_KEPT_FLOWS // max(edges, 1)), edges))))

    def best_move(self, move: int) -> Labels:
        raise NotImplementedError

    def advance(self, first: int, count: int) -> int | None:
        """As `Watch.drive` asks."""
        for done in range(count):
            if self.settled >= self.cycle:
                return done
            self.consider(self.best_move((first + done) % self.cycle))
            self.energies.append(self.energy)
        return count if self.settled >= self.cycle else None

    def consider(self, labels: Labels) -> None:
        """Only a strict gain starts the count again, so rounding cannot keep the moves going for ever."""
        energy = self.energy if np.array_equal(labels, self.labels) else self.network.energy(self.unary, labels)
        self.settled = 1 if energy < self.energy else self.settled + 1
        if energy <= self.energy:
            self.labels, self.energy = labels, energy


class Expansion(Mover):
    """Move α: each node keeps its label or takes α."""

    def __init__(self, model: MRF, network: Any, unary: Floats, labels: Labels) -> None:
        super().__init__(model, network, unary, labels, model.n_labels)

    def best_move(self, move: int) -> Labels:
        return self.network.expand(self.unary, self.labels, move, self.flows.get(move))


class Swap(Mover):
    """Move (α, β): the nodes that have either label share the two out afresh."""

    def __init__(self, model: MRF, network: Any, unary: Floats, labels: Labels) -> None:
        # Distant labels first and near ones last, so that ordered labels are settled from coarse to fine.
        pairs = np.transpose(np.triu_indices(model.n_labels, 1)).astype(np.int32)
        self.pairs = pairs[np.argsort(pairs[:, 0] - pairs[:, 1], kind="stable")]
        self.n_labels = model.n_labels
        super().__init__(model, network, unary, labels, len(pairs))

    def best_move(self, move: int) -> Labels:
        # Pairs with the same sum have no label in common, and so no node: they can keep their flows in one array.
        alpha, beta = self.pairs[move].tolist()
        return self.network.swap(self.unary, self.labels, alpha, beta, self.flows.get((alpha + beta) % self.n_labels))


def alpha_expansion(
    model: MRF,
    *,
    init: ArrayLike | None = None,
    max_iter: int | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Moves:
    """A low-energy labeling by expansion moves: for α = 0, 1, ... in turn, any set of nodes may switch to α.

    Parameters
    ----------
    model : MRF or GridMRF
        Each edge must satisfy V(a, b) + V(α, α) ≤ V(a, α) + V(α, b), as metrics do: Potts, truncated linear.
    init : labeling, optional
        It must have finite energy. The default is each node's cheapest label, as far as forbidden pairs allow.
    max_iter : int, optional
        The most moves to try. By default they go on until none helps.

    Returns
    -------
    Moves
        `.labels`, `.energy`, `.converged`, and `.energies` with one value a move. For Potts costs and unaries of 0 or
        more, the energy is at most twice the lowest.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 3, 3], [3, 1, 0], [3, 0, 3]], mt.potts(3), 2)
    >>> result = mt.labeling.alpha_expansion(model)
    >>> result.labels.tolist(), result.energy
    ([0, 1, 1], 3.0)
    """
    require_metric(check_model(model))
    return _descend(Expansion, model, init, max_iter, backend, Watch(keep_every, callback, progress))


def alpha_beta_swap(
    model: MRF,
    *,
    init: ArrayLike | None = None,
    max_iter: int | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Moves:
    """A low-energy labeling by swap moves: for each pair of labels in turn, the nodes that have them may trade.

    Each edge need only satisfy V(α, α) + V(β, β) ≤ V(α, β) + V(β, α), so quadratic costs are allowed. A cycle has
    K(K − 1)/2 moves. The options and the result are those of `alpha_expansion`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 9, 9], [0, 1, 0], [9, 9, 0]], mt.truncated_quadratic(3, 4))
    >>> mt.labeling.alpha_beta_swap(model).labels.tolist()
    [0, 1, 2]
    """
    require_semimetric(check_model(model))
    return _descend(Swap, model, init, max_iter, backend, Watch(keep_every, callback, progress))


def _descend(
    kind: type[Expansion | Swap],
    model: MRF,
    init: ArrayLike | None,
    max_iter: int | None,
    backend: Backend,
    watch: Watch,
) -> Moves:
    limit = checks.MAX_STEPS if max_iter is None else checks.integer("max_iter", max_iter)
    network = load_kernel("labeling.maxflow", backend).Network(model)
    mover = kind(model, network, model.node_costs, start_labels(model, init))
    run = watch.drive(mover.advance, limit, lambda: mover.labels.reshape(model.shape), unit="move", may_converge=True)
    return Moves(mover.labels.reshape(model.shape), mover.energy, np.array(mover.energies), run.converged, run.history)
