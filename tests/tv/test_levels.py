import numpy as np
import pytest
from hypothesis import given

import mrfteach as mt
from tests.support import seeds


@given(seeds)
def test_the_map_is_the_continuous_minimum_rounded(seed):
    rng = np.random.default_rng(seed)
    f, w, weight = rng.normal(size=(3, 3)), rng.uniform(0.5, 2, (3, 3)), rng.uniform(0, 0.5)
    quantized = mt.tv.quantize(f, weight, 6, data_weights=w)
    best = mt.exact.infer(quantized.model)
    u, continuous = quantized.values[best.labels], mt.tv.denoise(f, weight, data_weights=w, tol=1e-12).image
    assert np.abs(u - continuous).max() <= np.ptp(f) / 5 / 2 + 1e-5
    assert best.energy == pytest.approx(mt.tv.energies(u, f, weight, data_weights=w).posterior)


def test_256_levels_of_a_photograph():
    photo = mt.datasets.camera(max_side=24)
    quantized = mt.tv.quantize(photo, 0.05)
    np.testing.assert_allclose(quantized.values, np.arange(256) / 255)
    labels = mt.labeling.alpha_expansion(quantized.model).labels
    assert np.abs(labels - 255 * mt.tv.denoise(photo, 0.05, tol=1e-10).image).max() <= 0.51


def test_one_level_and_given_levels():
    assert mt.tv.quantize([[1, 2]], 1, 1).model.n_labels == 1
    assert mt.tv.quantize([[1, 2]], 1, [0, 0.5, 4]).model.energy([[1, 2]]) == 0.125 + 2 + 3.5


@pytest.mark.parametrize("levels", [0, 300, 2.5, [], [1, 0], [[0, 1]], [0, np.nan]])
def test_bad_levels_are_named(levels):
    with pytest.raises(ValueError, match="levels"):
        mt.tv.quantize([[1, 2]], 1, levels)


def test_color_is_refused():
    with pytest.raises(ValueError, match="one channel"):
        mt.tv.quantize(np.zeros((4, 4, 3)), 1)
