"""Exact answers by listing every state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from ..models.mrf import MRF, check_model

MAX_STATES = 2**22


class Distribution(Result):
    """Every state, in lexicographic order with the last node fastest, and its energy and probability."""

    states: Labels
    probabilities: Floats
    energies: Floats
    log_z: float


class Inference(Result):
    """log Z, each node's marginal, and the MAP labeling with its energy."""

    log_z: float
    marginals: Floats
    labels: Labels
    energy: float


def distribution(model: MRF, *, temperature: float = 1.0) -> Distribution:
    """P(x) = exp(−E(x)/T) / Z for all K^N states, forbidden ones included.

    >>> import mrfteach as mt
    >>> law = mt.exact.distribution(mt.chain([[0, 0], [0, 0]], mt.potts(2)))
    >>> law.states.tolist(), law.probabilities.round(3).tolist()
    ([[0, 0], [0, 1], [1, 0], [1, 1]], [0.366, 0.134, 0.134, 0.366])
    """
    n, k = check_model(model).n_nodes, model.n_labels
    temperature = checks.positive("temperature", temperature)
    checks.size(f"listing {k}^{n} states", k ** min(n, 10_000), MAX_STATES)
    states, energies = np.empty((k**n, n), np.int32), np.zeros(k**n)
    for i in range(n):
        states[:, i] = np.arange(k**n) // k ** (n - 1 - i) % k
        energies += model.node_costs[i, states[:, i]]
    for e, (i, j) in enumerate(model.edges):
        energies += model.edge_table(e)[states[:, i], states[:, j]]
    lowest = energies.min()
    if lowest == np.inf:
        raise ValueError("the model forbids every state")
    weights = np.exp((lowest - energies) / temperature)
    log_z = float(np.log(weights.sum()) - lowest / temperature)
    return Distribution(states.reshape(-1, *model.shape), weights / weights.sum(), energies, log_z)


def infer(model: MRF, *, evidence: Mapping[Any, int] | None = None, temperature: float = 1.0) -> Inference:
    """log Z, marginals and the MAP.

    >>> import mrfteach as mt
    >>> mt.exact.infer(mt.chain([[0, 1], [3, 0]], mt.potts(2)), evidence={0: 1}).labels.tolist()
    [1, 1]
    """
    law = distribution(check_model(model).condition(evidence or {}), temperature=temperature)
    columns = law.states.reshape(-1, model.n_nodes).T
    marginals = np.array([np.bincount(column, law.probabilities, model.n_labels) for column in columns])
    best = law.energies.argmin()
    return Inference(law.log_z, marginals.reshape(model.unary.shape), law.states[best], float(law.energies[best]))
