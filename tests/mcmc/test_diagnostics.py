import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import mrfteach as mt
from mrfteach.mcmc import autocorrelation, autocorrelation_time, effective_sample_size, r_hat, relaxation_time
from tests.support import peer, seeds

ALL = [autocorrelation, autocorrelation_time, effective_sample_size, r_hat, relaxation_time]


def autoregressive(seed, memory, shape):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=shape))


@given(seeds, st.sampled_from([-0.6, 0, 0.8, 0.99]), st.integers(2, 4), st.integers(10, 700), st.booleans())
def test_agrees_with_arviz(seed, memory, chains, length, ties):
    arviz, draws = peer("arviz_stats"), autoregressive(seed, memory, (chains, length))
    draws = draws.round() if ties else np.exp(draws / 4)
    for method in "mean", "bulk":
        assert effective_sample_size(draws, method=method) == pytest.approx(arviz.ess(draws, method=method), 1e-9)
    assert r_hat(draws) == pytest.approx(arviz.rhat(draws), 1e-9)


@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_closed_forms_of_an_autoregression(memory):
    draws = autoregressive(0, memory, (4, 50_000))
    np.testing.assert_allclose(autocorrelation(draws, 10), memory ** np.arange(11), atol=0.02)
    assert autocorrelation_time(draws) == pytest.approx((1 + memory) / (1 - memory), rel=0.08)
    assert effective_sample_size(draws) * autocorrelation_time(draws) == pytest.approx(draws.size)
    assert r_hat(draws) < 1.01


def test_stuck_chains_are_not_mixed():
    stuck = np.repeat([[1], [-1]], 500, axis=1)
    assert r_hat(stuck) == r_hat(stuck > 0) == r_hat(np.full((2, 500), 0.1)) == np.inf
    assert effective_sample_size(stuck) < 3
    assert effective_sample_size(np.full((2, 500), 0.1)) == 2
    assert autocorrelation_time(np.full(500, 0.1)) == 500
    assert autocorrelation(np.full(500, 0.1), 2).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="longer"):
        relaxation_time(stuck)


def test_r_hat_sees_drift_in_one_chain_and_unequal_widths():
    noise = autoregressive(1, 0, (2, 1000))
    assert r_hat(noise[0] + np.linspace(0, 3, 1000)) > 1.1
    assert r_hat(noise * [[1], [4]]) > 1.1
    assert r_hat(np.tile([True, False], (2, 500))) < 1.01


@pytest.mark.parametrize("function", ALL)
def test_type_layout_and_scale_do_not_matter(function):
    flags = autoregressive(2, 0.8, (3, 999)) > 0.5
    floats = flags.astype(float)
    floats.flags.writeable = False
    strided = np.asfortranarray(floats[:, ::-1])[:, ::-1]
    for same in flags, flags.tolist(), flags.astype(np.uint8), strided, 1e-12 * floats, 1e-200 * floats, 1e12 + floats:
        np.testing.assert_allclose(function(same), function(floats), atol=1e-9)


@pytest.mark.parametrize("function", ALL)
@pytest.mark.parametrize(
    "draws, message",
    [
        ([], "4 draws"),
        ([1, 2, 3], "4 draws"),
        (np.ones((2, 5, 5)), "shape"),
        ([1, 2, np.nan, 4], "NaN"),
        ("abcd", "real"),
    ],
)
def test_refusals(function, draws, message):
    with pytest.raises(ValueError, match=message):
        function(draws)


@given(st.lists(st.integers(-1, 1), min_size=4, max_size=12))
def test_short_runs_give_no_nan(draws):
    assert r_hat(draws) > 0
    assert 0 < effective_sample_size(draws) < 2 * len(draws)


@pytest.mark.parametrize("side", [3, 4])
def test_relaxation_time_of_a_run_matches_the_gap(side):
    """Over seeds the estimate spreads by about 2%, so 10% is five standard errors."""
    run = mt.ising.sample((side, side), 600_000, temperature=2.8, scan="random", rng=0)
    gap = mt.mcmc.spectral_gap(mt.ising.model((side, side)), temperature=2.8)
    assert relaxation_time(run.magnetizations) == pytest.approx(-1 / np.log1p(-gap) / side**2, rel=0.1)
