"""The exact transition matrices of Gibbs and Metropolis chains, with states ordered as in `exact.distribution`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.reference.coloring import greedy_colors
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import interruptible
from ..exact import Distribution, distribution
from ..exact.magnitudes import above_lowest, by_magnitude
from ..models.mrf import MRF, check_model
from .blocks import check_blocks, check_rho
from .inputs import MAX_STATES, check_matrix
from .kernel import Kernel

type Scan = Literal["random", "systematic", "checkerboard"]

MAX_NODES = 64  # only a model with one label can have more than 13
MAX_TERMS = 2**26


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
    return _build(model, _redraw, scan, blocks, rho, temperature, backend)


def _redraw(energies: Floats) -> Floats:
    weights = np.exp(-energies)
    totals = weights.sum(axis=1, keepdims=True)
    if totals.all():
        return np.broadcast_to((weights / totals)[:, None], (*weights.shape, weights.shape[1]))
    # Where the rest forbids every choice, stay.
    return np.where(totals[..., None] > 0, (weights / np.maximum(totals, 1))[:, None], np.eye(weights.shape[1]))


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
    k = check_model(model).n_labels
    options = max(1, k - (checks.choice("proposal", proposal, ("any", "other")) == "other"))

    def propose(energies: Floats) -> Floats:
        now, new, own = energies[:, :, None], energies[:, None, :], np.arange(k)
        # A forbidden label is infinitely far up, even from another.
        rise = np.subtract(new, now, out=np.full((len(energies), k, k), np.inf), where=new < np.inf).clip(0)
        rise[:, own, own] = 0
        chances = np.exp(-rise)
        # Adding up the rejections keeps an exact 0 where nothing is rejected, which 1 − Σ chances would not.
        chances[:, own, own] = options - k + 1 - np.expm1(-rise).sum(axis=2)
        return chances / options

    return _build(model, propose, scan, None, rho, temperature, backend)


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
    return Kernel(interruptible(partial(_accept_or_stay, p), q), stationary=p, allowed=p > 0)


def _accept_or_stay(p: Floats, q: Floats) -> Floats:
    forward, back = p[:, None] * q, p * q.T
    matrix = q * np.divide(back, forward, out=np.ones_like(q), where=back < forward)
    matrix[np.diag_indices_from(q)] += (q - matrix).sum(axis=1)
    return matrix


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


def _build(
    model: MRF,
    update: Callable[[Floats], Floats],
    scan: Scan,
    blocks: Iterable[Any] | None,
    rho: ArrayLike | None,
    temperature: float,
    backend: Backend,
) -> Kernel:
    """Σ ρ(r)·K_r for the random scan, and K_1·K_2·... for a fixed one.

    `update` turns E/T of each group's states, above their lowest, into the chances of moving among them.
    """
    law, members = small_distribution(model, temperature), _in_scan_order(model, scan, blocks)
    weights, kernel = check_rho(rho, len(members), scan), load_kernel("mcmc.moves", backend)
    parts, involves = _terms(model, law.states, temperature)
    numbers, matrix = np.arange(len(law.states)), np.zeros((len(law.states),) * 2)
    for r, nodes in enumerate(reversed(members), 1):
        axes = [*sorted({*range(model.n_nodes)} - {*nodes.tolist()}), *nodes.tolist()]
        groups = numbers.reshape([model.n_labels] * model.n_nodes).transpose(axes)
        groups, local = groups.ravel().reshape(-1, model.n_labels ** len(nodes)), involves[nodes].any(axis=0)
        chances = update(above_lowest(part[local].sum(axis=0)[groups] for part in parts) / temperature)
        if scan == "random" or r == 1:
            kernel.add(groups, chances, weights[-r] if scan == "random" else 1, matrix)
        else:
            kernel.precede(groups, chances, matrix)
    return Kernel._exact(matrix, law.probabilities, np.isfinite(law.energies), len(members) if scan == "random" else 1)


def _terms(model: MRF, states: Labels, temperature: float) -> tuple[list[Floats], NDArray[np.bool_]]:
    """[term, state]: the cost of each node and edge, cut by magnitude. And [node, term]: whether it takes part."""
    x, nodes = states.reshape(len(states), -1).T, np.arange(model.n_nodes)[:, None]
    edges = np.flatnonzero(model.edge_weights)
    checks.size("the cost of each edge in each state", len(edges) * len(states), MAX_TERMS)
    i, j = model.edges[edges].T
    pairs = model.pairwise[x[i], x[j]] if model.pairwise.ndim == 2 else model.pairwise[edges[:, None], x[i], x[j]]
    costs = np.concatenate([model.node_costs[nodes, x], model.edge_weights[edges, None] * pairs])
    return list(by_magnitude(costs, temperature)), np.hstack([nodes == nodes.T, (nodes == i) | (nodes == j)])
