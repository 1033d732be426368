"""The checks of sheet 11. `pytest` runs them all, and `pytest -k runner_up` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "runner_up": {"points": 1},
    "cone_transform": {"points": 2},
    "angle_mode": {"points": 3},
    "best_apart": {"points": 4},
}
tasks = student_tasks(__file__)


def random_chain(rng, nodes, labels):
    return mt.chain(rng.normal(size=(nodes, labels)), rng.normal(size=(labels, labels)))


def test_runner_up():
    rng = seeded()
    for nodes, labels in (5, 3), (4, 4), (6, 2), (3, 5), (1, 3):
        model = random_chain(rng, nodes, labels)
        best, second = np.sort(mt.exact.distribution(model).energies)[:2]
        mistakes = {"This is the best energy, which every row holds once.": best}
        expect(tasks.runner_up(mt.trees.max_product(model).max_marginals), second, mistakes)


def test_runner_up_with_a_tie():
    best = seeded().normal()
    table = best + np.array([[0, 2, np.inf], [1, 0, 0]])
    expect(tasks.runner_up(table), best, hint="Two labelings tie for best here, so the second is as good.")


def by_every_pair(costs, spring):
    steps = np.arange(len(costs))
    return (costs + spring(steps[:, None] - steps)).min(axis=1)


def check_cone(costs, slope, cap):
    def spring(stretch):
        return np.minimum(slope * np.abs(stretch), cap)

    mistakes = {
        "The cap seems to be ignored.": lambda d: slope * np.abs(d),
        "Costs seem to travel to the right only.": lambda d: np.where(d >= 0, spring(d), cap),
        "Costs seem to travel to the left only.": lambda d: np.where(d <= 0, spring(d), cap),
        "Costs seem to travel one step only.": lambda d: np.where(np.abs(d) <= 1, spring(d), cap),
    }
    wanted = by_every_pair(costs, spring)
    mistakes = {message: by_every_pair(costs, wrong) for message, wrong in mistakes.items()}
    mistakes["The cap limits the spring, not the message."] = np.minimum(wanted, cap)
    expect(tasks.cone_transform(costs, slope, cap), wanted, mistakes)


def test_cone_transform():
    rng = seeded()
    for n in 60, 45, 2, 1:
        costs = rng.uniform(5, 12, n)
        costs[rng.integers(n // 3, 2 * n // 3 + 1)] = rng.uniform(1, 2)
        check_cone(costs, rng.uniform(0.4, 0.6), rng.uniform(2.5, 3))
        check_cone(np.where(costs > costs.mean(), np.inf, costs), rng.uniform(0.4, 0.6), rng.uniform(2.5, 3))


def test_cone_transform_on_a_long_line():
    n = 200_000
    costs, source = np.full(n, 500.0), seeded().integers(n)
    costs[source] = 0
    expect(tasks.cone_transform(costs, 0.001, 80.0), np.minimum(0.001 * np.abs(np.arange(n) - source), 80))


def climb_on_a_line(points, start, bandwidth, steps=300):
    found = mt.modes.mean_shift(points, bandwidth, starts=[start], tol=1e-11, max_iter=steps, backend="reference")
    return found.modes[0]


def test_angle_mode():
    rng = seeded()
    for center, start in (150, 185), (352, 25), (8, 335):
        angles = np.r_[rng.normal(center, 12, 200), rng.normal(center + 140, 12, 100), start] % 360
        unrolled, bandwidth = np.r_[angles - 360, angles, angles + 360], rng.uniform(22, 28)
        wanted = climb_on_a_line(unrolled, start, bandwidth)
        mistakes = {
            "This is one step: repeat until the angle stays put.": climb_on_a_line(unrolled, start, bandwidth, 1) % 360,
            "Angles on either side of 0 seem to count as far apart.": climb_on_a_line(angles, start, bandwidth),
            "The result must be brought back to between 0 and 360.": wanted,
        }
        expect(tasks.angle_mode(angles, float(start), bandwidth), wanted % 360, mistakes, tol=1e-6)


def energy_apart(model, labels, distance):
    x = np.asarray(tasks.best_apart(model.unary, model.pairwise, labels, distance))
    assert x.shape == labels.shape, f"Return one label for each node.\nThe shape is {x.shape}."
    assert np.isin(x, range(model.n_labels)).all(), f"Labels run from 0 to K − 1.\nGot {x}."
    changed = np.sum(x != labels)
    assert changed >= distance, f"Too few nodes differ from `labels`.\n{changed} do, and {distance} must."
    return model.energy(x)


def test_best_apart():
    rng = seeded()
    for case in range(12):
        model = random_chain(rng, *[(6, 3), (7, 2), (1, 3)][case % 3])
        law = mt.exact.distribution(model)
        labels = law.states[law.energies.argmin() if case % 2 else rng.integers(len(law.states))]
        changes = np.sum(law.states != labels, axis=1)
        for distance in range(model.n_nodes + 1):
            exactly = law.energies[changes == distance].min()
            mistakes = {"More than `distance` nodes may differ, if that is cheaper.": exactly}
            hint = "A labeling that is as far away has a lower energy. Is the table read as [x_i, x_(i+1)]?"
            expect(energy_apart(model, labels, distance), law.energies[changes >= distance].min(), mistakes, hint=hint)


def test_best_apart_on_a_long_chain():
    model = random_chain(seeded(), 40, 3)
    labels = mt.trees.max_product(model).labels
    for penalty in 0.5, 2, 50:
        # A penalty on agreeing finds the best labeling for some distance, though not for one that we choose.
        other = mt.trees.diverse_best(model, 2, penalty).labels[1]
        energy = energy_apart(model, labels, int(np.sum(other != labels)))
        expect(energy, model.energy(other), hint="A labeling that is as far away has a lower energy.")
