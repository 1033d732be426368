"""Gaussians in color: the two halves of fitting a mixture to the columns of an array, and GrabCut's edge weights."""

import numpy as np

from ..._runtime.checks import Floats, Labels
from ...models.grid import DIRECTIONS, edge_mask


def assign(points: Floats, means: Floats, whiteners: Floats, offsets: Floats) -> tuple[Floats, Labels]:
    """Each point's lowest cost, offset_c + ½‖W_c (z − μ_c)‖², and the component c that has it."""
    costs = np.array(
        [
            offset + 0.5 * np.sum((whitener @ (points - mean[:, None])) ** 2, axis=0)
            for mean, whitener, offset in zip(means, whiteners, offsets)
        ]
    )
    return costs.min(axis=0), costs.argmin(axis=0).astype(np.int32)


def moments(points: Floats, groups: Labels, count: int) -> Floats:
    """For each group, Σ z zᵀ over its points with a 1 put in front of z: their number, sums and products."""
    z = np.vstack([np.ones(points.shape[1]), points])
    return np.array([z[:, groups == group] @ z[:, groups == group].T for group in range(count)])


def edge_weights(colors: Floats, smoothness: float) -> Floats:
    """(H, W, 4): smoothness·exp(−d / (2·mean d)) / length, where d = ‖z − z'‖² across an edge of (channels, H, W)."""
    inside = edge_mask(colors.shape[1:], 8, periodic=False)
    steps = [colors - np.roll(colors, (-down, -right), axis=(1, 2)) for down, right in DIRECTIONS]
    d = np.stack([np.sum(step**2, axis=0) for step in steps], axis=-1) * inside
    spread = 2 * d.sum() / inside.sum() if d.any() else 1
    return inside * smoothness * np.exp(-d / spread) / np.linalg.norm(DIRECTIONS, axis=1)
