import numpy as np
import pytest

import mrfteach as mt
from benchmarks import photographs
from tests.support import shared_data

learn = mt.labeling.learn_unaries
HUGE = np.broadcast_to(np.uint8(0), (10_000, 10_000))


def smooth_beside_rough(seed):
    """Two halves with the same gray values, so that only texture tells them apart."""
    left = np.broadcast_to(np.linspace(0, 1, 41)[:, None], (41, 37))
    right = np.random.default_rng(seed).permutation(left.ravel()).reshape(left.shape)
    return np.hstack([left, right]), np.repeat([[0, 1]], 37, axis=1).repeat(41, axis=0)


def test_texture_is_learned(backend):
    picture, truth = smooth_beside_rough(0)
    unary = learn(picture, truth, backend=backend).unary(smooth_beside_rough(1)[0])
    assert np.mean(unary.argmin(-1) == truth) > 0.95
    np.testing.assert_allclose(np.exp(-unary).sum(-1), 1, atol=1e-3)


def test_a_texture_is_known_in_the_shade():
    rng, ramp = np.random.default_rng(0), np.linspace(0, 1, 120)[:, None]
    light = 0.15 + 0.85 * ramp
    fine, coarse = light * rng.uniform(0.85, 1, (120, 60)), light * rng.uniform(0.3, 1, (120, 60))
    picture, truth = np.hstack([fine, coarse]), np.repeat([[0, 1]], 60, axis=1).repeat(120, axis=0)
    picture[0, 0] = 0
    shaded = learn(picture, np.where(ramp > 0.5, truth, -1)).unary(picture)[:30]
    assert np.mean(shaded[:, 70:].argmin(-1) == 1) > 0.9


def test_texture_does_not_depend_on_the_resolution():
    picture, (strokes, _) = mt.datasets.china(max_side=500), mt.datasets.china_strokes(max_side=500)
    appearance, enlarged = learn(picture, strokes), picture.repeat(3, axis=0).repeat(3, axis=1)[:-1, :-2]
    np.testing.assert_allclose(appearance.unary(enlarged)[::3, ::3], appearance.unary(picture), atol=1e-6)


def test_backends_agree_and_one_picture_is_a_list_of_one():
    picture, (strokes, _) = mt.datasets.china(max_side=101), mt.datasets.china_strokes(max_side=101)
    expected = learn([picture / 255], [strokes], backend="reference").unary(picture)
    np.testing.assert_allclose(learn(picture, strokes).unary(picture), expected, atol=1e-8)


def test_a_class_never_shown_is_forbidden_and_flat_pictures_work():
    unary = learn(np.ones((1, 4)), [[0, 0, 0, 2]]).unary(np.ones((2, 2)))
    np.testing.assert_allclose(np.exp(-unary[0, 0]), [0.75, 0, 0.25])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn(np.eye(3), -np.ones((3, 3))), "marks no pixel"),
        (lambda: learn(np.eye(3), np.ones((3, 4))), "picture's shape"),
        (lambda: learn(np.eye(3), np.eye(3) / 2), "a class from 0"),
        (lambda: learn([np.eye(3)], [np.eye(3)] * 2), "as many pictures"),
        (lambda: learn([np.eye(3)], iter([np.eye(3)])), "labels must hold real numbers"),
        (lambda: learn(np.eye(3), np.eye(3)).unary(np.ones((3, 3, 3))), "channels"),
        (lambda: mt.labeling.stereo_model(np.eye(3), np.eye(4), 2), "one shape"),
        (lambda: mt.labeling.stereo_model(HUGE, HUGE, 16), "limit"),
        (lambda: learn(HUGE, HUGE), "limit"),
        (lambda: learn(np.eye(3), np.eye(3)).unary(HUGE), "limit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_context_helps_on_road_scenes():
    shared_data("scenes")
    appearance, (pictures, truths) = learn(*photographs.scenes("train")), photographs.scenes("test")
    alone, contrast = (photographs.scene_accuracy(appearance, pictures, truths, a, 10) for a in (0, 32))
    assert 0.62 < alone < contrast - 0.05


def test_the_published_stereo_energies():
    folder = shared_data("stereo/tsukuba")
    left, right, best = (mt.io.read_image(folder / f"{name}.png") for name in ("left", "right", "trws_labelling"))
    model = mt.labeling.stereo_model(left, right, 16)
    assert model.energy(np.zeros(model.shape)) == 6_913_378
    assert model.energy(np.atleast_3d(best)[..., 0] // 17) == 1_125_640


@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_a_gray_picture_saved_as_color_is_not_labelled_by_its_rounding_noise(scale):
    gray = mt.datasets.camera(max_side=150)  # more pixels than one band
    marks, color = gray > 100, np.dstack([gray] * 3) * float(scale)
    unary = learn(color, marks).unary(color)
    np.testing.assert_allclose(unary, learn(gray, marks).unary(gray), atol=1e-6)
    assert np.mean(unary.argmin(-1)[-30:] == marks[-30:]) > 0.8
