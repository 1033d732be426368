"""Every form of table that the fast messages recognize, against the plain K × K formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mrfteach as mt
from mrfteach._core.repeats import merge_repeats
from tests.support import brute_force, random_graph

K = 61
DISTANCES = mt.truncated_linear(K, np.inf)
TABLES = {
    "potts": mt.potts(K),
    "small potts": mt.potts(3),
    "reward for agreeing": -np.eye(K),
    "next labels only": mt.truncated_linear(K, 1.5),
    "narrow linear": mt.truncated_linear(K, 2.5),
    "wide linear": 0.1 * mt.truncated_linear(K, 30.5) + 1,
    "linear": DISTANCES,
    "narrow quadratic": mt.truncated_quadratic(K, 20),
    "wide quadratic": 0.01 * mt.truncated_quadratic(K, 700),
    "quadratic": 0.01 * DISTANCES**2,
    "square root": np.sqrt(DISTANCES),
    "nearly linear": DISTANCES + 1e-4 * (DISTANCES == 20),
    "hard band": np.where(DISTANCES < 20, DISTANCES, np.inf),
    "identity": np.where(DISTANCES, np.inf, 0),
    "flat": np.ones((K, K)),
    "not monotone": np.cos(DISTANCES),
    "one entry off": mt.potts(K) - np.eye(K, k=1 - K),
    "300 labels": mt.truncated_linear(300, 50),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.parametrize("uniform", [True, False])
def test_each_form_gives_the_plain_message(name, scale, uniform):
    table, rng = TABLES[name], np.random.default_rng(0)
    unary = 3 * scale * rng.normal(size=(6, len(table)))
    unary[:, 1:][rng.random((6, len(table) - 1)) < 0.3] = np.inf
    unary[2, 1] = 1e20
    weights = 0.7 if uniform else np.array([0.3, 5, 1e-9, 1 if np.isinf(table).any() else -0.2, 1])
    model = mt.MRF(unary, [(0, 1), (2, 1), (1, 3), (4, 3), (4, 5)], table, scale * weights)
    fast, plain = (mt.trees.sum_product(model, backend=b) for b in ("fast", "reference"))
    assert fast.log_z == pytest.approx(plain.log_z, rel=1e-12)
    assert_allclose(fast.marginals, plain.marginals, rtol=1e-8, atol=1e-90)
    fast, plain = (mt.trees.max_product(model, backend=b) for b in ("fast", "reference"))
    assert_allclose(fast.max_marginals, plain.max_marginals, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("per_edge", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
def test_merging_repeats_keeps_every_energy(per_edge, symmetric):
    model = random_graph(0, nodes=4, edges=12, per_edge=per_edge)
    model = model.replace(pairwise=model.pairwise + symmetric * model.pairwise.mT)
    merged, edge, turned = merge_repeats(model)
    assert len(merged.edges) <= 6
    assert_allclose(brute_force(merged)[1], brute_force(model)[1], atol=1e-12)
    assert (np.where(turned[:, None], merged.edges[edge, ::-1], merged.edges[edge]) == model.edges).all()
