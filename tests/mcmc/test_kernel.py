import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach.mcmc import Kernel, gibbs_kernel
from tests.support import random_graph, seeds

CYCLE = np.roll(np.eye(3), 1, axis=1)
MODEL = random_graph(0, 4, 2, 5)


def test_a_cycle_is_periodic():
    kernel = Kernel(CYCLE)
    assert (kernel.is_irreducible(), kernel.period(), kernel.gap(), kernel.is_reversible()) == (True, 3, 0, False)
    np.testing.assert_allclose(kernel.stationary, 1 / 3)
    np.testing.assert_allclose(kernel.eigenvalues() ** 3, 1)
    assert kernel.eigenvalues()[0] == pytest.approx(1)
    assert kernel.relaxation_time() == np.inf
    with pytest.raises(ValueError, match="periodic"):
        kernel.mixing_time()


def test_round_trips_of_two_and_three_steps_are_aperiodic():
    assert Kernel([[0, 1, 0], [0.5, 0, 0.5], [1, 0, 0]]).period() == 1


def test_the_identity_is_reducible():
    kernel = Kernel(np.eye(3))
    assert not kernel.is_irreducible()
    assert [states.tolist() for states in kernel.classes()] == [[0], [1], [2]]
    assert kernel.gap() == 0
    assert kernel.is_stationary([0.2, 0.3, 0.5])
    for question in lambda: kernel.stationary, kernel.mixing_time, kernel.mixing_bounds, kernel.symmetric:
        with pytest.raises(ValueError, match="reducible"):
            question()


def test_tiny_rates_keep_their_digits():
    kernel = Kernel([[1 - 1e-13, 1e-13], [3e-13, 1 - 3e-13]])
    np.testing.assert_allclose(kernel.stationary, [0.75, 0.25], rtol=1e-14)
    assert kernel.gap() == pytest.approx(4e-13, rel=1e-12, abs=0)
    assert not kernel.is_stationary([0.5, 0.5])
    assert not kernel.is_reversible([0.5, 0.5])
    assert kernel.mixing_time() == pytest.approx(np.log(3) / 4e-13, rel=1e-9)


def test_a_transient_state_has_no_probability_but_sets_the_gap():
    kernel = Kernel([[0.9, 0.1, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]])
    assert kernel.stationary.tolist() == [0, 0.5, 0.5]
    assert kernel.gap() == pytest.approx(0.1)
    assert kernel.mixing_time() == np.ceil(np.log(0.25) / np.log(0.9))
    with pytest.raises(ValueError, match="no probability"):
        kernel.symmetric()


def test_one_state():
    kernel = Kernel([[1]])
    assert (kernel.gap(), kernel.mixing_time(), kernel.period(), kernel.stationary.tolist()) == (1, 0, 1, [1])
    assert kernel.expansion(0).at(3).tolist() == [1]
    assert kernel.slow_modes(0).shape == (0, 1)


@pytest.mark.parametrize("scan", ["random", "systematic"])
def test_elimination_recovers_even_the_smallest_probabilities(scan):
    exact = gibbs_kernel(random_graph(1, 5, 3), scan=scan, temperature=0.1)
    assert exact.stationary.min() < 1e-40
    np.testing.assert_allclose(Kernel(exact.matrix).stationary, exact.stationary, rtol=1e-10)


@given(seeds, st.integers(2, 12))
def test_any_matrix_against_plain_linear_algebra(seed, size):
    matrix = np.random.default_rng(seed).dirichlet(np.full(size, 0.5), size)
    kernel, sizes = Kernel(matrix), np.sort(np.abs(np.linalg.eigvals(matrix)))[::-1]
    np.testing.assert_allclose(kernel.stationary @ matrix, kernel.stationary)
    np.testing.assert_allclose(np.abs(kernel.eigenvalues()), sizes, atol=1e-10)
    assert kernel.gap() == pytest.approx(1 - sizes[1])
    (mode,) = kernel.slow_modes()
    factor = kernel.stationary @ (mode.conj() * (matrix @ mode))
    assert abs(factor) == pytest.approx(sizes[1])
    np.testing.assert_allclose(matrix @ mode, factor * mode, atol=1e-9)


def test_symmetric_form_is_the_formula():
    kernel = gibbs_kernel(MODEL)
    root = np.sqrt(kernel.stationary)
    np.testing.assert_allclose(kernel.symmetric(), root[:, None] * kernel.matrix / root)


@pytest.mark.parametrize("temperature", [2, 0.25])
def test_the_slow_mode_of_a_ring_is_its_magnetization(temperature):
    ring = mt.ising.model((6,))
    (mode,) = gibbs_kernel(ring, temperature=temperature).slow_modes()
    magnetization = (2 * mt.exact.distribution(ring).states - 1).sum(axis=1)
    np.testing.assert_allclose(mode / mode[-1], magnetization / 6, atol=1e-7)


@pytest.mark.parametrize("model", [MODEL, MODEL.condition({1: 0}), mt.ising.model((2, 3), coupling=2)])
def test_the_expansion_equals_the_matrix_power(model):
    kernel = gibbs_kernel(model)
    for steps in 0, 1, 7, 1000:
        expected = np.linalg.matrix_power(kernel.matrix, steps)[0]
        np.testing.assert_allclose(kernel.expansion(0).at(steps), expected, atol=1e-12)
        np.testing.assert_allclose(kernel.evolve(0, steps), expected, atol=1e-12)
    np.testing.assert_allclose(kernel.expansion(0).at(3, modes=0), kernel.stationary)


def test_a_sweep_is_refused_the_symmetric_tools():
    kernel = gibbs_kernel(MODEL, scan="systematic")
    for question in kernel.symmetric, kernel.mixing_bounds, lambda: kernel.expansion(0):
        with pytest.raises(ValueError, match=r"detailed balance, but more flows from \d+ to \d+"):
            question()
    assert kernel.gap() == pytest.approx(1 - np.sort(np.abs(np.linalg.eigvals(kernel.matrix)))[-2])


@given(seeds, st.sampled_from([0.25, 0.01]))
def test_mixing_time_is_the_first_close_step_and_obeys_its_bounds(seed, epsilon):
    kernel = gibbs_kernel(random_graph(seed, 4, 2, 5))
    steps, (lower, upper) = kernel.mixing_time(epsilon), kernel.mixing_bounds(epsilon)
    powers = [np.linalg.matrix_power(kernel.matrix, count) for count in (steps, steps - 1)]
    distances = [np.abs(power - kernel.stationary).sum(axis=1).max() / 2 for power in powers]
    assert distances[0] <= epsilon < distances[1]
    assert lower <= steps <= upper
    np.testing.assert_allclose(kernel.distance([steps, steps - 1]), distances)
    assert kernel.distance(steps, 3) == pytest.approx(np.abs(powers[0][3] - kernel.stationary).sum() / 2)


def test_conductance():
    assert Kernel([[0.9, 0.1], [0.3, 0.7]]).conductance([0]) == pytest.approx(0.3)
    model = mt.ising.model((3, 3))
    kernel, up = gibbs_kernel(model, temperature=2), mt.exact.distribution(model).states.sum(axis=(1, 2)) > 4
    assert kernel.conductance(up) == kernel.conductance(np.flatnonzero(up))
    assert kernel.conductance(up) == pytest.approx(2 * kernel.flows()[up][:, ~up].sum())
    assert kernel.gap() <= 2 * kernel.conductance(up)


def test_a_sweep_of_the_random_scan_is_n_updates():
    kernel = gibbs_kernel(MODEL)
    np.testing.assert_allclose(kernel.per_sweep().matrix, np.linalg.matrix_power(kernel.matrix, 4))
    assert gibbs_kernel(MODEL, scan="systematic").steps_per_sweep == kernel.per_sweep().steps_per_sweep == 1


def test_it_keeps_its_own_copy_and_pickles():
    matrix = np.asfortranarray([[0.9, 0.1], [0.3, 0.7]], np.float32)
    kernel = Kernel(matrix)
    matrix[:] = 0
    assert pickle.loads(pickle.dumps(kernel)).gap() == pytest.approx(0.4)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: Kernel([[0.9, 0.3], [0.1, 0.7]]), "row 0 .* transpose"),
        (lambda: Kernel([[1.5, -0.5], [0, 1]]), r"matrix\[0, 1\]"),
        (lambda: Kernel([[np.nan, 1], [0, 1]]), "NaN"),
        (lambda: Kernel([[0.5, 0.5]]), "square"),
        (lambda: Kernel(np.zeros((0, 0))), "square"),
        (lambda: Kernel(np.broadcast_to(1e-4, (10_000, 10_000))), "limit"),
        (lambda: Kernel(CYCLE, stationary=[1, 0, 0]), "does not keep"),
        (lambda: Kernel(CYCLE, allowed=[0, 1]), "step out"),
        (lambda: Kernel(CYCLE).evolve(3, 1), "initial"),
        (lambda: Kernel(CYCLE).evolve([1, 1, 1], 1), "sum to 1"),
        (lambda: Kernel(CYCLE).distance(-1), "steps"),
        (lambda: Kernel(CYCLE).conductance([0, 1, 2]), "the rest"),
        (lambda: Kernel([[1]]).mixing_time(0), "epsilon"),
        (lambda: gibbs_kernel(MODEL.condition({0: 1})).evolve(0, 1), "not allowed"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_products_made_in_bands_change_nothing(monkeypatch):
    def answers():
        kernel = gibbs_kernel(mt.ising.model((5,)), scan="systematic")
        return [*kernel.matrix.flat, *kernel.evolve(3, 1001), *kernel.distance([1, 9]), kernel.mixing_time()]

    whole = answers()
    monkeypatch.setattr("mrfteach.mcmc.matrices.MULTIPLICATIONS_AT_ONCE", 5 * 32**2)
    np.testing.assert_allclose(answers(), whole, rtol=1e-12)
