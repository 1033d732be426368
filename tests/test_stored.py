"""What a release pickled still works. The file was written by 0.1.0, with its own answers beside each object."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import mrfteach as mt


@pytest.fixture
def stored():
    return pickle.loads(Path(__file__).with_name("stored-0.1.0.pickle").read_bytes())


@pytest.mark.parametrize(("name", "channels"), [("color", np.s_[:]), ("gray", 0)])
def test_an_appearance_scores_as_it_did(stored, name, channels):
    appearance, unary = stored[name]
    for copy in appearance, pickle.loads(pickle.dumps(appearance)):
        np.testing.assert_allclose(copy.unary(stored["picture"][..., channels]), unary, atol=1e-9)
    with pytest.raises(ValueError, match="other channels"):
        appearance.unary(stored["picture"][..., :2])


def test_a_grid_has_the_cut_that_it_had(stored):
    model, cut = stored["grid"]
    np.testing.assert_array_equal(mt.labeling.graph_cut(model).labels, cut.labels)
    assert model.energy(cut.labels) == pytest.approx(cut.energy)


def test_a_chain_posterior_has_its_marginals_and_its_draws(stored):
    posterior, marginals, samples = stored["chain"]
    np.testing.assert_allclose(posterior.marginals, marginals)
    np.testing.assert_array_equal(posterior.sample(4, rng=0), samples)
