"""The checks of sheet 5. `pytest` runs them all, and `pytest -k schedule` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "adaptive_weights": {"points": 1},
    "schedule": {"points": 2},
    "steepest_icm": {"points": 3},
    "best_row": {"points": 4},
}
tasks = student_tasks(__file__)


def check_weights(image, hint):
    answer = tasks.adaptive_weights(image)
    assert isinstance(answer, tuple | list) and len(answer) == 2, "Return a pair of arrays, (across, down)."
    distances = -1000 * np.log(mt.contrast_weights(1.0 * image, 1, 0.001).clip(1e-300))
    parts = distances[:, :-1, 0], distances[:-1, :, 1]
    everywhere = np.concatenate(parts, axis=None)
    for got, part in zip(answer, parts):
        wanted = np.exp(-0.5 * part**2 / np.mean(everywhere**2))
        mistakes = {
            "The 2 in exp(−d/(2m)) seems to be missing.": wanted**2,
            "The distance seems not to be squared.": np.exp(-0.5 * part / everywhere.mean()),
            "Each direction seems to have its own mean.": np.exp(-0.5 * part**2 / np.mean(part**2)),
        }
        expect(got, wanted, mistakes, hint=hint, tol=1e-6)


def test_adaptive_weights():
    for shape in (4, 7, 3), (5, 2, 1):
        check_weights(seeded().random(shape), "Add the squares over the channels, and take one mean over all edges.")


def test_adaptive_weights_of_bytes():
    image = seeded().integers(256, size=(4, 5, 3), dtype=np.uint8)
    check_weights(image, "Arithmetic on uint8 wraps round: convert the picture to float first.")


def test_adaptive_weights_of_a_constant_picture():
    for got, shape in zip(tasks.adaptive_weights(np.full((3, 4, 3), 0.5)), [(3, 3), (2, 4)]):
        expect(got, np.ones(shape), hint="In a constant picture m is 0, and every weight should be 1.")


def test_schedule():
    rng = seeded()
    for sweeps in 7, 2, 300:
        barrier, first, last = rng.uniform([0.5, 0.2, 0.01], [20, 0.45, 0.05])
        got = tasks.schedule(sweeps, barrier, first, last)
        assert np.shape(got) == (sweeps,), f"Return one temperature for each sweep.\nThe shape is {np.shape(got)}."
        temperatures = np.asarray(got, float)
        assert (temperatures > 0).all(), "Every temperature must be positive."
        node = mt.MRF([[0, barrier]], [], mt.potts(2))
        for temperature, chance, end in (temperatures[0], first, "first"), (temperatures[-1], last, "last"):
            mistakes = {
                "exp(−barrier/T) is Metropolis's chance; Gibbs divides by both labels' weights.": chance / (1 + chance)
            }
            hint = f"At the {end} temperature, the dearer label does not have the probability `{end}`."
            expect(node.conditional([0], 0, temperature=temperature)[1], chance, mistakes, hint=hint)
        ratios = temperatures[1:] / temperatures[:-1]
        expect(
            ratios,
            np.full(sweeps - 1, ratios.mean()),
            hint="The ratio of each temperature to the last should be fixed.",
        )


def as_labels(got, count, k):
    assert np.shape(got) == (count,), f"Return {count} labels.\nThe shape is {np.shape(got)}."
    assert np.isin(got, range(k)).all(), f"Each label should be a whole number from 0 to {k - 1}."
    return np.asarray(got, int)


def best_change(model, x):
    changed = [x] + [np.where(np.arange(len(x)) == i, a, x) for i in range(len(x)) for a in range(model.n_labels)]
    return changed[np.argmin(model.energy(changed))]


def test_steepest_icm():
    rng = seeded()
    for _ in range(12):
        edges = [rng.choice(9, 2, replace=False) for _ in range(18)]
        model = mt.MRF(rng.normal(size=(9, 3)), edges, rng.normal(size=(18, 3, 3)), rng.uniform(0.5, 2, 18))
        path = [rng.integers(3, size=9)]
        while not np.array_equal(following := best_change(model, path[-1]), path[-1]):
            path.append(following)
        got = as_labels(tasks.steepest_icm(model, path[0]), 9, 3)
        assert not any(np.array_equal(got, x) for x in path[:-1]), "It stops too early: go on until no change helps."
        assert np.array_equal(best_change(model, got), got), (
            "One more change would lower the energy. Does a node's field have its unary cost and each edge once, "
            "with the node's own label indexing the table's rows?"
        )
        hint = "This is a local minimum, but not the steepest way down: make only the one change with the largest gain."
        expect(got, path[-1], hint=hint)


def check_row(model, labels, row, hint):
    got, (rows, columns) = labels.copy(), model.shape
    got[row] = as_labels(tasks.best_row(model, labels, row), columns, model.n_labels)
    held = model.condition({(r, c): labels[r, c] for r in range(rows) for c in range(columns) if r != row})
    excess = model.energy(got) - mt.exact.infer(held).energy
    assert excess < 1e-9, f"{hint}\nFor row {row} of {rows}, the energy is {excess:.3g} above the lowest."


def random_grid(rng, rows, columns, down=1):
    weights = rng.uniform(0.3, 2, (rows, columns, 2)) * [1, down]
    model = mt.GridMRF(rng.normal(size=(rows, columns, 4)), rng.normal(size=(4, 4)), weights)
    return model, rng.integers(4, size=(rows, columns))


def test_best_row():
    rng = seeded()
    for columns in 1, 2, 7, 7, 60, 60:
        hint = "Even with no other rows this is not the best. Trace the best choices back from the last column."
        check_row(*random_grid(rng, 1, columns), 0, hint)


def test_best_row_between_others():
    rng = seeded(1)
    for _ in range(2):
        hint = "The rows above and below seem to be miscounted: the upper site's label indexes the table's rows."
        check_row(*random_grid(rng, 3, 30), 1, hint)
    for row in 0, 2:
        check_row(*random_grid(rng, 3, 30, down=3), row, "The first row has no row above it, and the last none below.")
