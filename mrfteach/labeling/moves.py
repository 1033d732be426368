"""Many labels by a sequence of cuts. A move offers each node two labels, and one cut makes the best choice for all."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from ..models.mrf import MRF, check_model
from .submodular import NoLabelingError, require_metric, require_semimetric

MAX_KEPT_FLOWS = 2**26  # entries; past this, each move starts from no flow


class Moves(Result):
    """Where the moves ended, and the energy after each. `converged` says that no move can lower it further."""

    labels: Labels
    energy: float
    energies: Floats
    converged: bool
    history: Labels | None = None


class Descent:
    """Tries a cycle of moves, round and round, until a whole cycle has gained nothing."""

    cycle: int

    def __init__(self, model: MRF, network: Any, unary: Floats, labels: Labels | None) -> None:
        self.n_labels, self.n_weights = model.n_labels, model.weights.size
        self.network, self.unary = network, unary
        self.labels = unary.argmin(axis=1).astype(np.int32) if labels is None else labels
        self.energy = network.energy(unary, self.labels)
        self.energies: list[float] = []
        self.settled = 0  # the moves in a row that cannot improve on `labels`
        self.flows: dict[int, Floats] = {}
        self.flows_since = self.energy

    def best_move(self, move: int) -> Labels:
        raise NotImplementedError

    def advance(self, first: int, count: int) -> int | None:
        """As `Watch.drive` asks."""
        for done in range(count):
            if self.settled >= self.cycle:
                return done
            self.try_move((first + done) % self.cycle)
            self.energies.append(self.energy)
        return count if self.settled >= self.cycle else None

    def try_move(self, move: int) -> None:
        self.settled += 1
        try:
            labels = self.best_move(move)
        except NoLabelingError:  # the start was forbidden, and this move cannot mend all of it
            return
        if np.array_equal(labels, self.labels):
            return
        energy = self.network.energy(self.unary, labels)
        if energy < self.energy:
            self.settled = 1
        if energy <= self.energy:
            self.labels, self.energy = labels, energy
        if 1e6 * abs(self.energy) < abs(self.flows_since):  # flows of the old size would swamp the costs that are left
            self.flows, self.flows_since = {}, self.energy

    def finish(self) -> None:
        """Refuse to pass off a forbidden labeling as an answer."""
        if self.energy == inf:
            raise ValueError("the moves found no labeling that the model allows; start from one with init=")


class Expansion(Descent):
    """Move α: each node keeps its label or takes α."""

    @property
    def cycle(self) -> int:  # type: ignore[override]
        return self.n_labels

    def best_move(self, move: int) -> Labels:
        # Few labels change between one move to α and the next, so the earlier flow is nearly the answer.
        if move not in self.flows and (len(self.flows) + 1) * self.n_weights <= MAX_KEPT_FLOWS:
            self.flows[move] = np.zeros(self.n_weights)
        return self.network.fuse(self.unary, self.labels, np.full_like(self.labels, move), self.flows.get(move))


class Swap(Descent):
    """Move (α, β): the nodes that have either label share the two out afresh."""

    @property
    def cycle(self) -> int:  # type: ignore[override]
        return self.n_labels * (self.n_labels - 1) // 2

    def best_move(self, move: int) -> Labels:
        # Pairs are taken by their distance, (0, 1), (1, 2), ..., (0, 2), ..., so that ordered labels can drift far.
        alpha, distance = move, 1
        while alpha >= self.n_labels - distance:
            alpha, distance = alpha - (self.n_labels - distance), distance + 1
        x, step = self.labels, np.int32(distance)
        return self.network.fuse(self.unary, x - step * (x == alpha + distance), x + step * (x == alpha), None)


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
        By default each node starts at its cheapest label.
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
    kind: type[Descent], model: MRF, init: ArrayLike | None, max_iter: int | None, backend: Backend, watch: Watch
) -> Moves:
    start = None if init is None else model.check_labels(init, "init")
    limit = checks.MAX_STEPS if max_iter is None else checks.integer("max_iter", max_iter)
    descent = kind(model, load_kernel("labeling.maxflow", backend).Network(model), model.node_costs, start)
    run = watch.drive(
        descent.advance, limit, lambda: descent.labels.reshape(model.shape), unit="move", may_converge=True
    )
    descent.finish()
    labels = descent.labels.reshape(model.shape)
    return Moves(labels, descent.energy, np.array(descent.energies), run.converged, run.history)
