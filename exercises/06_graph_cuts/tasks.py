"""Sheet 6: from an energy to a cut.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def cuttable(tables, weights):
    """Which edges of a two-label model are submodular, so that a cut can represent them.

    `tables` is (M, 2, 2) and `weights` is (M,). Edge e costs weights[e]·tables[e, x_i, x_j]. All are whole numbers, of
    either sign or 0. Return M booleans.

    Points: 1. Library calls allowed: none.

    >>> potts = [[0, 1], [1, 0]]
    >>> [bool(answer) for answer in cuttable(np.array([potts, potts]), np.array([2, -2]))]
    [True, False]
    """
    raise NotImplementedError


def to_network(model):
    """A network whose cuts cost what the model's labelings do.

    `model` is an `mt.MRF` with two labels, finite costs of either sign, and submodular edges, which may repeat.
    `model.edge_table(e)` is the cost of edge e, weight included. Return (capacity, constant). `capacity` is
    (N + 2, N + 2), with no negative entry; capacity[i, j] belongs to the arc from i to j. Node N is the source and
    N + 1 the sink. For every labeling x, put the nodes with label 0 on the source's side: the arcs from that side to
    the sink's must add up to E(x) − constant. Any such network will do.

    Points: 2. Library calls allowed: none.

    >>> import mrfteach as mt
    >>> capacity, constant = to_network(mt.MRF([[-1, 3]], [], mt.potts(2)))
    >>> float(capacity[1, 0] + capacity[1, 2] + constant)  # the cut for x = [1]
    3.0
    """
    raise NotImplementedError


def best_jump(model, labels):
    """The best jump move: each node keeps its label or raises it by 1, all at once.

    `model` is an `mt.MRF` with K labels and `labels` is (N,). A node at K − 1 must keep it. The table is a convex
    function of a − b, such as (a − b)², though not always a symmetric one, and the weights are positive. Expansion
    moves fail on such tables, but the choice in a jump is submodular. Return the labeling of lowest energy among those
    that one jump can reach. There may be dozens of nodes.

    Build the choice as a model with two labels: `mt.MRF(unary, edges, tables)` takes one table for each edge.

    Points: 3. Library calls allowed: `mt.labeling.graph_cut`.

    >>> import mrfteach as mt
    >>> model = mt.chain([[1, 0, 0], [0, 0, 0], [0, 0, 0]], mt.truncated_quadratic(3, np.inf))
    >>> [int(a) for a in best_jump(model, np.array([0, 1, 1]))]
    [1, 1, 1]
    """
    raise NotImplementedError


def maximum_flow(capacity):
    """A maximum flow from the source, node n − 2, to the sink, node n − 1.

    `capacity` is an (n, n) array of whole numbers of 0 or more, with n up to 30; two nodes may be joined both ways.
    Return the (n, n) array `flow`, with 0 ≤ flow[i, j] ≤ capacity[i, j]. Every node but the source and the sink passes
    on exactly what it receives, and the sink receives as much as is possible.

    Points: 4. Library calls allowed: none.

    >>> capacity = np.array([[0, 0, 2], [5, 0, 1], [0, 0, 0]])
    >>> np.asarray(maximum_flow(capacity), int).tolist()
    [[0, 0, 2], [2, 0, 1], [0, 0, 0]]
    """
    raise NotImplementedError
