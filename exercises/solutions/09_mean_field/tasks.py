"""Answers to sheet 9."""

import itertools

import numpy as np


def entropy(q):
    return -q[q > 0] @ np.log(q[q > 0])


def spin_free_energy(m, coupling, field, temperature):
    mean_energy = -0.5 * m @ coupling @ m - field @ m  # the matrix has each pair twice
    return mean_energy - temperature * entropy(np.concatenate([1 + m, 1 - m]) / 2)


def spin_sweep(m, coupling, field, temperature):
    m = np.array(m, float)
    for i in range(len(m)):
        m[i] = np.tanh((coupling[i] @ m + field[i]) / temperature)
    return m


def spin_cccp_step(m, coupling, field, temperature):
    # The Hessian is −J, and log q(s) = s·artanh(m) + constant.
    c = max(0, (np.linalg.eigvalsh(-coupling).max() - temperature) / 2)
    return np.tanh((c * np.arctanh(m) + coupling @ m + field) / (temperature + c))


def block_bound(model, blocks, temperature):
    # This is plain mean field, for a model whose nodes are the blocks and whose labels are their joint labels.
    block_of, label_of, unary = {}, {}, []
    for b, block in enumerate(blocks):
        states = np.array(list(itertools.product(range(model.n_labels), repeat=len(block))))
        for i, labels in zip(block, states.T):
            block_of[i], label_of[i] = b, labels
        unary.append(sum(model.node_costs[i][label_of[i]] for i in block))
    bonds = [[] for _ in blocks]
    for e, (i, j) in enumerate(model.edges):
        if block_of[i] == block_of[j]:
            unary[block_of[i]] += model.edge_table(e)[label_of[i], label_of[j]]
        else:
            table = model.edge_table(e)[np.ix_(label_of[i], label_of[j])]
            bonds[block_of[i]].append((block_of[j], table))
            bonds[block_of[j]].append((block_of[i], table.T))

    q = [np.full(len(costs), 1 / len(costs)) for costs in unary]

    def from_outside(b):
        return sum(table @ q[other] for other, table in bonds[b])

    for b in 20 * list(range(len(blocks))):
        field = unary[b] + from_outside(b)
        weights = np.exp((field.min() - field) / temperature)
        q[b] = weights / weights.sum()
    return sum(entropy(q[b]) - q[b] @ (unary[b] + from_outside(b) / 2) / temperature for b in range(len(blocks)))
