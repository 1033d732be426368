"""Answers to sheet 5."""

import numpy as np


def adaptive_weights(image):
    colors = np.asarray(image, float)  # differences of uint8 would wrap round
    across, down = ((np.diff(colors, axis=axis) ** 2).sum(axis=-1) for axis in (1, 0))
    mean = (across.sum() + down.sum()) / (across.size + down.size) or 1
    return np.exp(-across / (2 * mean)), np.exp(-down / (2 * mean))


def schedule(sweeps, barrier, first, last):
    # The dearer label has the probability p = 1 / (1 + exp(barrier/T)).
    hot, cold = (barrier / np.log(1 / p - 1) for p in (first, last))
    return np.geomspace(hot, cold, sweeps)


def steepest_icm(model, labels):
    x, nodes = np.array(labels), np.arange(model.n_nodes)
    while True:
        fields = np.array([model.node_costs[i] + sum(table[:, x[j]] for j, table in model.bonds(i)) for i in nodes])
        gains = fields[nodes, x] - fields.min(axis=1)
        i = gains.argmax()
        if gains[i] <= 0:
            return x
        x[i] = fields[i].argmin()


def best_row(model, labels, row):
    table, weights, costs = model.pairwise, model.weights, model.unary[row]
    if row > 0:
        costs = costs + weights[row - 1, :, 1, None] * table[labels[row - 1]]
    if row + 1 < len(labels):
        costs = costs + weights[row, :, 1, None] * table.T[labels[row + 1]]
    lowest, before = costs[0], []
    for column in range(1, len(costs)):
        ways = lowest[:, None] + weights[row, column - 1, 0] * table
        before.append(ways.argmin(axis=0))
        lowest = ways.min(axis=0) + costs[column]
    backward = [lowest.argmin()]
    for choices in reversed(before):
        backward.append(choices[backward[-1]])
    return np.array(backward[::-1])
