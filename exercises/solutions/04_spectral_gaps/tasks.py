"""Answers to sheet 4."""

import numpy as np

import mrfteach as mt


def symmetrize(flows):
    root = np.sqrt(flows.sum(axis=1))  # the rows of K sum to 1, so those of the flows sum to P; the scale cancels
    return flows / np.outer(root, root)


def swap_kernel(model, temperature):
    law = mt.exact.distribution(model)
    here, matrix = np.arange(len(law.states)), np.zeros((len(law.states),) * 2)
    for i, j in model.edges:
        swapped = law.states.copy()
        swapped[:, [i, j]] = swapped[:, [j, i]]
        there = np.ravel_multi_index(swapped.T, (model.n_labels,) * model.n_nodes)
        accept = np.exp(np.minimum(law.energies - law.energies[there], 0) / temperature)
        matrix[here, there] += accept
        matrix[here, here] += 1 - accept
    return matrix / len(model.edges)


def steps_needed(matrix, law, start, epsilon):
    second = np.sort(np.abs(np.linalg.eigvalsh(np.sqrt(matrix * matrix.T))))[-2]
    bound = np.sqrt((1 - law[start]) / law[start]) / 2
    if bound <= epsilon:
        return 0
    return int(np.ceil(np.log(epsilon / bound) / np.log(max(second, 1e-300))))


def bottleneck(matrix, law):
    mode = np.linalg.eigh(np.sqrt(matrix * matrix.T)).eigenvectors[:, -2] / np.sqrt(law)
    rank = mode.argsort().argsort()
    sides = [rank < cut for cut in range(1, len(law))]
    smaller = [side if law @ side <= 0.5 else ~side for side in sides]
    return min(smaller, key=lambda side: (law * side) @ matrix @ ~side / (law @ side))
