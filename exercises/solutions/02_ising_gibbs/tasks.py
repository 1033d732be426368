"""Sheet 2: the Ising model and Gibbs sampling. Solutions."""

import math

import numpy as np

import mrfteach as mt

SQUARE = [(0, -1), (0, 1), (-1, 0), (1, 0)]
TRIANGULAR = [*SQUARE, (-1, -1), (1, 1)]


def field_from_data(observed, lost, spurious):
    # exp(h)/exp(−h) has to equal the ratio of the likelihoods of s = +1 and s = −1.
    return np.log(np.where(observed == 1, (1 - lost) / spurious, lost / (1 - spurious))) / 2


def neighbor_sum(spins, row, column, steps):
    height, width = spins.shape
    places = [(row + down, column + right) for down, right in steps]
    return sum(int(spins[r, c]) for r, c in places if 0 <= r < height and 0 <= c < width)


def toss(local_field, temperature, rng):
    # tanh cannot overflow, as exp(local_field / temperature) would.
    return 1 if rng.random() < (1 + math.tanh(local_field / temperature)) / 2 else -1


def site_update(spins, row, column, coupling, field, temperature, rng):
    return toss(coupling * neighbor_sum(spins, row, column, SQUARE) + field[row, column], temperature, rng)


def triangular_sweep(spins, coupling, temperature, rng):
    # The three sites of a triangle all touch, so a parallel sweep needs three colors: (r + c) mod 3 will do.
    for row, column in np.ndindex(spins.shape):
        spins[row, column] = toss(coupling * neighbor_sum(spins, row, column, TRIANGULAR), temperature, rng)
    return spins


def log_z_by_sampling(coupling, field, temperature, rng):
    # log Z = N·log 2 − ∫ ⟨E⟩ dβ, by the midpoint rule, which never asks for a sample at β = 0.
    width, spins, log_z = 1 / temperature / 10, "random", field.size * np.log(2)
    for beta in (np.arange(10) + 0.5) * width:
        run = mt.ising.sample(
            field.shape, 2000, temperature=1 / beta, coupling=coupling, field=field, periodic=False, init=spins, rng=rng
        )
        spins, log_z = run.spins, log_z - width * run.energies[100:].mean()
    return log_z
