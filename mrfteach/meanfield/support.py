"""Where q may put its mass. Any mass on a forbidden label or pair makes the free energy infinite."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.start import start_labels
from .._core.tiling import Tiling
from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import PART, in_parts
from ..models.mrf import MRF
from .reference.updates import entropy


def check_marginals(model: MRF, marginals: ArrayLike, name: str) -> Floats:
    """(N, K) marginals, to be read only. A labeling stands for marginals that are sure of it."""
    given = checks.real_array(name, marginals)
    if given.shape not in (model.unary.shape, model.node_costs.shape):
        if given.shape not in (model.shape, (model.n_nodes,)):
            raise ValueError(f"{name} must be marginals {model.unary.shape} or labels {model.shape}, not {given.shape}")
        x, labels = model.check_labels(given, name), np.arange(model.n_labels)
        return in_parts(lambda nodes: x[nodes, None] == labels, np.empty(model.node_costs.shape))
    q = checks.finite_array(name, given)
    if q.min() < 0:
        checks.refuse(name, q, q < 0, "a probability")
    q = q.reshape(model.node_costs.shape)
    totals = (q @ np.ones(model.n_labels)).reshape(model.shape)
    checks.refuse(f"the sum of {name}", totals, np.abs(totals - 1) > 1e-3, "1")
    return q


def entropy_in_parts(q: Floats) -> float:
    """H, a few nodes at a time, so that Ctrl-C is heard."""
    return sum(map(entropy, np.array_split(q, 1 + q.size // PART)))


def without_forbidden_pairs(model: MRF) -> MRF:
    """The model with forbidden pairs made free: it has the same F for each q that avoids them."""
    return model.replace(pairwise=np.nan_to_num(model.pairwise, posinf=0)) if model.forbids_pairs else model


def starting_point(model: MRF, tiling: Tiling, init: ArrayLike | None) -> tuple[MRF, Floats | None]:
    """A model that forbids only labels, and `init` restricted to the labels that it allows.

    A product of marginals avoids a forbidden pair only by giving up one of its two labels altogether. So the labels
    of each node are chosen first: from one allowed labeling, as many are added as the neighbors' labels permit.
    """
    q = None if init is None else check_marginals(model, init, "init")
    if model.forbids_pairs:
        finite = np.isfinite(model.node_costs)
        seed = start_labels(model, None if q is None else (q * finite).argmax(axis=1))
        allowed = seed[:, None] == np.arange(model.n_labels)
        for candidates in [finite] if q is None else [finite & (q > 0), finite]:
            _grow(model, tiling, allowed, candidates)
        unary = np.where(allowed, model.node_costs, np.inf).reshape(model.unary.shape)
        model = without_forbidden_pairs(model).replace(unary=unary)
    if q is not None and model.forbids_labels:
        q = q * np.isfinite(model.node_costs)
        if not (left := q.sum(axis=1) > 1e-100).all():
            raise ValueError(f"init has infinite energy: it gives node {left.argmin()} only forbidden labels")
    return model, q


def clashes(model: MRF, allowed: NDArray[np.bool_], edges: NDArray[np.intp], side: int) -> NDArray[np.bool_]:
    """For some edges: the labels of one end that are forbidden beside an `allowed` label of the other."""
    walls = np.isinf(model.pairwise if model.pairwise.ndim == 2 else model.pairwise[edges]).astype(np.float32)
    theirs = allowed[model.edges[edges, 1 - side]].astype(np.float32)
    walls = walls if side else walls.mT
    return (theirs @ walls if walls.ndim == 2 else np.vecmat(theirs, walls)) > 0


def _grow(model: MRF, tiling: Tiling, allowed: NDArray[np.bool_], candidates: NDArray[np.bool_]) -> None:
    """Color by color, allow each candidate that clashes with no neighbor."""
    edges = np.flatnonzero(model.edge_weights)
    for nodes in tiling.classes():
        inside, free = np.zeros(model.n_nodes, bool), candidates.copy()
        inside[nodes] = True
        for side in 0, 1:
            own = edges[inside[model.edges[edges, side]]]
            rows, labels = np.nonzero(clashes(model, allowed, own, side))
            free[model.edges[own[rows], side], labels] = False
        allowed[nodes] |= free[nodes]
