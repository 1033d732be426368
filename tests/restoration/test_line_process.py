import functools
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage, special

import mrfteach as mt
from mrfteach.restoration.reference import relaxation
from tests.support import follows, seeds

LineProcess, geman_geman = mt.restoration.LineProcess, mt.restoration.geman_geman
VERTICES = {"ending": 0.9, "corner": -0.4, "junction": 0.5, "crossing": 1.3}


def random_model(seed, shape, k=2, **changes):
    rng = np.random.default_rng(seed)
    options = {"noise": 0.7, "blur": rng.random((3, 3)) / 4, "data_weights": rng.uniform(0.5, 2, shape), **VERTICES}
    return LineProcess(rng.random(shape), np.sort(rng.random(k)), rng.normal(size=(k, k)), 0.4, **options | changes)


def every_state(model):
    edges = mt.GridMRF(np.zeros((*model.image.shape, 1)), [[0]]).edge_mask
    for labels in itertools.product(range(len(model.levels)), repeat=model.image.size):
        for on in itertools.product([0, 1], repeat=edges.sum()):
            lines = np.zeros(edges.shape, int)
            lines[edges] = on
            yield np.reshape(labels, model.image.shape), lines


@pytest.mark.parametrize("blur_shape", [(1, 1), (3, 3), (1, 5), (9, 3)])
def test_the_data_term_is_a_convolution(blur_shape):
    rng = np.random.default_rng(0)
    model, labels = random_model(0, (4, 5), 3, blur=rng.random(blur_shape)), rng.integers(3, size=(4, 5))
    blurred = ndimage.convolve(model.levels[labels], model.blur, mode="nearest")
    np.testing.assert_allclose(
        model.residual(labels), (model.data_weights**0.5 * (blurred - model.image) / 0.7).ravel()
    )


@pytest.mark.parametrize(
    ("arms", "shape"), [("", None), ("ud", None), ("lr", None), ("u", "ending"), ("r", "ending"), ("ul", "corner"),
                        ("dr", "corner"), ("udl", "junction"), ("udlr", "crossing")]
)  # fmt: skip
def test_each_shape_of_lines_pays_its_price(arms, shape):
    model, lines = LineProcess(np.zeros((2, 2)), 1, [[0]], 10, noise=1, **VERTICES), np.zeros((2, 2, 2))
    for arm in arms:
        lines[{"u": (0, 0, 0), "d": (1, 0, 0), "l": (0, 0, 1), "r": (0, 1, 1)}[arm]] = 1
    lines[:, 1, 0] = lines[1, :, 1] = 1  # these leave the grid
    assert model.energy(np.zeros((2, 2)), lines) == pytest.approx(10 * len(arms) + VERTICES.get(shape, 0))


@pytest.mark.parametrize("temperature", [0, 0.6])
def test_eliminating_independent_lines(temperature):
    model = random_model(0, (2, 2), blur=None, **dict.fromkeys(VERTICES, 0))
    energies = np.reshape([model.energy(*state) for state in every_state(model)], (16, 16))
    wanted = -temperature * special.logsumexp(-energies / temperature, axis=1) if temperature else energies.min(axis=1)
    np.testing.assert_allclose(mt.exact.distribution(model.without_lines(temperature)).energies, wanted)


def test_a_quadratic_bond_with_a_line_is_a_truncated_quadratic():
    model = LineProcess([[0, 9]], 10, mt.truncated_quadratic(10, np.inf), 20, noise=1)
    assert np.array_equal(model.without_lines().pairwise, mt.truncated_quadratic(10, 20))


@given(seeds)
def test_the_twins_make_the_same_draws(seed):
    rng = np.random.default_rng(seed)
    model = random_model(seed, tuple(rng.integers(1, 6, 2)), rng.choice([1, 2, 3, 11, 256]))
    run = functools.partial(geman_geman, model, 3, temperature=[2, 0.5, 0.01], rng=seed)
    fast, reference = run(keep_every=1), run(keep_every=1, backend="reference")
    assert np.array_equal(fast.history, reference.history) and np.array_equal(run().lines, fast.lines)
    np.testing.assert_allclose(fast.energies, reference.energies, atol=1e-9)
    assert fast.energy == pytest.approx(model.energy(fast.labels, fast.lines))


def test_a_row_longer_than_the_kernel_takes_at_once():
    data = np.random.default_rng(0).integers(256, size=(1, 70_001))
    model = LineProcess(data, 256, np.zeros((256, 256)), 1, noise=0.01)
    assert np.array_equal(geman_geman(model, 1, init=255 - data, rng=0).labels, data)


def test_the_conditionals_are_differences_of_the_whole_energy():
    rng, model = np.random.default_rng(0), random_model(0, (4, 5), 3)
    labels, lines = rng.integers(3, size=(4, 5)), model.check_lines(rng.integers(2, size=(4, 5, 2)))

    def changed(array, place, value):
        copy = array.copy()
        copy[place] = value
        return copy

    for site in np.ndindex(4, 5):
        whole = [model.energy(changed(labels, site, level), lines) for level in range(3)]
        assert np.ptp(relaxation.level_energies(model, labels, lines, model.residual(labels), *site) - whole) < 1e-12
    for line in map(tuple, np.argwhere(model.check_lines(np.ones((4, 5, 2))))):
        whole = [model.energy(labels, changed(lines, line, on)) for on in (0, 1)]
        assert np.ptp(relaxation.line_energies(model, labels, lines, *line) - whole) < 1e-12


def test_the_law_against_enumeration():
    # This tiny, hot chain forgets its state within a few sweeps, so states 20 apart are as good as independent and
    # the χ² test keeps its false-alarm rate.
    model = random_model(1, (2, 2))
    history = geman_geman(model, 200_000, temperature=1.2, keep_every=20, rng=0).history
    numbers = {np.dstack(state).astype(np.int32).tobytes(): n for n, state in enumerate(every_state(model))}
    draws = [numbers[state.tobytes()] for state in history]

    def law(model):
        return special.softmax([-model.energy(*state) / 1.2 for state in every_state(model)])

    assert follows(draws, law(model))
    for change in {"corner": 0}, {"ending": 0.3}, {"pairwise": model.pairwise.T}, {"noise": 0.3}:
        assert not follows(draws, law(model.replace(**change)))


def test_annealing_finds_the_minimum_of_a_tiny_model():
    model = random_model(2, (2, 2), 3)
    best = min(model.energy(*state) for state in every_state(model))
    assert geman_geman(model, 5000, rng=0).energy == pytest.approx(best)


def test_a_blurred_noisy_picture_is_restored():
    clean, blur = np.zeros((32, 32)), np.array([[1, 1, 1], [1, 8, 1], [1, 1, 1]]) / 16
    clean[5:20, 4:18], clean[14:28, 12:27] = 1, 0.5
    f = ndimage.convolve(clean, blur, mode="nearest") + 0.2 * np.random.default_rng(0).normal(size=clean.shape)
    model = LineProcess(f, [0, 0.5, 1], 3 * mt.potts(3), 1.5, noise=0.2, blur=blur, ending=2, corner=1, junction=2)
    wrong = [np.mean(geman_geman(model, sweeps, rng=0).image != clean) for sweeps in (0, 500)]
    assert wrong[0] > 0.1 and wrong[1] < 0.01


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_the_energy_changes_nothing(backend, scale):
    model = random_model(0, (3, 4), 3)
    costs = {name: scale * getattr(model, name) for name in ("pairwise", "line_cost", "data_weights", *VERTICES)}
    plain, scaled = (geman_geman(m, 5, rng=0, backend=backend) for m in (model, model.replace(**costs)))
    assert np.array_equal(plain.labels, scaled.labels) and np.array_equal(plain.lines, scaled.lines)


def test_the_limits_of_a_schedule(backend):
    model, labels, lines = pickle.loads(pickle.dumps(random_model(0, (2, 2)))), np.eye(2), np.ones((2, 2, 2))
    start = geman_geman(model, 0, init=labels, lines=lines, backend=backend)
    assert np.array_equal(start.labels, labels) and start.energy == model.energy(labels, lines)
    assert geman_geman(model, 1, backend=backend).temperatures == geman_geman(model, 9).temperatures[-1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": [0, 1], "data_weights": None}, "rows, columns"),
        ({"pairwise": mt.potts(3)}, "pairwise"),
        ({"pairwise": [[0, np.inf], [1, 0]]}, "finite"),
        ({"levels": 300}, "levels"),
        ({"blur": np.ones((2, 2))}, "odd"),
        ({"noise": 0}, "noise"),
        ({"noise": 1e-90}, "too small"),
        ({"corner": np.nan}, "corner"),
    ],
)
def test_a_bad_model_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        random_model(0, (2, 2)).replace(**changes)


def test_a_failed_premise_is_named():
    model = random_model(0, (2, 2))
    with pytest.raises(ValueError, match="use geman_geman"):
        model.without_lines()
    with pytest.raises(ValueError, match=r"labeling\.anneal"):
        geman_geman(mt.chain([[0]], [[0]]), 1)
    with pytest.raises(ValueError, match="init"):
        geman_geman(model, 1, init=[[0, 2], [0, 0]])
