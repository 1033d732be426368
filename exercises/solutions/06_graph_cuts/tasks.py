"""Sheet 6: from an energy to a cut. Solutions."""

import numpy as np

import mrfteach as mt


def cuttable(tables, weights):
    return weights * (tables[:, 0, 1] + tables[:, 1, 0] - tables[:, 0, 0] - tables[:, 1, 1]) >= 0


def to_network(model):
    n = model.n_nodes
    capacity, costs = np.zeros((n + 2, n + 2)), np.array(model.node_costs)
    for e, (i, j) in enumerate(model.edges):
        (a, b), (c, d) = model.edge_table(e)
        costs[i] += a, c
        costs[j] += 0, d - c
        capacity[i, j] += b + c - a - d
    lowest = costs.min(axis=1)
    capacity[n, :n] = costs[:, 1] - lowest  # cut when the node is on the sink's side
    capacity[:n, n + 1] = costs[:, 0] - lowest
    return capacity, lowest.sum()


def best_jump(model, labels):
    # A node at the top chooses between two copies of its label.
    choices = np.stack([labels, np.minimum(labels + 1, model.n_labels - 1)], axis=1)
    tables = [model.edge_table(e)[np.ix_(choices[i], choices[j])] for e, (i, j) in enumerate(model.edges)]
    move = mt.MRF(np.take_along_axis(model.node_costs, choices, axis=1), model.edges, tables)
    return choices[np.arange(len(labels)), mt.labeling.graph_cut(move).labels]


def maximum_flow(capacity):
    source, sink = len(capacity) - 2, len(capacity) - 1
    residual = capacity.copy()
    while True:
        paths = {source: []}  # the arcs that lead to each node found so far
        queue = [source]
        for i in queue:
            for j in np.flatnonzero(residual[i]):
                if j not in paths:
                    paths[j] = [*paths[i], (i, j)]
                    queue.append(j)
        if sink not in paths:
            return np.maximum(capacity - residual, 0)
        tails, heads = np.transpose(paths[sink])
        amount = residual[tails, heads].min()
        residual[tails, heads] -= amount
        residual[heads, tails] += amount  # so that a later path can undo this one
