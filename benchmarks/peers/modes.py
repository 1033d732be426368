"""scikit-learn's mean shift, and the Gaussian window as matrix products in NumPy."""

import numpy as np


def flat(points, bandwidth):
    from sklearn.cluster import MeanShift

    return lambda: MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(points).cluster_centers_


def gaussian_climb(points, bandwidth, starts):
    """Where each start ends. It does not merge them, or label the samples."""
    x, y, moving = points / bandwidth, starts / bandwidth, np.arange(len(starts))
    halved = (x**2).sum(axis=1) / 2
    for _ in range(300):
        weights = y[moving] @ x.T
        weights -= halved
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        moves = weights @ x / weights.sum(axis=1, keepdims=True) - y[moving]
        y[moving] += moves
        if not len(moving := moving[np.linalg.norm(moves, axis=1) > 1e-3]):
            break
    return y * bandwidth


def gaussian(points, bandwidth):
    def run():
        cells = np.round(points / bandwidth)
        return gaussian_climb(points, bandwidth, np.unique(cells.view(complex)).view(float).reshape(-1, 2) * bandwidth)

    return run
