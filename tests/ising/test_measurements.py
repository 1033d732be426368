"""Observables against enumeration, and their error bars against the scatter of independent runs."""

from functools import partial

import numpy as np
import pytest

import mrfteach as mt
from tests.support import brute_force

SLOW = {"method": "metropolis", "scan": "random"}  # so that every series is strongly autocorrelated


def test_every_observable_is_right_and_so_is_its_error_bar():
    """Over 150 runs, (estimate − truth)/error has mean 0 ± 0.08 and spread 1 ± 0.06, apart from a small bias.

    The limits are over four of those errors out, so a right answer fails about once in 5,000 runs.
    """
    states, E, p = brute_force(mt.ising.model((3, 4), field=0.05), 3.0)
    M = (2 * states - 1).sum(axis=1)
    truths = {
        "energy": p @ E / 12,
        "magnetization": p @ M / 12,
        "abs_magnetization": p @ abs(M) / 12,
        "specific_heat": p @ (E - p @ E) ** 2 / 12 / 9,
        "susceptibility": p @ (M - p @ M) ** 2 / 12 / 3,
        "abs_susceptibility": p @ (abs(M) - p @ abs(M)) ** 2 / 12 / 3,
        "binder": 1 - p @ M**4 / (3 * (p @ M**2) ** 2),
    }
    runs = mt.replicate(partial(mt.ising.sample, (3, 4), 10_000, temperature=3.0, field=0.05, **SLOW), 150, rng=0)
    measured = [run.observables(burn_in=100) for run in runs]
    for name, truth in truths.items():
        values, errors, taus = np.array([getattr(each, name) for each in measured]).T
        scores = (values - truth) / errors
        assert abs(scores.mean()) < 0.45 and 0.75 < scores.std() < 1.25, name
        assert (scores * np.sqrt(taus)).std() > 1.25, "errors that ignored autocorrelation would be caught"


def test_chains_that_disagree_get_a_wide_error_bar():
    runs = [mt.ising.sample((16, 16), 200, temperature=1.5, init=init, rng=0) for init in ("up", "down")]
    traces = [run.energies for run in runs], [run.magnetizations for run in runs]
    assert mt.ising.observables(*traces, sites=256, temperature=1.5).magnetization.error > 0.4


@pytest.mark.parametrize("temperature", [1e-100, 1e-12, 1e12])
@pytest.mark.parametrize("coupling", [1, -1, 1e100])
def test_frozen_and_extreme_runs_give_no_nan(temperature, coupling):
    start = np.indices((4, 4)).sum(axis=0) % 2 * 2 - 1 if coupling < 0 else "up"
    run = mt.ising.sample((4, 4), 20, temperature=temperature, coupling=coupling / 64, init=start, rng=0)
    measured = run.observables()
    assert not np.isnan(list(vars(measured).values())).any()
    assert "±" in repr(measured)


def test_an_estimate_shows_the_digits_that_it_knows():
    assert repr(mt.ising.Estimate(-1.491589, 0.00234, 7.0)) == "-1.4916 ± 0.0023"


@pytest.mark.parametrize("shape", [(9,), (1, 9), (5, 8)])
@pytest.mark.parametrize("periodic", [True, False])
def test_correlations_are_the_mean_over_pairs(shape, periodic):
    spins = np.random.default_rng(0).choice([-1, 1], (7, *shape))
    measured = mt.ising.correlations(spins, periodic=periodic, max_distance=4, burn_in=1)
    for r in range(5):
        means = []
        for axis in np.flatnonzero(np.array(shape) > 1) + 1:
            products = np.moveaxis(spins * np.roll(spins, r, axis), axis, -1)[1:]
            means.append(products[..., 0 if periodic else r :].mean())
        assert measured.values[r] == pytest.approx(np.mean(means))


def test_correlations_on_a_ring_match_the_transfer_matrix():
    """Twenty comparisons at 4.5 standard errors: a false alarm once in 7,000 runs."""
    run = mt.ising.sample(40, 20_000, temperature=1.5, field=0.1, keep_every=2, rng=0)
    measured = mt.ising.correlations(run.history, burn_in=50)
    exact = mt.ising.exact_chain(40, temperature=1.5, field=0.1, max_distance=20).correlations
    assert np.all(abs(measured.values - exact) <= 4.5 * measured.errors) and measured.errors.max() < 0.005


def test_bad_input_is_refused():
    run = mt.ising.sample((4, 4), 10, temperature=2, rng=0)
    observables = partial(mt.ising.observables, sites=16, temperature=2)
    for call, message in [
        (lambda: run.observables(burn_in=8), "4 draws or more"),
        (mt.ising.sample((4, 4), 10, temperature=np.linspace(3, 1, 10)).observables, "followed a schedule"),
        (lambda: observables([], []), "one shape"),
        (lambda: observables(run.energies, run.magnetizations[1:]), "one shape"),
        (lambda: observables([np.nan] * 10, run.magnetizations), "NaN"),
        (lambda: observables(run.energies, [17] * 10), "a total over 16 sites"),
        (lambda: mt.ising.correlations(run.history), "keep_every"),
        (lambda: mt.ising.correlations(np.zeros((5, 4))), r"−1 or \+1"),
        (lambda: mt.ising.correlations(np.ones(5)), "must have the shape"),
        (lambda: mt.ising.correlations(np.ones((5, 4)), max_distance=4), "max_distance"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_plots_show_their_data():
    estimates = [mt.ising.Estimate(0.9, 0.01, 1), mt.ising.Estimate(0.1, 0.02, 1)]
    points, _, (bars,) = mt.viz.ising.against_temperature([2, 3], estimates).containers[0]
    np.testing.assert_allclose(points.get_xydata(), [[2, 0.9], [3, 0.1]])
    np.testing.assert_allclose(bars.get_segments()[1], [[3, 0.06], [3, 0.14]])
    assert mt.viz.ising.spins([1, -1]).images[0].get_array().tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="one Estimate for each temperature"):
        mt.viz.ising.against_temperature([2], estimates)
