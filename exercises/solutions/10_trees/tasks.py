"""Answers to sheet 10."""

import numpy as np

import mrfteach as mt


def message_to_first(costs, table, temperature):
    energies = table + costs
    lowest = energies.min(axis=1)  # each row's own, since one row may lie far above another
    return lowest - temperature * np.log(np.exp((lowest[:, None] - energies) / temperature).sum(axis=1))


def sample_bridge(transition, start, end, steps, rng):
    # ahead[t][a] is the chance of being at the end t steps after being at a: the message from the future.
    ahead = [np.arange(len(transition)) == end]
    for _ in range(steps - 1):
        ahead.append(transition @ ahead[-1])
    path = [start]
    for message in reversed(ahead):
        running = (transition[path[-1]] * message).cumsum()
        path.append(running.searchsorted(rng.random() * running[-1], side="right"))
    return np.array(path)


def best_with_few_changes(unary, changes):
    # best[i, c, a] is the lowest cost of nodes 0 to i, with at most c changes, if node i has label a.
    n, k = unary.shape
    best = np.empty((n, changes + 1, k))
    best[0] = unary[0]
    for i in range(1, n):
        best[i] = best[i - 1]
        best[i, 1:] = np.minimum(best[i, 1:], best[i - 1, :-1].min(axis=1, keepdims=True))
        best[i] += unary[i]
    labels = [best[-1, changes].argmin()]
    for before in best[-2::-1]:
        if changes > 0 and before[changes - 1].min() < before[changes, labels[-1]]:
            changes -= 1
            labels.append(before[changes].argmin())
        else:
            labels.append(labels[-1])
    return np.array(labels[::-1])


def ring_marginals(unary, table):
    n, k = unary.shape
    given, log_weights = np.zeros((k, n, k)), np.empty(k)
    for a in range(k):  # node 0 has label a, and its two edges become unary costs of its neighbors
        rest = unary[1:].astype(float)
        rest[0] += table[a]
        rest[-1] += table[:, a]
        result = mt.trees.sum_product(mt.chain(rest, table))
        given[a, 0, a], given[a, 1:] = 1, result.marginals
        log_weights[a] = result.log_z - unary[0, a]
    weights = np.exp(log_weights - log_weights.max())
    return np.tensordot(weights / weights.sum(), given, 1)
