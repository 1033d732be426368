import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from scipy import special, stats

import mrfteach as mt
from mrfteach._runtime.backend import load_kernel
from mrfteach._runtime.streams import Stream
from mrfteach.perturb import sampling, solvers
from tests.support import FALSE_ALARM, ROOT, brute_force, follows, random_graph, random_grid, seeds, state_numbers

INF = np.inf
ORDERS = ["unary", "pairwise", "full"]
SIGMAS = stats.norm.isf(FALSE_ALARM / 2)


def log_z(model, temperature=1.0):
    return special.logsumexp(-brute_force(model)[1] / temperature)


def is_unbiased(model, order, backend, temperature=1.0):
    result = mt.perturb.sample(model, 6000, order=order, temperature=temperature, rng=0, backend=backend)
    law = follows(state_numbers(result.samples, model.n_labels), brute_force(model, temperature)[2])
    return law, abs(result.log_z_bound - log_z(model, temperature)) < SIGMAS * result.log_z_error


@pytest.mark.parametrize(("size", "first", "count"), [(1, 0, 1), (7, 3, 500), (2051, 2**33, 3)])
def test_noise_twins_agree(size, first, count):
    costs, stream = np.random.default_rng(0).normal(size=size), Stream((1, 2))
    costs[1::5] = INF
    fast, reference = (load_kernel("perturb.noise", backend) for backend in ("fast", "reference"))
    arguments = costs, 0.7, stream, first, count
    np.testing.assert_allclose(fast.perturbed(*arguments), reference.perturbed(*arguments), rtol=0, atol=1e-13)


def test_noise_is_a_gumbel_of_mean_zero(backend):
    noise = -load_kernel("perturb.noise", backend).perturbed(np.zeros(100), 2.0, Stream((3, 4)), 0, 500).ravel()
    assert stats.kstest(noise, stats.gumbel_r(-2 * np.euler_gamma, 2).cdf).pvalue > FALSE_ALARM
    assert stats.kstest(noise, stats.gumbel_r(0, 2).cdf).pvalue < FALSE_ALARM


@pytest.mark.parametrize("temperature", [0.5, 3])
def test_full_order_is_exact_where_unary_noise_is_not(backend, temperature):
    model = random_graph(2, nodes=3, labels=3, edges=3).replace(weights=2 * temperature)
    assert is_unbiased(model, "full", backend, temperature) == (True, True)
    assert is_unbiased(model, "unary", backend, temperature) == (False, False)


@pytest.mark.parametrize("labels", [2, 3])
def test_unary_noise_is_exact_without_edges(backend, labels):
    assert is_unbiased(random_graph(0, 3, labels, edges=0), "unary", backend, 0.7) == (True, True)


def test_pairwise_noise_is_exact_on_disjoint_edges(backend):
    model = random_graph(0, 5, 2, 2, per_edge=True).replace(edges=[(3, 0), (1, 4)], weights=2)
    assert is_unbiased(model, "pairwise", backend) == (True, True)


def test_cuts_follow_the_law_of_noise_drawn_another_way():
    model = random_grid(0, (2, 2), 2, 2 * mt.potts(2))
    states, energies, _ = brute_force(model)
    noise = np.random.default_rng(0).logistic(size=(400_000, 4))  # the difference of two Gumbels
    law = np.bincount((energies + noise @ states.T).argmin(axis=1), minlength=16) / len(noise)
    draws = state_numbers(mt.perturb.sample(model, 8000, rng=1).samples, 2)
    assert follows(draws, law) and not follows(draws, brute_force(model)[2])


def test_the_bound_holds_and_tightens_with_the_order():
    model = mt.ising.model((3, 3), coupling=0.6, field=0.1, periodic=False)
    unary, pairwise, full = (mt.perturb.sample(model, 20_000, order=order, rng=0) for order in ORDERS)
    margin = 2 * SIGMAS * unary.log_z_error
    assert unary.log_z_bound - margin > pairwise.log_z_bound > log_z(model) + margin / 2
    assert full.log_z_error == pytest.approx(np.pi / np.sqrt(6 * 20_000), rel=0.1)


@given(seeds)
def test_cuts_and_enumeration_find_the_same_samples(seed):
    model = random_grid(seed, (2, 3), 2, np.array([[0, 2.0], [1, 0.3]]))
    noise = solvers.Noise(Stream((seed, 0)), 0.8, "fast")
    cuts = solvers.Cuts(model, noise).solve(5, 40)
    listed = solvers.Enumeration(model, noise, solvers.Blocks(model, np.zeros(0, np.intp))).solve(5, 40)
    assert np.array_equal(cuts.labels, listed.labels) and np.allclose(cuts.minima, listed.minima)


@pytest.mark.parametrize(
    ("table", "order", "exact"),
    [(30 * mt.potts(2), "pairwise", True), (mt.potts(2), "pairwise", False), (mt.potts(3), "pairwise", False),
     (mt.potts(3), "unary", False), (-mt.potts(2), "unary", False)],
)  # fmt: skip
def test_large_model_routes_against_enumeration(monkeypatch, backend, table, order, exact):
    model = random_grid(0, (2, 3), pairwise=table).replace(weights=1)
    listed = mt.perturb.sample(model, 60, order=order, rng=0)
    monkeypatch.setattr(sampling, "MAX_ENUMERATED", 1)
    moved = mt.perturb.sample(model, 60, order=order, rng=0, backend=backend)
    assert (listed.method, listed.exact) == ("enumeration", True)
    assert (moved.method, moved.exact) == ("cut" if exact else "expansion", exact)
    assert (moved.log_z_bound is not None) == (moved.log_z_error is not None) == exact
    found = (moved.samples == listed.samples).all(axis=(1, 2))
    assert found.mean() >= (1 if exact else 0.6)
    assert np.allclose(moved.minima[found], listed.minima[found]) and (moved.minima > listed.minima)[~found].all()


@pytest.mark.parametrize("table", [[[0.3, 25], [30, -1]], [[0, 1e20], [30, 0]], [[0, INF], [30, 0]], [[9, 0], [0, 9]]])
def test_noise_on_pairs_is_the_same_on_a_grid_and_on_its_list_of_edges(table):
    grid = random_grid(0, (5, 7), 2, np.array(table), connectivity=8, periodic=True)
    listed = mt.MRF(grid.node_costs, grid.edges, grid.pairwise, grid.edge_weights)
    one, other = (mt.perturb.sample(model, 20, order="pairwise", temperature=2, rng=0) for model in (grid, listed))
    assert np.array_equal(one.samples.reshape(20, -1), other.samples) and np.allclose(one.minima, other.minima)


@pytest.mark.parametrize(("labels", "order"), [(2, "unary"), (2, "pairwise"), (3, "unary"), (3, "pairwise")])
def test_twins_make_the_same_draws(labels, order):
    model = random_grid(0, (7, 9), pairwise=mt.potts(labels), connectivity=8)
    fast, reference = (mt.perturb.sample(model, 5, order=order, rng=4, backend=b) for b in ("fast", "reference"))
    assert np.array_equal(fast.samples, reference.samples) and np.allclose(fast.minima, reference.minima)
    assert np.allclose(fast.marginals, np.eye(labels)[fast.samples].mean(axis=0))


def test_threads_do_not_change_the_samples():
    script = """
import sys, pickle, mrfteach as mt
from tests.support import random_grid
runs = [mt.perturb.sample(random_grid(0, (61, 67), pairwise=mt.potts(k)), n, rng=0) for k, n in [(2, 90), (3, 4)]]
pickle.dump(runs, sys.stdout.buffer)
"""
    outputs = [
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": threads})
        for threads in "12"
    ]
    for one, two in zip(*map(pickle.loads, outputs), strict=True):
        assert np.array_equal(one.samples, two.samples) and np.array_equal(one.minima, two.minima)


def test_disjoint_edges_prefer_strong_ones():
    model = mt.chain(np.zeros((6, 2)), mt.potts(2), [1, -3, 1, 0, 1])
    assert solvers.disjoint_edges(model).tolist() == [1, 4]


@pytest.mark.parametrize("order", ORDERS)
def test_a_label_of_probability_zero(backend, order):
    model = mt.MRF([[INF, -np.log(0.25), -np.log(0.75)]], [], mt.potts(3))
    result = mt.perturb.sample(model, 4000, order=order, rng=0, backend=backend)
    assert follows(result.samples[:, 0], [0, 0.25, 0.75]) and np.isfinite(result.log_z_bound)
    assert np.array_equal(result.marginals[0], np.bincount(result.samples[:, 0]) / 4000)


@pytest.mark.parametrize("order", ORDERS)
def test_forbidden_pairs(backend, order):
    equal = [[0, INF], [INF, 0]]
    result = mt.perturb.sample(mt.chain([[0, 800], [900, 0]], equal), 200, order=order, rng=0, backend=backend)
    assert result.samples.all() and result.log_z_bound == pytest.approx(-800, abs=SIGMAS * result.log_z_error)
    with pytest.raises(ValueError, match="forbids every"):
        mt.perturb.sample(mt.chain([[0, INF], [INF, 0]], equal), 1, order=order, backend=backend)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scaling_costs_and_temperature_changes_nothing(backend, order, scale):
    model = random_grid(0, (2, 3), 2, mt.potts(2))
    scaled = model.replace(unary=scale * model.unary, weights=scale * model.weights)
    result = mt.perturb.sample(scaled, 20, order=order, temperature=scale, rng=0, backend=backend)
    assert np.array_equal(result.samples, mt.perturb.sample(model, 20, order=order, rng=0).samples)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("labels", [1, 300])
def test_few_and_many_labels(backend, order, labels):
    unary = np.zeros((2, labels))
    unary[:, -1] = -100
    result = mt.perturb.sample(mt.chain(unary, mt.potts(labels)), 1, order=order, rng=0, backend=backend)
    assert result.samples.tolist() == [[labels - 1] * 2] and result.log_z_error == INF


def test_seeds_and_watching(backend):
    model = random_grid(0, (3, 3), 2, mt.potts(2))
    whole = mt.perturb.sample(model, 30, rng=0, keep_every=10, backend=backend)
    stopped = mt.perturb.sample(model, 10_000, rng=0, callback=lambda step, _: step == 7)
    assert np.array_equal(whole.history, whole.samples[9::10]) and np.array_equal(stopped.samples, whole.samples[:7])
    assert np.allclose(stopped.marginals[..., 1], stopped.samples.mean(axis=0))
    assert not np.array_equal(whole.samples, mt.perturb.sample(model, 30, rng=1).samples)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n": 0}, "n must"), ({"n": 2**27}, "limit"), ({"order": "triple"}, "order"), ({"order": "full"}, "limit"),
     ({"temperature": 0}, "temperature"), ({"rng": -1}, "rng"), ({"backend": "c"}, "backend"), ({"model": 3}, "model")],
)  # fmt: skip
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        mt.perturb.sample(**{"model": mt.GridMRF(np.zeros((8, 8, 2)), mt.potts(2)), "n": 1} | options)
