"""The checks of sheet 10. `pytest` runs them all, and `pytest -k sample_bridge` those of one task."""

import itertools

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, expect_law, seeded, student_tasks

TASKS = {
    "message_to_first": {"points": 1},
    "sample_bridge": {"points": 2},
    "best_with_few_changes": {"points": 3},
    "ring_marginals": {"points": 4, "allows": ["mt.trees.sum_product", "result.marginals"]},
}
tasks = student_tasks(__file__)


def free_energies(rows, temperature):
    """−T·log Z of a lone node, for each row of unary costs."""
    nodes = (mt.MRF([row], [], mt.potts(len(row))) for row in rows)
    return np.array([-temperature * mt.trees.sum_product(node, temperature=temperature).log_z for node in nodes])


def test_message_to_first():
    rng = seeded()
    for temperature in 0.6, 1.0, 2.5:
        costs, table = rng.normal(size=4), rng.normal(size=(4, 4))
        wanted = free_energies(table + costs, temperature)
        mistakes = {
            "The table is read the wrong way round: sum over its columns.": free_energies(table.T + costs, temperature),
            "`costs` belong to the sender, whose label is b.": free_energies(table + costs[:, None], temperature),
            "The temperature seems to be ignored.": free_energies(table + costs, 1),
            "The factor T before the logarithm seems to be missing.": wanted / temperature,
            "This is the minimum; the soft minimum counts every label.": (table + costs).min(axis=1),
        }
        expect(tasks.message_to_first(costs, table, temperature), wanted, mistakes)


def test_message_to_first_at_large_costs():
    rng = seeded()
    costs, table = rng.normal(size=5) - 2000, rng.normal(size=(3, 5)) + rng.permutation([0, 3000, 7000])[:, None]
    hint = "exp seems to overflow or underflow: measure each row from that row's own lowest sum."
    expect(tasks.message_to_first(costs, table, 2.0), free_energies(table + costs, 2), hint=hint)


def bridge(transition, start, end, steps, rng):
    __tracebackhide__ = True
    path = np.asarray(tasks.sample_bridge(transition, start, end, steps, rng))
    assert path.shape == (steps + 1,), f"The path must have steps + 1 states, both ends included.\nGot {path}"
    assert path[0] == start and path[-1] == end, f"The path must go from `start` to `end`.\nGot {path}"
    return path


def path_law(paths, transition, counted=slice(None)):
    weights = transition[paths[:, :-1], paths[:, 1:]][:, counted].prod(axis=1)
    return weights / weights.sum()


def test_sample_bridge():
    rng = seeded()
    names = rng.permutation(3)
    transition = np.array([[0.35, 0.6, 0.05], [0.1, 0.3, 0.6], [0.2, 0.1, 0.7]])[np.ix_(names, names)]
    start, end = names.argsort()[[0, 1]]
    paths = np.array([(start, *middle, end) for middle in itertools.product(range(3), repeat=2)])
    wanted = path_law(paths, transition)
    grid = wanted.reshape(3, 3)
    mistakes = {
        "The end seems to be pasted on, but it must weigh on every step.": path_law(paths, transition, slice(-1)),
        "The transitions seem to be read the wrong way round.": path_law(paths, transition.T),
        "The states seem to be drawn apart: draw each given the one before.": np.outer(
            grid.sum(1), grid.sum(0)
        ).ravel(),
    }
    hint = "Weigh each next state by the chance of reaching the end from it, in the steps that are left."
    expect_law([bridge(transition, start, end, 3, rng) for _ in range(1500)], wanted, mistakes, states=paths, hint=hint)


def test_sample_bridge_to_an_unlikely_end():
    rng, transition = seeded(), 0.999 * np.eye(12) + 0.001 * np.roll(np.eye(12), 1, axis=1)
    bridge(transition, 3, 4, 1, rng)
    for steps in 10, 11, 50:
        path = bridge(transition, 4, 2, steps, rng)
        assert transition[path[:-1], path[1:]].all(), f"The path takes a step of probability 0.\nGot {path}"


def expect_cost(unary, changes, lowest):
    __tracebackhide__ = True
    labels = np.asarray(tasks.best_with_few_changes(unary, changes))
    assert labels.shape == (len(unary),), f"Return one label for each node.\nGot {labels}"
    assert np.isin(labels, range(unary.shape[1])).all(), f"Labels run from 0 to K − 1.\nGot {labels}"
    used, cost = np.count_nonzero(np.diff(labels)), unary[np.arange(len(unary)), labels.astype(int)].sum()
    assert used <= changes, f"The label changes too often.\n{used} times, where {changes} are allowed"
    hint = "A cheaper labeling exists: keep the best cost for each label and each number of changes so far."
    if used == changes and len(unary) > 1 and cost > lowest(changes - 1) + 1e-9:
        hint = "The labeling need not use all the changes that are allowed."
    elif used < changes and np.isclose(cost, lowest(changes - 1)):
        hint = "One change too few seems to be allowed."
    assert cost <= lowest(changes) + 1e-9, f"{hint}\nIts cost is {cost:.4f}, and the lowest is {lowest(changes):.4f}"


def listed_costs(unary):
    states = np.indices((unary.shape[1],) * len(unary)).reshape(len(unary), -1).T
    costs, used = unary[np.arange(len(unary)), states].sum(axis=1), np.count_nonzero(np.diff(states), axis=1)
    return lambda changes: costs[used <= changes].min(initial=np.inf)


def test_best_with_few_changes():
    rng = seeded()
    for nodes, labels in [(7, 3)] * 8 + [(1, 3), (5, 1)]:
        unary = rng.normal(size=(nodes, labels))
        lowest = listed_costs(unary)
        for changes in 2, 1, 0, 3, 6:
            expect_cost(unary, changes, lowest)


def test_best_with_few_changes_on_a_long_chain():
    rng = seeded()
    unary = rng.normal(size=(200, 4))
    for price in 3, 6:  # the best labeling at some price for a change is also the best with its number of changes
        best = mt.trees.max_product(mt.chain(unary, mt.potts(4), price)).labels
        changes, cost = np.count_nonzero(np.diff(best)), unary[np.arange(200), best].sum()
        expect_cost(unary, changes, {changes: cost, changes - 1: np.inf}.get)


def ring(unary, table, closed=True):
    nodes = np.arange(len(unary))
    return mt.MRF(unary, np.stack([nodes, np.roll(nodes, -1)], axis=1), table, np.where(nodes == nodes[-1], closed, 1))


def test_ring_marginals():
    rng = seeded()
    for nodes, labels in (4, 3), (3, 2), (6, 4):
        unary, table = rng.normal(size=(nodes, labels)), rng.normal(size=(labels, labels)) + mt.potts(labels)
        model = ring(unary, table)
        given = np.array([mt.exact.infer(model, evidence={0: a}).marginals for a in range(labels)])
        mistakes = {
            "The edge that closes the ring seems to be left out.": mt.exact.infer(ring(unary, table, False)).marginals,
            "The table is read the wrong way round.": mt.exact.infer(ring(unary, table.T)).marginals,
            "The labels of the clamped node are not equally likely: weigh each by its Z.": given.mean(axis=0),
        }
        hint = "Clamp a node to each label in turn. Its two edges, and its own cost, all count toward that label's Z."
        expect(tasks.ring_marginals(unary, table), mt.exact.infer(model).marginals, mistakes, hint=hint)


def test_ring_marginals_on_a_long_ring():
    rng = seeded()
    unary, table = rng.normal(size=(150, 3)) + 8, rng.normal(size=(3, 3)) + 7 * mt.potts(3)
    hint = "Z does not fit in a float here: compare the logarithms, and take the largest off before exp."
    expect(tasks.ring_marginals(unary, table), mt.exact.infer(ring(unary, table)).marginals, hint=hint)
