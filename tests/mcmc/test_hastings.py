import pickle

import numpy as np
import pytest

from mrfteach.mcmc import metropolis_hastings
from tests.support import brute_force, follows, random_graph, state_numbers

TARGET, PROPOSAL = np.array([0.1, 0.2, 0.3, 0.4]), np.array([0.5, 0.25, 0.15, 0.1])


def walk(x, rng):
    return x + rng.normal()


@pytest.mark.parametrize("corrected", [True, False])
def test_an_asymmetric_proposal_needs_its_correction(corrected):
    """Draws 30 steps apart are independent to 1e-3, so the χ² test has its stated false-alarm rate."""
    run = metropolis_hastings(
        lambda x: -np.log(TARGET[x]),
        lambda x, rng: PROPOSAL.cumsum().searchsorted(rng.random()),
        30_000,
        init=0,
        log_proposal=(lambda x, y: np.log(PROPOSAL[y])) if corrected else None,
        keep_every=30,
        rng=0,
    )
    assert follows(run.history, TARGET) == corrected


def test_a_clamped_model_with_a_proposal_that_works_in_place():
    model, start = random_graph(0, 3, 2, 3).condition({0: 1}), np.ones(3, int)

    def flip(x, rng):
        x[rng.integers(3)] ^= 1
        return x

    run = metropolis_hastings(model.energy, flip, 15_000, init=start, temperature=2, keep_every=30, rng=0)
    assert follows(state_numbers(run.history, 2), brute_force(model, 2)[2])
    np.testing.assert_allclose(model.energy(run.history), run.energies[29::30])
    assert start.all()


def test_an_integer_start_goes_on_in_floats_however_the_run_is_watched():
    plain = metropolis_hastings(abs, walk, 500, init=0, rng=1)
    watched = metropolis_hastings(abs, walk, 500, init=0, rng=1, callback=lambda step, x: step == 300)
    np.testing.assert_array_equal(plain.history[:300], watched.history)
    np.testing.assert_array_equal(np.abs(plain.history), plain.energies)
    assert plain.acceptance == np.mean(np.diff(plain.history, prepend=0) != 0) > 0.5
    assert pickle.loads(pickle.dumps(plain)).state == plain.history[-1]


def test_no_steps_and_no_history():
    assert metropolis_hastings(np.sum, walk, 0, init=[1.0, 2.0]).history.shape == (0, 2)
    assert metropolis_hastings(abs, walk, 5, init=0, keep_every=None).history is None


def test_a_move_that_cannot_be_undone_is_rejected():
    run = metropolis_hastings(
        lambda x: -x, lambda x, rng: x + 1, 9, init=0, log_proposal=lambda x, y: 0 if y > x else -np.inf
    )
    assert run.acceptance == 0


@pytest.mark.parametrize(
    "energy, propose, options, message",
    [
        (lambda x: np.inf, walk, {}, "infinite energy"),
        (lambda x: np.nan if x else 0, walk, {}, "energy must give one number"),
        (lambda x: None, walk, {}, "energy"),
        (abs, lambda x, rng: None, {}, "propose must return"),
        (abs, lambda x, rng: [x, x], {}, "propose must return"),
        (abs, walk, {"log_proposal": lambda x, y: -np.inf}, "swapped"),
        (abs, walk, {"init": np.nan}, "init"),
        (abs, 3, {}, "propose must be a function"),
    ],
)
def test_refusals(energy, propose, options, message):
    with pytest.raises(ValueError, match=message):
        metropolis_hastings(energy, propose, 5, **{"init": 0.0} | options)
