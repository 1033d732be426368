import numpy as np
import pytest
from scipy import integrate, special, stats

import mrfteach as mt
from tests.support import follows


def test_bias_of_two_spins_against_an_integral(backend):
    """With logistic noise a on one node and b on the other, the MAP is (1, 0) if a < −J and b > J."""
    model, couplings = mt.chain(np.zeros((2, 2)), mt.potts(2)), np.array([0, 1, 2])
    found = mt.perturb.bias(model, couplings, 5000, rng=0, backend=backend)
    apart = special.expit(-couplings) ** 2
    for frequencies, p in zip(found.frequencies, apart, strict=True):
        assert follows(np.repeat(range(4), np.rint(5000 * frequencies).astype(int)), [0.5 - p, p, p, 0.5 - p])
    assert found.distance == pytest.approx(special.expit(-couplings) - 2 * apart, abs=0.03)
    assert (found.floor < 0.03).all() and abs(found.log_z_gap[0]) < 4 * found.log_z_error[0]


def test_gap_of_the_bound_for_tied_nodes():
    """Two nodes that must agree have Z = 2, but the bound is E max(0, a + b) for logistic a and b."""
    bound = integrate.quad(lambda a: np.logaddexp(0, a) * stats.logistic.pdf(a), -40, 40)[0]
    found = mt.perturb.bias(mt.chain(np.zeros((2, 2)), mt.potts(2)), 100, rng=0)
    assert found.log_z_gap[0] == pytest.approx(bound - np.log(2), abs=4 * found.log_z_error[0])


@pytest.mark.parametrize(
    ("sites", "couplings", "message"), [(2, [], "couplings"), (2, np.nan, "NaN"), (64, 1, "limit")]
)
def test_bad_input(sites, couplings, message):
    with pytest.raises(ValueError, match=message):
        mt.perturb.bias(mt.chain(np.zeros((sites, 2)), mt.potts(2)), couplings)
