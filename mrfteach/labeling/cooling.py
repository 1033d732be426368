"""The default schedule of simulated annealing, measured in the model's own costs."""

import numpy as np

from .._runtime.checks import LARGEST, Floats
from ..models.grid import GridMRF
from ..models.mrf import MRF

SAMPLE = 2000  # rows of costs that are enough to tell a typical one
WALL = 1e6  # a cost this many times the smallest in its row is as good as forbidden, and sets no temperature


def cooling_schedule(model: MRF, sweeps: int) -> Floats:
    """Cool geometrically from where the edges barely hold to where they freeze, then quench in the last tenth."""
    hot, cold = _range(model)
    progress = np.arange(1, sweeps + 1) / max(sweeps, 1)
    corners = np.log([hot, cold, cold / 10, cold / 1e9])
    return np.exp(np.interp(progress, [0, 0.9, 0.95, 1], corners)).clip(1 / LARGEST, LARGEST)


def _range(model: MRF) -> tuple[float, float]:
    weights = np.abs(model.weights[model.edge_mask] if isinstance(model, GridMRF) else model.weights)
    weights = weights[weights > 0]
    least, usual = _gaps(model.node_costs)
    ranges = [(usual, least / 10)] if usual else []
    least, usual = np.maximum(
        *(_gaps(table.reshape(-1, model.n_labels)) for table in (model.pairwise, model.pairwise.mT))
    )
    if usual and len(weights):
        weight, degree = np.quantile(_some(weights), 0.75), max(2 * len(weights) / model.n_nodes, 4)
        # Where pairs are forbidden, the way round them leads over the unary costs; otherwise only edges make barriers.
        ranges = [
            *(ranges if model.forbids_pairs else []),
            (0.5 * np.sqrt(degree) * weight * usual, weight * least / 6),
        ]
    hot, cold = zip(*ranges or [(1.0, 1.0)])
    return max(*hot, 1 / LARGEST), max(min(cold), 1 / LARGEST)


def _gaps(rows: Floats) -> tuple[float, float]:
    """By how much a cost exceeds the lowest in its row: a typical least excess and a typical excess, or zeros."""
    rows = _some(rows)
    rows = rows[np.isfinite(rows).any(axis=1)]
    excess = rows - rows.min(axis=1, keepdims=True)
    excess[excess == 0] = np.inf
    least = excess.min(axis=1, keepdims=True)
    if not np.isfinite(least).any():
        return 0.0, 0.0
    return float(np.median(least[np.isfinite(least)])), float(np.median(excess[excess < WALL * least]))


def _some(rows: Floats) -> Floats:
    return rows if len(rows) <= SAMPLE else rows[np.random.default_rng(0).integers(len(rows), size=SAMPLE)]
