"""Ancestral sampling as a tuned NumPy loop, which is many times faster than pyAgrum's generator."""

import numpy as np


def ancestral(net, n, evidence, method):
    """Returns (rows, weights), with weights None where they are equal."""
    rng = np.random.default_rng(0)
    clamped = evidence if method == "likelihood" else {}

    def run():
        x, weights = np.zeros((net.n_nodes, n), np.int8), np.ones(n) if clamped else None
        for i in net.order:
            table, row = net.tables[i], np.zeros(n, np.intp)
            for parent, size in zip(net.parents[i], table.shape):
                row *= size
                row += x[parent]
            if i in clamped:
                x[i] = clamped[i]
                weights *= table[..., clamped[i]].take(row)
                continue
            u = rng.random(n)
            for threshold in table.reshape(-1, table.shape[-1]).cumsum(1).T[:-1]:
                x[i] += u >= threshold.take(row)
        if evidence and not clamped:
            x = x.compress(np.all([x[i] == a for i, a in evidence.items()], axis=0), axis=1)
        return x.T, weights

    return run
