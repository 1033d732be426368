import copy
import pickle

import numpy as np
import pytest

import mrfteach as mt

STATES = {"grass": ["dry", "wet"], "rain": ["no", "some", "much"]}
TABLES = {"rain": ([], [0.5, 0.3, 0.2]), "grass": (["rain"], [[1, 0], [0.5, 0.5], [0.1, 0.9]])}


def test_energy_neighbors_and_conditional():
    table = np.arange(12.0).reshape(2, 3, 2)
    model = mt.FactorGraph([2, 2, 3, 1], [((1, 2, 0), table), (0, [0, 0.5]), ((), 10)])
    table[:] = 0
    assert model.energy([1, 0, 2, 0]) == 15.5
    assert model.energy([[1, 0, 2, 0], [0, 1, 0, 0]]).tolist() == [15.5, 16]
    assert model.neighbors(1).tolist() == [0, 2] and model.neighbors(3).size == 0
    assert np.allclose(model.conditional([1, 0, 2, 0], 0, temperature=3), np.array([1, np.exp(-0.5)]) / 1.60653066)
    assert model.condition({2: 1}).energy([[1, 0, 2, 0], [1, 0, 1, 0]]).tolist() == [np.inf, 13.5]
    with pytest.raises(ValueError, match=r"labels\[0\] is 2"):
        model.energy([2, 0, 0, 0])
    with pytest.raises(AttributeError, match="replace"):
        model.factors = ()


@pytest.mark.parametrize(
    ("sizes", "factors", "message"),
    [
        ([], [], "at least one"),
        ([2, 0], [], r"cardinalities\[1\]"),
        ([2.5], [], "whole number"),
        ([2], None, "list of"),
        ([2], [[0, 1, 2]], "factor 0 must be"),
        ([2], [((1,), [0, 0])], "factor 0.*node"),
        ([2], [((-1,), [0, 0])], "factor 0.*node"),
        ([2], [((0, 0), np.eye(2))], "twice"),
        ([2, 3], [((1, 0), np.zeros((2, 3)))], r"shape \(3, 2\)"),
        ([2], [((0,), [0, np.nan])], r"factor 0\[1\] is NaN"),
        ([2], [((0,), [0, -np.inf])], "-inf"),
    ],
)
def test_bad_factor_graphs(sizes, factors, message):
    with pytest.raises(ValueError, match=message):
        mt.FactorGraph(sizes, factors)


def test_a_network_is_a_factor_graph_with_names():
    net = mt.BayesNet(STATES, TABLES)
    assert (net.names, net.parents, net.order) == (("grass", "rain"), ((1,), ()), (1, 0))
    assert net.energy([1, 2]) == pytest.approx(-np.log(0.18))
    result = mt.exact.infer(net, evidence={"grass": "wet"})
    assert result.log_z == pytest.approx(np.log(0.33))
    assert np.allclose(result.marginals, [[0, 1, 0], [0, 15 / 33, 18 / 33]])
    with pytest.raises(ValueError, match=r"probability 0.*node rain and node grass"):
        mt.exact.infer(net.condition({"grass": "wet"}), evidence={"rain": "no"})
    for evidence, message in ({"snow": 0}, "no variable"), ({"rain": "x"}, "'much'"), ({0: 0, "grass": 1}, "forbidden"):
        with pytest.raises(ValueError, match=message):
            net.condition(evidence)


def test_rounded_rows_are_rescaled_and_copies_are_the_same():
    net = mt.BayesNet(STATES, TABLES | {"rain": ([], [0.333] * 3)})
    assert mt.exact.infer(net).log_z == pytest.approx(0, abs=1e-15)
    for model in net, net.condition({"rain": 1}):
        for twin in pickle.loads(pickle.dumps(model)), copy.replace(model):
            assert type(twin) is type(model) and twin.states == model.states
            assert twin.energy([1, 1]) == model.energy([1, 1])


@pytest.mark.parametrize(
    ("states", "tables", "message"),
    [
        ({"snow": 2}, {}, "'snow' has no table"),
        ({}, {"snow": ([], [1])}, "'snow' has no states"),
        ({"rain": ["a", "b", "a"]}, {}, "state a twice"),
        ({"rain": "abc"}, {}, "list of strings"),
        ({"rain": [1, 2, 3]}, {}, "list of strings"),
        ({}, {"rain": [0.5, 0.3, 0.2]}, "a list of parents"),
        ({}, {"rain": ([], [0.5, 0.3, 0.19])}, "row of rain"),
        ({}, {"rain": ([], [1.5, -0.5, 0])}, "a probability"),
        ({}, {"rain": ([], [np.inf, 0, 0])}, "row of rain"),
        ({}, {"rain": (["snow"], [1, 0, 0])}, "no variable is called 'snow'"),
        ({}, {"rain": (["grass"], [[1, 0, 0]] * 2)}, "cycle: grass → rain → grass"),
    ],
)
def test_bad_networks(states, tables, message):
    with pytest.raises(ValueError, match=message):
        mt.BayesNet(STATES | states, TABLES | tables)
