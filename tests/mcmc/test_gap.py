import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach._runtime.backend import load_kernel
from mrfteach.mcmc import gap
from tests.support import random_graph, random_grid, seeds

TC = 2 / np.log(1 + np.sqrt(2))


def dense_gap(model, temperature=1.0):
    """From the definition, with nothing from mt.mcmc."""
    labelings = itertools.product(*(np.flatnonzero(row < np.inf).tolist() for row in model.node_costs))
    place = {x: n for n, x in enumerate(x for x in labelings if model.energy(x) < np.inf)}
    matrix = np.zeros((len(place), len(place)))
    for x, i in itertools.product(place, range(model.n_nodes)):
        for a, p in enumerate(model.conditional(x, i, temperature=temperature)):
            if p:
                matrix[place[x], place[(*x[:i], a, *x[i + 1 :])]] += p / model.n_nodes
    return 1 - np.linalg.eigvalsh(np.sqrt(matrix * matrix.T))[-2]


def complete_graph(n, labels=2):
    rng, edges = np.random.default_rng(n), list(itertools.combinations(range(n), 2))
    return mt.MRF(rng.normal(size=(n, labels)), edges, mt.potts(labels), rng.normal(size=len(edges)))


def ragged(seed, counts):
    """Nodes with unequal numbers of labels."""
    model = random_graph(seed, len(counts), max(counts), 2 * len(counts), per_edge=True)
    return model.replace(unary=np.where(np.arange(max(counts)) < np.c_[counts], model.unary, np.inf))


@pytest.mark.parametrize("n, temperature", [(3, 1), (7, 2), (10, 5), (9, 0.5)])
def test_ring_matches_glauber(n, temperature, backend):
    found = mt.mcmc.spectral_gap(mt.ising.model((n,)), temperature=temperature, backend=backend)
    assert found == pytest.approx((1 - np.tanh(2 / temperature)) / n, rel=1e-9)


@pytest.mark.parametrize(
    "side, second, backend",
    [(3, 0.99740938512601, "fast"), (3, 0.99740938512601, "reference"), (4, 0.99924556737646, "fast")],
)
def test_critical_torus(side, second, backend):
    found = mt.mcmc.spectral_gap(mt.ising.model((side, side)), temperature=TC, backend=backend)
    assert 1 - found == pytest.approx(second, abs=2e-14, rel=0)


@pytest.mark.parametrize("temperature, error", [(0.25, 1e-7), (0.17, 1e-4)])
def test_tiny_gaps_keep_their_digits(temperature, error, backend):
    exact = 2 / (1 + np.exp(4 / temperature)) / 10
    found = mt.mcmc.spectral_gap(mt.ising.model((10,)), temperature=temperature, backend=backend)
    assert exact < 3e-8
    assert found == pytest.approx(exact, rel=error, abs=0)


def test_two_tiny_gaps_are_told_apart(backend):
    model = mt.GridMRF(np.zeros((1, 5, 3)) + np.array([0, 0.1, 0.3]), 8 * mt.potts(3), periodic=True)
    assert mt.mcmc.spectral_gap(model, backend=backend) == pytest.approx(dense_gap(model), rel=1e-6, abs=0)


def test_a_trap_with_almost_no_probability_sets_the_gap(backend):
    model = mt.MRF(np.tile([0, 8], (6, 1)), list(itertools.combinations(range(6), 2)), 4 * mt.potts(2))
    assert dense_gap(model) < 1e-3
    assert mt.mcmc.spectral_gap(model, backend=backend) == pytest.approx(dense_gap(model), rel=1e-8)


@given(seeds, st.integers(1, 5), st.integers(2, 3), st.booleans(), st.sampled_from(["fast", "reference"]))
def test_random_graphs_match_the_dense_matrix(seed, nodes, labels, per_edge, backend):
    model = random_graph(seed, nodes, labels, per_edge=per_edge)
    assert mt.mcmc.spectral_gap(model, temperature=0.7, backend=backend) == pytest.approx(dense_gap(model, 0.7), 1e-8)


@pytest.mark.parametrize(
    "model",
    [
        ragged(0, [3, 1, 5, 2, 4, 3]),
        random_grid(1, (2, 4), 2).condition({1: 0, (1, 2): 1}),
        random_grid(2, (3, 3), pairwise=[[0, 0], [0, np.inf]]),
        random_grid(3, (3, 3), pairwise=[[0, 0], [0, np.inf]]).condition({0: 1, 8: 0}),
        mt.chain([[0, np.inf], [0.3, 0], [0.4, 0]], 0.5 * mt.potts(2)),
        mt.chain([[0, 1e20], [0.3, 0], [0.4, 0]], 0.5 * mt.potts(2)),
    ],
)
def test_forbidden_labels_pairs_and_clamped_sites(model, backend):
    found = mt.mcmc.spectral_gap(model, backend=backend)
    assert found == pytest.approx(dense_gap(model), rel=1e-9)
    if model.n_labels**model.n_nodes <= 512:
        assert found == pytest.approx(mt.mcmc.gibbs_kernel(model).gap(), rel=1e-9)


def test_clamping_brings_a_large_model_within_reach(backend):
    model = mt.ising.model((10, 10)).condition(dict.fromkeys(range(3, 100), 1))
    assert mt.mcmc.spectral_gap(model, temperature=3, backend=backend) == pytest.approx(dense_gap(model, 3))


@pytest.mark.parametrize(
    "model",
    [
        random_grid(0, (3, 5), 2, connectivity=8, periodic=True),
        random_grid(1, (3, 3), 3),
        complete_graph(14),
        ragged(2, [7, 3, 2, 5, 11, 3]),
        ragged(3, [3, 1100]),
        random_graph(4, 2, 130, 1),
        random_grid(5, (3, 4), pairwise=[[0, 0], [0, np.inf]]),
    ],
)
def test_twins_take_the_same_steps(model):
    terms = gap._terms_of_free_sites(model, 1.3)
    root, start = gap._root_and_start(terms)
    fast, reference = (
        list(itertools.islice(load_kernel("mcmc.lanczos", backend).lanczos(terms, root, start), 5))
        for backend in ("fast", "reference")
    )
    np.testing.assert_allclose(fast, reference, rtol=1e-9)


def test_threads_do_not_change_a_bit():
    code = "import mrfteach as mt; print(mt.mcmc.spectral_gap(mt.ising.model((3, 5), field=0.1), temperature=2).hex())"
    one, two = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": n}) for n in "12"
    )
    assert one == two


@pytest.mark.parametrize(
    "model, expected",
    [
        (mt.chain([[0], [0]], [[0]]), 1),
        (mt.chain([[0, 1, 2]], mt.potts(3)), 1),
        (mt.ising.model((3,)).condition({0: 1, 1: 0, 2: 1}), 1),
        (mt.MRF(np.random.default_rng(0).normal(size=(2, 300)), [], mt.potts(300)), 1 / 2),
        (mt.MRF(1e12 * np.random.default_rng(0).normal(size=(9, 2)), [], mt.potts(2)), 1 / 9),
        (mt.ising.model((3, 3), coupling=1e-12), 1 / 9),
        (mt.ising.model((3, 3), coupling=1e12, field=1e11), 0),
        (mt.chain([[0, 800], [900, 0]], [[0, np.inf], [np.inf, 0]]), 0),
    ],
)
def test_extremes(model, expected, backend):
    assert mt.mcmc.spectral_gap(model, backend=backend) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "model, options, message",
    [
        (mt.ising.model((26,)), {}, "67,108,864"),
        (mt.ising.model((8, 8)), {}, "18,446,744,073,709,551,616"),
        (mt.ising.model((300, 300)), {}, "limit"),
        (mt.chain(np.zeros((3, 300)), mt.potts(300)), {}, "moves"),
        (mt.chain([[0, np.inf], [np.inf, 0], [0, 0]], [[0, np.inf], [0, 0]]), {}, r"nodes \(0, 1\)"),
        (mt.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (2, 0)], [[np.inf, 0], [0, np.inf]]), {}, "forbids every state"),
        (mt.ising.model((3,)), {"temperature": 0}, "temperature"),
        (np.eye(2), {}, "MRF"),
    ],
)
def test_refusals(model, options, message, backend):
    with pytest.raises(ValueError, match=message):
        mt.mcmc.spectral_gap(model, backend=backend, **options)


def test_an_unfinished_search_is_not_returned(monkeypatch):
    monkeypatch.setattr(gap, "MAX_STEPS", 6)
    with pytest.raises(ValueError, match="at most"):
        mt.mcmc.spectral_gap(mt.ising.model((3, 3)))
