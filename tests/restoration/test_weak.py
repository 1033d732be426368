import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach.restoration.reference.membrane import stiffness
from mrfteach.restoration.weak import softened
from tests.support import seeds, shared_data

weak_string, weak_membrane = mt.restoration.weak_string, mt.restoration.weak_membrane


def over_all_lines(f, weight, line_cost, w=1.0):
    """The least energy of the model with explicit lines: a linear system for each setting of them."""
    basis, w = np.eye(f.size).reshape(-1, *f.shape), np.broadcast_to(w, f.shape).ravel()
    d = np.hstack([np.diff(basis, axis=axis + 1).reshape(f.size, -1) for axis in range(f.ndim)])
    energies = []
    for lines in itertools.product([False, True], repeat=d.shape[1]):
        bonds = d[:, ~np.array(lines, bool)]
        u = np.linalg.lstsq(np.diag(w) + weight * bonds @ bonds.T, w * f.ravel())[0]
        energies.append(w @ (u - f.ravel()) ** 2 / 2 + weight * np.sum((u @ bonds) ** 2) / 2 + line_cost * sum(lines))
    return min(energies)


def pieces(n, seed=0, length=40):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n // length + 1).repeat(length)[:n] + np.sin(np.arange(n) / 30) + 0.15 * rng.normal(size=n)


@given(seeds, st.integers(1, 8), st.sampled_from([0.2, 3, 100]), st.sampled_from([0.01, 0.3, 2]))
def test_the_string_against_every_setting_of_the_lines(seed, n, weight, line_cost):
    rng = np.random.default_rng(seed)
    f, w = rng.normal(size=n), rng.choice([0, 0.5, 2], n)
    w[rng.integers(n)] = 1
    best = over_all_lines(f, weight, line_cost, w)
    for backend in "fast", "reference":
        assert weak_string(f, weight, line_cost, data_weights=w, backend=backend).energy == pytest.approx(best)


@given(seeds, st.sampled_from([0.5, 20, 1e4, 1e12]), st.sampled_from([0.02, 0.3, 10]), st.booleans())
def test_pruning_loses_nothing(seed, weight, line_cost, holes):
    f, w = pieces(301, seed), np.random.default_rng(seed).random(301) > 0.4 * holes
    fast, reference = (weak_string(f, weight, line_cost, data_weights=w, backend=b) for b in ("fast", "reference"))
    assert fast.energy == pytest.approx(reference.energy, rel=1e-9)
    np.testing.assert_allclose(fast.image[w], reference.image[w], atol=1e-7)


@pytest.mark.parametrize("weight", [20, 1e4])
def test_pruning_loses_nothing_in_pure_noise_where_many_starts_nearly_tie(weight):
    f = np.random.default_rng(1).normal(size=5000)
    fast, reference = (weak_string(f, weight, 1, backend=backend) for backend in ("fast", "reference"))
    assert fast.energy == pytest.approx(reference.energy, rel=1e-10)


@pytest.mark.parametrize("weight", [1e4, 1e7, 1e12])
@pytest.mark.parametrize("line_cost", [0.05, 2])
@pytest.mark.parametrize("holes", [0, 0.5])
def test_starts_that_sleep_through_a_block_lose_nothing(weight, line_cost, holes):
    x, rng = np.linspace(0, 1, 1501), np.random.default_rng(0)
    w = rng.uniform(0.5, 2, len(x)) * (rng.random(len(x)) >= holes) * (np.abs(x - 0.3) > holes / 20)
    f = x + np.sin(7 * x) / 4 - (x > 0.8) / 10
    fast, reference = (weak_string(f, weight, line_cost, data_weights=w, backend=b) for b in ("fast", "reference"))
    assert fast.energy == pytest.approx(reference.energy, rel=1e-11)


def test_a_stiff_string_cuts_a_long_ramp_into_equal_pieces():
    # k level pieces cost n/24k² + α(k − 1), which is least at k³ = n/12α.
    n = 60_000
    lines = weak_string(np.arange(n) / n, 1e18, n / 12 / 4**3).lines
    assert (np.flatnonzero(lines) + 1).tolist() == [15_000, 30_000, 45_000]


def test_a_long_string_that_never_tears():
    f = pieces(300_000, length=10**6)
    np.testing.assert_allclose(weak_string(f, 50, 1000).image, mt.tv.smooth(f, 50).image, atol=1e-9)


def test_a_step_tears_at_the_stated_height(backend):
    step, height = np.repeat([0.0, 1.0], 150), 2 * np.sqrt(0.5 / np.sqrt(400))
    assert np.flatnonzero(weak_string(1.02 * height * step, 400, 0.5, backend=backend).lines).tolist() == [149]
    assert not weak_string(0.98 * height * step, 400, 0.5, backend=backend).lines.any()


@pytest.mark.parametrize("concavity", [0.125, 1, 50])
def test_the_stiffness_is_the_slope_of_a_penalty_that_ends_at_the_line_cost(concavity):
    q, r, c = softened(3, 0.7, concavity)
    d = np.linspace(0, 1.2 * r, 10_001)
    slope = d * stiffness(d, 3, q, r, c)
    assert np.trapezoid(slope, d) == pytest.approx(0.7, rel=1e-4)
    assert np.min(np.diff(slope) / np.diff(d)) == pytest.approx(-concavity)


@pytest.mark.parametrize("shape", [(1, 1), (23,), (9, 1), (2, 2), (5, 37), (11, 18)])
def test_the_membranes_twins_take_the_same_steps(shape):
    rng = np.random.default_rng(0)
    f, w = pieces(np.prod(shape), length=9).reshape(shape), rng.choice([1, 2, 0], shape)
    w.flat[0] = 1
    fast, reference = (weak_membrane(f, 2, 0.1, data_weights=w, keep_every=1, backend=b) for b in ("fast", "reference"))
    np.testing.assert_allclose(fast.history, reference.history, atol=1e-9)
    np.testing.assert_allclose(fast.energies, reference.energies, atol=1e-9)
    assert fast.converged and np.array_equal(fast.lines, reference.lines)


def test_the_membrane_against_every_setting_of_the_lines(backend):
    f = np.array([[0.1, 0.0, 1.2], [-0.2, 0.9, 1.0]])
    assert weak_membrane(f, 2, 0.1, backend=backend).energy == pytest.approx(over_all_lines(f, 2, 0.1))


def test_a_membrane_that_cannot_tear_is_quadratic():
    f = pieces(900).reshape(30, 30)
    np.testing.assert_allclose(weak_membrane(f, 5, 1e6, tol=1e-9).image, mt.tv.smooth(f, 5).image, atol=1e-7)


def test_graduation_comes_near_the_exact_minimum_and_plain_descent_does_not():
    f = pieces(2000)
    exact, graduated = weak_string(f, 16, 0.15), weak_membrane(f, 16, 0.15)
    assert exact.energy <= graduated.energy < 1.02 * exact.energy
    assert weak_membrane(f, 16, 0.15, graduated=False).energy > 1.5 * exact.energy


@pytest.mark.parametrize("solve", [weak_string, weak_membrane])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_scale_and_offset_change_nothing(backend, solve, scale, offset):
    f = pieces(60, length=15)
    plain, moved = solve(f, 4, 0.1), solve(f * scale + offset, 4, 0.1 * scale**2, backend=backend)
    assert plain.lines.any() and np.array_equal(moved.lines, plain.lines)
    np.testing.assert_allclose((moved.image - offset) / scale, plain.image, atol=1e-5)


@pytest.mark.parametrize("solve", [weak_string, weak_membrane])
@pytest.mark.parametrize(
    ("f", "weight", "line_cost"), [([0.1, 7], 0, 1), ([0.1, 7], 1, 0), ([2, 2], 1, 1), ([3], 1, 1)]
)
def test_nothing_to_gain(backend, solve, f, weight, line_cost):
    result = solve(f, weight, line_cost, backend=backend)
    assert result.image.tolist() == f and result.energy == 0 and result.converged


def test_a_stopped_membrane_has_not_converged():
    assert not weak_membrane(pieces(99), 4, 0.1, callback=lambda step, u: step == 2).converged
    assert not weak_membrane(pieces(99), 4, 0.1, max_iter=1).converged


def middlebury(name, weight, cap):
    """The data, the observed pixels, and the comparison's model: Σ (u − f)² + weight·Σ min(d², cap) on 256 levels."""
    f, mask = (1.0 * mt.io.read_image(shared_data(f"denoise/{name}-{part}.png")) for part in ("input", "mask"))
    unary = (mask > 0)[..., None] * (np.arange(256) - f[..., None]) ** 2
    return f, mask > 0, mt.GridMRF(unary, mt.truncated_quadratic(256, cap), weight)


def test_the_middlebury_penguin_comes_within_a_percent_of_a_lower_bound():
    f, observed, model = middlebury("penguin", 25, 200)
    labels = weak_membrane(f, 25, 25 * 200 / 2, data_weights=observed).image.round()
    assert model.energy(labels) < 1.01 * mt.labeling.trws(model, max_iter=15).lower_bound


def test_the_middlebury_house_is_bracketed_by_its_continuous_minimum():
    f, observed, model = middlebury("house", 5, np.inf)
    result = mt.tv.smooth(f, 5, data_weights=observed)
    assert 2 * result.energy < model.energy(result.image.round()) < 1.004 * 2 * result.energy


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: weak_string([[0, 1]], 1, 1), "weak_membrane"),
        (lambda: weak_string([], 1, 1), "empty"),
        (lambda: weak_string([0, np.nan], 1, 1), "NaN"),
        (lambda: weak_string([0, 1], -1, 1), "weight"),
        (lambda: weak_membrane([0, 1], 1, np.inf), "line_cost"),
        (lambda: weak_membrane([0, 1], 1e12, 1), "at most"),
        (lambda: weak_membrane(np.zeros((4, 4, 3)), 1, 1), "one channel"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
