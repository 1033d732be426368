"""Ancestral sampling, and the two ways to make it heed evidence."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from ..models.bayes_net import BayesNet

type Columns = NDArray[np.signedinteger[Any]]  # (N, n): one row a node

ROWS_PER_STEP = 1024
MAX_WIDE_ENTRIES = 2**22  # more than these are stored in the narrowest integers that hold them


class Samples(Result):
    """Rows of states, with weights that sum to 1.

    `effective_sample_size` is 1/Σw², about the number of exact samples that they are worth. `log_evidence`
    estimates log P(evidence).
    """

    samples: NDArray[np.signedinteger[Any]]
    weights: Floats
    effective_sample_size: float
    log_evidence: float
    _n_labels: int

    @cached_property
    def marginals(self) -> Floats:
        """(N, K): the weighted share of each state, padded with zeros."""
        if not len(self.samples):
            raise ValueError("marginals need at least one sample")
        return np.array([np.bincount(column, self.weights, self._n_labels) for column in self.samples.T])


def sample(
    net: BayesNet,
    n: int,
    *,
    evidence: Mapping[Any, int | str] | None = None,
    method: Literal["rejection", "likelihood"] = "rejection",
    rng: Rng = None,
    backend: Backend = "fast",
    progress: bool = True,
) -> Samples:
    """Draw `n` independent rows, each node given its parents.

    Parameters
    ----------
    evidence : dict, optional
        {variable: state}, by name or by number.
    method : "rejection" or "likelihood"
        Rejection keeps the rows that agree with the evidence: exact samples, but fewer than `n`. Likelihood weighting
        sets the observed nodes and keeps every row, weighted by Π P(observed state | parents).

    Returns
    -------
    Samples
        ``.samples`` has one column for each of ``net.names``. It is int32, or narrower past 2²² entries.

    Examples
    --------
    >>> import mrfteach as mt
    >>> net = mt.BayesNet({"a": 2, "b": 2}, {"a": ([], [0.5, 0.5]), "b": (["a"], [[0.9, 0.1], [0.7, 0.3]])})
    >>> mt.bayesnet.sample(net, 10, rng=0).samples.shape
    (10, 2)
    >>> weighted = mt.bayesnet.sample(net, 100_000, evidence={"b": 1}, method="likelihood", rng=0)
    >>> weighted.marginals[0].round(2).tolist(), round(weighted.effective_sample_size, -3)
    ([0.25, 0.75], 80000.0)
    """
    if not isinstance(net, BayesNet):
        raise ValueError(f"net must be a BayesNet, not {type(net).__name__}; mt.trees samples undirected trees")
    n, watch = checks.integer("n", n), Watch(progress=progress)
    checks.size(f"{n:,} samples of {net.n_nodes:,} nodes", n * net.n_nodes)
    observed = net.check_evidence({} if evidence is None else evidence)
    weighted = checks.choice("method", method, ("rejection", "likelihood")) == "likelihood"
    sampler = load_kernel("bayesnet.ancestral", backend).Sampler(net, observed if weighted else {})
    stream = Stream.from_rng(rng, backend)
    narrow = n * net.n_nodes > MAX_WIDE_ENTRIES
    columns = np.empty((net.n_nodes, n), np.min_scalar_type(-net.n_labels) if narrow else np.int32)

    def advance(first: int, count: int) -> None:
        sampler.fill(columns, first * ROWS_PER_STEP, min(n, (first + count) * ROWS_PER_STEP), stream)

    watch.drive(advance, math.ceil(n / ROWS_PER_STEP), lambda: columns, unit="Ki rows")
    log_evidence = 0.0
    if observed and n:
        if weighted:
            return _weigh(net, columns, observed)
        columns = _reject(net, columns, observed)
        log_evidence = math.log(columns.shape[1] / n)
    kept = columns.shape[1]
    return Samples(columns.T, np.broadcast_to(1 / max(kept, 1), kept), float(kept), log_evidence, net.n_labels)


def _reject(net: BayesNet, columns: Columns, observed: dict[int, int]) -> Columns:
    agrees = np.ones(columns.shape[1], bool)
    for i in sorted(observed, key=net.order.index):
        agrees &= columns[i] == observed[i]
        if not agrees.any():
            raise _nothing_left(net, i, 'raise n or use method="likelihood"')
    return columns.take(np.flatnonzero(agrees), axis=1)


def _weigh(net: BayesNet, columns: Columns, observed: dict[int, int]) -> Samples:
    """Weights are multiplied as energies, since hundreds of observations would underflow."""
    energies = np.zeros(columns.shape[1])
    for i in sorted(observed, key=net.order.index):
        energies += net.factors[i].table[..., observed[i]][tuple(columns[j] for j in net.parents[i])]
        if (lowest := energies.min()) == np.inf:
            raise _nothing_left(net, i, "raise n")
    weights = np.exp(np.subtract(lowest, energies, out=energies), out=energies)
    log_evidence = float(np.log(weights.mean()) - lowest)
    weights /= weights.sum()
    return Samples(columns.T, weights, float(1 / (weights @ weights)), log_evidence, net.n_labels)


def _nothing_left(net: BayesNet, node: int, advice: str) -> ValueError:
    return ValueError(
        f"no sample agrees with the evidence once {net.names[node]} is observed: it has probability 0, or is too rare "
        f"(mt.exact.infer tells which; if it is rare, {advice})"
    )
