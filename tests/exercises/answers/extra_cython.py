"""Answers to the optional sheet that students might give. test_cython_sheet.py has those that need compiling."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, solution_of, wrong

solution = solution_of("extra_cython")


def all_at_once(spins, uniforms, temperature):
    m = sum(np.roll(spins, step, axis) for step in (1, -1) for axis in (0, 1))
    return np.where(uniforms < 1 / (1 + np.exp(-2 * m / temperature)), 1, -1)


def without_the_two(spins, uniforms, temperature):
    return solution.plain_sweep(spins, uniforms, 2 * temperature)


plain_and_parallel = wrong("plain_sweep", "must see the new spins")(all_at_once)
plain_and_too_warm = wrong("plain_sweep", "factor 2")(without_the_two)
typed_and_parallel = wrong("typed_sweep", "must see the new spins")(all_at_once)
typed_and_too_warm = wrong("typed_sweep", "factor 2")(without_the_two)


@wrong("threshold_sweep", "row by row")
def from_the_bottom_up(spins, words, temperature):
    return solution.threshold_sweep(spins[::-1], words[::-1], temperature)[::-1]


@wrong("threshold_sweep", "sign")
def reversed_table(spins, words, temperature):
    return solution.threshold_sweep(spins, words, -temperature)


@delegated("plain_sweep")
def asks_for_each_conditional(spins, uniforms, temperature):
    model = mt.GridMRF(np.zeros((*spins.shape, 2)), [[-1, 1], [1, -1]], periodic=True)
    for site in np.ndindex(spins.shape):
        spins[site] = 1 if uniforms[site] < model.conditional(spins > 0, site, temperature=temperature)[1] else -1
    return spins
