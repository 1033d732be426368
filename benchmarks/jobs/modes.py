"""Mean shift on points in the plane, and its closed form against the same climb on samples."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import modes as peers


def among(tolerance, ours, theirs):
    gap = max(np.linalg.norm(theirs - mode, axis=1).min() for mode in ours)
    return gap < tolerance, f"{len(ours)} modes, within {gap:.0e} of the peer's"


def on_samples(n, kernel):
    rng = np.random.default_rng(0)
    points = rng.uniform(-10, 10, (5, 2))[rng.integers(5, size=n)] + rng.normal(size=(n, 2))
    peer = {"scikit-learn": peers.flat(points, 1.5)} if kernel == "flat" else {"NumPy": peers.gaussian(points, 1.5)}
    return Race(lambda: mt.modes.mean_shift(points, 1.5, kernel=kernel).modes, peer, partial(among, 1e-3))


def closed_form(nodes):
    wells = np.minimum((np.arange(32) - 8) ** 2, (np.arange(32) - 22) ** 2) / 30
    model = mt.chain(wells + np.random.default_rng(0).random((nodes, 32)), mt.truncated_quadratic(32, 40), 0.1)
    starts = np.repeat([[6.0], [24.0]], nodes, axis=1)

    def sampled():
        return peers.gaussian_climb(mt.trees.sum_product(model).sample(10**5, rng=0), 5, starts)

    def ours():
        return mt.modes.exact_mean_shift(model, 5, starts).modes

    # The closed form is the exact one, so the gap is the sampling error of the baseline.
    return Race(ours, {"NumPy on 10⁵ samples": sampled}, partial(among, 0.25 * nodes))


add("Mean shift", "10³ points", partial(on_samples, 10**3, "flat"))
add("Mean shift", "10⁴ points", partial(on_samples, 10**4, "flat"), target=5)
add("Mean shift", "10⁵ points", partial(on_samples, 10**5, "flat"))
for case, n in ("10³ points", 10**3), ("10⁴ points", 10**4), ("10⁵ points", 10**5):
    add("Mean shift, Gaussian", case, partial(on_samples, n, "gaussian"))
for nodes in 2, 5, 50:
    add("Mean shift, closed form", f"chain {nodes} × 32", partial(closed_form, nodes))
