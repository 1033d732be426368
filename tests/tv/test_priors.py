import itertools

import numpy as np
import pytest
from hypothesis import given

import mrfteach as mt
from mrfteach.tv.reference.primal_dual import divergence, gradient
from tests.support import seeds

PRIORS = ["anisotropic", "isotropic", "quadratic", "second-order"]


@given(seeds)
def test_divergence_is_minus_the_adjoint_of_gradient(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 6, 3)
    u, p = rng.normal(size=shape), rng.normal(size=(2, *shape))
    assert np.sum(p * gradient(u)) == pytest.approx(-np.sum(u * divergence(p)))


@pytest.mark.parametrize(("prior", "penalty"), list(zip(PRIORS, [14, 5 + 3 + 4, 25, 49])))
def test_a_worked_example(prior, penalty):
    u = np.array([[0, 3], [4, 0]])
    parts = mt.tv.energies(u, u + 1, 2, prior=prior, data_weights=[[1, 2], [3, 0]])
    assert (parts.likelihood, parts.prior, parts.posterior) == (3, 2 * penalty, 3 + 2 * penalty)
    assert mt.tv.energies(u + 100, u, 2, prior=prior).prior == parts.prior


@pytest.mark.parametrize("prior", PRIORS)
def test_neighbors_are_the_pixels_that_interact(prior):
    u = np.random.default_rng(0).uniform(size=(7, 7))

    def energy(a, b, offset):
        moved = u.copy()
        moved[3, 3] += a
        moved[3 + offset[0], 3 + offset[1]] += b
        return mt.tv.energies(moved, u, 1, prior=prior).posterior

    def interacts(offset):
        return abs(energy(2, 2, offset) - energy(2, -2, offset) - energy(-2, 2, offset) + energy(-2, -2, offset)) > 1e-9

    offsets = [offset for offset in itertools.product(range(-3, 4), repeat=2) if any(offset)]
    assert mt.tv.neighborhood(prior) == list(filter(interacts, offsets))


@pytest.mark.parametrize(("prior", "limit"), list(zip(PRIORS, [1, (np.sqrt(2) + np.arcsinh(1)) / 3, 1 / 3, 1])))
def test_the_lattice_sum_tends_to_the_functional(prior, limit):
    y, x = np.indices((500, 500)) / 500
    assert mt.tv.energies(x * y, x * y, 1, prior=prior, spacing=1 / 500).prior == pytest.approx(limit, rel=0.01)


def test_a_disc_has_the_perimeter_of_its_square_under_anisotropic_tv():
    distance = np.hypot(*(np.indices((400, 400)) + 0.5) / 400 - 0.5)
    soft = np.clip(0.5 + (0.25 - distance) * 8, 0, 1)
    assert mt.tv.total_variation(soft, spacing=1 / 400) == pytest.approx(8 * 0.25, rel=0.005)
    assert mt.tv.total_variation(soft, spacing=1 / 400, isotropic=True) == pytest.approx(2 * np.pi * 0.25, rel=0.005)


def test_a_denoised_disc_tends_to_one_closed_form_for_each_tv():
    # Isotropic: it sinks by λ·perimeter/area = 2λ/R. Anisotropic: it first loses four caps.
    radius, weight, errors = 0.25, 0.02, []
    for n in 32, 128:
        disc = np.hypot(*(np.indices((n, n)) + 0.5) / n - 0.5) < radius
        drops = [1 - mt.tv.denoise(disc, weight, spacing=1 / n, isotropic=i).image[n // 2, n // 2] for i in (1, 0)]
        errors.append(np.abs(np.array(drops) / [2 * weight / radius, anisotropic_drop(radius, weight)] - 1))
    assert errors[1][0] < errors[0][0] / 2 and errors[1].max() < 0.03


def anisotropic_drop(radius, weight):
    """λ times the least perimeter over area of the disc cut down to a centered square."""
    half = np.linspace(radius / np.sqrt(2), radius, 1000)
    caps = 4 * (radius**2 * np.arccos(half / radius) - half * np.sqrt(radius**2 - half**2))
    return weight * np.min(8 * half / (np.pi * radius**2 - caps))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="prior must be one of"):
        mt.tv.neighborhood("cubic")
    with pytest.raises(ValueError, match="restored must have the image's shape"):
        mt.tv.energies([1, 2], [1, 2, 3], 1)
    with pytest.raises(ValueError, match="channel_axis"):
        mt.tv.total_variation(np.zeros((4, 4, 3)))
