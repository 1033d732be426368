import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mrfteach as mt
from benchmarks import photographs
from mrfteach._runtime.backend import load_kernel
from mrfteach.labeling.mixtures import Mixture
from tests.support import seeds, shared_data

BOX = 3, 4, 16, 19
SQUARE = np.zeros((19, 23), bool)
SQUARE[6:13, 7:16] = True
RED_ON_BLUE = np.where(SQUARE[..., None], [1.0, 0, 0], [0, 0, 1.0])
grabcut = mt.labeling.grabcut


def noisy(seed, sigma=0.25):
    return RED_ON_BLUE + np.random.default_rng(seed).normal(0, sigma, RED_ON_BLUE.shape)


@given(seeds, st.integers(1, 7), st.integers(1, 600))
def test_mixture_twins_agree(seed, dimensions, n):
    rng = np.random.default_rng(seed)
    points, groups = rng.normal(size=(dimensions, n)), np.r_[0, rng.integers(-1, 5, n - 1)].astype(np.int32)
    fast, reference = (Mixture.from_groups(points, groups, 0.1, b).assign(points) for b in ("fast", "reference"))
    np.testing.assert_allclose(fast[0], reference[0], atol=1e-9)
    np.testing.assert_array_equal(fast[1], reference[1])


def test_mixture_costs_are_gaussian_densities(backend):
    rng = np.random.default_rng(0)
    points, groups = rng.normal(size=(3, 3)) @ rng.normal(size=(3, 301)), (np.arange(301) % 3 == 0).astype(np.int32)
    densities = [
        np.mean(groups == g) * stats.multivariate_normal(part.mean(1), np.cov(part, ddof=0)).pdf(points.T)
        for g in (0, 1)
        if (part := points[:, groups == g]).size
    ]
    costs, components = Mixture.from_groups(points, groups, 0, backend).assign(points)
    np.testing.assert_allclose(costs, -np.log(np.max(densities, axis=0)))
    np.testing.assert_array_equal(components, np.argmax(densities, axis=0))


@given(seeds, st.tuples(st.integers(1, 4), st.integers(1, 9), st.integers(1, 19)))
def test_edge_weight_twins_agree(seed, shape):
    colors = np.random.default_rng(seed).integers(4, size=shape).astype(float)
    fast, reference = (load_kernel("labeling.gaussians", b).edge_weights(colors, 50) for b in ("fast", "reference"))
    np.testing.assert_allclose(fast, reference, rtol=1e-12)


def test_edge_weights_of_a_worked_example(backend):
    # Three of the six edges have a squared distance of 4, so the mean is 2.
    weights = load_kernel("labeling.gaussians", backend).edge_weights(np.array([[[2.0, 0], [0, 0]]]), 1)
    np.testing.assert_allclose(weights[0], [[1 / np.e, 1 / np.e, 2**-0.5 / np.e, 0], [0, 1, 0, 2**-0.5]])


@pytest.mark.parametrize("picture", [RED_ON_BLUE, SQUARE, noisy(0)], ids=["pure", "gray", "noisy"])
def test_finds_the_square(backend, picture):
    np.testing.assert_array_equal(grabcut(picture, box=BOX, smoothness=5, backend=backend).mask, SQUARE)


def test_degenerate_pictures_have_finite_energies(backend):
    assert np.isfinite(grabcut(np.ones((9, 9, 3)), box=(2, 2, 6, 6), backend=backend).energies).all()
    two_pixels = grabcut(RED_ON_BLUE, box=(8, 8, 9, 10), backend=backend)
    assert np.isfinite(two_pixels.energies).all()
    assert two_pixels.mask.sum() == two_pixels.mask[8, 8:10].sum()
    np.testing.assert_array_equal(grabcut(RED_ON_BLUE, box=BOX, backend=backend).mask, SQUARE)


def test_backends_agree():
    fast, reference = (grabcut(noisy(1, 0.6), box=BOX, smoothness=2, backend=b) for b in ("fast", "reference"))
    np.testing.assert_array_equal(fast.mask, reference.mask)
    np.testing.assert_allclose(fast.energies, reference.energies, rtol=1e-9)


def test_energy_falls_and_the_mask_is_the_models_optimum():
    picture, box = mt.datasets.coffee(max_side=150), (3, 18, 98, 121)
    result = pickle.loads(pickle.dumps(grabcut(picture, box=box, init=np.ones(picture.shape[:2]), keep_every=1)))
    assert len(result.energies) == len(result.history) > 2
    assert (np.diff(result.energies) <= 0).all()
    np.testing.assert_array_equal(result.history[-1], result.mask)
    np.testing.assert_array_equal(mt.labeling.graph_cut(result.model).labels, result.mask)
    assert result.model.energy(result.mask) == pytest.approx(result.energy)


def test_the_same_mask_in_any_dtype():
    picture = mt.datasets.coffee(max_side=200)
    forms = picture / 255, (picture / 255).astype(np.float32), picture.astype(np.uint16) * 257, picture.tolist()
    expected = grabcut(picture, box=(3, 23, 131, 162))
    assert 0.1 < expected.mask.mean() < 0.6
    for form in (*forms, np.asfortranarray(picture * 1e-12)):
        result = grabcut(form, box=(3, 23, 131, 162))
        np.testing.assert_array_equal(result.mask, expected.mask)
        assert result.energy == expected.energy


def test_scribbles_alone_and_against_the_box(backend):
    scribbles = np.zeros(SQUARE.shape, int)
    scribbles[9, 9:13], scribbles[1, 2:20] = 1, 2
    np.testing.assert_array_equal(grabcut(RED_ON_BLUE, scribbles=scribbles, backend=backend).mask, SQUARE)
    scribbles[7, 8], scribbles[18, 22] = 2, 1
    mask = grabcut(RED_ON_BLUE, box=BOX, scribbles=scribbles, backend=backend).mask
    assert mask[scribbles == 1].all()
    assert not mask[scribbles == 2].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "a box, scribbles or both"),
        ({"box": (0, 0, 19, 23)}, "background is empty"),
        ({"box": (4, 4, 4, 9)}, "object is empty"),
        ({"box": (4, 4, 9, 24)}, "box's right"),
        ({"box": (4, 4, 9)}, "top, left, bottom, right"),
        ({"scribbles": SQUARE}, "background is empty"),
        ({"scribbles": 2 * SQUARE}, "object is empty"),
        ({"scribbles": 255 * SQUARE}, "from 0 to 2"),
        ({"scribbles": SQUARE.T}, "picture's shape"),
        ({"box": BOX, "init": 0 * SQUARE}, "object is empty"),
        ({"box": BOX, "image": np.where(SQUARE, np.nan, 0)}, "NaN"),
        ({"box": BOX, "image": np.zeros((3, 19, 23))}, "shape"),
    ],
)
def test_bad_input(backend, options, message):
    with pytest.raises(ValueError, match=message):
        grabcut(**{"image": RED_ON_BLUE} | options, backend=backend)


def test_public_photographs():
    shared_data("grabcut")
    cases = list(photographs.grabcut_cases())
    masks = [grabcut(picture, box=box).mask for picture, box, _, _ in cases]
    assert photographs.box_error(masks, cases) <= 0.6 * 0.108  # OpenCV gets 10.8% wrong
