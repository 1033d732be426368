"""The spectral gap of random-site Gibbs, for models whose transition matrix would not fit in memory."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg import eigh_tridiagonal

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Watch
from ..models.mrf import MRF, check_model

MAX_STATES = 2**25
MAX_MOVES = 2**30
MAX_STEPS = 20_000
RELATIVE_ERROR = 1e-6
RESOLUTION = 1e-15  # rounding moves every eigenvalue by a fraction of this
CHECK_EVERY = 4


def spectral_gap(model: MRF, *, temperature: float = 1.0, backend: Backend = "fast", progress: bool = True) -> float:
    """1 − λ₂ of one Gibbs update of a random site. The chain forgets its start in about 1/gap updates.

    The matrix is never stored. The chain lives on the states that the model allows, so clamped sites and forbidden
    labels cost nothing; but a clamped site still takes its turn, as in `gibbs_kernel`.

    Parameters
    ----------
    model : MRF or GridMRF
        With at most 2²⁵ combinations of allowed labels: 25 spins, which take 1.4 GB.

    Returns
    -------
    float
        Iterated until the error bound is a millionth of the gap, or 1e-15; the error is usually near 1e-16. A gap
        below 1e-15 is returned as 0, like that of a reducible chain.

    Examples
    --------
    >>> import mrfteach as mt, numpy as np
    >>> ring = mt.ising.model((10,))
    >>> print(f"{mt.mcmc.spectral_gap(ring, temperature=2):.12f} {(1 - np.tanh(2 / 2)) / 10:.12f}")
    0.023840584404 0.023840584404
    """
    check_model(model)
    temperature = checks.positive("temperature", temperature)
    kernel, watch = load_kernel("mcmc.lanczos", backend), Watch(progress=progress)
    terms = _terms_of_free_sites(model, temperature)
    root, start = _root_and_start(terms)
    if not start.any():
        return 1.0  # one state, so nothing to forget
    steps = kernel.lanczos(terms, root, start)
    del start  # the kernel may free it
    return _lowest_eigenvalue(steps, model.n_nodes, len(terms), watch)


def _terms_of_free_sites(model: MRF, temperature: float) -> list[list[Floats]]:
    """For each site with a choice, the parts of E/T that involve it, with one axis for each such site."""
    allowed = model.node_costs < np.inf
    counts = allowed.sum(axis=1)
    free = np.flatnonzero(counts > 1)
    sizes, repeats = np.unique(counts[free], return_counts=True)
    states = math.prod(k ** min(n, 10_000) for k, n in zip(sizes.tolist(), repeats.tolist()))
    checks.size(f"a vector over the states of {len(free):,} free sites", states, MAX_STATES)
    checks.size("the moves between the states", states * int(np.sum(counts - 1)), MAX_MOVES)
    if model.forbids_pairs:
        _check_clamped_pairs(model, counts == 1, allowed.argmax(axis=1))

    axis = {int(node): place for place, node in enumerate(free)}

    def lowered(table: Floats, node: int) -> Floats:
        if table.min() == np.inf:
            raise ValueError(f"the model forbids every state: node {node} has no label that fits its neighbors")
        return table - table.min()

    def spread(table: Floats, *nodes: int) -> Floats:
        shape = [counts[node] if node in nodes else 1 for node in axis]
        return lowered(table if nodes[0] <= nodes[-1] else table.T, nodes[0]).reshape(shape) / temperature

    terms = []
    for i in axis:
        own, pairs = spread(model.node_costs[i, allowed[i]], i), []
        for j, table in model.bonds(i):
            table = table[allowed[i]][:, allowed[j]]
            if j in axis:
                pairs.append(spread(table, i, j))
            else:
                own = own + spread(table[:, 0], i)
        terms.append([lowered(own, i), *pairs])
    return terms


def _check_clamped_pairs(model: MRF, clamped: NDArray[np.bool_], labels: NDArray[np.intp]) -> None:
    edges = np.flatnonzero(clamped[model.edges].all(axis=1) & (model.edge_weights != 0))
    tables = np.broadcast_to(model.pairwise, (len(model.edges), model.n_labels, model.n_labels))
    wrong = tables[edges, *labels[model.edges[edges]].T] == np.inf
    if wrong.any():
        pair = tuple(model.edges[edges[wrong.argmax()]].tolist())
        raise ValueError(f"the model forbids every state: the only labels of nodes {pair} are a forbidden pair")


def _root_and_start(terms: list[list[Floats]]) -> tuple[Floats, Floats]:
    """√P, and a unit vector on the allowed states that is orthogonal to it (0 if there is none).

    Half of the start is noise, which holds some of every mode. The other half is √P times a sum over the sites, as
    slow modes tend to be, and saves a quarter of the steps.
    """
    rng, shape = np.random.default_rng(0), tuple(own.size for own, *_ in terms)
    energy = _total(terms, shape)
    lowest = energy.min()
    if lowest == np.inf:
        raise ValueError("the model forbids every state")
    noise = rng.random(energy.shape)
    noise -= 0.5
    noise[energy == np.inf] = 0
    energy -= lowest
    energy *= -0.5
    root = _normalize(np.exp(energy, out=energy))
    start = _total([[rng.random() * np.arange(own.size).reshape(own.shape)] for own, *_ in terms], shape)
    start *= root
    start = _normalize(_remove(root, start))
    start += _normalize(noise)
    return root, _normalize(_remove(root, start))


def _total(terms: list[list[Floats]], shape: tuple[int, ...]) -> Floats:
    """The sum of the terms at every state. The array grows by a site at a time, and takes an edge at its first end."""
    total, run = np.zeros(1), np.zeros(1)
    for i in reversed(range(len(terms))):
        if math.prod(shape[i:]) <= 512:
            run = np.zeros(shape[i:])  # spreading the terms along the last sites gives NumPy long inner loops
        total = total + sum((term for term in terms[i] if math.prod(term.shape[:i]) == 1), run)
    return total


def _dot(a: Floats, b: Floats) -> float:
    """Not by BLAS, whose rounding depends on its number of threads."""
    return math.fsum(np.sum(x * y) for x, y in zip(_pieces(a), _pieces(b)))


def _pieces(v: Floats) -> list[Floats]:
    """Views of a contiguous array that are small enough for a temporary to cost nothing."""
    return np.array_split(v.reshape(-1), 1 + v.size // 2**15)


def _remove(root: Floats, v: Floats) -> Floats:
    """v − (v·root)·root, in v's own memory."""
    v = np.asarray(v, order="C")
    overlap = _dot(v, root)
    for piece, along in zip(_pieces(v), _pieces(root)):
        piece -= overlap * along
    return v


def _normalize(v: Floats) -> Floats:
    v *= 1 / (math.sqrt(_dot(v, v)) or 1)
    return v


def _lowest_eigenvalue(steps: Iterator[tuple[float, float]], sites: int, free: int, watch: Watch) -> float:
    """Of L/sites. Some eigenvalue lies within β·|last entry of the small matrix's eigenvector| of the estimate."""
    alphas, betas, estimate = np.empty(MAX_STEPS), np.empty(MAX_STEPS), np.ones(1)
    resolution = RESOLUTION * free

    def advance(first: int, count: int) -> int | None:
        for m in range(first, first + count):
            alphas[m], betas[m] = next(steps)
            if m % CHECK_EVERY and betas[m] > RELATIVE_ERROR:
                continue
            estimate[:], vector = eigh_tridiagonal(
                alphas[: m + 1], betas[:m], select="i", select_range=(0, 0), check_finite=False, tol=resolution / 1000
            )
            error = betas[m] * abs(vector[-1, 0])
            if estimate[0] < resolution or error <= max(RELATIVE_ERROR * estimate[0], resolution):
                return m - first + 1
        return None

    if not watch.drive(advance, MAX_STEPS, lambda: estimate, may_converge=True).converged:
        raise ValueError(
            f"the gap is at most {estimate[0] / sites:.3g}, but the model has so many slow modes that "
            f"{MAX_STEPS:,} steps did not separate them; raise the temperature"
        )
    return float(estimate[0] / sites) if estimate[0] >= resolution else 0.0
