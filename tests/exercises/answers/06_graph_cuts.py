"""Answers to sheet 6 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("06_graph_cuts")


@wrong("cuttable", "weights seem to be ignored")
def tests_the_table_alone(tables, weights):
    return solution.cuttable(tables, 1)


@wrong("cuttable", "Equality is allowed")
def is_strict(tables, weights):
    return ~solution.cuttable(tables, -weights)


@right("cuttable")
def loops(tables, weights):
    return [w * (a + d) <= w * (b + c) for ((a, b), (c, d)), w in zip(tables, weights)]


@wrong("to_network", "labels seem to be swapped")
def gives_the_source_label_one(model):
    return solution.to_network(model.replace(unary=model.unary[:, ::-1], pairwise=model.pairwise[..., ::-1, ::-1]))


@wrong("to_network", "constant is not")
def drops_the_constant(model):
    return solution.to_network(model)[0], 0


@wrong("to_network", "Agreeing has a cost")
def ignores_the_diagonal(model):
    return solution.to_network(model.replace(pairwise=model.pairwise * mt.potts(2)))


@wrong("to_network", "point the wrong way")
def reverses_the_arcs(model):
    return solution.to_network(model.replace(edges=model.edges[:, ::-1]))


@right("to_network")
def shares_each_edge_between_two_arcs(model):
    n = model.n_nodes
    capacity, costs = np.zeros((n + 2, n + 2)), model.node_costs.copy()
    for e, (i, j) in enumerate(model.edges):
        (a, b), (c, d) = model.edge_table(e)
        capacity[[i, j], [j, i]] += (b + c - a - d) / 2
        costs[i] += a, a + (c + d - a - b) / 2
        costs[j, 1] += (b + d - a - c) / 2
    capacity[:n, -1], capacity[-2, :n] = (costs + 100).T
    return [capacity.tolist(), -100 * n]


@delegated("to_network")
def records_a_flow(model):
    steps = mt.labeling.max_flow_steps(model)
    return steps.capacity, steps.constant


@wrong("best_jump", "choose together")
def decides_node_by_node(model, labels):
    for i in np.flatnonzero(labels < model.n_labels - 1):
        costs = model.node_costs[i] + sum(table[:, labels[j]] for j, table in model.bonds(i))
        labels[i] += costs[labels[i] + 1] < costs[labels[i]]
    return labels


@wrong("best_jump", "not symmetric")
def transposes_the_table(model, labels):
    return solution.best_jump(model.replace(pairwise=model.pairwise.T), labels)


@wrong("best_jump", "not the cut's own")
def returns_the_choices(model, labels):
    return solution.best_jump(model, labels) - labels


@right("best_jump")
def forbids_a_label_past_the_top(model, labels):
    unary = np.pad(model.unary, [(0, 0), (0, 1)], constant_values=np.inf)
    table = np.pad(model.pairwise, (0, 1), mode="edge")
    tables = [table[a : a + 2, b : b + 2] for a, b in labels[model.edges]]
    move = model.replace(unary=[costs[a : a + 2] for costs, a in zip(unary, labels)], pairwise=tables)
    return list(labels + mt.labeling.graph_cut(move).labels)


def depth_first_flow(capacity, may_undo=True, paths=np.inf):
    """Net flows, one unit at a time."""
    n, net = len(capacity), np.zeros_like(capacity)

    def push(i, seen):
        seen.add(i)
        for j in range(n):
            has_room = capacity[i, j] > (net[i, j] if may_undo else max(net[i, j], 0))
            if has_room and j not in seen and (j == n - 1 or push(j, seen)):
                net[i, j], net[j, i] = net[i, j] + 1, net[j, i] - 1
                return True
        return False

    while paths and push(n - 2, set()):
        paths -= 1
    return net


@wrong("maximum_flow", "undo earlier flow")
def has_no_reverse_arcs(capacity):
    return np.maximum(depth_first_flow(capacity, may_undo=False), 0)


@wrong("maximum_flow", "flow is negative")
def returns_net_flows(capacity):
    return depth_first_flow(capacity)


@wrong("maximum_flow", "less than the cheapest cut")
def stops_after_one_path(capacity):
    return np.maximum(depth_first_flow(capacity, paths=1), 0)


@right("maximum_flow")
def searches_depth_first(capacity):
    return np.maximum(depth_first_flow(capacity), 0).tolist()
