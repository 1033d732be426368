"""Sheet 11: when one answer is not enough. Solutions."""

import numpy as np


def runner_up(max_marginals):
    # The second best labeling differs from the best at some node, where it is the best with another label.
    return np.sort(max_marginals, axis=1)[:, 1].min()


def cone_transform(costs, slope, cap):
    message = costs.tolist()
    for q in range(1, len(message)):
        message[q] = min(message[q], message[q - 1] + slope)
    for q in reversed(range(len(message) - 1)):
        message[q] = min(message[q], message[q + 1] + slope)
    return np.minimum(message, costs.min() + cap)


def angle_mode(angles, start, bandwidth):
    angle = start
    while True:
        differences = (angles - angle + 180) % 360 - 180
        move = differences[np.abs(differences) <= bandwidth].mean()
        angle += move
        if abs(move) < 1e-9:
            return angle % 360


def best_apart(unary, pairwise, labels, distance):
    n, k = unary.shape
    # rest[i, a, d]: the lowest energy of nodes i, i + 1, ... with node i at a, if at least d of them must differ.
    rest, needed = np.empty((n, k, distance + 1)), np.arange(distance + 1)
    after = np.tile(np.where(needed == 0, 0, np.inf), (k, 1))
    for i in reversed(range(n)):
        for a in range(k):
            rest[i, a] = unary[i, a] + after[a, np.maximum(needed - (a != labels[i]), 0)]
        after = (pairwise[:, :, None] + rest[i]).min(axis=1)
    x = []
    for i in range(n):
        x.append(np.argmin(rest[i, :, distance] + (pairwise[x[-1]] if i else 0)))
        distance = max(distance - (x[i] != labels[i]), 0)
    return np.array(x)
