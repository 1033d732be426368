"""Samples as the minimizers of noisy energies, and what they say about marginals and log Z."""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any, Literal
lazy from concurrent.futures import Future, ThreadPoolExecutor
lazy from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from .._runtime import checks
from .._runtime.backend import REFERENCE_ONLY, Backend
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from .._runtime.interrupts import in_parts
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from ..labeling.submodular import non_submodular_edge
from ..models.mrf import MRF, check_model
from . import solvers
from .solvers import Noise, Solved, Solver
lazy from .._runtime.fast.machine import max_threads

type Order = Literal["unary", "pairwise", "full"]

MAX_ENUMERATED = 2**18  # states; past this, moves take over from an exact search
MAX_TABLES = 2**27  # entries
WORK_IN_A_BATCH = 2**16
NARROW_ABOVE = 2**24  # entries; a larger stack of samples takes the smallest signed type that fits


class Samples(Result):
    """Perturb-and-MAP samples, and each label's share of them at each node.

    `exact` says whether every MAP was a true minimum, and `method` how they were found. Only exact MAPs give
    `log_z_bound`, an estimate of an upper bound on log Z, with its standard error `log_z_error`; otherwise both are
    None. `minima` has each sample's perturbed energy.
    """

    samples: NDArray[np.signedinteger]
    marginals: Floats
    exact: bool
    method: str
    log_z_bound: float | None
    log_z_error: float | None
    minima: Floats
    history: NDArray[np.signedinteger] | None = None


def sample(
    model: MRF,
    n: int,
    *,
    order: Order = "unary",
    temperature: float = 1.0,
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Samples:
    """Draw n independent labelings, each the minimizer of E(x) − T·(Gumbel noise of mean zero).

    Parameters
    ----------
    model : MRF or GridMRF
    n : int
    order : "unary", "pairwise" or "full"
        One draw for each label of each node; for each pair of labels on a set of disjoint edges, and unary noise on the
        other nodes; or for each whole state. Only the last gives P(x) ∝ exp(−E(x)/T) exactly, and only small models
        allow it.

    Returns
    -------
    Samples
        `.samples` (n, ...), `.marginals`, `.exact`, and `.log_z_bound` with `.log_z_error`. MAPs are found by a cut
        where the perturbed model is binary and submodular, by enumeration up to 2¹⁸ states, and otherwise by expansion
        moves, which are not exact.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 1], [0, 0], [1, 0]], mt.potts(2))
    >>> result = mt.perturb.sample(model, 2000, rng=0)
    >>> result.samples.shape, result.method, result.exact
    ((2000, 3), 'cut', True)
    >>> bool(result.log_z_bound > mt.exact.infer(model).log_z)
    True
    """
    n = checks.integer("n", n, 1)
    checks.size(f"{n:,} samples", n * check_model(model).n_nodes)
    order = checks.choice("order", order, ("unary", "pairwise", "full"))
    temperature = checks.positive("temperature", temperature)
    backend = checks.choice("backend", backend, ("fast", "reference"))
    watch = Watch(keep_every, callback, progress)
    make_solver = _choose_solver(model, order, Noise(Stream.from_rng(rng, backend), temperature, backend))
    solver = make_solver()
    dtype = np.int32 if n * model.n_nodes <= NARROW_ABOVE else np.min_scalar_type(-model.n_labels)
    samples, minima, sure = np.zeros((n, *model.shape), dtype), np.empty(n), np.empty(n, bool)
    counts = np.zeros((model.n_labels, *model.shape), np.int32)
    solved = wanted = 0

    def advance(first: int, count: int) -> None:
        nonlocal solved, wanted
        wanted = first + count
        while solved < wanted:
            batch = next(batches)
            rows = slice(solved, solved + len(batch.labels))
            samples[rows], minima[rows], sure[rows] = batch.labels.reshape(-1, *model.shape), batch.minima, batch.exact
            solved = rows.stop
        _count_labels(samples[first:wanted], counts)  # now, while any other threads are busy

    with closing(_batches(solver, make_solver, n)) as batches:
        n, _, history = watch.drive(advance, n, lambda: samples[wanted - 1], unit="sample")
    samples, minima, exact = samples[:n], minima[:n], bool(sure[:n].all())
    bound, error = _log_z_bound(minima, temperature) if exact else (None, None)
    method = "cut" if exact and solver.method == "expansion" else solver.method
    return Samples(samples, _shares(counts, n), exact, method, bound, error, minima, history)


def _choose_solver(model: MRF, order: Order, noise: Noise) -> Callable[[], Solver]:
    """The first way that applies, exact ones first."""
    if order == "full":
        return partial(solvers.Enumeration, model, noise, None)
    if order == "pairwise":
        checks.size("noise on pairs, with a table for each edge,", model.weights.size * model.n_labels**2, MAX_TABLES)
    pairs = solvers.disjoint_edges(model) if order == "pairwise" else np.zeros(0, np.intp)
    if model.n_labels == 2 and not len(pairs) and not non_submodular_edge(model):
        return partial(solvers.Cuts, model, noise)
    if not model.edge_weights.any():
        return partial(solvers.Independent, model, noise)
    if model.n_labels ** min(model.n_nodes, 64) <= MAX_ENUMERATED:
        return partial(solvers.Enumeration, model, noise, solvers.Blocks(model, pairs))
    if len(pairs):
        return partial(solvers.PairExpansions, model, noise, solvers.Blocks(model, pairs))
    return partial(solvers.Expansions, model, noise)


def _batches(solver: Solver, make_solver: Callable[[], Solver], n: int) -> Generator[Solved]:
    """All n samples in order. Kernels release the GIL, so on a large model each thread runs a solver of its own."""
    size = max(1, WORK_IN_A_BATCH // solver.work)
    jobs = ((first, min(size, n - first)) for first in range(0, n, size))
    compiled = solver.noise.backend == "fast" and not REFERENCE_ONLY
    threads = min(max_threads(), n // size) if compiled and solver.model.n_nodes >= 1024 else 1
    if threads <= 1:
        yield from (solver.solve(*job) for job in jobs)
        return
    team, idle = [solver, *(make_solver() for _ in range(threads - 1))], SimpleQueue[Solver]()
    for member in team:
        idle.put(member)

    def solve(first: int, count: int) -> Solved:
        member = idle.get()
        try:
            return member.solve(first, count)
        finally:
            idle.put(member)

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Solved]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(solve, *job))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:  # Ctrl-C reaches only the main thread, which has to tell the others
        pool.shutdown(wait=False, cancel_futures=True)
        for member in team:
            member.cancel()


def _log_z_bound(minima: Floats, temperature: float) -> tuple[float, float]:
    """log Z ≤ E[−min/T], with equality for full-order noise. One sample gives no idea of the error."""
    error = np.std(minima, ddof=1) / np.sqrt(len(minima)) if len(minima) > 1 else np.inf
    return float(-minima.mean() / temperature), float(error / temperature)


def _count_labels(samples: NDArray[Any], counts: NDArray[np.int32]) -> None:
    """Add how often each node has each label but 0, which has what is left. Up to 255 samples are counted in bytes."""
    rows = min(255, max(1, 2**22 // counts[0].size))
    for first in range(0, len(samples), rows):
        for label in range(1, len(counts)):
            counts[label] += (samples[first : first + rows] == label).view(np.uint8).sum(axis=0, dtype=np.uint8)


def _shares(counts: NDArray[np.int32], n: int) -> Floats:
    def in_rows(rows: slice) -> Floats:
        others = counts[1:, rows]
        return np.stack([n - others.sum(axis=0, dtype=np.int32), *others], axis=-1) / n

    return in_parts(in_rows, np.empty((*counts.shape[1:], len(counts))))
