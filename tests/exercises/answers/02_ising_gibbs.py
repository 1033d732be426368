"""Answers to sheet 2 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("02_ising_gibbs")


@wrong("field_from_data", "twice too large")
def takes_the_whole_log_ratio(observed, lost, spurious):
    return 2 * solution.field_from_data(observed, lost, spurious)


@wrong("field_from_data", "both error rates")
def one_rate_for_each_color(observed, lost, spurious):
    rate = np.where(observed == 1, lost, spurious)
    return observed * np.log((1 - rate) / rate) / 2


@wrong("site_update", "factor of 2")
def logistic_of_b(spins, row, column, coupling, field, temperature, rng):
    return solution.site_update(spins, row, column, coupling, field, 2 * temperature, rng)


@wrong("site_update", "wrap round")
def wraps(spins, row, column, coupling, field, temperature, rng):
    around = solution.neighbor_sum(np.pad(spins, 1, "wrap"), row + 1, column + 1, solution.SQUARE)
    return solution.toss(coupling * around + field[row, column], temperature, rng)


@wrong("site_update", "field seems to be ignored")
def forgets_the_field(spins, row, column, coupling, field, temperature, rng):
    return solution.site_update(spins, row, column, coupling, 0 * field, temperature, rng)


@wrong("site_update", "overflow")
def divides_infinities(spins, row, column, coupling, field, temperature, rng):
    x = (coupling * solution.neighbor_sum(spins, row, column, solution.SQUARE) + field[row, column]) / temperature
    with np.errstate(all="ignore"):
        return 1 if rng.random() < np.exp(x) / (np.exp(x) + np.exp(-x)) else -1


@right("site_update")
def adds_logistic_noise(spins, row, column, coupling, field, temperature, rng):
    around = spins[max(row - 1, 0) : row + 2, column].sum() + spins[row, max(column - 1, 0) : column + 2].sum()
    b = coupling * (around - 2 * spins[row, column]) + field[row, column]
    return np.sign(2 * b + temperature * rng.logistic())


@delegated("site_update")
def asks_the_model(spins, row, column, coupling, field, temperature, rng):
    model = mt.GridMRF(np.stack([field, -field], axis=-1), [[-1, 1], [1, -1]], coupling)
    return rng.choice([-1, 1], p=model.conditional(spins > 0, (row, column), temperature=temperature))


def sweep_with(steps, spins, seen, coupling, temperature, rng):
    for site in np.ndindex(spins.shape):
        spins[site] = solution.toss(coupling * solution.neighbor_sum(seen, *site, steps), temperature, rng)
    return spins


@wrong("triangular_sweep", "newest values")
def updates_all_at_once(spins, coupling, temperature, rng):
    return sweep_with(solution.TRIANGULAR, spins, spins.copy(), coupling, temperature, rng)


@wrong("triangular_sweep", "diagonal bonds seem to be missing")
def square_lattice(spins, coupling, temperature, rng):
    return sweep_with(solution.SQUARE, spins, spins, coupling, temperature, rng)


@wrong("triangular_sweep", "the other way")
def other_diagonal(spins, coupling, temperature, rng):
    return sweep_with([*solution.SQUARE, (-1, 1), (1, -1)], spins, spins, coupling, temperature, rng)


@right("triangular_sweep")
def pads_and_flips(spins, coupling, temperature, rng):
    padded, stencil = np.pad(spins, 1).astype(float), np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]])
    for (r, c), u in np.ndenumerate(rng.random(spins.shape)):
        rise = 2 * coupling * padded[r + 1, c + 1] * np.sum(stencil * padded[r : r + 3, c : c + 3])
        padded[r + 1, c + 1] *= -1 if u < 1 / (1 + np.exp(rise / temperature)) else 1
    return padded[1:-1, 1:-1]


def energies(coupling, field, beta, rng, periodic=False):
    options = {"coupling": coupling, "field": field, "periodic": periodic, "rng": rng}
    return mt.ising.sample(field.shape, 1000, temperature=1 / max(beta, 1e-9), **options).energies[100:]


@wrong("log_z_by_sampling", "start of the integral")
def forgets_the_constant(coupling, field, temperature, rng):
    return solution.log_z_by_sampling(coupling, field, temperature, rng) - field.size * np.log(2)


@wrong("log_z_by_sampling", "wraps round by default")
def samples_a_torus(coupling, field, temperature, rng):
    betas = np.linspace(0, 1 / temperature, 20)
    means = [energies(coupling, field, beta, rng, periodic=True).mean() for beta in betas]
    return field.size * np.log(2) - np.trapezoid(means, betas)


@wrong("log_z_by_sampling", "several values of β")
def one_temperature(coupling, field, temperature, rng):
    return field.size * np.log(2) - energies(coupling, field, 1 / temperature, rng).mean() / temperature


@right("log_z_by_sampling")
def multiplies_ratios(coupling, field, temperature, rng):
    betas, step = np.linspace(0, 1 / temperature, 20, endpoint=False, retstep=True)
    ratios = [np.exp(-step * energies(coupling, field, beta, rng)).mean() for beta in betas]
    return field.size * np.log(2) + np.log(ratios).sum()
