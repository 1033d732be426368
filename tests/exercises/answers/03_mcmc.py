"""Answers to sheet 3 that students might give."""

import functools

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("03_mcmc")


@wrong("net_flows", "not to be normalized")
def uses_the_raw_weights(matrix, weights):
    return solution.net_flows(matrix, weights) * weights.sum()


@wrong("net_flows", "which is the row")
def broadcasts_along_the_rows(matrix, weights):
    flows = weights / weights.sum() * matrix
    return flows - flows.T


@delegated("net_flows")
def asks_a_kernel(matrix, weights):
    flows = mt.mcmc.Kernel(matrix).flows(weights / weights.sum())
    return flows - flows.T


@wrong("batch_means_time", "ddof=1")
def uses_numpys_default_variance(draws, batches):
    kept = draws[len(draws) % batches :].reshape(batches, -1)
    return kept.shape[1] * kept.mean(axis=1).var() / kept.var()


@wrong("batch_means_time", "from the start")
def drops_the_end(draws, batches):
    return solution.batch_means_time(draws[::-1], batches)


@wrong("batch_means_time", "successive")
def interleaves_the_batches(draws, batches):
    return solution.batch_means_time(draws[len(draws) % batches :].reshape(-1, batches).T.ravel(), batches)


@delegated("batch_means_time")
def asks_for_the_time(draws, batches):
    return mt.mcmc.autocorrelation_time(draws)


def walk(state, neighbors, energies, temperature, rng, power):
    proposed = rng.choice(neighbors[state])
    odds = (len(neighbors[state]) / len(neighbors[proposed])) ** power
    return proposed if rng.random() <= odds * np.exp((energies[state] - energies[proposed]) / temperature) else state


@wrong("graph_walk_step", "seems to be missing")
def is_plain_metropolis(state, neighbors, energies, temperature, rng):
    return walk(state, neighbors, energies, temperature, rng, 0)


@wrong("graph_walk_step", "upside down")
def inverts_the_correction(state, neighbors, energies, temperature, rng):
    return walk(state, neighbors, energies, temperature, rng, -1)


@wrong("graph_walk_step", "and nothing else")
def tempers_the_correction(state, neighbors, energies, temperature, rng):
    return walk(state, neighbors, energies, temperature, rng, 1 / temperature)


@wrong("graph_walk_step", "do not try again")
def tries_until_accepted(state, neighbors, energies, temperature, rng):
    tries = (solution.graph_walk_step(state, neighbors, energies, temperature, rng) for _ in range(100))
    return next((end for end in tries if end != state), state)


@right("graph_walk_step")
def multiplies_the_odds(state, neighbors, energies, temperature, rng):
    return walk(state, neighbors, energies, temperature, rng, 1)


def double_until_met(update, starts, extend):
    numbers = extend([])
    while len(ends := {functools.reduce(update, numbers, x) for x in starts}) > 1:
        numbers = extend(numbers)
    return ends.pop()


def earlier(rng):
    return lambda numbers: [*rng.random(len(numbers) or 1), *numbers]


@wrong("sample_from_the_past", "first meet")
def couples_into_the_future(update, n_states, rng):
    return double_until_met(update, range(n_states), lambda numbers: [*numbers, rng.random()])


@wrong("sample_from_the_past", "keep the numbers")
def draws_fresh_numbers(update, n_states, rng):
    return double_until_met(update, range(n_states), lambda numbers: rng.random(2 * len(numbers) or 1))


@wrong("sample_from_the_past", "come before them")
def appends_the_new_numbers(update, n_states, rng):
    return double_until_met(update, range(n_states), lambda numbers: [*numbers, *rng.random(len(numbers) or 1)])


@wrong("sample_from_the_past", "from every state")
def follows_only_the_extremes(update, n_states, rng):
    return double_until_met(update, [0, n_states - 1], earlier(rng))


@wrong("sample_from_the_past", "No fixed number")
def just_burns_in(update, n_states, rng):
    return functools.reduce(update, rng.random(50), 0)


@right("sample_from_the_past")
def doubles_and_replays(update, n_states, rng):
    return double_until_met(update, range(n_states), earlier(rng))
