import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mrfteach as mt
from tests.support import brute_force, follows, seeds, state_numbers
from tests.trees.forests import random_forest

forests = st.builds(
    random_forest, seeds, st.integers(1, 5), st.integers(1, 4), awkward=st.booleans(), integers=st.booleans()
)


@given(forests)
def test_matches_enumeration(backend, model):
    states, energies, _ = brute_force(model)
    best = mt.trees.max_product(model, backend=backend)
    assert best.energy == pytest.approx(energies.min())
    assert model.energy(best.labels) == pytest.approx(best.energy)
    lowest = [[energies[column == a].min() for a in range(model.n_labels)] for column in states.T]
    assert_allclose(best.max_marginals, lowest, atol=1e-12)


@pytest.mark.parametrize("labels", [2, 7, 8, 21])
@pytest.mark.parametrize("awkward", [False, True])
def test_twins_break_ties_alike(labels, awkward):
    model = random_forest(labels, 53, labels, awkward=awkward, integers=True)
    fast, plain = (mt.trees.max_product(model, backend=b) for b in ("fast", "reference"))
    assert_array_equal(fast.labels, plain.labels)
    assert_array_equal(fast.max_marginals, plain.max_marginals)
    assert_array_equal(fast.sample(7, temperature=2, rng=0), plain.sample(7, temperature=2, rng=0))
    assert_array_equal(*(mt.trees.n_best(model, 30, backend=b).labels for b in ("fast", "reference")))


def test_ties_take_the_lowest_label(backend):
    assert mt.trees.max_product(mt.chain(np.zeros((4, 3)), -mt.potts(3)), backend=backend).labels.tolist() == [
        0,
        1,
        0,
        1,
    ]


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_does_not_matter(backend, scale):
    scaled, plain = (mt.trees.n_best(random_forest(2, 20, scale=s), 5, backend=backend) for s in (scale, 1))
    assert_array_equal(scaled.labels, plain.labels)


@pytest.mark.parametrize("huge", [np.inf, 1e20])
@pytest.mark.parametrize("root", [0, 2])
def test_a_huge_cost_does_not_swamp_small_ones(backend, huge, root):
    best = mt.trees.max_product(mt.chain([[0, huge], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5), root=root, backend=backend)
    assert best.labels.tolist() == [0, 1, 1] and best.energy == pytest.approx(0.5)
    assert_allclose(best.max_marginals, [[0.5, huge], [0.7, 0.5], [0.7, 0.5]])


@pytest.mark.parametrize("row", [[1e20, np.inf], [1e20, 1e20]])
def test_a_huge_cost_that_must_be_paid_does_not_hide_the_edges(backend, row):
    model = mt.chain([[0.3, 0], row, [0, 2]], mt.potts(2))
    assert mt.trees.max_product(model, backend=backend).labels.tolist() == [0, 0, 0]


def test_large_integer_costs_and_no_edges(backend):
    unary = np.array([[1_500_000_001, 1_500_000_000]] * 3, np.int32)
    best = mt.trees.max_product(mt.MRF(unary, [], np.empty((0, 2, 2)), []), backend=backend)
    assert best.labels.tolist() == [1, 1, 1] and best.energy == 4.5e9


def test_the_joint_optimum_is_not_the_marginal_one(backend):
    with np.errstate(divide="ignore"):
        model = mt.chain([[0, 0, np.inf], [0, 0, 0]], -np.log([[5, 0, 0], [0, 4, 3], [0, 0, 0]]))
    assert mt.trees.max_product(model, backend=backend).labels.tolist() == [0, 0]
    assert mt.trees.sum_product(model, backend=backend).marginals[0].argmax() == 1


def test_samples_follow_their_own_law_and_not_the_models(backend):
    model = mt.chain(np.zeros((3, 3)), [[0, 4, 4], [0.5, 0.5, 0.5], [4, 4, 4]])
    best, (states, energies, true_law) = mt.trees.max_product(model, backend=backend), brute_force(model, 2)
    law = np.ones(27)
    for depth in range(3):  # each label in turn, weighed by its best completion
        lowest = np.exp(-energies.reshape(3**depth, 3, -1).min(axis=2) / 2)
        law *= np.repeat(lowest / lowest.sum(axis=1, keepdims=True), 3 ** (2 - depth))
    assert_allclose(np.exp(best.directed(temperature=2).log_probability(states)), law)
    draws = state_numbers(best.sample(3000, temperature=2, rng=0), 3)
    assert follows(draws, law) and not follows(draws, true_law)


@given(forests, st.sampled_from([0, 1, 2, 7, 60, 2000]))
def test_n_best_matches_enumeration(backend, model, n):
    energies = np.sort(brute_force(model)[1])
    best = mt.trees.n_best(model, n, backend=backend)
    assert_allclose(best.energies, energies[energies < np.inf][:n], atol=1e-12)
    assert_allclose(model.energy(best.labels), best.energies)
    assert len(np.unique(best.labels, axis=0)) == len(best.labels)


@given(seeds, st.booleans(), st.sampled_from([0, 0.3, 5]))
def test_each_diverse_solution_minimizes_its_penalized_energy(backend, seed, awkward, penalty):
    model = random_forest(seed, 5, awkward=awkward)
    states, energies, _ = brute_force(model)
    found = mt.trees.diverse_best(model, 4, penalty, backend=backend)
    assert_allclose(found.energies, model.energy(found.labels))
    for x, number in zip(found.labels, state_numbers(found.labels, 3)):
        assert energies[number] == pytest.approx(energies.min())
        energies = energies + penalty * (states == x).sum(axis=1)


def test_solutions_have_a_grids_shape_and_can_be_stopped():
    model = mt.GridMRF(np.random.default_rng(0).normal(size=(1, 5, 3)), mt.potts(3))
    assert mt.trees.n_best(model, 9, callback=lambda step, x: step == 4).labels.shape == (4, 1, 5)
    assert mt.trees.diverse_best(model, 9, 1, callback=lambda step, x: x.shape == (1, 5)).labels.shape == (1, 1, 5)


def test_bad_arguments():
    model = random_forest(0)
    with pytest.raises(ValueError, match="n must"):
        mt.trees.n_best(model, -1)
    with pytest.raises(ValueError, match="penalty"):
        mt.trees.diverse_best(model, 2, -1)
    with pytest.raises(ValueError, match="temperature"):
        mt.trees.max_product(model).sample(1, temperature=0)
    with pytest.raises(ValueError, match="cycle"):
        mt.trees.n_best(mt.GridMRF(np.zeros((2, 2, 2)), mt.potts(2)), 2)
