"""Mean field on Potts grids, timed from arrays to result."""

from functools import partial

import mrfteach as mt

from ..harness import Race, add
from ..peers import meanfield as peers
from .local import noisy_levels

WEIGHT = 0.8
ITERATIONS = 30
# The peer's shift for each method, as the fit chooses it inside the grid. Coordinate updates race the parallel ones.
SHIFTS = {"parallel": 0, "coordinate": 0, "cccp": 1.1 * (WEIGHT - 0.5), "gradient": 2 * WEIGHT}


def race(unary, solve, temperatures, shift=0):
    model = mt.GridMRF(unary, mt.potts(unary.shape[-1]), WEIGHT)

    def compare(ours, theirs):
        excess = (ours.free_energy - mt.meanfield.free_energy(model, theirs)) / model.n_nodes
        return excess < 1e-5, f"F a site {excess:+.0e} from the peer's"

    loops = {
        f"NumPy, {strip} rows": peers.potts_updates(unary, WEIGHT, temperatures, strip, shift)
        for strip in (8, len(unary))
    }
    return Race(lambda: solve(mt.GridMRF(unary, model.pairwise, WEIGHT)), loops, compare)


def fit(side, k, method):
    solve = partial(mt.meanfield.fit, method=method, max_iter=ITERATIONS, tol=0)
    return race(noisy_levels(side, k), solve, [1] * ITERATIONS, SHIFTS[method])


def anneal(side):
    unary, solve = noisy_levels(side, 4), partial(mt.meanfield.anneal, steps=ITERATIONS, max_iter=0)
    return race(unary, solve, solve(mt.GridMRF(unary, mt.potts(4), WEIGHT)).temperatures)


for k in 4, 16:
    add(
        "Mean field, parallel",
        f"512², K = {k}, 30 iterations",
        partial(fit, 512, k, "parallel"),
        target=2.5,
        threaded=True,
    )
for side in 32, 160, 512:
    for method in "cccp", "coordinate", "gradient":
        add(f"Mean field, {method}", f"{side}², K = 4, 30 iterations", partial(fit, side, 4, method))
    add("Deterministic annealing", f"{side}², K = 4, 30 steps", partial(anneal, side))
