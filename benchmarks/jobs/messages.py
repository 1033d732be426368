"""Message passing on grids, timed from arrays to result."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import DATA, Race, add
from ..peers import messages as peers


def propagation(side, labels, iterations, method="sum"):
    unary, table = np.random.default_rng(0).normal(size=(side, side, labels)), mt.potts(labels)

    def ours():
        return mt.labeling.belief_propagation(mt.GridMRF(unary, table), method=method, max_iter=iterations, tol=0)

    def same(ours, beliefs):
        weights = np.exp(beliefs.min(axis=-1, keepdims=True) - beliefs)
        error = np.abs(ours.marginals - weights / weights.sum(axis=-1, keepdims=True)).max()
        return error < 1e-4, f"marginals differ by {error:.0e}"

    return Race(ours, {"pgmax": peers.belief_propagation(unary, table, iterations, float(method == "sum"))}, same)


def stereo(name, disparities, iterations, crop=None):
    left, right = (mt.io.read_image(next((DATA / "stereo" / name).glob(f"{view}.*"))) for view in ("left", "right"))
    model = mt.labeling.stereo_model(left[:crop, :crop], right[:crop, :crop], disparities)

    def ours():
        return mt.labeling.trws(mt.GridMRF(model.unary, model.pairwise, 20), max_iter=iterations, tol=0)

    def as_good(ours, theirs):
        energy = model.energy(theirs[0])
        good = ours.energy <= energy * (1 + 1e-4) and ours.lower_bound >= theirs[1] * (1 - 1e-9)
        return good, f"energies {ours.energy:,.0f} and {energy:,.0f}, bound {ours.lower_bound:,.0f}"

    return Race(ours, {"numba": peers.trws(np.array(model.unary), 20, iterations)}, as_good)


add("Belief propagation", "16², K = 8, 20 iterations", partial(propagation, 16, 8, 20))
add("Belief propagation", "128², K = 8, 20 iterations", partial(propagation, 128, 8, 20), target=10, threaded=True)
add("Belief propagation", "128², K = 8, max-product", partial(propagation, 128, 8, 20, "max"))
add("Belief propagation", "400², K = 2, 10 iterations", partial(propagation, 400, 2, 10), threaded=True)
add("TRW-S", "Tsukuba's 32² corner, 20 iterations", partial(stereo, "tsukuba", 16, 20, 32))
add("TRW-S", "Tsukuba, 20 iterations", partial(stereo, "tsukuba", 16, 20))
add("TRW-S", "Venus, K = 100, 5 iterations", partial(stereo, "venus", 100, 5))
