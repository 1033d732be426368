import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

import mrfteach as mt
from mrfteach._runtime.backend import load_kernel
from mrfteach.pictorial import Part, PictorialStructure
from tests.support import follows, seeds, state_numbers


def random_model(seed, grid=(3, 4, 5), parents=(0, 0, 1), forbidden=0.1, scale=1):
    rng = np.random.default_rng(seed)
    parts = [Part("0", 2, 1)]
    for i, parent in enumerate(parents, 1):
        spring = {"slack": rng.uniform(0.7, 3), "bend": rng.uniform(40, 200), "angle": rng.uniform(-400, 400)}
        parts.append(Part(str(i), 2, 1, parent=str(parent), joint=rng.normal(0, 2, 2), **spring))
    unary = np.where(rng.random((len(parts), *grid)) < forbidden, np.inf, rng.normal(size=(len(parts), *grid)))
    unary[:, 0, 0, 0] = 0
    return PictorialStructure(parts, scale * unary, spacing=1.5)


def numbers(model, poses):
    return np.ravel_multi_index(tuple(np.moveaxis(poses, -1, 0)), model.grid)


@pytest.mark.parametrize("temperature", [0, 1e-3, 1, 50])
@pytest.mark.parametrize("periodic", [False, True])
@given(
    seed=seeds,
    n=st.sampled_from([1, 2, 5, 24, 71]),
    k=st.sampled_from([1e-3, 0.3, 40]),
    forbidden=st.sampled_from([0, 0, 0.3, 0.95]),
)
def test_a_transform_equals_the_dense_one(backend, temperature, periodic, seed, n, k, forbidden):
    rng = np.random.default_rng(seed)
    shape = (2, n, 35 if backend == "fast" else 2)
    costs = np.where(rng.random(shape) < forbidden, np.inf, rng.normal(0, rng.choice([1, 30]), shape))
    rests, out = rng.uniform(-n / 2, n / 2, 2) * (1 if periodic else 3), np.empty(shape)
    load_kernel("pictorial.transforms", backend).transform(costs, k, rests, periodic, temperature, out)
    gap = np.abs(np.arange(n)[:, None] + rests[:, None, None] - np.arange(n))
    gap = np.minimum(gap % n, -gap % n) if periodic else gap
    dense = costs[:, None] + k * gap[..., None] ** 2
    wanted = -temperature * logsumexp(-dense / temperature, axis=2) if temperature else dense.min(axis=2)
    np.testing.assert_allclose(out, wanted, rtol=1e-12, atol=1e-10)


def test_the_energy_is_as_documented():
    parts = [Part("arm", 4, 1), Part("hand", 2, 1, parent="arm", joint=(4, 2), angle=90, slack=2, bend=45)]
    model = PictorialStructure(parts, np.ones((2, 4, 6, 6)), spacing=2)
    # The arm points right, so "across" is up, and the hand rests pointing up.
    assert model.energy([[1, 3, 1], [2, 2, 3]]) == pytest.approx(2)
    assert model.energy([[1, 3, 1], [3, 2, 5]]) == pytest.approx(2 + 90**2 / (2 * 45**2) + 4**2 / (2 * 2**2))
    assert model.energy([[3, 3, 3], [0, 4, 1]]) == pytest.approx(2)
    assert np.allclose(model.segments([[1, 3, 1], [2, 2, 3]]), [[[6, 2], [6, 6]], [[4, 6], [2, 6]]])


@pytest.mark.parametrize("grid", [(3, 4, 5), (1, 1, 7), (6, 2, 1), (1, 1, 1)])
@pytest.mark.parametrize(("parents", "temperature"), [((), 1), ((0, 0, 1), 0.7), ((0, 1, 2), 0.001)])
def test_messages_equal_the_dense_pass(backend, grid, parents, temperature):
    model = random_model(1, grid, parents)
    dense, n = model.to_mrf(), len(model.parts)
    posterior = pickle.loads(pickle.dumps(mt.pictorial.sum_product(model, temperature=temperature, backend=backend)))
    exact = mt.exact.infer(dense, temperature=temperature)
    assert posterior.log_z == pytest.approx(exact.log_z, rel=1e-11, abs=1e-11)
    assert np.allclose(posterior.marginals.reshape(n, -1), exact.marginals, atol=1e-10)
    best = mt.pictorial.max_product(model, backend=backend)
    assert numbers(model, best.labels).tolist() == exact.labels.tolist()
    assert best.energy == pytest.approx(exact.energy)
    assert np.allclose(best.max_marginals.reshape(n, -1), mt.trees.max_product(dense).max_marginals)


def test_each_sampler_follows_its_own_law_and_not_the_other():
    model = random_model(2, (3, 2, 2), (0, 1))
    law = mt.exact.distribution(model.to_mrf(), temperature=2)
    greedy = np.exp(mt.trees.max_product(model.to_mrf()).directed(temperature=2).log_probability(law.states))
    by_sum = state_numbers(numbers(model, mt.pictorial.sum_product(model, temperature=2).sample(60_000, rng=0)), 12)
    by_max = state_numbers(numbers(model, mt.pictorial.max_product(model).sample(60_000, temperature=2, rng=0)), 12)
    assert follows(by_sum, law.probabilities) and not follows(by_sum, greedy)
    assert follows(by_max, greedy) and not follows(by_max, law.probabilities)


def test_the_same_draws_on_both_backends_and_any_threads():
    small, large = random_model(3), random_model(3, (7, 53, 45))
    fast, reference = (mt.pictorial.sum_product(small, backend=b).sample(99, rng=1) for b in ("fast", "reference"))
    assert np.array_equal(fast, reference)
    with threadpool_limits(1):
        one = mt.pictorial.sum_product(large)
    with threadpool_limits(2):
        two = mt.pictorial.sum_product(large)
    assert one.log_z == two.log_z and np.array_equal(one.sample(3000, rng=0)[:2000], two.sample(2000, rng=0))
    assert one.sample(0).shape == (0, 4, 3)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_extreme_costs(backend, scale):
    model = random_model(4, scale=scale)
    assert mt.pictorial.max_product(model, backend=backend).energy == pytest.approx(
        mt.exact.infer(model.to_mrf()).energy
    )
    assert np.allclose(mt.pictorial.sum_product(model, backend=backend).marginals.sum(axis=(1, 2, 3)), 1)


def test_in_the_scene_the_map_takes_the_wrong_arm_and_samples_find_the_right_one():
    scene = mt.pictorial.cluttered_scene()
    model = scene.model

    def parts_right(poses):
        return np.linalg.norm(model.segments(poses) - model.segments(scene.truth), axis=-1).max(axis=-1) < 12

    wrong = np.array(model.names)[~parts_right(mt.pictorial.max_product(model).labels)]
    assert wrong.tolist() == ["right upper arm", "right forearm"]
    assert 0.1 < parts_right(mt.pictorial.sum_product(model).sample(1000, rng=0)).all(axis=1).mean() < 0.3


@pytest.mark.parametrize("score", ["contrast", "brightness"])
def test_part_costs_are_lowest_at_a_drawn_bar(score):
    parts = [Part("stick", 14, 4)]
    skeleton = PictorialStructure(parts, np.zeros((1, 8, 20, 15)), spacing=2)
    bar = mt.pictorial.render(skeleton.segments([[1, 6, 4]]), 4, (39, 30))
    costs = mt.pictorial.part_costs(np.dstack([bar] * 3), parts, angles=8, spacing=2, score=score)
    assert costs.shape == (1, 8, 20, 15) and costs[0, 1, 6, 4] < 0.99 * costs.min() < -12
    dark = mt.pictorial.part_costs(1 - bar, parts, angles=8, spacing=2, score=score)
    assert np.sign(dark[0, 1, 6, 4]) == (1 if score == "brightness" else -1)
    assert np.allclose(mt.pictorial.part_costs(np.ones((1, 2)), parts, score=score), 0)


def test_render_adds_weighted_bars_and_clips_them_to_the_picture():
    bars = [[[5, 3], [5, 13]], [[5, 3], [5, 13]], [[-50, -50], [-9, -9]], [[2, 2], [2, 2]]]
    assert mt.pictorial.render(bars, 3, (12, 20), weights=[1, 0.5, 9, 9]).sum() == pytest.approx(1.5 * 30)
    assert not mt.pictorial.render(np.zeros((0, 2, 2)), 1, (3, 3)).any()


ROOT = Part("a", 2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Part("a", 0, 1), "length of a"),
        (lambda: Part("a", 1, 1, slack=np.nan), "slack of a"),
        (lambda: Part("a", 1, 1, joint=(1, 2, 3)), "joint of a"),
        (lambda: PictorialStructure([], np.zeros((0, 1, 1, 1))), "at least one"),
        (lambda: PictorialStructure([ROOT, ROOT], np.zeros((2, 1, 1, 1))), "two parts"),
        (lambda: PictorialStructure([ROOT, Part("b", 1, 1)], np.zeros((2, 1, 1, 1))), "parent of b"),
        (lambda: PictorialStructure([ROOT], np.zeros((1, 4, 4))), "shape"),
        (lambda: PictorialStructure([ROOT], np.full((1, 1, 2, 2), np.nan)), "NaN"),
        (lambda: PictorialStructure([ROOT], np.full((1, 1, 2, 2), np.inf)), "every state of a"),
        (lambda: PictorialStructure([ROOT], np.broadcast_to(0, (1, 24, 4000, 4000))), "past the limit"),
        (lambda: random_model(0).energy([[3, 0, 0]] * 4), r"poses\[0, 0\] is 3"),
        (lambda: random_model(0, (24, 20, 20)).to_mrf(), "fewer candidates"),
        (lambda: mt.pictorial.sum_product(random_model(0), temperature=0), "temperature"),
        (lambda: mt.pictorial.max_product(random_model(0).to_mrf()), "mt.trees"),
        (lambda: mt.pictorial.max_product(random_model(0)).sample(-1), "n must"),
        (lambda: mt.pictorial.part_costs([1.0], [ROOT]), "shape"),
        (lambda: mt.pictorial.part_costs([[1.0]], [Part("a", 1e6, 1)]), "margin"),
        (lambda: mt.pictorial.render([0, 0], 1, (3, 3)), "segments"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_axis_past_the_limit_and_widths_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="longest axis"):
        mt.pictorial.PictorialStructure([mt.pictorial.Part("stick", 1, 1)], np.zeros((1, 1, 1, 5000)))
    with pytest.raises(ValueError, match="widths must broadcast"):
        mt.pictorial.render(np.zeros((3, 2, 2)), [1, 2], (4, 4))
