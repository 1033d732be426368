import numpy as np
import pytest

import mrfteach as mt
from mrfteach.mcmc import check_sampler, estimate_kernel, gibbs_kernel
from tests.support import random_grid

MODEL = random_grid(0, (2, 2), pairwise=2 * mt.potts(2))


def follower(model, **options):
    """A step that follows the Gibbs kernel of a binary model on four sites."""
    running, states = gibbs_kernel(model, **options).matrix.cumsum(axis=1), mt.exact.distribution(model).states
    return lambda x, rng: states[running[x.ravel() @ [8, 4, 2, 1]].searchsorted(rng.random())]


@pytest.mark.parametrize("scan, steps", [("random", 1), ("systematic", 1), ("random", 3)])
def test_right_samplers_pass_with_or_without_detailed_balance(scan, steps):
    step = follower(MODEL, scan=scan, temperature=2)
    result = check_sampler(step, MODEL, temperature=2, starts=4000, steps=steps, rng=0)
    assert result
    assert 0.2 < result.moved < 1


@pytest.mark.parametrize(
    "wrong, message",
    [
        (MODEL.replace(unary=1.5 * MODEL.unary, weights=1.5 * MODEL.weights), "too cold"),
        (MODEL.replace(unary=0.7 * MODEL.unary, weights=0.7 * MODEL.weights), "too hot"),
        (MODEL.replace(weights=2 * MODEL.weights), "does not keep"),
        (MODEL.replace(unary=MODEL.unary + np.eye(8)[3].reshape(2, 2, 2)), "label 0 at node 1"),
    ],
)
def test_wrong_samplers_fail_with_a_reason(wrong, message):
    result = check_sampler(follower(wrong), MODEL, rng=0)
    assert not result
    assert message in result.message


def test_the_false_alarm_rate_is_an_upper_bound():
    """At a true rate of 0.1, more than 23 alarms in 100 have a probability below 1e-4."""
    step = follower(MODEL, scan="systematic")
    assert sum(not check_sampler(step, MODEL, starts=200, false_alarm=0.1, rng=seed) for seed in range(100)) <= 23


def test_a_sampler_that_never_moves_is_told_so():
    result = check_sampler(lambda x, rng: x, MODEL, starts=100)
    assert result.moved == 0
    assert "never moved" in result.message


def test_a_step_that_ignores_a_clamp_is_caught():
    clamped = MODEL.condition({0: 1})
    assert check_sampler(follower(clamped), clamped, starts=1000, rng=0)
    assert "forbids" in check_sampler(follower(MODEL), clamped, starts=1000, rng=0).message
    with pytest.raises(ValueError, match="forbids"):
        estimate_kernel(follower(MODEL), clamped, draws=100, rng=0)


@pytest.mark.parametrize("model", [MODEL, MODEL.condition({3: 0})])
def test_the_estimate_is_within_five_standard_errors(model):
    exact, estimate = gibbs_kernel(model), estimate_kernel(follower(model), model, draws=2000, rng=0)
    assert np.abs(estimate.matrix - exact.matrix)[exact.allowed].max() < 5 / (2 * np.sqrt(2000))
    np.testing.assert_allclose(estimate.stationary, exact.stationary, atol=0.05)


def test_a_step_may_work_in_place_and_return_a_flat_list():
    def flip_last(x, rng):
        x[-1, -1] ^= 1
        return x.ravel().tolist()

    np.testing.assert_array_equal(estimate_kernel(flip_last, MODEL, draws=2).matrix, np.eye(16)[np.arange(16) ^ 1])


@pytest.mark.parametrize("examine", [check_sampler, estimate_kernel])
@pytest.mark.parametrize(
    "step, model, message",
    [
        (lambda x, rng: None, MODEL, "must return labels"),
        (lambda x, rng: x[0], MODEL, "must return labels"),
        (lambda x, rng: 0 * x - 1, MODEL, r"result\[0\] is -1"),
        (None, MODEL, "function"),
        (lambda x, rng: x, mt.ising.model((8, 8)), "limit"),
    ],
)
def test_refusals(examine, step, model, message):
    with pytest.raises(ValueError, match=message):
        examine(step, model, rng=0)


def test_a_factor_graph_is_refused():
    with pytest.raises(ValueError, match="MRF or a GridMRF"):
        check_sampler(lambda x, rng: x, mt.FactorGraph([2, 3], []))
