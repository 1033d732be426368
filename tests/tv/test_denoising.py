import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import mrfteach as mt
from mrfteach.tv.fast import line
from mrfteach.tv.reference.line import certify
from mrfteach.tv.solvers import SINGLE_PRECISION_FROM
from tests.support import seeds

BOTH_FORMS = pytest.mark.parametrize("isotropic", [False, True])


def blocks(shape, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    coarse = rng.random([side // 5 + 1 for side in shape])
    return coarse[np.ix_(*[np.arange(side) // 5 for side in shape])] + noise * rng.normal(size=shape)


def energy(u, f, weight, isotropic=False, w=1.0):
    u, f = np.atleast_2d(u, f)
    dx, dy = np.diff(u, axis=1, append=u[:, -1:]), np.diff(u, axis=0, append=u[-1:])
    return np.sum(w * (u - f) ** 2) / 2 + weight * np.sum(np.hypot(dx, dy) if isotropic else abs(dx) + abs(dy))


def by_least_squares(f, weight, w=1.0):
    """Anisotropic TV from its dual, a bounded least-squares problem that SciPy solves by active sets."""
    basis, root = np.eye(f.size).reshape(-1, *f.shape), np.sqrt(np.broadcast_to(w, f.shape)).ravel()
    d = np.hstack([np.diff(basis, axis=axis + 1).reshape(f.size, -1) for axis in range(f.ndim)]) / root[:, None]
    p = optimize.lsq_linear(d, root * f.ravel(), (-weight, weight), method="bvls", tol=1e-14).x
    return f - (d @ p / root).reshape(f.shape)


@pytest.mark.parametrize(
    ("weight", "answer"), [(0, [1, 2, 6]), (1, [2, 2, 5]), (2.9, [2.95, 2.95, 3.1]), (50, [3, 3, 3]), (1e99, [3, 3, 3])]
)
def test_the_ends_of_a_signal(backend, weight, answer):
    for shape in (3,), (1, 3), (3, 1):
        result = mt.tv.denoise(np.reshape([1, 2, 6], shape), weight, backend=backend)
        np.testing.assert_allclose(result.image, np.reshape(answer, shape), rtol=1e-14)
        assert result.converged and result.gap < 1e-15


@pytest.mark.parametrize("image", [[4.0], [[4.0]], np.full((3, 5), 0.1), np.zeros((2, 2))])
def test_a_constant_is_its_own_answer(backend, image):
    result = mt.tv.denoise(image, 1, backend=backend)
    assert np.array_equal(result.image, image) and result.energy == result.gap == 0 and result.converged
    assert not np.shares_memory(result.image, image)


@given(seeds, st.integers(2, 30), st.sampled_from([0.01, 0.3, 1, 5]), st.booleans(), st.booleans())
def test_a_signal_is_solved_exactly(seed, n, weight, ties, weighted):
    rng = np.random.default_rng(seed)
    f, w = rng.integers(3, size=n) * 1.0 if ties else rng.normal(size=n), rng.uniform(0.1, 3, n) if weighted else 2.0
    for backend in "fast", "reference":
        result = mt.tv.denoise(f, weight, data_weights=w, backend=backend)
        np.testing.assert_allclose(result.image, by_least_squares(f, weight, w), atol=1e-9)
        assert result.energy == pytest.approx(energy(result.image, f, weight, w=w)) and result.gap < 1e-15


@pytest.mark.parametrize("noise", [0, 0.2])
def test_the_twins_agree_on_a_long_signal(noise):
    f = np.sin(np.arange(3001) / 400) + noise * np.random.default_rng(0).normal(size=3001)
    fast, reference = (mt.tv.denoise(f, 5, backend=backend) for backend in ("fast", "reference"))
    np.testing.assert_allclose(fast.image, reference.image, atol=1e-9)
    assert fast.energy == pytest.approx(reference.energy)


@given(seeds, st.sampled_from([0.03, 0.5, 8, 300]), st.sampled_from([1, 7, 400]), st.booleans())
def test_the_scan_agrees_with_message_passing_across_many_blocks(seed, weight, length, ties):
    rng = np.random.default_rng(seed)
    f = rng.normal(size=20_011).repeat(length)[:20_011] + rng.normal(size=20_011)
    f = f.round() if ties else f
    scanned, passed = (line.solve(f, w, weight) for w in (1.0, np.ones(len(f))))
    np.testing.assert_allclose(scanned[0], passed[0], atol=1e-9)
    assert scanned[1] == pytest.approx(energy(scanned[0], f, weight), rel=1e-12) and scanned[2] < 1e-15


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("weight", [0.05, 0.1, 0.2, 1 / 3, 0.5])
def test_ties_that_rounding_turns_into_tiny_jumps_do_not_spoil_the_gap(backend, weight, offset):
    f = offset + np.random.default_rng(0).integers(10, size=3000) / 10
    assert mt.tv.denoise(f, weight, backend=backend).gap < 1e-12


def exact_excess(u, f, w, weight):
    """The share of u's energy that is above the least, in rational numbers. The signs of the jumps fix a staircase."""
    u, f, w = (np.array([Fraction(x) for x in values]) for values in (u, f, w))
    weight, staircases = Fraction(weight), [u]
    for signs in itertools.product([-1, 0, 1], repeat=len(f) - 1):
        ends, duals = [0, *np.flatnonzero(signs) + 1, len(f)], np.diff([0, *filter(None, signs), 0]).tolist()
        stairs = zip(itertools.pairwise(ends), duals)
        staircases.append([(w[a:b] @ f[a:b] + weight * d) / w[a:b].sum() for (a, b), d in stairs for _ in range(a, b)])
    energies = [w @ (x - f) ** 2 / 2 + weight * np.abs(np.diff(x)).sum() for x in np.array(staircases)]
    return float(1 - min(energies) / energies[0])


@pytest.mark.parametrize("weight", [1, 1e-6, 1e-12, 1e-18, 1e-24])
@pytest.mark.parametrize("seed", range(4))
def test_data_weights_that_span_many_digits(backend, seed, weight):
    rng = np.random.default_rng(seed)
    f, w = rng.normal(size=300).round(seed), 10.0 ** -rng.choice([0, 24] if seed % 2 else 29, 300)
    assert mt.tv.denoise(f, weight, data_weights=w, backend=backend).gap < 1e-5
    short = mt.tv.denoise(f[:5], weight, data_weights=w[:5], backend=backend)
    assert exact_excess(short.image, f[:5], w[:5], weight) - 1e-14 <= short.gap < 1e-5


def test_one_heavy_sample_among_light_ones(backend):
    result = mt.tv.denoise([0.7, 0.1, 0.3, 0.9], 1, data_weights=[1e-24, 1e-24, 1, 1e-24], backend=backend)
    assert result.gap < 1e-5 and result.image == pytest.approx([0.3] * 4)


def test_a_huge_weight_leaves_no_step_at_a_heavy_sample(backend):
    result = mt.tv.denoise([0.7, 0.1, 0.3, 0.9], 1e9, data_weights=[1, 1, 1e20, 1], backend=backend)
    assert np.ptp(result.image) == 0 and result.energy == pytest.approx(0.28)


def test_a_tiny_jump_the_wrong_way_counts_in_the_gap():
    excess, gap = certify(np.zeros(2), 1.0, 1.0, np.array([0, 1e-7]))  # the least energy is 0
    assert gap == pytest.approx(excess)
    f = np.random.default_rng(0).integers(10, size=3000) / 10
    for weight in 0.05, 0.1, 0.3, 0.5:
        u, _, gap = line.solve(f, 1.0, weight)
        assert gap == pytest.approx(certify(f, 1.0, weight, u)[1], rel=1e-3, abs=1e-24)


@pytest.mark.parametrize("n", range(262, 290))
def test_a_table_of_short_stairs_near_the_end_of_a_signal(n):
    f = np.random.default_rng(n).normal(size=n)
    np.testing.assert_allclose(line.solve(f, 1.0, 0.2)[0], line.solve(f, np.ones(n), 0.2)[0], atol=1e-12)


def test_a_smooth_signal_that_would_take_a_plain_scan_quadratic_time():
    assert mt.tv.denoise(np.linspace(0, 1, 10**6) ** 2, 1000).gap < 1e-12


@BOTH_FORMS
@pytest.mark.parametrize("shape", [(2, 2), (2, 19), (37, 3), (13, 21)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_twins_take_the_same_steps(shape, isotropic, weighted):
    w = np.random.default_rng(1).integers(3, size=shape) + np.eye(*shape) if weighted else None
    fast, reference = (
        mt.tv.denoise(blocks(shape), 0.02, isotropic=isotropic, data_weights=w, keep_every=1, backend=backend)
        for backend in ("fast", "reference")
    )
    np.testing.assert_allclose(fast.history, reference.history, atol=1e-9)
    np.testing.assert_allclose(fast.gaps, reference.gaps, atol=1e-9)
    np.testing.assert_allclose(fast.energies, reference.energies, atol=1e-9)


@BOTH_FORMS
@pytest.mark.parametrize(("tol", "offset"), [(1e-4, 0), (1e-4, 1e6), (1e-7, 0)])
def test_in_single_precision_the_twins_agree_within_their_gaps(isotropic, tol, offset):
    f = blocks((91, 101)) + offset
    assert f.size >= SINGLE_PRECISION_FROM
    twins = [mt.tv.denoise(f, 0.05, isotropic=isotropic, tol=tol, backend=b) for b in ("fast", "reference")]
    energies, gaps = np.array([(energy(twin.image, f, 0.05, isotropic), twin.gap) for twin in twins]).T
    assert gaps.max() <= tol and np.all(energies * (1 - gaps) <= energies.min())
    # Strong convexity puts each within √(2·absolute gap) of the one minimum.
    assert np.linalg.norm(twins[0].image - twins[1].image) <= np.sqrt(2 * gaps * energies).sum()
    np.testing.assert_allclose(twins[0].image, twins[1].image, rtol=0, atol=1e-5)


@pytest.mark.parametrize("weight", [0.05, 0.4, 3])
@pytest.mark.parametrize("w", [1.0, np.random.default_rng(2).uniform(0.01, 4, (6, 7))])
def test_a_picture_agrees_with_an_active_set_solver(backend, weight, w):
    f = blocks((6, 7))
    result = mt.tv.denoise(f, weight, tol=1e-12, data_weights=w, backend=backend)
    np.testing.assert_allclose(result.image, by_least_squares(f, weight, w), atol=1e-5)


@BOTH_FORMS
@pytest.mark.parametrize("missing", [0, 0.4])
def test_the_certified_bound_stays_below_what_a_general_optimizer_finds(backend, isotropic, missing):
    f, w = blocks((5, 6)), np.random.default_rng(3).random((5, 6)) >= missing

    def rounded_off(flat):
        u = flat.reshape(f.shape)
        squares = np.array([np.diff(u, axis=1, append=u[:, -1:]), np.diff(u, axis=0, append=u[-1:])]) ** 2
        return np.sum(w * (u - f) ** 2) / 2 + 0.03 * np.sqrt((squares.sum(0) if isotropic else squares) + 1e-11).sum()

    found = optimize.minimize(rounded_off, f.ravel(), method="SLSQP", tol=1e-12, options={"maxiter": 500}).x
    best = energy(found.reshape(f.shape), f, 0.03, isotropic, w)
    result = mt.tv.denoise(f, 0.03, isotropic=isotropic, data_weights=w, tol=1e-7, backend=backend)
    assert result.energy == pytest.approx(best, rel=1e-4) and np.all(result.energies * (1 - result.gaps) <= best)


def test_the_isotropic_corner_in_closed_form(backend):
    # The corner pays √2·λ for each unit of height, and the other three pixels rise together.
    drop = 0.1 * np.sqrt(2)
    result = mt.tv.denoise([[1, 0], [0, 0]], 0.1, isotropic=True, tol=1e-13, backend=backend)
    np.testing.assert_allclose(result.image, [[1 - drop, drop / 3], [drop / 3, drop / 3]], atol=1e-6)


@BOTH_FORMS
@pytest.mark.parametrize(("shape", "missing"), [((9, 11), 0), ((9, 11), 0.5), ((95, 97), 0)])
def test_every_rounds_gap_bounds_its_true_excess(isotropic, shape, missing):
    f, w = blocks(shape), np.random.default_rng(3).random(shape) >= missing
    result = mt.tv.denoise(f, 0.1, isotropic=isotropic, data_weights=w, tol=1e-8, keep_every=1)
    energies = np.array([energy(u, f, 0.1, isotropic, w) for u in result.history])
    np.testing.assert_allclose(result.energies, energies, rtol=1e-12)
    assert result.gap <= 1e-8 and np.all(energies * (1 - result.gaps) <= energies.min() * (1 + 1e-14))


@BOTH_FORMS
@pytest.mark.parametrize("shape", [(40,), (8, 9)])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1e-200, 0), (1e90, 0), (1, 1e9), (1e-6, -1e3)])
def test_scale_and_offset_change_nothing(backend, isotropic, shape, scale, offset):
    moved = blocks(shape) * scale + offset
    f = (moved - offset) / scale
    result = mt.tv.denoise(moved, 0.2 * scale, isotropic=isotropic, backend=backend)
    found = energy((result.image - offset) / scale, f, 0.2, isotropic)
    best = mt.tv.denoise(f, 0.2, isotropic=isotropic, tol=1e-9).energy
    assert result.gap <= 1e-4 and found * (1 - result.gap) <= best * (1 + 1e-13)
    assert result.energy == pytest.approx(found * scale**2, rel=1e-12, abs=0)


@pytest.mark.parametrize("shape", [(40,), (301,), (8, 9)])
def test_a_gap_that_rounding_forbids_is_admitted(backend, shape):
    f = np.round(8 * blocks(shape)) / 8
    with pytest.warns(UserWarning, match="offset"):
        result = mt.tv.denoise(f + 1e15, 0.2, backend=backend)
    found, best = energy(result.image - 1e15, f, 0.2), energy(by_least_squares(f, 0.2), f, 0.2)
    assert not result.converged and result.gap >= 1 - best / found - 1e-12 > 1e-4


@BOTH_FORMS
@pytest.mark.parametrize("weight", [1e-300, 1e-30, 1e-15, 1e-8, 30, 1e12, 1e100])
@pytest.mark.parametrize("shape", [(50,), (7, 9), (90, 100)])
def test_extreme_weights(isotropic, weight, shape):
    f = blocks(shape)
    result = mt.tv.denoise(f, weight, isotropic=isotropic)
    assert result.converged and result.energy == pytest.approx(energy(result.image, f, weight, isotropic), 1e-12, 0)
    np.testing.assert_allclose(result.image, f if weight < 1 else np.full(shape, f.mean()), atol=1e-6)


@BOTH_FORMS
def test_a_missing_block_is_filled_from_its_own_side_of_an_edge(backend, isotropic):
    clean = np.repeat([[0.0] * 6 + [1.0] * 6], 9, axis=0)
    f = clean.copy()
    f[3:5, 3:10] = np.nan
    result = mt.tv.denoise(f, 0.01, isotropic=isotropic, data_weights=~np.isnan(f), tol=1e-6, backend=backend)
    np.testing.assert_allclose(result.image, clean, atol=0.02)


def test_a_signal_with_missing_samples(backend):
    f = np.array([np.nan, 0, np.nan, np.nan, 4, np.inf])
    result = mt.tv.denoise(f, 1, data_weights=np.isfinite(f), backend=backend)
    assert result.image.tolist() == [1, 1, 1, 3, 3, 3] and result.energy == 3
    assert mt.tv.denoise(f + 0.1, 1e-60, data_weights=np.isfinite(f), backend=backend).converged


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(17,), (7, 9)])
def test_each_channel_is_solved_alone(backend, axis, shape):
    channels, w = [blocks(shape, seed) + seed for seed in range(3)], 1 + blocks(shape, noise=0)
    options = {"data_weights": w, "tol": 1e-10, "backend": backend}
    result = mt.tv.denoise(np.stack(channels, axis), 0.1, channel_axis=axis, keep_every=1, **options)
    alone = [mt.tv.denoise(channel, 0.1, **options).image for channel in channels]
    np.testing.assert_allclose(result.image, np.stack(alone, axis), atol=1e-4)
    assert np.array_equal(result.history[-1], result.image)


@pytest.mark.parametrize("n", [10, 1000])
def test_a_step_has_its_continuum_answer_at_any_spacing(n):
    # On the unit interval or square, each half moves by λ·(length of the edge)/(its area) = 2λ.
    step = np.repeat([0.0, 1.0], n // 2)
    for f in step, np.tile(step, (10, 1)):
        result = mt.tv.denoise(f, 0.05, spacing=1 / n, tol=1e-8)
        np.testing.assert_allclose(result.image, 0.1 + 0.8 * f, atol=1e-4)
        assert result.energy == pytest.approx((0.1**2 / 2 + 0.05 * 0.8) * (10 / n if f.ndim == 2 else 1))


def test_any_buffer_is_read_and_left_alone(backend):
    f = np.round(blocks((6, 7)).clip(0, 1) * 255)
    expected = mt.tv.denoise(f.copy(), 20, backend=backend).image
    f.flags.writeable = False
    for form in f, np.asfortranarray(f), f[::-1].copy()[::-1], f.tolist(), f.astype(np.int16), f.astype(">f8"):
        assert np.array_equal(mt.tv.denoise(form, 20, backend=backend).image, expected)
    np.testing.assert_allclose(mt.tv.denoise(f.astype(np.uint8), 20 / 255, backend=backend).image, expected / 255)


def test_watching_stopping_and_restarting():
    f = blocks((20, 20))
    whole = mt.tv.denoise(f, 0.3, tol=1e-8)
    stopped = mt.tv.denoise(f, 0.3, tol=1e-8, callback=lambda step, u: step == 2)
    limited = pickle.loads(pickle.dumps(mt.tv.denoise(f, 0.3, tol=1e-8, max_rounds=2)))
    assert not stopped.converged and not limited.converged
    assert np.array_equal(stopped.energies, whole.energies[:2]) and np.array_equal(stopped.image, limited.image)
    assert mt.tv.denoise(f, 0.3, init=whole.image, max_rounds=1).energy != whole.energies[0]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((4, 4, 3)), {}, "channel_axis"),
        (np.zeros((2, 2, 2, 2)), {"channel_axis": 0}, "1 or 2 axes"),
        (np.zeros((4, 4, 3)), {"channel_axis": 3}, "channel_axis"),
        (3.0, {}, "1 or 2 axes"),
        ([], {}, "empty"),
        ([[0, np.nan]], {}, r"image\[0, 1\] is NaN"),
        ([0, np.inf], {}, "finite"),
        ([1j, 2], {}, "real"),
        ([0, 1], {"weight": -1}, "weight"),
        ([0, 1], {"weight": np.nan}, "weight"),
        ([0, 1], {"tol": -1}, "tol"),
        ([0, 1], {"spacing": 0}, "spacing"),
        ([0, 1], {"isotropic": "no"}, "isotropic"),
        ([0, 1], {"data_weights": [0, 0]}, "nothing to restore"),
        ([0, 1], {"data_weights": [1, -1]}, r"data_weights\[1\]"),
        ([0, 1], {"data_weights": [1, 1, 1]}, "each pixel"),
        ([0, 1], {"init": [0]}, "init"),
        ([[0, 1], [2, 3]], {"weight": 1e-200, "data_weights": np.eye(2)}, "at least 1e-100"),
        (np.broadcast_to(0.0, (2**14, 2**14)), {}, "limit"),
    ],
)
def test_bad_input_is_named(backend, image, options, message):
    with pytest.raises(ValueError, match=message):
        mt.tv.denoise(image, **{"weight": 1} | options, backend=backend)
