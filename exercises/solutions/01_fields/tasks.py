"""Sheet 1: from an energy to a distribution. Solutions."""

import itertools

import numpy as np


def lattice_energy(labels, unary, across, down):
    rows, columns = np.indices(labels.shape)
    cut_across = np.sum(labels[:, :-1] != labels[:, 1:])
    cut_down = np.sum(labels[:-1] != labels[1:])
    return unary[rows, columns, labels].sum() + across * cut_across + down * cut_down


def log_z_without_edges(unary, temperature):
    # Measured from each node's own lowest cost, every weight is at most 1 and one of them is exactly 1.
    lowest = unary.min(axis=1)
    weights = np.exp((lowest[:, None] - unary) / temperature)
    return np.sum(np.log(weights.sum(axis=1)) - lowest / temperature)


def pair_conditional(model, labels, i, j, temperature):
    energies = model.node_costs[i][:, None] + model.node_costs[j][None, :]
    for neighbor, table in model.bonds(i):
        energies = energies + (table if neighbor == j else table[:, labels[neighbor]][:, None])
    for neighbor, table in model.bonds(j):
        if neighbor != i:  # that edge was counted from i's side
            energies = energies + table[:, labels[neighbor]][None, :]
    weights = np.exp((energies.min() - energies) / temperature)
    return weights / weights.sum()


def markov_graph(joint):
    # x_i and x_j are independent given the rest when log P is a term without x_i plus a term without x_j,
    # which is when differencing it along both axes leaves nothing.
    log_p = np.log(joint)
    return [
        (i, j)
        for i, j in itertools.combinations(range(joint.ndim), 2)
        if np.abs(np.diff(np.diff(log_p, axis=i), axis=j)).max() > 1e-9
    ]
