"""Exact answers by listing every state."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from ..models.factor_graph import Factor, Model, cardinalities_of, check_any_model, factors_of
from .magnitudes import above_lowest, by_magnitude
from .ordering import MAX_STATES
from .reference.buckets import combine


class Distribution(Result):
    """Every state, in lexicographic order with the last node fastest, and its energy and probability."""

    states: Labels
    probabilities: Floats
    energies: Floats
    log_z: float


def distribution(model: Model, *, evidence: Mapping[Any, Any] | None = None, temperature: float = 1.0) -> Distribution:
    """P(x) = exp(−E(x)/T) / Z for every state, forbidden ones included, of a model with up to 2²² of them.

    `model` and `evidence` are as in `infer`. States that contradict the evidence are listed with probability 0.

    Examples
    --------
    >>> import mrfteach as mt
    >>> law = mt.exact.distribution(mt.chain([[0, 0], [0, 0]], mt.potts(2)))
    >>> law.states.tolist(), law.probabilities.round(3).tolist()
    ([[0, 0], [0, 1], [1, 0], [1, 1]], [0.366, 0.134, 0.134, 0.366])
    """
    sizes = cardinalities_of(check_any_model(model))
    temperature = checks.positive("temperature", temperature)
    count = math.prod([k for k in sizes if k > 1][:10_000])  # enough of them to pass any limit
    checks.size(f"listing the states of {len(sizes):,} nodes with up to {model.n_labels} labels", count, MAX_STATES)
    checks.size("the list of states", count * len(sizes))
    parts = energy_parts(model if evidence is None else model.condition(evidence), sizes, temperature)
    energies = sum(parts[1:], parts[0])
    if (lowest := energies.min()) == np.inf:
        raise ValueError("the evidence has probability 0" if evidence else "the model forbids every state")
    weights = np.exp(above_lowest(parts) / -temperature)
    total = weights.sum()
    log_z = math.log(total) - float(lowest) / temperature
    return Distribution(list_states(sizes).reshape(-1, *model.shape), weights / total, energies, log_z)


def energy_parts(model: Model, sizes: list[int], temperature: float) -> list[Floats]:
    """The energy of every state, as a sum of parts from `by_magnitude`."""
    factors = factors_of(model)
    costs = np.concatenate([np.zeros(0), *[table for _, table in factors]], axis=None)
    return [_energies(factors, part, sizes) for part in by_magnitude(costs, temperature)]


def _energies(factors: Sequence[Factor], costs: Floats, sizes: list[int]) -> Floats:
    """The total at every state, of factors whose entries are `costs`, end to end.

    The table grows by a node at a time, from the last, so that each factor is added while it is still small.
    """
    nodes = [i for i, k in enumerate(sizes) if k > 1]
    starting_at: dict[int | None, list[Factor]] = {i: [] for i in (*nodes, None)}
    start = 0
    for variables, table in factors:
        free = tuple([i for i in variables if sizes[i] > 1])
        entries = costs[start : start + table.size].reshape([sizes[i] for i in free])
        starting_at[min(free, default=None)].append(Factor(free, entries))
        start += table.size
    energies = combine(starting_at[None], ())
    for place, i in reversed(list(enumerate(nodes))):
        energies = energies + combine(starting_at[i] or [Factor((i,), np.zeros(sizes[i]))], nodes[place:])
    return np.ravel(energies)


def list_states(sizes: list[int]) -> Labels:
    """The states of the later nodes are copied once for each label of the node before them."""
    states, listed = np.zeros((math.prod(sizes), len(sizes)), np.int32), 1
    for i, k in reversed(list(enumerate(sizes))):
        copies = states[: listed * k].reshape(k, listed, -1)
        copies[1:] = copies[0]
        copies[1:, :, i] = np.arange(1, k)[:, None]
        listed *= k
    return states
