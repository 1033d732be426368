"""How strongly a model ties its nodes together. Temperatures and step sizes follow from that."""

import numpy as np

from .._runtime.checks import Floats
from ..models.grid import DIRECTIONS, GridMRF
from ..models.mrf import MRF

EXACT_UP_TO = 64  # labels; the exact interaction takes K³ steps


def interaction(tables: Floats) -> Floats:
    """For each finite table, max ½·|V(a, b) − V(a′, b) − V(a, b′) + V(a′, b′)|; with many labels, a bound on it.

    It is 1 for the Potts table, and 0 for one that is only a sum of two unary terms.
    """
    if tables.shape[-1] > EXACT_UP_TO:
        centered = tables - tables.mean(axis=-2, keepdims=True)
        return np.minimum(np.ptp(tables, axis=-1).max(axis=-1), np.ptp(centered, axis=-1).max(axis=-1))
    largest = np.zeros(tables.shape[:-2])
    for a in range(1, tables.shape[-1]):
        largest = np.maximum(largest, np.ptp(tables[..., :a, :] - tables[..., a, None, :], axis=-1).max(axis=-1))
    return largest / 2


def stiffness(model: MRF) -> Floats:
    """λ_i = Σ_j |w_ij|·interaction(V): how far its neighbors can move the field of each node. No pair is forbidden."""
    if isinstance(model, GridMRF):  # the same sum, without listing the edges
        total = np.zeros(model.shape)
        for direction, step in enumerate(DIRECTIONS[: model.connectivity // 2]):
            strength = np.abs(model.weights[..., direction]) * model.edge_mask[..., direction]
            total += strength + np.roll(strength, step, axis=(0, 1))
        return total.ravel() * interaction(model.pairwise)
    strength = np.abs(model.edge_weights) * interaction(model.pairwise)
    return np.bincount(model.edges.ravel(), np.repeat(strength, 2), model.n_nodes).astype(np.float64)
