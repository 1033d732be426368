import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from tests.support import seeds

NAMES = {1: "quadratic", 2: "second-order"}


def by_dense_algebra(f, weight, order, w):
    basis = np.eye(f.size).reshape(-1, *np.atleast_2d(f).shape)
    terms = [np.diff(basis, order, axis) for axis in (1, 2)]
    terms += [np.sqrt(2) * np.diff(np.diff(basis, axis=1), axis=2)] * (order == 2)
    d = np.hstack([term.reshape(f.size, -1) for term in terms])
    return np.linalg.solve(np.diag(w.ravel()) + weight * d @ d.T, (w * f).ravel()).reshape(f.shape)


@given(seeds, st.sampled_from([(2,), (9,), (5, 1), (2, 2), (3, 8), (7, 6)]), st.sampled_from([1, 2]), st.booleans())
def test_against_dense_algebra(seed, shape, order, uniform):
    rng = np.random.default_rng(seed)
    f, w = rng.normal(size=shape), np.full(shape, 3.0) if uniform else rng.uniform(0.01, 2, shape)
    result = mt.tv.smooth(f, 0.7, order=order, data_weights=w, spacing=0.5)
    np.testing.assert_allclose(result.image, by_dense_algebra(f, 0.7 * 4**order, order, w), atol=1e-9)
    parts = mt.tv.energies(result.image, f, 0.7, prior=NAMES[order], data_weights=w, spacing=0.5)
    assert result.energy == pytest.approx(parts.posterior)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("weight", [1e-12, 0.5, 1e4])
def test_multigrid_agrees_with_a_factorization(order, weight, monkeypatch):
    rng = np.random.default_rng(0)
    f, w = rng.normal(size=(67, 70)), rng.random((67, 70)) < 0.8
    w[20:45, 10:40] = False
    by_multigrid = mt.tv.smooth(f, weight, order=order, data_weights=w)
    monkeypatch.setattr("mrfteach.tv.smoothing.FACTORIZED_PIXELS", f.size)
    np.testing.assert_allclose(
        by_multigrid.image, mt.tv.smooth(f, weight, order=order, data_weights=w).image, atol=1e-6
    )


@pytest.mark.parametrize("weight", [1e12, 1e20, 1e100])
def test_a_stiff_prior_leaves_the_mean_or_the_regression_line(weight):
    f, x = np.random.default_rng(0).normal(size=30), np.arange(30)
    for order in 1, 2:
        result, line = mt.tv.smooth(f, weight, order=order), np.polyval(np.polyfit(x, f, order - 1), x)
        np.testing.assert_allclose(result.image, line, atol=1e-7)
        assert result.energy == pytest.approx(np.sum((f - line) ** 2) / 2)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e90, 0), (1, 1e9)])
def test_scale_offset_and_channels(order, scale, offset):
    f = np.random.default_rng(0).normal(size=(5, 6, 2))
    together = mt.tv.smooth(f * scale + offset, 2, order=order, channel_axis=-1).image
    np.testing.assert_allclose(
        (together[..., 1] - offset) / scale, mt.tv.smooth(f[..., 1], 2, order=order).image, 0, 1e-6
    )


def test_nothing_to_smooth():
    assert mt.tv.smooth([[3.0]], 1, order=2).image.tolist() == [[3]]
    assert mt.tv.smooth([1, 5], 0).image.tolist() == [1, 5]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="do not fix a slope"):
        mt.tv.smooth(np.arange(9).reshape(3, 3), 1, order=2, data_weights=np.eye(3))
    with pytest.raises(ValueError, match="order"):
        mt.tv.smooth([0, 1], 1, order=3)
    with pytest.raises(ValueError, match="limit"):
        mt.tv.smooth(np.arange(2**22 + 1), 1, order=2)
