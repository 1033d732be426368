"""The checks of sheet 6. `pytest` runs them all, and `pytest -k to_network` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "cuttable": {"points": 1},
    "to_network": {"points": 2},
    "best_jump": {"points": 3, "allows": ["mt.labeling.graph_cut"]},
    "maximum_flow": {"points": 4},
}
tasks = student_tasks(__file__)


def all_choices(n):
    return np.indices([2] * n).reshape(n, -1).T


@np.vectorize(signature="(k,k),()->()")
def is_accepted(table, weight):
    try:
        mt.labeling.graph_cut(mt.chain(np.zeros((2, 2)), table, weight))
    except ValueError:
        return False
    return True


def test_cuttable():
    rng = seeded()
    tables, weights = rng.integers(-2, 3, (40, 2, 2)), rng.choice([-2, -1, 0, 1, 3], 40)
    tables[:3], weights[:3] = [[[1, 2], [3, 4]], [[0, 1], [1, 0]], [[0, 3], [-1, 0]]], [1, -1, 1]
    mistakes = {
        "The weights seem to be ignored, but a negative one turns the inequality round.": is_accepted(tables, 1),
        "The inequality seems to be the wrong way round.": is_accepted(tables, -weights),
        "Equality is allowed: an arc may have the capacity 0.": ~is_accepted(tables, -weights),
    }
    hint = "Compare the sum of the two costs of agreeing with the sum of the two costs of disagreeing."
    expect(tasks.cuttable(tables, weights), is_accepted(tables, weights), mistakes, hint=hint)


def expect_network(model, hint):
    __tracebackhide__ = True
    answer, n = tasks.to_network(model), model.n_nodes
    assert isinstance(answer, tuple | list) and len(answer) == 2, "Return a pair: (capacity, constant)."
    capacity, constant = np.asarray(answer[0], float), answer[1]
    assert capacity.shape == (n + 2, n + 2), (
        f"The capacity should have the shape (N + 2, N + 2).\nIt has {capacity.shape}."
    )
    assert capacity.min() > -1e-9, (
        "A capacity is negative: take each node's lower cost off both, and add it to the constant."
    )
    states = all_choices(n)
    sides = np.c_[states, np.zeros(2**n), np.ones(2**n)]
    cuts, energies = np.einsum("si,ij,sj->s", 1 - sides, capacity, sides), model.energy(states)
    mistakes = {
        "The labels seem to be swapped: label 0 is the source's side.": model.energy(1 - states),
        "The cuts are right, but the constant is not.": cuts + constant if np.ptp(cuts - energies) < 1e-9 else [],
        "An arc between two nodes seems to point the wrong way.": model.replace(pairwise=model.pairwise.mT).energy(
            states
        ),
    }
    expect(cuts + constant, energies, mistakes, hint=hint)


def test_to_network():
    rng = seeded()
    unary, edges = rng.normal(size=(5, 2)), [(0, 1), (2, 1), (2, 3), (4, 0)]
    expect_network(mt.MRF(unary, [], mt.potts(2)), "The arc from the source to i is cut when x_i = 1.")
    one_way = mt.MRF(unary, edges, [[0, 2], [0.5, 0]], rng.uniform(0.5, 2, 4))
    expect_network(one_way, "The arc from i to j is cut when x_i = 0 and x_j = 1.")
    general = one_way.replace(pairwise=rng.uniform(-1, 1, (4, 2, 2)) + 2 * mt.potts(2))
    expect_network(general, "Agreeing has a cost here too: move V(0, 0) and V(1, 1) into the unary terms.")
    expect_network(
        general.replace(edges=[(0, 1), (0, 1), (1, 0), (3, 4)]), "An edge that is listed twice counts twice."
    )


def convex_model(rng, nodes, skew):
    difference = np.subtract.outer(range(5), range(5))
    edges = [(i, i + 1) for i in range(nodes - 1)] + [(3, 0), (5, 2)]
    unary, weights = 2 * rng.normal(size=(nodes, 5)), rng.uniform(0.2, 1, len(edges))
    return mt.MRF(unary, edges, difference**2 + skew * np.maximum(difference, 0), weights)


def expect_best_jump(model, labels, hint):
    __tracebackhide__ = True
    got = np.asarray(tasks.best_jump(model, labels))
    assert got.shape == labels.shape, f"Return one label for each node.\nThe answer has the shape {got.shape}."
    assert (got < 5).all() and (got[labels == 4] != 0).all(), "A node at K − 1 must keep its label."
    assert np.isin(got - labels, [0, 1]).all(), "Return the new labels, each the old one or 1 more, not the cut's own."
    reachable = np.isin(np.arange(5) - labels[:, None], [0, 1])
    best = mt.exact.infer(model.replace(unary=np.where(reachable, model.unary, np.inf))).energy
    expect(model.energy(got), best, hint=f"Another jump has a lower energy. {hint}")


def test_best_jump():
    rng = seeded()
    for _ in range(4):
        hint = "Each edge needs its own 2×2 table, weight included, and the nodes must choose together."
        expect_best_jump(convex_model(rng, 30, 0), rng.integers(4, size=30), hint)
    for _ in range(4):
        hint = "The table is not symmetric: its row is the label of the edge's first node."
        expect_best_jump(convex_model(rng, 30, 6), rng.integers(1, 3, size=30), hint)
    model = convex_model(rng, 8, 0)
    model = model.replace(unary=model.unary - 100 * (np.arange(5) == 0))
    expect_best_jump(model, np.array([4, 3, 4, 4, 2, 4, 3, 4]), "Take care of the nodes at K − 1.")


def expect_maximum_flow(capacity, hint):
    __tracebackhide__ = True
    flow, n = np.asarray(tasks.maximum_flow(capacity), float), len(capacity) - 2
    assert flow.shape == capacity.shape, f"Return the flow on every arc.\nThe answer has the shape {flow.shape}."
    assert flow.min() >= 0, "A flow is negative: report it on the arc that it really follows, and 0 on the reverse."
    assert (flow <= capacity).all(), "A flow exceeds its arc's capacity: sending against a flow reduces that flow."
    received = flow.sum(axis=0) - flow.sum(axis=1)
    assert np.allclose(received[:n], 0), "A node does not pass on what it receives."
    sides = np.c_[all_choices(n), np.zeros(2**n), np.ones(2**n)]
    cheapest_cut = (((1 - sides) @ capacity) * sides).sum(axis=1).min()
    expect(received[-1], cheapest_cut, hint=f"This is a flow, but less than the cheapest cut allows. {hint}")


def test_maximum_flow():
    rng = seeded()
    for _ in range(6):
        capacity = rng.integers(1, 9, (9, 9)) * (rng.random((9, 9)) < 0.45) * (1 - np.eye(9, dtype=int))
        expect_maximum_flow(capacity, "Go on until no path is left, counting those that undo earlier flow.")


def test_maximum_flow_that_must_be_undone():
    # The short way, s → 0 → 1 → t, blocks both long ones.
    capacity = np.zeros((8, 8), int)
    for path in [6, 0, 1, 7], [0, 2, 3, 7], [6, 4, 5, 1]:
        capacity[path[:-1], path[1:]] = 3
    expect_maximum_flow(capacity, "A later path must be able to undo earlier flow: give the reverse arcs what is sent.")
