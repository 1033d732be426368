"""Answers to sheet 9 that students might give."""

import itertools

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("09_mean_field")


@wrong("spin_free_energy", "counted twice")
def sums_the_whole_matrix(m, coupling, field, temperature):
    return solution.spin_free_energy(m, 2 * coupling, field, temperature)


@wrong("spin_free_energy", "0·log 0")
def takes_the_log_of_zero(m, coupling, field, temperature):
    q = np.r_[1 + m, 1 - m] / 2
    with np.errstate(all="ignore"):
        return -m @ coupling @ m / 2 - field @ m + temperature * np.sum(q * np.log(q))


@right("spin_free_energy")
def clips(m, coupling, field, temperature):
    q = np.clip(np.r_[1 + m, 1 - m] / 2, 1e-12, 1)
    return -m @ np.triu(coupling) @ m - field @ m + temperature * np.sum(q * np.log(q))


@wrong("spin_sweep", "at once")
def is_parallel(m, coupling, field, temperature):
    return np.tanh((coupling @ m + field) / temperature)


@wrong("spin_sweep", "counted twice")
def doubles_the_neighbors(m, coupling, field, temperature):
    return solution.spin_sweep(m, 2 * coupling, field, temperature)


def step(c, m, coupling, field, temperature):
    return np.tanh((c * np.arctanh(m) + coupling @ m + field) / (temperature + c))


@wrong("spin_cccp_step", "not J")
def takes_the_eigenvalues_of_j(m, coupling, field, temperature):
    return step(max(0, np.linalg.eigvalsh(coupling).max() - temperature) / 2, m, coupling, field, temperature)


@wrong("spin_cccp_step", "largest in size")
def takes_the_norm(m, coupling, field, temperature):
    return step(max(0, np.linalg.norm(coupling, 2) - temperature) / 2, m, coupling, field, temperature)


@wrong("spin_cccp_step", "never negative")
def lets_the_shift_go_negative(m, coupling, field, temperature):
    return step((np.linalg.eigvalsh(-coupling).max() - temperature) / 2, m, coupling, field, temperature)


@wrong("spin_cccp_step", "fixed points change")
def only_raises_the_temperature(m, coupling, field, temperature):
    return np.tanh((coupling @ m + field) / ((np.linalg.eigvalsh(-coupling).max() + temperature) / 2))


@wrong("block_bound", "independent")
def ignores_the_blocks(model, blocks, temperature):
    return solution.block_bound(model, [[i] for block in blocks for i in block], temperature)


@wrong("block_bound", "not F")
def returns_the_free_energy(model, blocks, temperature):
    return -temperature * solution.block_bound(model, blocks, temperature)


@wrong("block_bound", "each edge once")
def counts_edges_from_both_ends(model, blocks, temperature):
    return solution.block_bound(model.replace(weights=2 * model.weights), blocks, temperature)


@right("block_bound")
def works_on_the_full_table(model, blocks, temperature):
    states = np.array(list(itertools.product(range(model.n_labels), repeat=model.n_nodes)))
    energy = model.node_costs[np.arange(model.n_nodes), states].sum(axis=1)
    energy += sum(model.edge_table(e)[states[:, i], states[:, j]] for e, (i, j) in enumerate(model.edges))
    joint = [states[:, block] @ model.n_labels ** np.arange(len(block)) for block in blocks]
    factors = np.array([np.full(len(states), 1 / (labels.max() + 1)) for labels in joint])
    for b in 20 * list(range(len(blocks))):
        weights = np.exp(-np.bincount(joint[b], energy * np.delete(factors, b, 0).prod(axis=0)) / temperature)
        factors[b] = (weights / weights.sum())[joint[b]]
    q = factors.prod(axis=0)
    return -q @ (energy / temperature + np.log(q))


@delegated("block_bound")
def calls_fit(model, blocks, temperature):
    return mt.meanfield.fit(model, temperature=temperature).log_z_bound
