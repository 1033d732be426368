"""Single-site methods without mrfteach: tuned numba loops, by default in raster order."""

import functools

import numba
import numpy as np


@numba.njit(fastmath=True)
def _potts_sweeps(likelihood, x, bonus, sweeps, rng):
    rows, columns, k = likelihood.shape
    running = np.empty(k)
    for _ in range(sweeps):
        for i in range(rows):
            for j in range(columns):
                a, b, c, d = x[i, j + 1], x[i + 2, j + 1], x[i + 1, j], x[i + 1, j + 2]
                total = 0.0
                for label in range(k):
                    total += likelihood[i, j, label] * bonus[(a == label) + (b == label) + (c == label) + (d == label)]
                    running[label] = total
                u, drawn = rng.random() * total, 0
                for label in range(k - 1):
                    drawn += running[label] <= u
                x[i + 1, j + 1] = drawn
    return x[1:-1, 1:-1]


def potts_gibbs(unary, weight, sweeps):
    """With no exponential in the loop, and neither energies nor marginals."""
    start = np.pad(unary.argmin(-1).astype(np.int32), 1, constant_values=-1)
    bonus, rng = np.exp(weight * np.arange(5)), np.random.default_rng(0)
    return lambda: _potts_sweeps(np.exp(unary.min(-1, keepdims=True) - unary), start.copy(), bonus, sweeps, rng)


@numba.njit(fastmath=True)
def _sweeps(unary, table, first, neighbor, temperatures, order, x, rng):
    field = np.empty(len(table))
    for temperature in temperatures:
        moved = False
        for i in order:
            for a in range(len(field)):
                field[a] = unary[i, a]
            for j in neighbor[first[i] : first[i + 1]]:
                for a in range(len(field)):
                    field[a] += table[x[j], a]
            label = field.argmin()
            if temperature:
                lowest, total = field[label], 0.0
                for a in range(len(field)):
                    total += np.exp((lowest - field[a]) / temperature)
                    field[a] = total
                u, label = rng.random() * total, 0
                for a in range(len(field) - 1):
                    label += field[a] <= u
            moved |= label != x[i]
            x[i] = label
        if not temperature and not moved:
            break
    return x


def sweeps(model, temperatures, order=None):
    """Gibbs sweeps, or at temperature 0 ICM, for any symmetric table and one weight. The neighbor lists are free."""
    table, (first, neighbor, *_) = model.uniform_weight * model.pairwise, model.adjacency
    run = functools.partial(_sweeps, model.node_costs, table, first, neighbor, np.array(temperatures, float))
    order = np.arange(model.n_nodes) if order is None else order
    return lambda: run(order, model.node_costs.argmin(1), np.random.default_rng(0))
