"""Kaufman's, Onsager's and the transfer matrix's answers against enumeration, published figures and each other."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import mrfteach as mt
from tests.support import brute_force, shared_data

TC = mt.ising.CRITICAL_TEMPERATURE


def enumerated(shape, T, **options):
    states, energies, p = brute_force(mt.ising.model(shape, **options), T)
    spins = 2 * states - 1
    n, totals = spins.shape[1], spins.sum(axis=1)
    return {
        "free_energy": -T * logsumexp(-energies / T) / n,
        "energy": p @ energies / n,
        "specific_heat": p @ (energies - p @ energies) ** 2 / n / T**2,
        "magnetization": p @ totals / n,
        "susceptibility": p @ (totals - p @ totals) ** 2 / n / T,
        "correlations": p @ (spins * spins[:, :1]),
    }


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 1), (2,), (7,), (2, 2), (2, 5), (3, 3), (4, 3)])
def test_a_small_torus_matches_enumeration(shape):
    for T in 1e-12, 0.02, 0.3, 1.0, TC, 5.0, 1e4, 1e12:
        truth, torus = enumerated(shape, T), mt.ising.exact_torus(shape, temperature=T)
        log_z = -np.prod(shape) * truth["free_energy"] / T
        assert mt.ising.exact_log_z(shape, temperature=T) == pytest.approx(log_z, rel=1e-13)
        assert torus.free_energy == pytest.approx(truth["free_energy"], rel=1e-13)
        assert torus.energy == pytest.approx(truth["energy"], abs=1e-13)
        assert torus.specific_heat == pytest.approx(truth["specific_heat"], abs=1e-6)


def test_large_tori_match_the_published_values_at_tc():
    lines = shared_data("ising/result-p50.dat").read_text().splitlines()
    rows = [[float(x) for x in line.split()] for line in lines if line[:1].isdigit()]
    assert max(row[0] for row in rows) >= 4096
    for side, *_, T, _, free_energy, energy, heat in rows:
        torus = mt.ising.exact_torus((side, side), temperature=T)
        assert mt.ising.exact_log_z((side, side), temperature=T) == pytest.approx(-free_energy * side**2 / T, rel=1e-13)
        assert torus.energy == pytest.approx(energy, rel=1e-10)
        assert torus.specific_heat == pytest.approx(heat, rel=1e-6 if side <= 4096 else 1e-4)


def test_the_8_by_8_torus_matches_its_density_of_states_at_any_temperature():
    energies, log_counts = np.loadtxt(shared_data("ising/ising2D_8x8.csv"), delimiter=",", skiprows=1).T
    T = np.geomspace(0.01, 1000, 30)
    assert_allclose(
        mt.ising.exact_log_z((8, 8), temperature=T), logsumexp(log_counts - energies / T[:, None], 1), 1e-13
    )


def test_a_long_thin_torus_does_not_overflow():
    along, across = (mt.ising.exact_log_z(shape, temperature=3.0) for shape in [(2, 10**6), (10**6, 2)])
    assert along == across == pytest.approx(1e4 * mt.ising.exact_log_z((2, 100), temperature=3.0), rel=1e-12)


def test_onsager_is_the_limit_of_large_tori():
    T = np.array([1e-100, 1e-12, 0.05, 0.5, 2.0, 2.2, 2.35, 4.0, 999, 1001, 1e12, 1e100])
    infinite, torus = mt.ising.onsager(T), mt.ising.exact_torus((2000, 2000), temperature=T)
    assert_allclose(infinite.free_energy, torus.free_energy + (T < TC) * T * np.log(2) / 4e6, rtol=1e-11)
    assert_allclose(infinite.energy, torus.energy, rtol=1e-9, atol=1e-15)
    assert_allclose(infinite.specific_heat, torus.specific_heat, rtol=1e-6, atol=1e-8)


def test_onsager_at_tc():
    critical, catalan = mt.ising.onsager(TC), 0.915965594177219
    assert critical.free_energy == pytest.approx(-TC * (np.log(2) / 2 + 2 * catalan / np.pi), rel=1e-13)
    assert critical.energy == pytest.approx(-np.sqrt(2), rel=1e-13)
    assert (critical.specific_heat, critical.magnetization) == (np.inf, 0)


def test_the_spontaneous_magnetization_is_what_a_large_lattice_shows():
    run = mt.ising.sample((128, 128), 3000, temperature=2.1, init="up", rng=0)
    measured = run.observables(burn_in=300).magnetization
    assert abs(measured.value - mt.ising.onsager(2.1).magnetization) < 4 * measured.error < 0.01


@given(
    n=st.integers(1, 8),
    T=st.sampled_from([1e-3, 0.4, 2.0, 1e12]),
    coupling=st.sampled_from([-1.25, 0, 1]),
    field=st.sampled_from([-0.375, 0, 2]),
    periodic=st.booleans(),
    max_distance=st.integers(0, 9),
)
def test_a_chain_matches_enumeration(n, T, coupling, field, periodic, max_distance):
    options = {"coupling": coupling, "field": field, "periodic": periodic}
    chain = mt.ising.exact_chain(n, temperature=T, max_distance=max_distance, **options)
    truth = enumerated((n,), T, **options)
    truth["correlations"] = truth["correlations"][: max_distance + 1]
    for name, value in truth.items():
        assert_allclose(getattr(chain, name), value, rtol=1e-9, atol=1e-9, err_msg=name)


def test_a_very_long_chain_matches_the_closed_forms():
    T = np.array([[0.5, 1.0], [2.0, 50.0]])
    free = mt.ising.exact_chain(10**9, temperature=T)
    assert_allclose(free.specific_heat, 1 / (T * np.cosh(1 / T)) ** 2, rtol=1e-9)
    assert_allclose(free.susceptibility, np.exp(2 / T) / T, rtol=1e-9)
    assert_allclose(free.correlations[..., 3], np.tanh(1 / T) ** 3, rtol=1e-9)
    magnetization = np.sinh(0.1 / T) / np.sqrt(np.sinh(0.1 / T) ** 2 + np.exp(-4 / T))
    assert_allclose(mt.ising.exact_chain(10**9, temperature=T, field=0.1).magnetization, magnetization, rtol=1e-9)


@pytest.mark.parametrize("temperature", [0, -1, np.nan, np.inf, [2, 0], "hot"])
def test_bad_temperatures_are_refused(temperature):
    for solve in mt.ising.exact_log_z, mt.ising.exact_torus, mt.ising.exact_chain:
        with pytest.raises(ValueError, match="temperature"):
            solve(4, temperature=temperature)
    with pytest.raises(ValueError, match="temperature"):
        mt.ising.onsager(temperature)
