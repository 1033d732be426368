import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from tests.support import random_graph, seeds


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (mt.mcmc.gibbs_kernel, {}),
        (mt.mcmc.gibbs_kernel, {"blocks": [[2, 0, 3], [1, 2]], "scan": "systematic"}),
        (mt.mcmc.metropolis_kernel, {"scan": "checkerboard"}),
    ],
)
@given(seeds, st.integers(1, 3), st.booleans())
def test_backends_build_the_same_matrix(build, options, seed, labels, per_edge):
    model = random_graph(seed, nodes=4, labels=labels, per_edge=per_edge).condition({1: 0})
    fast, reference = (build(model, backend=backend, **options).matrix for backend in ("fast", "reference"))
    np.testing.assert_allclose(fast, reference, rtol=1e-12)
