"""The checks of sheet 7. `pytest` runs them all, and `pytest -k duality_gap` those of one task."""

import numpy as np

from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "periodic_divergence": {"points": 1},
    "duality_gap": {"points": 2},
    "color_dual_step": {"points": 3},
    "denoise_with_edge_weights": {"points": 4},
}
tasks = student_tasks(__file__)


def by_definition(right, down, shift=-1):
    """−Σ p·∇u for each picture u that is 1 at a single pixel."""
    pixels = np.eye(right.size).reshape(-1, *right.shape)
    products = right * (np.roll(pixels, shift, 2) - pixels) + down * (np.roll(pixels, shift, 1) - pixels)
    return -products.sum(axis=(1, 2)).reshape(right.shape)


def test_periodic_divergence():
    rng = seeded()
    for shape in (4, 6), (5, 3), (1, 4), (2, 1):
        right, down = rng.normal(size=(2, *shape))
        inner_right, inner_down = right.copy(), down.copy()
        inner_right[:, -1] = inner_down[-1] = 0
        mistakes = {
            "The adjoint of a forward difference is a backward one.": -by_definition(right, down, shift=1),
            "`right` and `down` seem to be swapped.": by_definition(down, right),
            "The lattice seems to be open, but it wraps round.": by_definition(inner_right, inner_down),
        }
        expect(tasks.periodic_divergence(right, down), by_definition(right, down), mistakes)


def differences(n):
    return np.diff(np.eye(n), axis=0)


def dual_value(p, f):
    """D(p), from a linear system for the best v."""
    v = np.linalg.solve(np.eye(len(f)), f - differences(len(f)).T @ p)
    return np.sum((v - f) ** 2) / 2 + np.sum(p * np.diff(v, axis=0))


def test_duality_gap():
    rng = seeded()
    for n in 8, 5, 2:
        (u, f), weights = rng.normal(size=(2, n)), rng.uniform(0.5, 2, n - 1)
        p = weights * rng.uniform(-1, 1, n - 1)
        energy = np.sum((u - f) ** 2) / 2 + np.sum(weights * np.abs(np.diff(u)))
        mistakes = {
            "The divergence seems to have the wrong sign.": energy - dual_value(-p, f),
            "D is the least over all v, not the value at v = u.": np.sum(weights * abs(np.diff(u)) - p * np.diff(u)),
            "Return the gap itself, not its share of the energy.": 1 - dual_value(p, f) / energy,
        }
        expect(tasks.duality_gap(u, p, f, weights), energy - dual_value(p, f), mistakes)


def test_duality_gap_of_a_field_that_is_too_large():
    rng = seeded()
    f, weights, signs = rng.normal(size=6), rng.uniform(0.5, 2, 5), rng.permutation([1, 1, -1, -1, 0])
    wanted = np.sum(weights * np.abs(np.diff(f))) - dual_value(signs * weights, f)
    hint = "A p beyond its edge's weight proves nothing: clip each one first."
    expect(tasks.duality_gap(f, 3.0 * signs, f, weights), wanted, hint=hint)


def ascent(p, f, step):
    """p plus a step up D, whose gradient central differences give exactly, since D is quadratic."""
    nudges = np.eye(p.size).reshape(-1, *p.shape)
    return p + step * np.reshape([dual_value(p + e, f) - dual_value(p - e, f) for e in nudges], p.shape) / 2


def test_color_dual_step_within_bounds():
    rng = seeded()
    for n, channels in (6, 3), (3, 2), (2, 1):
        p, f = rng.normal(size=(n - 1, channels)), rng.normal(size=(n, channels))
        mistakes = {
            "The step goes down D, but the dual is to be raised.": ascent(p, f, -0.2),
            "The gradient of D depends on p too, through the best v.": p + ascent(0 * p, f, 0.2),
        }
        hint = "Find the best v for this p, and differentiate at that v. A p[i] within its ball stays where it is."
        expect(tasks.color_dual_step(p, f, 100.0, 0.2), ascent(p, f, 0.2), mistakes, hint=hint)


def test_color_dual_step_projects():
    rng = seeded()
    p, f = rng.normal(size=(7, 3)) / 4, 3 * rng.normal(size=(8, 3))
    moved = ascent(p, f, 0.25)
    lengths = np.linalg.norm(moved, axis=1)
    weight = np.median(lengths)
    wanted = [row if length <= weight else row * weight / length for row, length in zip(moved, lengths)]
    mistakes = {
        "Clipping each channel projects on a cube, but the bound is a ball.": moved.clip(-weight, weight),
        "The projection seems to be missing.": moved,
    }
    expect(tasks.color_dual_step(p, f, weight, 0.25), wanted, mistakes, hint="Shorten each p[i] that is too long.")


def planted(rng, lengths):
    """(f, weights, answer): a staircase and a dual field that proves it optimal come first, and the data from them."""
    u = np.repeat(rng.permutation(len(lengths)) + rng.uniform(0, 0.5), lengths)
    weights, signs = rng.uniform(0.2, 3, len(u) - 1), np.sign(np.diff(u))
    p = weights * np.where(signs == 0, rng.uniform(-0.9, 0.9, len(signs)), signs)
    return u + differences(len(u)).T @ p, weights, u


def test_denoise_with_edge_weights():
    rng = seeded()
    for lengths in [2, 1, 3], [1, 1, 4, 2], [1]:
        f, weights, u = planted(rng, lengths)
        hint = "This is not the minimum. Does each edge use its own weight, and is the step short enough to converge?"
        expect(tasks.denoise_with_edge_weights(f, weights), u, hint=hint, tol=0.002)


def test_denoise_with_edge_weights_on_a_long_stair():
    f = np.r_[np.linspace(-1, 1, 28) * seeded().uniform(2, 3), 9, -9]
    hint = "A long stair converges slowly: go on until the duality gap is small, not for a fixed few steps."
    expect(tasks.denoise_with_edge_weights(f, np.r_[[50.0] * 27, 0, 0]), [0] * 28 + [9, -9], hint=hint, tol=0.002)
