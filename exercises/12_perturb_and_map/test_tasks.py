"""The checks of sheet 12. `pytest` runs them all, and `pytest -k gumbel_max` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, expect_law, seeded, student_tasks

TASKS = {
    "gumbel_max": {"points": 1},
    "winning_interval": {"points": 2},
    "log_z_bound": {"points": 3, "allows": ["mt.labeling.graph_cut"]},
    "clamped_bound": {"points": 4, "allows": ["mt.labeling.graph_cut", "model.condition"]},
}
tasks = student_tasks(__file__)


def test_gumbel_max():
    rng = seeded()
    costs = rng.permutation([0, 1, 3, 6, np.inf])
    labels = tasks.gumbel_max(np.tile(costs, (6000, 1)), 2.0, rng)
    assert np.shape(labels) == (6000,), f"Return one label for each row.\nThe answer has the shape {np.shape(labels)}."
    assert len(set(labels)) > 1, "All rows give one label: every entry of every row needs noise of its own."
    mistakes = {
        "The temperature seems to be ignored.": np.exp(-costs),
        "The noise is multiplied by T.": np.exp(-2 * costs),
    }
    expect_law(labels, np.exp(-costs / 2), mistakes, hint="Use Gumbel noise, and subtract it from the costs.")


def test_gumbel_max_at_large_costs():
    rng = seeded(1)
    labels = tasks.gumbel_max(np.tile([[5000, 5000.5], [-3000.5, -3001]], (1000, 1)), 0.5, rng)
    for row, law in enumerate([[np.e, 1], [1, np.e]]):
        expect_law(labels[row::2], law, hint="Each row has a law of its own, and the costs must not go through exp.")


def expect_interval(features, y, w, direction, hint):
    __tracebackhide__ = True
    got, places = tasks.winning_interval(features, y, w, direction), np.linspace(-20, 20, 801)
    if got is not None:
        assert np.shape(got) == (2,), "Return a pair (low, high), or None."
        assert not np.isnan(got).any(), (
            "An end is NaN: y is not its own rival, and a parallel boundary has no crossing."
        )
        assert got[0] <= got[1], "low is above high: return None if y never wins."
        near_ends = [end + step for end in got if np.isfinite(end) for step in (-1e-6, 1e-6)]
        places = np.r_[places, near_ends, -1e7, 1e7]
    wins = mt.perturb.LinearModel(features).best(w + places[:, None] * direction) == y
    inside = np.zeros_like(wins) if got is None else (got[0] <= places) & (places <= got[1])
    t = (wins != inside).argmax()
    assert wins[t] == inside[t], f"{hint}\nAt t = {places[t]:.7g}, y {'wins' if wins[t] else 'loses'}; you gave {got}."


def test_winning_interval():
    rng = seeded()
    on_a_parabola = np.array([(a, -a * a) for a in range(-2, 3)])
    hint = "y must beat every rival: each gives a lower or an upper limit on t, by the sign of its slope."
    for y in 2, 1, 3, 0, 4:
        expect_interval(on_a_parabola, y, rng.uniform(0.5, 2, 2), np.array([1, 0]), hint)
    expect_interval(on_a_parabola, 2, -rng.uniform(0.5, 2, 2), np.array([1, 0]), hint)


def test_winning_interval_along_a_boundary():
    rng, square = seeded(), np.array([(0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 1, 1)])
    hint = "A rival whose score keeps pace with y's is either always behind or always ahead."
    for direction in [1, 0, 0], [1, -1, 0], [0, 0, 0]:
        w = rng.normal(size=3)
        for y in range(4):
            expect_interval(square, y, w, np.array(direction), hint)


def small_model(rng):
    return mt.MRF(rng.normal(size=(6, 2)), [(0, 1), (2, 1), (2, 3), (3, 0), (3, 4), (4, 5)], [[0, 3], [1, 0.5]])


def scores(model, noise, temperature=1.0):
    """The states, and the perturbed score of each in each sample."""
    states = mt.exact.distribution(model).states
    return states, noise[:, np.arange(model.n_nodes), states].sum(axis=2) - model.energy(states) / temperature


def test_log_z_bound():
    rng = seeded()
    model, gumbels = small_model(rng), rng.gumbel(size=(8, 6, 2))
    noise, uniforms = gumbels - np.euler_gamma, np.exp(-np.exp(-gumbels))
    for temperature in 1.0, 2.5:
        answer = tasks.log_z_bound(model, uniforms, temperature)
        assert np.shape(answer) == (2,), "Return a pair: (estimate, standard error)."
        values = scores(model, noise, temperature)[1].max(axis=1)
        mistakes = {
            "The noise must have mean zero: subtract Euler's constant.": values.mean() + 6 * np.euler_gamma,
            "The noise seems to have the wrong sign.": scores(model, -noise, temperature)[1].max(axis=1).mean(),
            "The temperature seems to be ignored.": scores(model, noise)[1].max(axis=1).mean(),
            "The minimum energy must be divided by T.": temperature * values.mean(),
            "Noise on the costs is multiplied by T.": scores(model, noise / temperature, temperature)[1]
            .max(axis=1)
            .mean(),
        }
        expect(
            answer[0], values.mean(), mistakes, hint="A sample's value is that of the perturbed energy, noise included."
        )
        mistakes = {
            "This is the spread of one value; the mean's is smaller by √n.": values.std(ddof=1),
            "Take the variance with n − 1.": values.std() / np.sqrt(8),
        }
        expect(answer[1], values.std(ddof=1) / np.sqrt(8), mistakes, hint="The standard error is not right.")


def best_for_each_clamping(model, nodes, noise):
    states, perturbed = scores(model, noise)
    groups = states[:, nodes] @ 2 ** np.arange(len(nodes))
    return np.array([perturbed[:, groups == group].max(axis=1) for group in range(2 ** len(nodes))])


def test_clamped_bound():
    rng = seeded()
    model, noise = small_model(rng), rng.gumbel(-np.euler_gamma, size=(5, 6, 2))
    for nodes in [3], [4, 1], []:
        best = best_for_each_clamping(model, nodes, noise * ~np.isin(range(6), nodes)[:, None])
        mistakes = {
            "The parts of Z add up, and their logarithms do not.": best.mean(axis=1).sum(),
            "Every labeling of `nodes` adds to Z, not only the best.": best.mean(axis=1).max(),
            "Average over the samples first, and only then sum the parts.": np.log(np.exp(best).sum(axis=0)).mean(),
            "The clamped nodes get no noise.": np.log(
                np.exp(best_for_each_clamping(model, nodes, noise).mean(1)).sum()
            ),
        }
        hint = "The edges at a clamped node still count, and so does its own cost."
        expect(tasks.clamped_bound(model, nodes, noise), np.log(np.exp(best.mean(axis=1)).sum()), mistakes, hint=hint)


def test_clamped_bound_at_large_costs():
    rng = seeded()
    model = mt.chain(rng.normal(size=(3, 2)) + 2000, mt.potts(2))
    hint = (
        "exp seems to underflow: add the parts in the log domain. With every node clamped, the bound is log Z itself."
    )
    expect(tasks.clamped_bound(model, [0, 1, 2], rng.gumbel(size=(2, 3, 2))), mt.exact.infer(model).log_z, hint=hint)
