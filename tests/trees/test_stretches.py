"""Long chains with one table, which the fast backend takes several stretches at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mrfteach as mt
from mrfteach.trees.forest import hang, pass_upward
from tests.support import seeds


def in_stretches(model, temperature=1.0):
    return pass_upward(hang(model, None, "fast"), temperature, "fast").in_stretches


def assert_same(model, other, backend, temperature=1.0):
    ours = mt.trees.sum_product(model, temperature=temperature)
    theirs = mt.trees.sum_product(other, temperature=temperature, backend=backend)
    assert ours.log_z == pytest.approx(theirs.log_z, rel=1e-12)
    assert_allclose(ours.marginals, theirs.marginals, rtol=1e-9, atol=1e-200)
    samples = theirs.sample(2, rng=1)
    assert_array_equal(ours.sample(1, rng=1), samples[:1])
    assert_array_equal(ours.sample(2, rng=1), samples)
    ours, theirs = mt.trees.max_product(model), mt.trees.max_product(other, backend=backend)
    assert ours.energy == pytest.approx(theirs.energy, rel=1e-12)
    assert_array_equal(ours.labels, theirs.labels)
    assert_allclose(ours.max_marginals - ours.energy, theirs.max_marginals - theirs.energy, rtol=1e-9, atol=1e-9)
    assert_array_equal(ours.sample(1, rng=1), theirs.sample(1, rng=1))


def assert_same_as_node_by_node(model, temperature=1.0):
    one_by_one = model.replace(weights=np.array(model.weights))
    assert not in_stretches(one_by_one, temperature)
    assert_same(model, one_by_one, "fast", temperature)


@pytest.mark.parametrize(("nodes", "labels"), [(1024, 2), (1031, 5), (1027, 37)])
def test_twins_agree(nodes, labels):
    rng = np.random.default_rng(labels)
    model = mt.chain(rng.normal(size=(nodes, labels)), rng.normal(size=(labels, labels)), -0.7)
    assert in_stretches(model, 1.3) and in_stretches(model, 0)
    assert_same(model, model, "reference", 1.3)


@given(seeds, st.integers(1024, 3000), st.sampled_from([1, 2, 3, 4, 8, 9, 32, 130]), st.sampled_from([0.05, 1, 3, 1e9]))
def test_any_size_with_ties_and_forbidden_labels(seed, nodes, labels, temperature):
    rng = np.random.default_rng(seed)
    unary = rng.integers(4, size=(nodes, labels)).astype(float)
    unary[:, 1:][rng.random((nodes, labels - 1)) < 0.2] = np.inf
    edges = np.c_[: nodes - 1, 1:nodes][:, :: rng.choice([-1, 1])]
    assert_same_as_node_by_node(mt.MRF(unary, edges, rng.integers(3, 9, size=(labels, labels)), 1.5), temperature)


@pytest.mark.parametrize("weight", [1, 2, 8, 200])
@pytest.mark.parametrize("labels", [2, 12])
def test_chains_that_forget_slowly_or_never(weight, labels):
    unary = np.random.default_rng(0).normal(0, 0.02, size=(4003, labels))
    unary[-1, 0], unary[0, 1] = -3, -2  # what is known at one end matters at the other
    model = mt.chain(unary, mt.potts(labels), weight)
    assert in_stretches(model) == (weight < 8)
    assert_same_as_node_by_node(model)


def test_a_chain_that_forgets_only_on_the_way_up():
    unary = np.zeros((2048, 2))
    unary[0, 0] = 30  # the messages up are flat, and those down all tell of this
    model = mt.chain(unary, mt.potts(2), 12)
    assert in_stretches(model) and in_stretches(model, 0)
    assert_same_as_node_by_node(model)
    assert mt.trees.max_product(model).labels.all()


def test_a_chain_of_many_legs_and_a_row_of_a_grid():
    rng = np.random.default_rng(0)
    assert_same_as_node_by_node(mt.chain(rng.normal(size=(200_001, 3)), rng.normal(size=(3, 3))))
    assert_same_as_node_by_node(mt.GridMRF(rng.normal(size=(1, 1700, 3)), rng.normal(size=(3, 3))))


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scaled_costs_and_huge_ones(scale):
    rng = np.random.default_rng(0)
    unary, table = rng.normal(size=(2600, 3)), rng.normal(size=(3, 3))
    unary[::7, 1], table[0, 2] = 1e20, 1e20
    model = mt.chain(scale * unary, scale * table)
    assert in_stretches(model, 0) and not in_stretches(model, scale)
    plain = mt.trees.max_product(mt.chain(unary, table), backend="reference")
    assert_array_equal(mt.trees.max_product(model).labels, plain.labels)


def test_what_is_not_one_chain_with_one_table_goes_node_by_node():
    rng = np.random.default_rng(0)
    unary, table, edges = rng.normal(size=(1520, 2)), rng.normal(size=(2, 2)), np.c_[:1519, 1:1520]
    turned, forked = edges.copy(), edges.copy()
    turned[-1], forked[-1, 0] = turned[-1, ::-1], 3
    assert in_stretches(mt.MRF(unary, edges, table))
    for model in (
        mt.MRF(unary, turned, table),
        mt.MRF(unary, forked, table),
        mt.MRF(unary, edges[:-1], table),
        mt.chain(unary, table, 0),
        mt.chain(unary, [[0, np.inf], [1, 0]]),
    ):
        assert not in_stretches(model)


@pytest.mark.parametrize("weight", [229, 400, 800])
def test_a_label_whose_weight_underflows_may_still_be_the_best(weight):
    unary = np.array([[0, np.inf], [750, 0]] * 1000 + [[0, np.inf]])
    result = mt.trees.sum_product(mt.chain(unary, mt.potts(2), weight))
    assert result.log_z == pytest.approx(-1000 * min(750, 2 * weight))
    assert_array_equal(result.sample(rng=0)[0, 1::2], 2 * weight < 750)
