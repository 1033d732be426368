"""Gibbs sampling, annealing and ICM."""

import os
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach._core.tiling import tiling_of
from mrfteach._runtime.streams import Stream
from mrfteach.labeling import anneal, gibbs, icm
from tests.support import brute_force, follows, random_graph, random_grid, seeds, state_numbers

METHODS = {"gibbs": partial(gibbs, sweeps=3, rng=0), "anneal": partial(anneal, sweeps=3, rng=0), "icm": icm}
WALLS = np.where(mt.truncated_linear(3, 2) > 1, np.inf, mt.potts(3))
MODELS = {
    "one site": random_grid(0, (1, 1)),
    "row": random_grid(1, (1, 131), pairwise=mt.potts(2), connectivity=8),
    "column": random_grid(2, (9, 1)),
    "Potts grid": random_grid(3, (19, 14), pairwise=mt.potts(5)).replace(weights=0.7),
    "eight neighbors": random_grid(4, (19, 15), pairwise=2 * mt.potts(3) - 1, connectivity=8),
    "asymmetric grid": random_grid(5, (11, 13), labels=9),
    "forbidden pairs": random_grid(6, (11, 13), pairwise=WALLS).condition({0: 0, 50: 2}),
    "odd torus": random_grid(7, (3, 5), periodic=True, connectivity=8),
    "thin torus": random_grid(8, (2, 1), periodic=True),
    "Potts graph": random_graph(9, 300, 3, 400).replace(pairwise=mt.potts(3)),
    "a table an edge": random_graph(10, 20, 4, 60, per_edge=True),
    "300 labels": random_grid(11, (2, 3), pairwise=mt.potts(300)),
    "one label": random_grid(12, (3, 3), labels=1),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", MODELS)
def test_the_twins_agree_and_report_true_energies(name, method):
    model = MODELS[name]
    fast, reference = (METHODS[method](model, backend=backend, keep_every=1) for backend in ("fast", "reference"))
    assert np.array_equal(fast.history, reference.history)
    assert fast.energies == pytest.approx(model.energy(fast.history), rel=1e-12)
    assert fast.energies == pytest.approx(reference.energies, rel=1e-12)
    assert fast.labels.dtype == reference.labels.dtype == np.int32 and fast.labels.shape == model.shape
    assert np.array_equal(fast.labels, fast.history[-1]) and fast.energy == fast.energies[-1] < np.inf


@pytest.mark.parametrize("offset", [-1e-11, 1e-11])
def test_a_draw_very_near_its_threshold_is_still_right(offset):
    free = mt.GridMRF(np.zeros((9, 31, 2)), mt.potts(2), 0)
    chance = tiling_of(free, "fast").uniforms(Stream.from_rng(0), 0) + offset
    model = free.replace(unary=-np.log(np.stack([chance, 1 - chance], axis=1)).reshape(9, 31, 2))
    assert (gibbs(model, 1, rng=0).labels == (offset < 0)).all()


def side_by_side(model, copies):
    """One model of many unconnected copies, so that one run gives independent samples."""
    n, tables = model.n_nodes, model.pairwise if model.pairwise.ndim == 2 else np.tile(model.pairwise, (copies, 1, 1))
    edges = (model.edges + n * np.arange(copies)[:, None, None]).reshape(-1, 2)
    return mt.MRF(np.tile(model.node_costs, (copies, 1)), edges, tables, np.tile(model.edge_weights, copies))


@pytest.mark.parametrize(
    "model",
    [
        random_graph(0, 4, 3, 5, per_edge=True),
        random_grid(1, (1, 3), pairwise=mt.potts(3), periodic=True),
        random_grid(2, (2, 2), pairwise=WALLS),
        mt.ising.model((3, 3), coupling=-0.4, field=0.2),
    ],
)
def test_gibbs_reaches_the_exact_law(model):
    ends = gibbs(side_by_side(model, 8000), 40, temperature=1.5, rng=0).labels.reshape(8000, -1)
    states = state_numbers(ends, model.n_labels)
    assert follows(states, brute_force(model, 1.5)[2])
    assert not follows(states, brute_force(model, 1.2)[2])


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("table", [None, mt.potts(2)])
def test_so_it_does_on_an_open_grid(table, connectivity):
    block = random_grid(3, (2, 3), 2, table, connectivity)
    weights = np.tile(block.weights * block.edge_mask, (100, 80, 1))
    model = block.replace(unary=np.tile(block.unary, (100, 80, 1)), weights=weights)
    states = state_numbers(gibbs(model, 60, rng=0).labels.reshape(100, 2, 80, 3).swapaxes(1, 2).reshape(-1, 6), 2)
    assert follows(states, brute_force(block)[2])
    assert not follows(states, brute_force(block, 1.25)[2])


def test_marginals_count_the_sweeps_after_the_burn_in(backend):
    run = gibbs(random_grid(0), 12, burn_in=5, keep_every=1, rng=0, backend=backend)
    assert np.array_equal(run.marginals, np.eye(3)[run.history[5:]].mean(axis=0))
    stopped = gibbs(random_grid(0), 12, burn_in=5, callback=lambda sweep, x: sweep == 2, rng=0, backend=backend)
    assert np.array_equal(stopped.energies, run.energies[:2])
    assert np.array_equal(stopped.marginals, np.eye(3)[run.history[1]])


@pytest.mark.parametrize("k", [2, 300])
@pytest.mark.parametrize("counted", [254, 255, 256, 700])
def test_counts_do_not_overflow(counted, k):
    model = random_grid(0, (2, 3), pairwise=mt.potts(k)).condition({0: k - 1})
    run = gibbs(model, counted + 3, burn_in=3, keep_every=1, rng=0)
    assert np.array_equal(run.marginals, np.eye(k)[run.history[3:]].mean(axis=0))


@pytest.mark.parametrize("connectivity", [4, 8])
def test_sweeps_that_travel_together_equal_single_ones(connectivity):
    model = random_grid(0, (301, 70), pairwise=mt.potts(3), connectivity=connectivity)
    run = partial(gibbs, model, 21, burn_in=3, temperature=np.linspace(2, 1, 21), rng=0)
    together, single = run(), run(keep_every=1)
    assert np.array_equal(together.marginals, single.marginals) and np.array_equal(together.energies, single.energies)
    assert together.energy == pytest.approx(model.energy(together.labels))


def test_threads_change_nothing():
    script = """
import hashlib, numpy as np, mrfteach as mt
unary = np.random.default_rng(0).random((330, 101, 3))
for options in {}, {"connectivity": 8}, {"periodic": True}:
    model = mt.GridMRF(unary, mt.potts(3), **options)
    run = mt.labeling.gibbs(model, 12, rng=0)
    fits = [mt.meanfield.fit(model, method=method, max_iter=12) for method in ("cccp", "coordinate")]
    arrays = [run.marginals, run.energies, mt.labeling.icm(model).labels]
    arrays += [fit.marginals for fit in fits] + [fit.free_energies for fit in fits]
    print([hashlib.sha1(array.tobytes()).hexdigest() for array in arrays])
"""
    environments = (os.environ | {"OMP_NUM_THREADS": n, "OMP_WAIT_POLICY": "passive"} for n in "123")
    assert len({subprocess.check_output([sys.executable, "-c", script], env=env) for env in environments}) == 1


@given(seeds, st.booleans())
def test_icm_descends_to_a_labeling_that_no_single_change_improves(seed, per_edge):
    model = random_graph(seed, 8, 3, 14, per_edge)
    start = np.random.default_rng(seed).integers(3, size=8)
    result = icm(model, init=start)
    assert result.converged and (np.diff([model.energy(start), *result.energies]) <= 1e-12).all()
    changed = [np.where(np.arange(8) == i, a, result.labels) for i in range(8) for a in range(3)]
    assert model.energy(changed).min() >= result.energy - 1e-12


def test_icm_keeps_its_label_in_a_tie_and_says_when_it_was_cut_short(backend):
    assert icm(mt.MRF(np.zeros((2, 3)), [], mt.potts(3)), init=[2, 1], backend=backend).labels.tolist() == [2, 1]
    assert not icm(MODELS["Potts grid"], max_iter=1, backend=backend).converged


def test_on_average_annealing_closes_most_of_the_gap_between_icm_and_the_minimum_cut():
    models = [random_grid(seed, (24, 24), pairwise=2 * mt.potts(2)) for seed in range(20)]
    solvers = mt.labeling.graph_cut, partial(anneal, sweeps=1000, rng=0), icm
    best, annealed, greedy = (np.mean([solve(model).energy for model in models]) for solve in solvers)
    assert 0 <= annealed - best < 0.1 * (greedy - best)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_the_costs_changes_no_label(scale, backend):
    model = random_grid(0, (3, 4))
    scaled = model.replace(unary=scale * model.unary, weights=scale * model.weights)
    for run in partial(anneal, sweeps=20, rng=0, backend=backend), partial(icm, backend=backend):
        assert np.array_equal(run(scaled).labels, run(model).labels)
    hot = gibbs(scaled, 5, temperature=scale, rng=0, backend=backend)
    assert np.array_equal(hot.labels, gibbs(model, 5, rng=0, backend=backend).labels)


@pytest.mark.parametrize("huge", [np.inf, 1e20])
def test_a_huge_cost_does_not_swamp_small_ones(huge, backend):
    model = mt.chain([[0, huge], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5)
    for result in anneal(model, 600, rng=0, backend=backend), icm(model, backend=backend):
        assert result.labels.tolist() == [0, 1, 1] and result.energy == 0.5
    repelled = mt.chain([[0, 1, 1], [0, 0.2, 0.1]], np.where(np.eye(3), huge, 0))
    assert icm(repelled, init=[0, 1], backend=backend).labels.tolist() == [0, 2]


@pytest.mark.parametrize("temperature", [1e-100, 1, 1e100])
def test_nothing_forbidden_is_ever_drawn(temperature, backend):
    model = random_grid(0, (3, 4), pairwise=WALLS).condition({0: 0, 11: 2})
    run = gibbs(model, 20, temperature=temperature, keep_every=1, rng=0, backend=backend)
    assert np.isfinite(model.energy(run.history)).all() and np.isfinite(run.energies).all()


def test_a_weight_of_zero_removes_forbidden_pairs(backend):
    model = mt.GridMRF([[[0, 9, 9], [9, 9, 0]]], WALLS, 0)
    assert icm(model, backend=backend).labels.tolist() == [[0, 2]]


def test_without_edges_each_node_takes_its_cheapest_label(backend):
    unary = np.random.default_rng(0).normal(size=(20, 4))
    for tables in mt.potts(4), np.zeros((0, 4, 4)):
        for solve in icm, partial(anneal, sweeps=10, rng=0):
            assert np.array_equal(solve(mt.MRF(unary, [], tables), backend=backend).labels, unary.argmin(axis=1))


def test_the_limits_of_a_schedule(backend):
    model, start = random_grid(0), [[2, 1, 0], [0, 1, 2]]
    for run in gibbs, anneal:
        none = run(model, 0, init=start, backend=backend)
        assert none.labels.tolist() == start and none.energy == model.energy(start) and none.energies.shape == (0,)
    assert anneal(model, 1, backend=backend).temperatures[0] == anneal(model, 5, backend=backend).temperatures[-1]
    assert (np.diff(anneal(model, 5, backend=backend).temperatures) < 0).all()


def test_any_buffer_is_accepted_and_left_alone(backend):
    model = random_grid(0)
    start = np.asfortranarray(np.array([[0, 1, 2], [2, 2, 0]], np.uint8))[:, ::-1]
    schedule = np.array([3, 0, 2, 0, 1], np.float32)[::2]
    start.flags.writeable = schedule.flags.writeable = False
    run = gibbs(model, 3, init=start, temperature=schedule, rng=0, backend=backend)
    plain = gibbs(model, 3, init=start.tolist(), temperature=[3, 2, 1], rng=0, backend=backend)
    assert np.array_equal(pickle.loads(pickle.dumps(run)).energies, plain.energies)


def test_a_seed_repeats_and_a_generator_moves_on():
    model, rng = MODELS["Potts grid"], np.random.default_rng(0)
    first, second = gibbs(model, 2, rng=rng), gibbs(model, 2, rng=rng)
    assert np.array_equal(first.labels, gibbs(model, 2, rng=0).labels)
    assert not np.array_equal(first.labels, second.labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweeps": -1}, "sweeps"),
        ({"sweeps": 10**12}, "sweeps"),
        ({"burn_in": 3}, "part of the sweeps"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": [1, np.nan, 1]}, r"temperature\[1\]"),
        ({"temperature": [1, 2]}, "3 steps"),
        ({"init": np.full((2, 3), 3)}, "init"),
        ({"init": np.zeros((3, 2))}, "shape"),
        ({"backend": "quick"}, "backend"),
        ({"model": np.zeros((2, 2, 2))}, "MRF"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        gibbs(**{"model": random_grid(0), "sweeps": 3} | options)


@pytest.mark.parametrize(
    ("k", "connectivity", "weight"), [(2, 4, 1), (7, 4, -1), (3, 8, 0.5), (64, 4, 2), (4, 4, 8), (4, 8, 200)]
)
def test_precomputed_odds_change_no_draw(k, connectivity, weight):
    """A long steady batch on a Potts grid uses them. Single sweeps, which the twins' test covers, never do."""
    model = random_grid(k, (37, 45), pairwise=mt.potts(k), connectivity=connectivity)
    model = model.replace(unary=2 * weight * model.unary, weights=weight * model.weights).condition({100: 1})
    run = partial(gibbs, model, 60, temperature=np.repeat([1.3, 2.0], [50, 10]), rng=0)
    together, single = run(), run(keep_every=1)
    assert np.array_equal(together.marginals, single.marginals) and np.array_equal(together.energies, single.energies)
    assert together.energy == pytest.approx(model.energy(together.labels))


@pytest.mark.parametrize("offset", [-1e-11, 1e-11])
def test_odds_leave_a_draw_very_near_its_threshold_to_double_precision(offset):
    free = mt.GridMRF(np.zeros((9, 31, 2)), mt.potts(2), 0)
    chance = tiling_of(free, "fast").uniforms(Stream.from_rng(0), 19) + offset
    model = free.replace(unary=-np.log(np.stack([chance, 1 - chance], axis=1)).reshape(9, 31, 2))
    assert (gibbs(model, 20, rng=0).labels == (offset < 0)).all()
