import itertools

import numpy as np
import pytest

import mrfteach as mt
from tests.support import follows

F, W, WEIGHT, T = np.array([0.0, 1.0, 0.3, 0.6]), np.array([1.0, 2.0, 0.0, 1.5]), 0.6, 0.3


def quadrature(shape, isotropic, weight=WEIGHT, temperature=T):
    """The joint law of a few pixels on a grid of points."""
    n = np.prod(shape)
    points = np.linspace(-3.5, 4.5, 41 if n == 4 else 161)
    u = np.meshgrid(*[points] * n, indexing="ij", sparse=True)
    energy = sum(w * (x - f) ** 2 / 2 for x, f, w in zip(u, F, W))
    if n == 4:
        corner = np.hypot(u[1] - u[0], u[2] - u[0]) if isotropic else abs(u[1] - u[0]) + abs(u[2] - u[0])
        energy = energy + weight * (corner + abs(u[3] - u[1]) + abs(u[3] - u[2]))
    else:
        energy = energy + weight * sum(abs(b - a) for a, b in itertools.pairwise(u))
    law = np.exp(-energy / temperature)
    return points, law / law.sum()


def independent_draws(shape, isotropic, copies=20_000):
    """Channels do not interact, so the last state of each is one independent draw."""
    f, w = (np.broadcast_to(values[: np.prod(shape)].reshape(shape), (copies, *shape)) for values in (F, W))
    options = {"temperature": T, "isotropic": isotropic, "channel_axis": 0, "data_weights": w, "init": f}
    return mt.tv.sample(f, WEIGHT, 1, burn_in=80, rng=0, **options).samples[0].reshape(copies, -1)


def agrees(draws, points, law):
    """A χ² test, at support.FALSE_ALARM, on cells whose borders lie midway between points of the quadrature."""
    cuts = np.searchsorted(points, [0.25, 0.85])
    for axis in range(law.ndim):
        law = np.add.reduceat(law, [0, *cuts], axis)
    cells = np.searchsorted((points[cuts - 1] + points[cuts]) / 2, draws)
    return follows(np.ravel_multi_index(tuple(cells.T), law.shape), law.ravel())


@pytest.mark.parametrize(("shape", "isotropic"), [((2,), False), ((3, 1), False), ((2, 2), False), ((2, 2), True)])
def test_the_law_against_quadrature(shape, isotropic):
    draws = independent_draws(shape, isotropic, 5000 if shape == (2, 2) else 10_000)
    assert agrees(draws, *quadrature(shape, isotropic))
    assert not agrees(draws, *quadrature(shape, isotropic, temperature=1.3 * T))
    assert not agrees(draws, *quadrature(shape, isotropic, weight=1.4 * WEIGHT))


def test_the_mean_and_band_against_quadrature():
    points, law = quadrature((3,), False)
    marginals = np.array([law.sum(axis=tuple({0, 1, 2} - {i})) for i in range(3)])
    band = [np.interp([0.05, 0.95], marginal.cumsum() - marginal / 2, points) for marginal in marginals]
    result = mt.tv.sample(F[:3], WEIGHT, 20_000, temperature=T, data_weights=W[:3], thin=20, rng=0)
    # Over five standard errors of the missing pixel, whose law is the widest.
    np.testing.assert_allclose(result.mean, marginals @ points, atol=0.04)
    np.testing.assert_allclose(result.band(0.9), np.transpose(band), atol=0.1)


@pytest.mark.parametrize("isotropic", [False, True])
@pytest.mark.parametrize("shape", [(1,), (2,), (21,), (5, 1), (2, 2), (3, 37), (4, 6, 2)])
def test_the_twins_make_the_same_draws(shape, isotropic):
    f, w = np.random.default_rng(0).uniform(0.1, 1, (2, *shape))
    options = {"isotropic": isotropic, "data_weights": w, "channel_axis": 2 if len(shape) == 3 else None}
    fast, reference = (
        mt.tv.sample(f, 0.3, 2, temperature=0.05, thin=2, burn_in=1, rng=1, backend=backend, **options)
        for backend in ("fast", "reference")
    )
    np.testing.assert_allclose(fast.samples, reference.samples, atol=1e-9)
    np.testing.assert_allclose(fast.energies, reference.energies, atol=1e-9)
    assert fast.samples.shape == (2, *shape) and fast.acceptance == reference.acceptance
    prior = "isotropic" if options.pop("isotropic") else "anisotropic"
    assert fast.energy == pytest.approx(mt.tv.energies(fast.samples[-1], f, 0.3, prior=prior, **options).posterior)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_change_nothing(scale):
    plain, scaled = (mt.tv.sample(F * s, s, 5, temperature=s * s, rng=0).samples / s for s in (1, scale))
    np.testing.assert_allclose(scaled, plain, atol=1e-9)


def test_watching_and_stopping():
    whole = mt.tv.sample(F, 1, 4, thin=3, burn_in=2, rng=0, keep_every=1)
    assert np.array_equal(whole.samples, whole.history[4::3])
    assert np.array_equal(whole.samples, mt.tv.sample(F, 1, 4, thin=3, burn_in=2, rng=0).samples)
    for stop, kept in (9, whole.samples[:2]), (1, whole.history[:1]):
        stopped = mt.tv.sample(F, 1, 4, thin=3, burn_in=2, rng=0, callback=lambda step, u, stop=stop: step == stop)
        assert np.array_equal(stopped.samples, kept) and len(stopped.energies) == stop


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must"),
        ({"n": 2**27}, "limit"),
        ({"thin": 0}, "thin"),
        ({"temperature": 0}, "temperature"),
        ({"weight": 0, "data_weights": W}, "no posterior"),
        ({"weight": 1e-90, "temperature": 1e90, "data_weights": W}, "no posterior"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        mt.tv.sample(F, **{"weight": 1, "n": 3} | options)
