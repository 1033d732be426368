"""The exact transition matrices of Gibbs and Metropolis chains, with states ordered as in `exact.distribution`."""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import sparse

from .._core.reference.coloring import greedy_colors
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from ..exact import Distribution, distribution
from ..models.mrf import MRF, check_model
from .blocks import check_blocks, check_rho
from .inputs import MAX_STATES, check_matrix
from .kernel import Kernel
from .matrices import product

type Scan = Literal["random", "systematic", "checkerboard"]

MAX_NODES = 64  # only a model with one label can have more than 13


def gibbs_kernel(
    model: MRF,
    *,
    scan: Scan = "random",
    blocks: Iterable[Any] | None = None,
    rho: ArrayLike | None = None,
    temperature: float = 1.0,
    backend: Backend = "fast",
) -> Kernel:
    """The transition matrix of Gibbs sampling, for a model with at most 8,192 states.

    Forbidden states keep their rows, but are left out of every analysis.

    Parameters
    ----------
    model : MRF or GridMRF
    scan : "random", "systematic" or "checkerboard"
        A step of the random scan is one update; a step of the others is a whole sweep, in the order of the nodes or
        color by color. `Kernel.per_sweep` puts them on one footing.
    blocks : sequence, optional
        Sets of sites to redraw together, each a list of nodes or a mask. By default, single sites.
    rho : (blocks,) array, optional
        Weights with which the random scan picks a block or site; equal by default.

    Examples
    --------
    >>> import mrfteach as mt
    >>> kernel = mt.mcmc.gibbs_kernel(mt.chain([[0, 0], [0, 0]], mt.potts(2)))
    >>> kernel.matrix[0].round(3).tolist(), kernel.is_reversible()
    ([0.731, 0.134, 0.134, 0.0], True)
    """
    law = small_distribution(model, temperature)
    members = _in_scan_order(model, scan, blocks)
    weights, updates = check_rho(rho, len(members), scan), []
    for nodes in members:
        targets, energies, own = _alternatives(model, law.states, nodes, backend)
        lowest = energies.min(axis=1, keepdims=True)
        chances = np.exp(-_rise(lowest, energies) / temperature)
        chances[own] += lowest[:, 0] == np.inf  # where the rest forbids every choice, stay
        updates.append(_sparse(targets, chances / chances.sum(axis=1, keepdims=True)))
    return _combine(updates, scan, weights, law)


def metropolis_kernel(
    model: MRF,
    *,
    scan: Scan = "random",
    proposal: Literal["any", "other"] = "any",
    rho: ArrayLike | None = None,
    temperature: float = 1.0,
    backend: Backend = "fast",
) -> Kernel:
    """The transition matrix of single-site Metropolis: propose a label, and accept it with chance min(1, exp(−ΔE/T)).

    Parameters
    ----------
    model, scan, rho
        As for `gibbs_kernel`.
    proposal : "any" or "other"
        Uniform over all labels, the current one included, as the samplers do; or over the other labels, which for
        spins always proposes a flip. That is quicker, but under a fixed scan it can be reducible.

    Examples
    --------
    >>> import mrfteach as mt
    >>> ring = mt.ising.model((8,))
    >>> [mt.mcmc.metropolis_kernel(ring, scan="systematic", proposal=p).is_irreducible() for p in ("any", "other")]
    [True, False]
    """
    law = small_distribution(model, temperature)
    members = _in_scan_order(model, scan, None)
    options = max(1, model.n_labels - (checks.choice("proposal", proposal, ("any", "other")) == "other"))
    weights, updates = check_rho(rho, len(members), scan), []
    for nodes in members:
        targets, energies, own = _alternatives(model, law.states, nodes, backend)
        log_accept = -np.maximum(_rise(energies[own][:, None], energies), 0) / temperature
        log_accept[own] = 0
        chances = np.exp(log_accept) / options
        # Adding up the rejections keeps an exact 0 where nothing is rejected, which 1 − Σ chances would not.
        chances[own] = (options - model.n_labels + 1 - np.expm1(log_accept).sum(axis=1)) / options
        updates.append(_sparse(targets, chances))
    return _combine(updates, scan, weights, law)


def hastings_kernel(target: ArrayLike, proposal: ArrayLike) -> Kernel:
    """K[x, y] = q[x, y]·min(1, P(y)·q[y, x] / (P(x)·q[x, y])) for y ≠ x; what is rejected stays at x.

    Parameters
    ----------
    target : (S,) array
        P, which need not sum to 1.
    proposal : (S, S) array
        q[x, y], the chance of proposing y from x.

    Examples
    --------
    >>> hastings_kernel([3, 1], [[0, 1], [1, 0]]).matrix.round(3).tolist()
    [[0.667, 0.333], [1.0, 0.0]]
    """
    q, p = check_matrix("proposal", proposal), checks.finite_array("target", target)
    checks.refuse("target", p, p < 0, "0 or more")
    if p.shape != (len(q),) or not p.any():
        raise ValueError(f"target must have one weight for each of the {len(q)} states, and they must not all be 0")
    p = p / p.sum()
    forward, back = p[:, None] * q, p * q.T
    matrix = q * np.divide(back, forward, out=np.ones_like(q), where=back < forward)
    matrix[np.diag_indices_from(q)] += (q - matrix).sum(axis=1)
    return Kernel(matrix, stationary=p, allowed=p > 0)


def small_distribution(model: MRF, temperature: float) -> Distribution:
    """The law of a model whose transition matrix fits in memory."""
    n, k = check_model(model).n_nodes, model.n_labels
    what = f"each row of a kernel on {k}^{n} states (spectral_gap needs no matrix, and goes further)"
    checks.size(what, k ** min(n, 10_000), MAX_STATES)
    checks.size("the nodes of a kernel's model", n, MAX_NODES)
    return distribution(model, temperature=temperature)


def state_numbers(labels: Labels, n_labels: int) -> NDArray[np.intp]:
    """The place in lexicographic order of each row of labels."""
    return labels @ n_labels ** np.arange(labels.shape[-1])[::-1]


def _in_scan_order(model: MRF, scan: Scan, blocks: Iterable[Any] | None) -> list[Labels]:
    checks.choice("scan", scan, ("random", "systematic", "checkerboard"))
    if blocks is None:
        order = greedy_colors(model).argsort(kind="stable") if scan == "checkerboard" else np.arange(model.n_nodes)
        return list(order.astype(np.int32)[:, None])
    if scan == "checkerboard":
        raise ValueError('blocks take scan="random" or "systematic"; the checkerboard scan chooses its own')
    return check_blocks(model, blocks)


def _alternatives(
    model: MRF, states: Labels, nodes: Labels, backend: Backend
) -> tuple[NDArray[np.intp], Floats, tuple[Any, Any]]:
    """For each state and each labeling of a block: the state that results, and the energy that involves the block.

    The third result indexes, in both, the labeling that each state has now.
    """
    k, x = model.n_labels, states.reshape(len(states), -1)
    choices = x[: k ** len(nodes), model.n_nodes - len(nodes) :]
    energies = load_kernel("mcmc.moves", backend).block_energies(model, x, nodes, choices)
    strides = k ** (model.n_nodes - 1 - nodes.astype(np.intp))
    targets = (np.arange(len(x)) - x[:, nodes] @ strides)[:, None] + choices @ strides
    return targets, energies, (np.arange(len(x)), state_numbers(x[:, nodes], k))


def _rise(before: Floats, after: Floats) -> Floats:
    """after − before, except that a forbidden choice is infinitely far up even from another."""
    return np.subtract(after, before, out=np.full(after.shape, np.inf), where=after < np.inf)


def _sparse(targets: NDArray[np.intp], chances: Floats) -> Any:
    count, width = targets.shape
    return sparse.csr_array((chances.ravel(), targets.ravel(), np.arange(count + 1) * width), shape=(count, count))


def _combine(updates: list[Any], scan: Scan, weights: Floats, law: Distribution) -> Kernel:
    """Σ ρ(r)·K_r for the random scan, and K_1·K_2·... for a fixed one."""
    if scan == "random":
        matrix = reduce(add, (weight * update for weight, update in zip(weights, updates))).toarray()
    else:
        matrix = updates[-1].toarray()
        for update in reversed(updates[:-1]):
            matrix = product(update, matrix)
    steps = len(updates) if scan == "random" else 1
    return Kernel._exact(matrix, law.probabilities, np.isfinite(law.energies), steps)
