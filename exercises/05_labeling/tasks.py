"""Sheet 5: labeling with context.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def adaptive_weights(image):
    """Contrast weights that adapt to the picture, so that nobody has to choose how fast they fall.

    `image` is (H, W, channels), of any numeric type, uint8 included, with at least two pixels. For two neighbors let d
    be the squared Euclidean distance between their colors, and let m be the mean of d over all horizontal and vertical
    neighbors together. Their weight is exp(−d / (2m)); in a constant picture, every weight is 1.

    Return `(across, down)`: across[r, c] joins (r, c) to (r, c + 1) and is (H, W − 1); down[r, c] joins (r, c) to
    (r + 1, c) and is (H − 1, W).

    Points: 1. Library calls allowed: none.

    >>> across, down = adaptive_weights(np.array([[[0], [6]], [[0], [6]]]))
    >>> across.round(3).tolist(), down.tolist()
    ([[0.368], [0.368]], [[1.0, 1.0]])
    """
    raise NotImplementedError


def schedule(sweeps, barrier, first, last):
    """A cooling schedule, stated by how often the sampler goes uphill.

    Suppose that a node has two labels, and one costs `barrier` more than the other. A Gibbs update at the first
    temperature should pick the dearer one with probability `first`, and at the last temperature with probability
    `last`, where 0 < last < first < ½. In between, each temperature is the one before times a fixed ratio.

    Return the `sweeps` temperatures, as an array; `sweeps` is at least 2.

    Points: 2. Library calls allowed: none.

    >>> schedule(3, barrier=np.log(3), first=1 / 4, last=1 / 82).round(3).tolist()
    [1.0, 0.5, 0.25]
    """
    raise NotImplementedError


def steepest_icm(model, labels):
    """ICM in which the node with the most to gain goes first.

    `model` is an `mt.MRF` with finite costs, and `labels` is (N,). Of all ways to change the label of one node, take
    the one that lowers the energy most. Repeat until none lowers it, and return the labels. The best change will never
    be tied. `model.node_costs[i]` is U_i. `model.bonds(i)` yields (j, table) for each edge at i, where
    table[label of i, label of j] is that edge's cost.

    Points: 3. Library calls allowed: none.

    >>> import mrfteach as mt
    >>> np.asarray(steepest_icm(mt.chain([[0, 2], [1, 0]], mt.potts(2), weights=5), np.array([0, 1]))).tolist()
    [0, 0]
    """
    raise NotImplementedError


def best_row(model, labels, row):
    """A bigger move than ICM's: the best labels for a whole row at once, with all other rows held fixed.

    `model` is an open `mt.GridMRF` with four neighbors and finite costs, and `labels` is (H, W). The edge from (r, c)
    to its right costs weights[r, c, 0]·pairwise[x[r, c], x[r, c + 1]], and the one downward costs
    weights[r, c, 1]·pairwise[x[r, c], x[r + 1, c]]. The table need not be symmetric. Return the row's W labels.

    W may be 60, so the K^W rows cannot be listed. Fold the fixed rows into the unary costs. Then go from left to right,
    and for each label of column c keep the lowest cost of columns 0 to c that ends in that label.

    Points: 4. Library calls allowed: none.

    >>> import mrfteach as mt
    >>> model = mt.GridMRF([[[0, 3], [1, 0], [1, 0], [0, 3]]], mt.potts(2), weights=1.5)
    >>> np.asarray(best_row(model, np.array([[0, 1, 1, 0]]), 0)).tolist()
    [0, 0, 0, 0]
    """
    raise NotImplementedError
