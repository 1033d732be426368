"""The checks of sheet 2. `pytest` runs them all, and `pytest -k site_update` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, expect_law, seeded, student_tasks

TASKS = {
    "field_from_data": {"points": 1},
    "site_update": {"points": 2},
    "triangular_sweep": {"points": 3},
    "log_z_by_sampling": {"points": 4, "allows": ["mt.ising.sample"]},
}
tasks = student_tasks(__file__)


def field_by_bayes(observed, lost, spurious):
    """A lone spin in the field h has the mean tanh(h), and that has to be its posterior mean."""
    channel = np.array([[1 - spurious, spurious], [lost, 1 - lost]])  # [true label, label seen]
    return np.arctanh([-1, 1] @ channel / channel.sum(axis=0))[mt.ising.to_labels(observed)]


def test_field_from_data():
    rng = seeded()
    observed, lost, spurious = (
        rng.permutation([-1, 1] * 6).reshape(3, 4),
        rng.uniform(0.25, 0.4),
        rng.uniform(0.02, 0.15),
    )
    wanted = field_by_bayes(observed, lost, spurious)
    mistakes = {
        "The field is twice too large: flipping s changes h·s by 2h.": 2 * wanted,
        "`lost` and `spurious` seem to be swapped.": field_by_bayes(observed, spurious, lost),
        "Each pixel's field depends on both error rates: compare P(seen | +1) with P(seen | −1).": np.where(
            observed == 1, field_by_bayes(observed, lost, lost), field_by_bayes(observed, spurious, spurious)
        ),
    }
    hint = "exp(h)/exp(−h) has to equal P(what was seen | +1) / P(what was seen | −1)."
    expect(tasks.field_from_data(observed, lost, spurious), wanted, mistakes, hint=hint)


def check_site(spins, site, coupling, field, temperature, rng):
    def law(coupling=coupling, field=field, temperature=temperature, periodic=False):
        model = mt.ising.model(spins.shape, coupling=coupling, field=field, periodic=periodic)
        return model.conditional(mt.ising.to_labels(spins), site, temperature=temperature)

    mistakes = {
        "A factor of 2 seems to be missing: the two signs differ in energy by 2b.": law(temperature=2 * temperature),
        "The temperature seems to be ignored.": law(temperature=1),
        "The field seems to be ignored.": law(field=0),
        "The coupling seems to be ignored.": law(coupling=1),
        "The sign seems to be reversed: a spin tends to follow its local field.": law()[::-1],
        "The lattice seems to wrap round, as a negative index does.": law(periodic=True),
    }
    draws = [tasks.site_update(spins, *site, coupling, field, temperature, rng) for _ in range(1200)]
    hint = "Draw from the conditional distribution, which does not depend on the spin's old value."
    expect_law(draws, law(), mistakes, states=[-1, 1], hint=hint)


def test_site_update():
    rng = seeded()
    for sign in 1, -1:
        spins, field = sign * np.array([[1, -1, 1, 1], [-1, 1, 1, 1], [-1, 1, -1, 1]]), np.full((3, 4), -9.0)
        spins[1, 2], field[1, 2] = 1, -sign * rng.uniform(2.3, 2.4)
        check_site(spins, (1, 2), 2.0, field, 3.0, rng)


def test_site_update_on_the_border():
    rng = seeded(1)
    spins = np.array([[1, 1, 1, -1], [1, -1, -1, 1], [-1, 1, 1, 1]])
    for corner in (0, 0), (2, 3):
        check_site(spins, corner, rng.uniform(0.65, 0.75), np.zeros((3, 4)), 2.0, rng)


def test_site_update_when_very_cold():
    rng = seeded(2)
    for sign in 1, -1:
        draws = [tasks.site_update(np.full((3, 3), sign), 1, 1, 1.0, np.zeros((3, 3)), 1e-4, rng) for _ in range(10)]
        hint = "exp seems to overflow when T is small: write the probability another way."
        expect(draws, [sign] * 10, {hint: [-sign] * 10}, hint=hint)


def sweep_law(start, coupling, temperature, diagonals=(1, 0), periodic=False, in_turn=True):
    """The chance of each state after one sweep from `start`, as a product of conditionals."""
    weights = coupling * np.broadcast_to([1, 1, *diagonals], (*start.shape, 4))
    model = mt.GridMRF(np.zeros((*start.shape, 2)), [[-1, 1], [1, -1]], weights, connectivity=8, periodic=periodic)
    ends, old = mt.exact.distribution(model).states.reshape(-1, start.size), mt.ising.to_labels(start).ravel()
    chances, sites = np.ones(len(ends)), np.arange(start.size)
    for i in sites:
        seen = np.where(in_turn & (sites < i), ends, old)
        taken, other = (np.where(sites == i, labels, seen) for labels in (ends, 1 - ends))
        chances /= 1 + np.exp((model.energy(taken) - model.energy(other)) / temperature)
    return chances


def test_triangular_sweep():
    rng = seeded()
    for start, coupling, T in ([[1, -1, 1], [1, 1, -1]], 1.5, 3.0), ([[1, 1], [1, -1], [1, 1]], -1.5, 3.0):
        start, T = np.array(start), T * rng.uniform(0.95, 1.05)
        mistakes = {
            "The diagonal bonds seem to be missing.": sweep_law(start, coupling, T, (0, 0)),
            "The diagonal seems to run the other way.": sweep_law(start, coupling, T, (0, 1)),
            "Both diagonals seem to be used.": sweep_law(start, coupling, T, (1, 1)),
            "The lattice seems to wrap round.": sweep_law(start, coupling, T, periodic=True),
            "Each site has to see its neighbors' newest values.": sweep_law(start, coupling, T, in_turn=False),
            "A factor of 2 seems to be missing from the exponent.": sweep_law(start, coupling, 2 * T),
        }
        states = mt.ising.to_spins(mt.exact.distribution(mt.ising.model(start.shape)).states)
        draws = [tasks.triangular_sweep(start, coupling, T, rng) for _ in range(1200)]
        hint = "Visit the sites row by row, and draw each from its conditional given its six neighbors."
        expect_law(draws, sweep_law(start, coupling, T), mistakes, states=states, hint=hint)


def log_z(coupling, field, temperature, periodic=False):
    model = mt.ising.model(field.shape, coupling=coupling, field=field, periodic=periodic)
    return mt.exact.infer(model, temperature=temperature).log_z


def test_log_z_by_sampling():
    rng = seeded()
    for shape, T in ((3, 16), 1.6), ((8, 4), 3.0):
        coupling, field = rng.uniform(-0.5, 1.5, (*shape, 2)), rng.uniform(-2, 2, shape)
        wanted, hot = log_z(coupling, field, T), field.size * np.log(2)
        mistakes = {
            "The start of the integral seems to be missing: Z is not 1 at β = 0.": wanted - hot,
            "The integral seems to have the wrong sign.": 2 * hot - wanted,
            "The lattice is open, but `mt.ising.sample` wraps round by default.": log_z(coupling, field, T, True),
            "The field seems to be left out.": log_z(coupling, 0 * field, T),
        }
        hint = "Average E at several values of β from 0 to 1/T, and integrate over β, not over T."
        expect(tasks.log_z_by_sampling(coupling, field, T, rng), wanted, mistakes, hint=hint, tol=0.015)
