"""Coupling from the past."""

from functools import partial

import numpy as np
import pytest

import mrfteach as mt
from tests.support import brute_force, follows, state_numbers

# Two spins in unequal fields: small enough for the classic mistakes to show.
PAIR = {"coupling": 1.2, "field": [0.9, -0.6], "periodic": False}


@pytest.mark.parametrize(("shape", "options"), [((2,), PAIR), ((3, 3), {"coupling": 0.3, "field": 0.1})])
def test_draws_follow_the_boltzmann_law(shape, options):
    draws = mt.replicate(partial(mt.ising.exact_sample, shape, temperature=1, **options), 2000, rng=0)
    numbers = state_numbers(mt.ising.to_labels([draw.spins for draw in draws]), 2)
    assert follows(numbers, brute_force(mt.ising.model(shape, **options))[2])


def test_the_same_test_catches_coupling_into_the_future():
    def when_they_meet(seed):
        run = partial(mt.ising.sample, (2,), temperature=1, rng=seed, **PAIR)
        met = run(200, init="up").magnetizations == run(200, init="down").magnetizations
        return run(met.argmax() + 1, init="up").spins

    numbers = state_numbers(mt.ising.to_labels([when_they_meet(seed) for seed in range(2000)]), 2)
    assert not follows(numbers, brute_force(mt.ising.model((2,), **PAIR))[2])


def test_twins_agree_and_the_chains_close_in():
    field = np.random.default_rng(0).normal(size=(5, 11))
    draw = partial(mt.ising.exact_sample, (5, 11), temperature=2.5, field=field, rng=1)
    fast, reference = draw(), draw(backend="reference")
    np.testing.assert_array_equal(fast.spins, reference.spins)
    np.testing.assert_array_equal([fast.upper, fast.lower], [reference.upper, reference.lower])
    assert (fast.upper[0], fast.lower[0], len(fast.upper)) == (55, -55, fast.sweeps + 1)
    assert np.all(fast.upper >= fast.lower)
    assert fast.energy == pytest.approx(mt.ising.model((5, 11), field=field).energy(mt.ising.to_labels(fast.spins)))


def test_the_draw_does_not_depend_on_how_far_back_the_chains_start():
    draw = partial(mt.ising.exact_sample, (16, 16), temperature=2.6)
    compared = 0
    for seed in range(10):
        full = draw(rng=seed)
        try:
            shorter = draw(rng=seed, max_sweeps=full.sweeps - 1)
        except RuntimeError:
            continue
        np.testing.assert_array_equal(shorter.spins, full.spins)
        compared += 1
    assert compared >= 5


def test_a_failed_premise_is_reported(backend):
    with pytest.raises(ValueError, match=r"entry of -0\.5"):
        mt.ising.exact_sample(3, temperature=1, coupling=[1, -0.5, 1], backend=backend)
    with pytest.raises(RuntimeError, match="had not met after 10 sweeps"):
        mt.ising.exact_sample((4, 4), temperature=0.1, max_sweeps=10, rng=0, backend=backend)
