"""Answers to sheet 1 that students might give."""

import itertools

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("01_fields")


@wrong("lattice_energy", "counted twice")
def visits_all_four_neighbors(labels, unary, across, down):
    return solution.lattice_energy(labels, unary, 2 * across, 2 * down)


@wrong("lattice_energy", "wrap round")
def rolls(labels, unary, across, down):
    cuts = [np.sum(labels != np.roll(labels, 1, axis)) for axis in (0, 1)]
    return solution.lattice_energy(labels, unary, 0, 0) + down * cuts[0] + across * cuts[1]


@wrong("lattice_energy", "swapped")
def mixes_up_the_axes(labels, unary, across, down):
    return solution.lattice_energy(labels, unary, down, across)


@right("lattice_energy")
def loops(labels, unary, across, down):
    total = 0.0
    for (r, c), label in np.ndenumerate(labels):
        total += unary[r][c][label]
        total += across * (c > 0 and label != labels[r, c - 1]) + down * (r > 0 and label != labels[r - 1, c])
    return float(total)


@delegated("lattice_energy")
def builds_a_grid(labels, unary, across, down):
    return mt.GridMRF(unary, mt.potts(unary.shape[2]), np.ones((*labels.shape, 2)) * [across, down]).energy(labels)


@wrong("log_z_without_edges", "overflow or underflow")
def one_shift_for_all_nodes(unary, temperature):
    sums = np.exp((unary.min() - unary) / temperature).sum(axis=1)
    return np.log(sums).sum() - len(unary) * unary.min() / temperature


@wrong("log_z_without_edges", "add the logarithms")
def multiplies_first(unary, temperature):
    lowest = unary.min(axis=1, keepdims=True)
    return np.log(np.exp((lowest - unary) / temperature).sum(axis=1).prod()) - lowest.sum() / temperature


@wrong("log_z_without_edges", "temperature seems to be ignored")
def forgets_the_temperature(unary, temperature):
    return solution.log_z_without_edges(unary, 1)


@right("log_z_without_edges")
def by_logaddexp(unary, temperature):
    unary /= -temperature
    return np.logaddexp.reduce(unary, axis=1).sum()


@delegated("log_z_without_edges")
def infers_each_node(unary, temperature):
    models = (mt.MRF([costs], [], mt.potts(len(costs))) for costs in unary)
    return sum(mt.exact.infer(model, temperature=temperature).log_z for model in models)


def local_energies(model, labels, node):
    return model.node_costs[node] + sum(table[:, labels[k]] for k, table in model.bonds(node))


@wrong("pair_conditional", "not independent")
def multiplies_two_conditionals(model, labels, i, j, temperature):
    weights = np.exp(-np.add.outer(local_energies(model, labels, i), local_energies(model, labels, j)) / temperature)
    return weights / weights.sum()


@wrong("pair_conditional", "counted twice")
def counts_the_edge_from_both_ends(model, labels, i, j, temperature):
    between = np.isin(model.edges, [i, j]).all(axis=1)
    return solution.pair_conditional(model.replace(weights=model.weights * (1 + between)), labels, i, j, temperature)


@right("pair_conditional")
def tries_each_pair(model, labels, i, j, temperature):
    energies = np.zeros((model.n_labels, model.n_labels))
    for labels[i], labels[j] in np.ndindex(energies.shape):
        pairs = sum(model.edge_table(e)[labels[m], labels[n]] for e, (m, n) in enumerate(model.edges))
        energies[labels[i], labels[j]] = model.unary[np.arange(model.n_nodes), labels].sum() + pairs
    weights = np.exp((energies.min() - energies) / temperature)
    return (weights / weights.sum()).tolist()


@delegated("pair_conditional")
def asks_the_model(model, labels, i, j, temperature):
    return np.outer(*(model.conditional(labels, node, temperature=temperature) for node in (i, j)))


def edges_where(dependent, joint):
    """`dependent` gets the table with the two nodes on its first two axes, and the rest on a third."""
    pairs = itertools.combinations(range(joint.ndim), 2)
    tables = {(i, j): np.moveaxis(joint, (i, j), (0, 1)).reshape(joint.shape[i], joint.shape[j], -1) for i, j in pairs}
    return [pair for pair, table in tables.items() if dependent(table)]


def conditional_and_product(table):
    given = table / table.sum(axis=(0, 1))
    return given, given.sum(axis=1, keepdims=True) * given.sum(axis=0, keepdims=True)


def does_not_factor(table):
    return np.abs(np.log(np.divide(*conditional_and_product(table)))).max() > 1e-6


@wrong("markov_graph", "condition on the rest")
def sums_out_the_rest(joint):
    return edges_where(lambda table: does_not_factor(table.sum(axis=2)), joint)


@wrong("markov_graph", "look at them all")
def fixes_the_rest_at_zero(joint):
    return edges_where(lambda table: does_not_factor(table[..., 0]), joint)


@wrong("markov_graph", "compare logarithms")
def compares_probabilities(joint):
    return edges_where(lambda table: not np.allclose(*conditional_and_product(table)), joint)


@right("markov_graph")
def by_the_definition(joint):
    return np.array(edges_where(does_not_factor, joint)[::-1])
