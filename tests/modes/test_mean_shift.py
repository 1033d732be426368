import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from threadpoolctl import threadpool_limits

import mrfteach as mt
from tests.support import peer, seeds

KERNELS = ["flat", "box", "gaussian"]


def blobs(seed, n, dimensions):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 6, (3, dimensions))[rng.choice(3, n, p=[0.5, 0.3, 0.2])] + rng.normal(size=(n, dimensions))


@pytest.mark.parametrize(("n", "dimensions", "bandwidth"), [(700, 2, 2), (300, 1, 0.7), (250, 3, 2.5), (200, 2, 0.8)])
def test_it_agrees_with_scikit_learn(backend, n, dimensions, bandwidth):
    points = blobs(0, n, dimensions)
    theirs = peer("sklearn.cluster").MeanShift(bandwidth=bandwidth, bin_seeding=True).fit(points)
    ours = mt.modes.mean_shift(points, bandwidth, backend=backend)
    assert ours.converged and len(ours.modes) == len(theirs.cluster_centers_)
    assert np.allclose(ours.modes[ours.labels], theirs.cluster_centers_[theirs.labels_])
    assert np.allclose(ours.weights, np.sort(np.bincount(theirs.labels_))[::-1] / n)


def test_gaussian_modes_are_peaks_of_the_kernel_density(backend):
    points = blobs(1, 300, 2)
    found = mt.modes.mean_shift(points, 1.2, kernel="gaussian", tol=1e-9, backend=backend)
    assert len(found.modes) == 2  # two of these three blobs overlap
    for mode in found.modes:
        peak = optimize.minimize(lambda y: -np.exp(-((points - y) ** 2).sum(axis=1) / 2.88).sum(), mode + 0.3)
        assert np.allclose(peak.x, mode, atol=1e-4)


@given(seeds, st.sampled_from([1, 3, 263, 1301]), st.integers(1, 6), st.sampled_from(KERNELS), st.booleans())
def test_twins_take_the_same_steps(seed, n, dimensions, kernel, on_lattice):
    points, weights = blobs(seed, n, dimensions), np.random.default_rng(seed).random(n)
    points = points.round() if on_lattice else points  # so that samples lie on the rim of the first windows
    options = {"kernel": kernel, "weights": weights, "starts": points[:7], "keep_every": 1}
    options["max_iter"] = 1 if on_lattice else 5
    fast, reference = (mt.modes.mean_shift(points, 2, backend=b, **options) for b in ("fast", "reference"))
    np.testing.assert_allclose(fast.history, reference.history, atol=1e-10)


def test_threads_change_nothing():
    points = blobs(0, 9001, 2)
    with threadpool_limits(1):
        one = mt.modes.mean_shift(points, 0.5)
    with threadpool_limits(2):
        assert np.array_equal(mt.modes.mean_shift(points, 0.5).modes, one.modes)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [1e-100, 1e-12, 0.7, 1e12])
def test_copies_of_one_number(backend, kernel, bandwidth):
    found = mt.modes.mean_shift([4.0] * 6, bandwidth, kernel=kernel, backend=backend)
    assert found.modes.tolist() == [4] and found.weights.tolist() == [1]


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_and_layout_change_nothing(backend, scale):
    points = blobs(0, 200, 2)
    awkward = np.asfortranarray(scale * points)[::-1]
    awkward.flags.writeable = False
    found = mt.modes.mean_shift(awkward, 2 * scale, backend=backend)
    assert np.allclose(found.modes / scale, mt.modes.mean_shift(points, 2).modes)


def test_no_cluster_is_lost_in_many_dimensions(backend):
    centers = np.random.default_rng(0).uniform(0, 50, (2, 8, 5))
    found = mt.modes.mean_shift(centers[[0, 1, 1]], 1, backend=backend)
    assert np.allclose(found.modes, centers[::-1]) and np.allclose(found.weights, [2 / 3, 1 / 3])


def test_weights_count_as_copies(backend):
    found = mt.modes.mean_shift([0, 1, 9, 50], 2, weights=[3, 1, 6, 0], backend=backend)
    assert np.allclose(found.modes, [9, 0.25]) and np.allclose(found.weights, [0.6, 0.4])


def two_humps():
    rng = np.random.default_rng(0)
    return mt.chain(rng.random((3, 8)) + np.array([1, 0, 1, 3, 3, 1, 0.4, 1]), mt.truncated_quadratic(8, 6), 0.4)


@pytest.mark.parametrize("kernel", ["box", "gaussian"])
def test_the_closed_form_is_mean_shift_on_all_states_weighted(backend, kernel):
    model, starts = two_humps(), [[0.2, 0.7, 2.1], [6.9, 5.2, 6.1]]
    law, options = mt.exact.distribution(model, temperature=2), {"kernel": kernel, "keep_every": 1}
    closed = mt.modes.exact_mean_shift(model, 1.3, starts, temperature=2, backend=backend, **options)
    listed = mt.modes.mean_shift(law.states, 1.3, weights=law.probabilities, starts=starts, **options)
    assert np.allclose(closed.history, listed.history) and np.allclose(closed.modes, listed.modes)
    if kernel == "box":
        inside = np.abs(law.states - closed.modes[0]).max(axis=1) <= 1.3
        assert closed.weights[0] == pytest.approx(law.probabilities[inside].sum())


def test_the_closed_form_is_the_limit_of_the_sampled_one():
    model, start = two_humps(), [[1.0, 1.0, 1.0]]
    limit = mt.modes.exact_mean_shift(model, 1.3, start, tol=1e-6).modes

    def error(n, seed):
        samples = mt.trees.sum_product(model).sample(n, rng=seed)
        return np.linalg.norm(
            mt.modes.mean_shift(samples, 1.3, kernel="gaussian", starts=start, tol=1e-6).modes - limit
        )

    few, many = (np.mean([error(n, seed) for seed in range(8)]) for n in (300, 30_000))
    assert many < few / 4 and many < 0.03


def test_the_closed_form_of_a_pictorial_structure(backend):
    parts = [mt.pictorial.Part("a", 2, 1), mt.pictorial.Part("b", 1, 1, parent="a", joint=(2, 0), bend=90)]
    model = mt.pictorial.PictorialStructure(parts, np.random.default_rng(0).normal(size=(2, 3, 3, 4)))
    law = mt.exact.distribution(model.to_mrf())
    ends = model.segments(np.stack(np.unravel_index(law.states, model.grid), axis=-1))
    closed = mt.modes.exact_mean_shift(model, 1, ends[:1], max_iter=5, backend=backend)
    listed = mt.modes.mean_shift(ends, 1, kernel="gaussian", weights=law.probabilities, starts=ends[:1], max_iter=5)
    assert np.allclose(closed.modes, listed.modes) and not closed.converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": []}, "not be empty"),
        ({"samples": [0, np.nan]}, r"samples\[1\] is NaN"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"kernel": "ball"}, "kernel"),
        ({"weights": [1, -1]}, r"weights\[1\]"),
        ({"weights": [0, 0]}, "not all be 0"),
        ({"starts": [[0, 0]]}, "starts"),
        ({"starts": [99]}, "every start is empty"),
        ({"max_iter": 0}, "max_iter"),
    ],
)
def test_bad_samples(backend, options, message):
    with pytest.raises(ValueError, match=message):
        mt.modes.mean_shift(**{"samples": [0, 1], "bandwidth": 1, "backend": backend} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "flat"}, "no closed form"),
        ({"model": mt.GridMRF(np.zeros((2, 2, 2)), mt.potts(2)), "starts": np.zeros((1, 2, 2))}, "not a tree"),
        ({"starts": [[50, 0, 0]], "kernel": "box"}, "every start is empty"),
        ({"positions": [0, 1]}, "positions"),
    ],
)
def test_bad_closed_forms(options, message):
    with pytest.raises(ValueError, match=message):
        mt.modes.exact_mean_shift(**{"model": two_humps(), "bandwidth": 1, "starts": [[0, 0, 0]]} | options)


def test_labels_found_in_batches_are_the_nearest_modes(monkeypatch):
    monkeypatch.setattr("mrfteach.modes.climbing.COORDINATES_AT_ONCE", 20)
    samples = np.random.default_rng(0).normal(size=101)
    found = mt.modes.mean_shift(samples, 0.3)
    assert len(found.modes) > 2
    np.testing.assert_array_equal(found.labels, np.abs(samples[:, None] - found.modes).argmin(axis=1))
