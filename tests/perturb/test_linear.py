import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mrfteach as mt
from mrfteach.perturb import LinearModel
from tests.support import follows, seeds

SPINS = LinearModel([[-2, 1], [0, -1], [2, 1]])


@given(seeds, st.integers(1, 6), st.integers(1, 4))
def test_weights_lie_in_the_region_of_their_map_alone(seed, states, dimensions):
    rng = np.random.default_rng(seed)
    model, weights = LinearModel(rng.normal(size=(states, dimensions))), rng.normal(size=(50, dimensions))
    inside = np.array([(weights @ model.region(y).T >= 0).all(axis=1) for y in range(states)])
    assert np.array_equal(inside, model.best(weights) == np.arange(states)[:, None])


def test_masses_against_closed_forms():
    assert SPINS.masses([0, 0]) == pytest.approx([3 / 8, 1 / 4, 3 / 8], abs=1e-4)  # the angles of the cones
    assert LinearModel([[0], [1]]).masses([0.7]) == pytest.approx(stats.norm.cdf([-0.7, 0.7]))
    one_hot, weights = LinearModel(np.eye(4)), [0, 1, -1, 0.5]
    assert one_hot.masses(weights, noise=stats.gumbel_r()) == pytest.approx(one_hot.probabilities(weights), abs=1e-3)


@pytest.mark.parametrize("noise", [None, stats.logistic(0, [0.3, 2]), stats.cauchy(), stats.Uniform(a=-1, b=2)])
def test_samples_follow_the_masses_and_not_the_gibbs_law(noise):
    model, weights = LinearModel([[1, 0], [0, 1], [-1, 0.5], [0, 0], [0, -2], [1, 0]]), [0.3, -0.2]
    draws, masses = model.sample(weights, 20_000, noise=noise, rng=0), model.masses(weights, noise=noise)
    assert masses.sum() == pytest.approx(1) and masses[5] == 0 and masses[3] < 1e-12
    assert follows(draws, masses) and not follows(draws, model.probabilities(weights))


def test_noise_may_be_any_function():
    def on_the_diagonal(rng, shape):
        return rng.normal(size=(shape[0], 1)).repeat(2, axis=1)

    assert follows(SPINS.sample([0, 0], 2000, noise=on_the_diagonal, rng=0), [0.5, 0, 0.5])
    assert SPINS.sample([0, 0], 0).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LinearModel([]), "features"),
        (lambda: LinearModel([[np.nan]]), "NaN"),
        (lambda: SPINS.best([1, 2, 3]), "weights"),
        (lambda: SPINS.region(3), "state"),
        (lambda: SPINS.sample([0, 0], 5, noise="normal"), "noise"),
        (lambda: SPINS.sample([0, 0], 5, noise=lambda rng, shape: [0.0]), "shape"),
        (lambda: SPINS.masses([0, 0], noise=stats.norm(0, -1)), "noise"),
        (lambda: LinearModel(np.eye(300)).masses(np.zeros(300)), "limit"),
        (lambda: LinearModel(np.eye(2, 2000)).masses(np.zeros(2000)), "features.*limit"),
        (lambda: mt.viz.perturb.regions(LinearModel(np.eye(3))), "two features"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
