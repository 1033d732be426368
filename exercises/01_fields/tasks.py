"""Sheet 1: from an energy to a distribution.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def lattice_energy(labels, unary, across, down):
    """The energy of a labeling of an open grid, with one price for horizontal edges and another for vertical ones.

    `labels` is (H, W) and `unary` is (H, W, K). Each site (r, c) costs unary[r, c, labels[r, c]]. Each pair of
    neighbors whose labels differ costs `across` if they share a row, and `down` if they share a column. The grid does
    not wrap round. Return the total, a number.

    Points: 1. Library calls allowed: none.

    >>> float(lattice_energy(np.array([[0, 2], [0, 0]]), np.ones((2, 2, 3)), across=10, down=100))
    114.0
    """
    raise NotImplementedError


def log_z_without_edges(unary, temperature):
    """log Z of a model with no edges, where Z = Σ_x exp(−Σ_i unary[i, x_i] / T).

    `unary` is (N, K). N may be in the thousands, so the K^N states cannot be listed. Costs may be so large or so
    negative that exp(−cost/T) does not fit a float, and +inf forbids a label; every node has a label that is allowed.

    Points: 2. Library calls allowed: none.

    >>> round(float(log_z_without_edges(np.array([[0, 0], [2000, np.inf]]), temperature=2)), 3)
    -999.307
    """
    raise NotImplementedError


def pair_conditional(model, labels, i, j, temperature):
    """The joint distribution of two different nodes, given the labels of all the others.

    `model` is an `mt.MRF` and `labels` is (N,). Return the (K, K) array whose entry [a, b] is
    P(x_i = a, x_j = b | x_k = labels[k] for every other k), under P(x) ∝ exp(−E(x)/T). The two nodes may be neighbors
    or not, and costs may be large. `model.node_costs[i]` is U_i. `model.bonds(i)` yields (k, table) for each edge at
    i, where table[label of i, label of k] is that edge's cost.

    Points: 3. Library calls allowed: none.

    >>> import mrfteach as mt
    >>> model = mt.chain(np.zeros((3, 2)), np.log(2) * mt.potts(2))
    >>> (9 * pair_conditional(model, np.array([0, 0, 1]), 0, 1, temperature=1)).round(3).tolist()
    [[2.0, 2.0], [1.0, 4.0]]
    """
    raise NotImplementedError


def markov_graph(joint):
    """Read the graph back from a distribution: the Hammersley-Clifford theorem, run in reverse.

    `joint` has one axis for each node, and joint[x_0, ..., x_{N−1}] = P(x) > 0, though some states are very rare.
    Nodes i and j are joined unless x_i and x_j are independent given all the other nodes, whatever labels those have.
    Return the edges as a list of pairs (i, j) with i < j, in any order.

    The energy behind P may have terms on three nodes at once. Each term changes log P by 0.01 or more, and rounding
    changes it by less than 1e-10.

    Points: 4. Library calls allowed: none.

    >>> like = np.array([[2, 1], [1, 2]])
    >>> sorted(markov_graph(like[:, :, None] * like[None, :, :] / 18))
    [(0, 1), (1, 2)]
    """
    raise NotImplementedError
