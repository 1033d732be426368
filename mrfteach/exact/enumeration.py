"""Exact answers by listing every state."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from ..models.factor_graph import Factor, Model, cardinalities_of, check_any_model, factors_of
from .reference.buckets import combine

MAX_STATES = 2**22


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
    energies = _energies(model if evidence is None else model.condition(evidence), sizes)
    lowest = energies.min()
    if lowest == np.inf:
        raise ValueError("the evidence has probability 0" if evidence else "the model forbids every state")
    weights = np.exp((lowest - energies) / temperature)
    log_z = float(np.log(weights.sum()) - lowest / temperature)
    return Distribution(_states(sizes).reshape(-1, *model.shape), weights / weights.sum(), energies, log_z)


def _energies(model: Model, sizes: list[int]) -> Floats:
    """The table grows by a node at a time, from the last, so that each factor is added while it is still small."""
    nodes = [i for i, k in enumerate(sizes) if k > 1]
    starting_at: dict[int | None, list[Factor]] = {i: [] for i in (*nodes, None)}
    for variables, table in factors_of(model):
        free = tuple(i for i in variables if sizes[i] > 1)
        starting_at[min(free, default=None)].append(Factor(free, table.squeeze()))
    energies = combine(starting_at[None], ())
    for place, i in reversed(list(enumerate(nodes))):
        added = combine([Factor((i,), np.zeros(sizes[i])), *starting_at[i]], nodes[place:])
        energies = energies + added
    return np.ravel(energies)


def _states(sizes: list[int]) -> Labels:
    """The states of the later nodes are copied once for each label of the node before them."""
    states, listed = np.zeros((math.prod(sizes), len(sizes)), np.int32), 1
    for i, k in reversed(list(enumerate(sizes))):
        copies = states[: listed * k].reshape(k, listed, -1)
        copies[1:] = copies[0]
        copies[1:, :, i] = np.arange(1, k)[:, None]
        listed *= k
    return states
