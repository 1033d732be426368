"""The Ising model as an MRF, and the coding of spins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from tests.support import seeds


@given(shape=st.tuples(st.integers(1, 5), st.integers(1, 5)), periodic=st.booleans(), seed=seeds)
def test_the_energy_is_the_formula(shape, periodic, seed):
    rng = np.random.default_rng(seed)
    J, h, s = rng.normal(size=(*shape, 2)), rng.normal(size=shape), rng.choice([-1, 1], shape)
    energy = -np.sum(h * s)
    for (row, column, down), coupling in np.ndenumerate(J):
        other = row + down, column + 1 - down
        wrapped = other[0] % shape[0], other[1] % shape[1]
        if wrapped != (row, column) and (periodic or wrapped == other):
            energy -= coupling * s[row, column] * s[wrapped]
    model = mt.ising.model(shape, coupling=J, field=h, periodic=periodic)
    assert model.energy(mt.ising.to_labels(s)) == pytest.approx(energy)


def test_a_chain_takes_one_coupling_a_site_or_one_a_bond():
    labels = [1, 1, 0]
    assert mt.ising.model((3,), coupling=[1, 10, 100], field=[0.5, 0, 0]).energy(labels) == 108.5
    for coupling in [1, 10], [1, 10, np.nan]:
        assert mt.ising.model(3, coupling=coupling, periodic=False).energy(labels) == 9


def test_spins_and_labels_convert_both_ways():
    labels = np.array([[True, False], [False, False]])
    spins = mt.ising.to_spins(labels)
    assert (spins.dtype, spins.tolist()) == (np.int8, [[1, -1], [-1, -1]])
    assert mt.ising.to_labels(spins.astype(float)).dtype == np.int32
    np.testing.assert_array_equal(mt.ising.to_labels(spins), labels)
    assert mt.ising.to_spins([]).shape == mt.ising.to_labels([]).shape == (0,)


@pytest.mark.parametrize("spins", [[1, 0, 1], [1, -1, 7], [0.5], [np.nan], np.int8([-128])])
def test_anything_but_spins_is_refused(spins):
    with pytest.raises(ValueError, match=r"−1 or \+1"):
        mt.ising.to_labels(spins)


@pytest.mark.parametrize("labels", [[1, -1], [2], [0.5], [np.nan]])
def test_anything_but_two_labels_is_refused(labels):
    with pytest.raises(ValueError, match="from 0 to 1"):
        mt.ising.to_spins(labels)
