import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach.models.base import derived
from tests.support import brute_force, random_graph, random_grid, seeds

INF = np.inf
sides = st.tuples(st.integers(1, 4), st.integers(1, 4))


def test_energy_of_a_worked_example():
    model = mt.MRF([[0, 1], [2, 0], [5, 7]], [(0, 1), (2, 1), (0, 1)], [[0, 10], [100, 0]], [1, 0.5, 2])
    assert model.energy([0, 1, 0]) == 0 + 0 + 5 + 10 + 5 + 20
    assert model.energy([[1, 0, 1], [0, 0, 0]]).tolist() == [1 + 2 + 7 + 100 + 50 + 200, 7]


@given(seeds, sides, st.sampled_from([4, 8]), st.booleans())
def test_grid_energy_by_walking_the_lattice(seed, shape, connectivity, periodic):
    model = random_grid(seed, shape, connectivity=connectivity, periodic=periodic)
    x, expected = np.random.default_rng(seed).integers(3, size=shape), 0
    for site in np.ndindex(shape):
        expected += model.unary[site][x[site]]
        for step, weight in zip([(0, 1), (1, 0), (1, 1), (1, -1)], model.weights[site]):
            reached = np.add(site, step)
            other = tuple(reached % shape)
            if other != site and (periodic or other == tuple(reached)):
                expected += weight * model.pairwise[x[site], x[other]]
    assert model.energy(x) == pytest.approx(expected)
    assert model.energy(x.ravel()) == pytest.approx(expected)


@given(seeds, st.booleans(), st.integers(0, 3))
def test_conditional_is_a_ratio_of_joint_probabilities(seed, per_edge, node):
    model = random_graph(seed, nodes=4, per_edge=per_edge)
    states, _, law = brute_force(model, temperature=0.7)
    x = states[seed % len(states)]
    agree = (np.delete(states, node, axis=1) == np.delete(x, node)).all(axis=1)
    np.testing.assert_allclose(model.conditional(x, node, temperature=0.7), law[agree] / law[agree].sum())


def test_a_zero_weight_removes_an_edge_and_its_forbidden_pairs():
    model = mt.chain(np.zeros((3, 2)), [[0, INF], [INF, 0]], [0, 1])
    assert model.energy([[0, 1, 1], [0, 0, 1]]).tolist() == [0, INF]
    assert model.neighbors(1).tolist() == [2]
    assert model.conditional([0, 0, 0], 0).tolist() == [0.5, 0.5]


def test_weights_that_leave_an_open_grid_are_ignored():
    weights = np.ones((2, 2, 2))
    weights[:, -1, 0], weights[-1, :, 1] = np.nan, 50
    assert mt.GridMRF(np.zeros((2, 2, 2)), mt.potts(2), weights).energy([[0, 1], [1, 0]]) == 4


def test_condition_keeps_the_energy_of_states_that_agree():
    model = random_grid(0)
    states, energies, _ = brute_force(model)
    expected = np.where((states[:, 1] == 2) & (states[:, 5] == 0), energies, INF)
    np.testing.assert_array_equal(model.condition({1: 2, (1, 2): 0}).energy(states), expected)


def test_models_keep_a_locked_copy():
    unary, weights = np.zeros((2, 2)), np.ones(1)
    model = mt.chain(unary, mt.potts(2), weights)
    unary += 1
    weights += 1
    for each in model, pickle.loads(pickle.dumps(model)):
        assert each.energy([0, 1]) == 1
        assert not any(array.flags.writeable for array in (each.unary, each.edges, each.pairwise, each.weights))
    with pytest.raises(AttributeError, match="replace"):
        model.weights = 3
    assert model.replace(weights=3).energy([0, 1]) == 3


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.uint64, np.float32, ">f8", object])
def test_any_real_array_like(dtype):
    unary = np.asfortranarray(np.arange(6).reshape(3, 2).astype(dtype))[::-1]
    model = mt.MRF(unary, np.array([[0, 2]], dtype), np.broadcast_to(np.array(2, dtype), (2, 2)))
    assert model.energy(np.array([1, 0, 1], dtype)) == 5 + 2 + 1 + 2


PAIR = mt.chain([[0, INF], [0, 0]], [[0, INF], [INF, 0]])
ZEROS = np.zeros((3, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mt.MRF(ZEROS, [(0, 3)], mt.potts(2)), r"edge 0 is \(0, 3\)"),
        (lambda: mt.MRF(ZEROS, [(0, 1), (-1, 0)], mt.potts(2)), r"edge 1 is \(-1, 0\)"),
        (lambda: mt.MRF(ZEROS, [(1, 1)], mt.potts(2)), r"edge 0 is \(1, 1\)"),
        (lambda: mt.MRF(ZEROS, [(0, 1.5)], mt.potts(2)), r"1\.5"),
        (lambda: mt.MRF(ZEROS, [(0, 2**32 + 1)], mt.potts(2)), "4294967297"),
        (lambda: mt.chain([[0, 0], [0, np.nan]], mt.potts(2)), r"unary\[1, 1\] is NaN"),
        (lambda: mt.chain([[0, -INF]], mt.potts(2)), r"unary\[0, 1\] is -inf"),
        (lambda: mt.chain([[0, 0], [INF, INF]], mt.potts(2)), r"unary\[1\] forbids every label"),
        (lambda: mt.chain([[0, 0], [0]], mt.potts(2)), "rectangular"),
        (lambda: mt.chain(ZEROS + 1j, mt.potts(2)), "real numbers"),
        (lambda: mt.chain(np.ma.masked_equal(ZEROS, 0), mt.potts(2)), "masked"),
        (lambda: mt.chain(ZEROS[:0], mt.potts(2)), "at least one"),
        (lambda: mt.chain(ZEROS, mt.potts(3)), "pairwise must have the shape"),
        (lambda: mt.chain(ZEROS, mt.potts(2), [1, 2, 3]), "weights must be a number or"),
        (lambda: mt.chain(ZEROS, mt.potts(2), INF), "weights is inf"),
        (lambda: PAIR.replace(weights=-1), "negative weight"),
        (lambda: PAIR.replace(colour=1), "replaced"),
        (lambda: PAIR.energy([0, 2]), r"labels\[1\] is 2"),
        (lambda: PAIR.energy([0, 0, 0]), "shape"),
        (lambda: PAIR.condition({0: 1}), "probability 0"),
        (lambda: PAIR.condition({1: 1}), "probability 0"),
        (lambda: PAIR.condition({2: 0}), "node must be"),
        (lambda: PAIR.conditional([0, 1], 0), "forbid every label of node 0"),
        (lambda: PAIR.conditional([0, 0], 0, temperature=0), "temperature"),
        (lambda: mt.GridMRF(ZEROS, mt.potts(2)), "rows, columns, labels"),
        (lambda: mt.GridMRF(ZEROS[None], mt.potts(2), connectivity=6), "connectivity"),
        (lambda: mt.GridMRF(ZEROS[None], mt.potts(2), periodic="no"), "periodic"),
        (lambda: mt.GridMRF(np.broadcast_to(0, (10**5, 10**5, 2)), mt.potts(2)), "limit"),
        (lambda: mt.potts(0), "number of labels"),
        (lambda: mt.truncated_linear(3, np.nan), "cap"),
        (lambda: mt.contrast_weights([1, 2], 1, 1), "shape"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_contrast_weights():
    picture = np.array([[[0, 0, 0], [153, 204, 0]], [[0, 0, 0], [0, 0, 51]]], np.uint8)
    weights = mt.contrast_weights(picture, 2, 3, connectivity=8)
    np.testing.assert_allclose(weights[0, 0], [2 * np.exp(-3), 2, 2 * np.exp(-0.6), 0])
    np.testing.assert_allclose(weights[0, 1, 3], 2 * np.exp(-3))
    for same in picture / 255, picture.astype(np.uint16) * 257:
        np.testing.assert_allclose(mt.contrast_weights(same, 2, 3, connectivity=8), weights)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(301, 203), (1, 5), (5, 1), (2, 2)])
def test_contrast_weights_belong_to_the_edges(shape, periodic):
    gray, options = np.random.default_rng(0).random(shape), {"connectivity": 8, "periodic": periodic}
    model = mt.GridMRF(np.zeros((*shape, 2)), mt.potts(2), mt.contrast_weights(gray, 2, 3, **options), **options)
    first, second = gray.ravel()[model.edges.T]
    np.testing.assert_allclose(model.edge_weights, 2 * np.exp(-3 * np.abs(first - second)))
    assert not model.weights[~model.edge_mask].any()


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="needs floats wider than float64")
def test_a_cost_that_overflows_float64_is_not_taken_to_forbid():
    with pytest.raises(ValueError, match=r"unary.*overflow"):
        mt.chain(np.array([["0", "1e400"]], np.longdouble), mt.potts(2))


def test_two_threads_get_the_same_derived_array():
    both_computing = threading.Barrier(2)

    class Slow(mt.MRF):
        @derived
        def table(self):
            both_computing.wait()
            return np.zeros(1)

    model = Slow([[0]], [], [[0]])
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: model.table, range(2))
    assert first is second is model.table
