import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach._core.start import start_labels
from tests.support import random_graph, seeds


def must_differ(k):
    return np.where(np.eye(k), np.inf, 0)


@settings(max_examples=150)
@given(seeds, st.booleans())
def test_it_finds_an_allowed_labeling_exactly_when_there_is_one(seed, per_edge):
    model, rng = random_graph(seed, 5, 3, 8, per_edge), np.random.default_rng(seed)
    unary = np.where(rng.random((5, 3)) < [0, 0.3, 0.3], np.inf, model.unary)
    tables = np.where(rng.random(model.pairwise.shape) < 0.4, np.inf, model.pairwise)
    model = model.replace(unary=unary, pairwise=tables, weights=model.weights.clip(0))
    if model.energy(list(itertools.product(range(3), repeat=5))).min() < np.inf:
        assert model.energy(start_labels(model)) < np.inf
    else:
        with pytest.raises(ValueError, match="forbids every labeling"):
            start_labels(model)


def test_a_clamp_reaches_along_a_long_chain():
    model = mt.chain(np.random.default_rng(0).random((5000, 2)), must_differ(2)).condition({4999: 0})
    assert np.array_equal(start_labels(model), (np.arange(5000) + 1) % 2)


def test_a_hopeless_search_gives_up():
    pigeons = mt.MRF(np.zeros((13, 12)), list(itertools.combinations(range(13), 2)), must_differ(12))
    with pytest.raises(ValueError, match="give it as init"):
        start_labels(pigeons)


@pytest.mark.parametrize(
    ("init", "message"),
    [
        ([1, 0, 1], "label 1 is forbidden at node 0"),
        ([0, 1, 1], r"labels \(1, 1\) are forbidden on edge \(1, 2\)"),
        ([0, 1, 2], r"init\[2\] is 2"),
        ([0, 1], "shape"),
    ],
)
def test_a_bad_init_is_named(init, message):
    with pytest.raises(ValueError, match=message):
        start_labels(mt.chain([[0, np.inf], [0, 0], [0, 0]], must_differ(2)), init)
