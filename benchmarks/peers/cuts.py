"""The fastest known ways to cut a grid without mrfteach. Each function sets up, and returns the timed call."""

import numpy as np


def bkgco_graph(unary, weights):
    """A 4-connected Potts grid as a bkgco network."""
    from bkgco import BKGraph

    node = np.arange(unary.size // 2, dtype=np.int32).reshape(unary.shape[:2])
    tails, heads = np.r_[node[:, :-1].ravel(), node[:-1].ravel()], np.r_[node[:, 1:].ravel(), node[1:].ravel()]
    capacity = np.r_[weights[:, :-1, 0].ravel(), weights[:-1, :, 1].ravel()]
    graph = BKGraph(len(capacity), np.float64)
    graph.add_tweights(unary.reshape(-1, 2))
    graph.add_edges(np.stack([tails, heads], 1), np.stack([capacity, capacity], 1))
    return graph


def bkgco_cut(unary, weights):
    def run():
        with bkgco_graph(unary, weights) as graph:
            graph.maxflow()
            return graph.get_segments().reshape(unary.shape[:2]) == 0

    return run


def pymaxflow_cut(unary, weights):
    import maxflow

    def run():
        rows, columns, _ = unary.shape
        graph = maxflow.Graph[float](rows * columns, 2 * rows * columns)
        nodes = graph.add_grid_nodes((rows, columns))
        right = np.array([[0, 0, 0], [0, 0, 1], [0, 0, 0]])
        graph.add_grid_edges(nodes, weights[..., 0], right, True)
        graph.add_grid_edges(nodes, weights[..., 1], right.T, True)
        graph.add_grid_tedges(nodes, unary[..., 1], unary[..., 0])
        graph.maxflow()
        return graph.get_grid_segments(nodes)

    return run


def bkgco_listed_cut(unary, edges, weights):
    """Potts edges on any graph."""
    from bkgco import BKGraph

    def run():
        with BKGraph(len(edges), np.float64) as graph:
            graph.add_tweights(unary)
            graph.add_edges(edges, np.stack([weights, weights], 1))
            graph.maxflow()
            return graph.get_segments() == 0

    return run


def bkgco_moves(unary, pairwise, kind):
    """GCO's "expansion" or "swap" on int32 costs, in plain cycles until none improves."""
    from bkgco import GCO

    def run():
        rows, columns, k = unary.shape
        with GCO.grid((rows, columns), k) as solver:
            solver.set_data_cost(unary.reshape(-1, k))
            solver.set_smooth_cost(pairwise)
            getattr(solver, kind)(1000)
            return solver.get_labeling().reshape(rows, columns)

    return run
