"""Message passing on graphs with loops: belief propagation, and TRW-S with its lower bound."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.reference.draws import boltzmann
from .._core.reference.messages import without
from .._core.repeats import Merged, merge_repeats
from .._core.start import start_labels
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.interrupts import in_parts
from .._runtime.results import Result
from ..models.mrf import MRF, check_model

MAX_ENTRIES = 2**29  # of all the messages, or all the pair marginals
STRONGEST_START = 1e3  # in typical costs: no start may forbid a label for good
HUGE = 1e9  # typical costs
PATIENCE = 10  # iterations over which the bound's rise is measured
ROUNDING = 1e-12


class Beliefs(Result):
    """Where belief propagation ended. `log_z` is the Bethe estimate, and None for max-product."""

    labels: Labels
    energy: float
    energies: Floats
    log_z: float | None
    marginals: Floats
    converged: bool
    history: NDArray[Any] | None
    _merged: Merged
    _beliefs: Floats
    _messages: Floats
    _temperature: float

    @cached_property
    def pair_marginals(self) -> Floats:
        """(M, K, K): the belief in each pair of labels, for each row of the model's `edges`."""
        model, edge, turned = self._merged
        k = model.n_labels
        checks.size("the pair marginals", len(edge) * k * k, MAX_ENTRIES)

        def joints(part: slice) -> Floats:
            merged = edge[part]
            cavities = without(self._beliefs[model.edges[merged]], self._messages[merged, ::-1])
            weights, tables = model.edge_weights[merged, None, None], _tables(model)[merged]
            costs = np.multiply(weights, tables, out=np.zeros(tables.shape), where=weights != 0)
            costs += cavities[:, 0, :, None]
            costs += cavities[:, 1, None, :]
            joint = boltzmann(costs.reshape(-1, k * k), self._temperature).reshape(-1, k, k)
            return np.where(turned[part, None, None], joint.mT, joint)

        return in_parts(joints, np.empty((len(edge), k, k)))


class Bounded(Result):
    """The best labeling found, and an energy that no labeling is below; with both after each iteration."""

    labels: Labels
    energy: float
    lower_bound: float
    energies: Floats
    lower_bounds: Floats
    converged: bool
    history: NDArray[Any] | None


class _Best:
    """The labeling of lowest energy so far."""

    labels: Labels

    def __init__(self, model: MRF, init: ArrayLike | None) -> None:
        self.model, self.energy = model, np.inf
        if init is not None:
            self.offer(start_labels(model, init))

    def offer(self, labels: Labels, energy: float | None = None) -> float:
        if energy is None:
            energy = self.model.energy(labels.reshape(self.model.shape))
        if energy < self.energy:
            self.labels, self.energy = labels.copy(), energy
        elif self.energy == np.inf:  # messages cannot prove that some labeling is allowed, so search for one
            self.offer(start_labels(self.model))
        return self.energy

    def state(self) -> Labels:
        return self.labels.reshape(self.model.shape)


def _merged(model: MRF) -> Merged:
    checks.size("the messages", 2 * len(check_model(model).edges) * model.n_labels, MAX_ENTRIES)
    return merge_repeats(model)


def _typical_cost(model: MRF) -> float:
    """How much a label or a pair usually costs over the best one, whichever is less: a unit that needs no T."""

    def median(values: Floats) -> float:
        values = values[(values > 0) & (values < np.inf)]
        return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else np.inf

    def spread(rows: Floats) -> float:
        rows = rows[:: 1 + rows.size // 4096]
        return median(without(rows, rows.min(axis=1, keepdims=True)))

    pairs = spread(model.pairwise.reshape(-1, model.n_labels**2)) * median(
        np.abs(model.edge_weights[:: 1 + len(model.edges) // 4096])
    )
    typical = min(spread(model.node_costs), pairs)
    return typical if typical < np.inf else 1.0


def _tamed(model: MRF) -> MRF:
    """The model with its huge finite pair costs lowered, so that a bound for it is still one for the given model.

    TRW-S subtracts messages from shares of beliefs, and a difference of two huge numbers would leave no digit.
    """
    weights = model.edge_weights
    if not weights.any() or weights.min() < 0:
        return model
    ceiling = (
        model.pairwise.min(axis=(-2, -1), keepdims=True) + HUGE * _typical_cost(model) / weights[weights > 0].min()
    )
    huge = (model.pairwise > ceiling) & (model.pairwise < np.inf)
    return model.replace(pairwise=np.where(huge, ceiling, model.pairwise)) if huge.any() else model


def _tables(model: MRF) -> Floats:
    return np.broadcast_to(model.pairwise, (len(model.edges), model.n_labels, model.n_labels))


def _messages_from(model: MRF, x: Labels, strongest: float) -> Floats:
    """What each node would send if it were sure of its label."""

    def messages(part: slice) -> Floats:
        tables, weights = _tables(model)[part], model.edge_weights[part, None, None]
        (first, second), each = x[model.edges[part]].T, np.arange(len(tables))
        rows = np.stack([tables[each, first], tables[each, :, second]], axis=1)
        rows = np.multiply(rows, weights, out=np.zeros(rows.shape), where=weights != 0)
        return np.minimum(rows - rows.min(axis=2, keepdims=True), strongest)

    return in_parts(messages, np.empty((len(model.edges), 2, model.n_labels)))


def _marginals(beliefs: Floats, temperature: float) -> Floats:
    # With few labels, NumPy is far quicker along columns.
    return in_parts(lambda part: boltzmann(np.asfortranarray(beliefs[part]), temperature), np.empty(beliefs.shape))


def belief_propagation(
    model: MRF,
    *,
    method: Literal["sum", "max"] = "sum",
    temperature: float = 1.0,
    damping: float = 0.5,
    max_iter: int = 200,
    tol: float = 1e-9,
    init: ArrayLike | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Beliefs:
    """Loopy belief propagation: exact on a forest once it has converged, and often close on a graph with loops.

    Parameters
    ----------
    model : MRF or GridMRF
    method : "sum" or "max"
        "sum" estimates marginals and log Z, and its `labels` are each node's most probable. "max" looks for the MAP,
        and returns the best labeling that it saw; its `marginals` are the max-marginals, made to sum to 1.
    temperature : float
    damping : float
        The share of the old message that is kept, from 0 up to but not including 1. Raise it if the run oscillates.
    max_iter : int
        An iteration replaces every message at once.
    tol : float
        Stop when no message is further than this from its replacement, in units of T ("max": of a typical cost) plus
        its own size. 0 runs all `max_iter` iterations.
    init : labeling, optional
        Start from the messages that nodes sure of these labels would send, not from flat ones.

    Returns
    -------
    Beliefs
        With `marginals`, `pair_marginals`, `log_z`, `labels`, `energy`, `energies` and `converged`. The state in
        `history` and for `callback` is the labeling.

    Examples
    --------
    >>> import mrfteach as mt, numpy as np
    >>> model = mt.GridMRF(np.random.default_rng(0).normal(size=(4, 4, 2)), mt.potts(2), 0.5)
    >>> beliefs = mt.labeling.belief_propagation(model)
    >>> beliefs.converged, abs(beliefs.log_z - mt.exact.infer(model).log_z) < 0.01
    (True, True)
    """
    summing = checks.choice("method", method, ("sum", "max")) == "sum"
    temperature, damping = checks.positive("temperature", temperature), checks.number("damping", damping, 0, 1)
    if damping == 1:
        raise ValueError("damping must be below 1, or no message would ever change")
    max_iter, tol = checks.integer("max_iter", max_iter), checks.number("tol", tol, 0)
    watch, merged, best = Watch(keep_every, callback, progress), _merged(model), _Best(model, init)
    unit = temperature if summing else _typical_cost(merged.model)
    start = None if init is None else _messages_from(merged.model, best.labels, STRONGEST_START * unit)
    kernel = load_kernel("labeling.propagation", backend).Propagation(merged.model, temperature * summing, start)
    energies = []

    def advance(first: int, count: int) -> int | None:
        for taken in range(1, count + 1):
            still = kernel.step(damping, tol, tol * unit)
            lowest = best.offer(kernel.labels, kernel.energy)
            energies.append(kernel.energy if summing else lowest)
            if still and tol:
                return taken
        return None

    def state() -> Labels:
        return kernel.labels.reshape(model.shape) if summing else best.state()

    best.offer(kernel.labels, kernel.energy)
    run = watch.drive(advance, max_iter, state, unit="iteration", may_converge=tol > 0)
    return Beliefs(
        state(),
        kernel.energy if summing else best.energy,
        np.array(energies),
        -kernel.free_energy() / temperature if summing else None,
        _marginals(kernel.beliefs, temperature).reshape(model.unary.shape),
        run.converged,
        run.history,
        merged,
        kernel.beliefs,
        kernel.messages,
        temperature,
    )


def trws(
    model: MRF,
    *,
    max_iter: int = 100,
    tol: float = 0.05,
    init: ArrayLike | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Bounded:
    """Sequential tree-reweighted message passing: a low-energy labeling for any table, and how far from best it can be.

    Parameters
    ----------
    model : MRF or GridMRF
    max_iter : int
        An iteration is one sweep down the nodes and one up.
    tol : float
        Stop when the bound has met the energy, or when ten iterations raised it by less than this share of the gap
        between them. 0 runs all `max_iter` iterations.
    init : labeling, optional
        The labeling to beat: the result is never worse.

    Returns
    -------
    Bounded
        With `labels`, `energy` and `lower_bound`, their traces `energies` and `lower_bounds`, and `converged`. If the
        bound equals the energy, the labeling is a MAP.

    Examples
    --------
    >>> import mrfteach as mt, numpy as np
    >>> model = mt.GridMRF(np.random.default_rng(0).integers(9, size=(4, 4, 3)), mt.truncated_quadratic(3, 4))
    >>> result = mt.labeling.trws(model)
    >>> result.energy, round(result.lower_bound, 6)
    (45.0, 45.0)
    """
    max_iter, tol = checks.integer("max_iter", max_iter), checks.number("tol", tol, 0)
    watch, merged, best = Watch(keep_every, callback, progress), _merged(model), _Best(model, init)
    tamed, bounds, energies = _tamed(merged.model), [], []
    kernel = load_kernel("labeling.reweighting", backend).Reweighting(tamed)

    def advance(first: int, count: int) -> int | None:
        for taken in range(1, count + 1):
            bounds.append(kernel.step())
            energies.append(best.offer(kernel.labels, kernel.energy if tamed is merged.model else None))
            gap = best.energy - bounds[-1]
            stalled = len(bounds) > PATIENCE and bounds[-1] - bounds[-1 - PATIENCE] <= tol * gap
            if tol and (stalled or gap <= ROUNDING * abs(best.energy)):
                return taken
        return None

    best.offer(kernel.labels)
    run = watch.drive(advance, max_iter, best.state, unit="iteration", may_converge=tol > 0)
    lower_bounds = np.minimum(bounds, best.energy)  # rounding may carry a tight bound just past the energy
    lower_bound = float(lower_bounds.max(initial=-np.inf))
    return Bounded(best.state(), best.energy, lower_bound, np.array(energies), lower_bounds, run.converged, run.history)
