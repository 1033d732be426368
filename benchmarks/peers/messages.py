"""Belief propagation by pgmax, and TRW-S as a numba loop. Each function returns the call that is timed."""

import numpy as np


def belief_propagation(unary, pairwise, iterations, temperature):
    """Beliefs as energies, with damping ½, in pgmax's default float32. Building and compiling are not timed."""
    import jax
    import jax.extend.backend

    jax.config.update("jax_enable_x64", False)
    jax.lib.xla_bridge = jax.extend.backend  # where pgmax still looks for it
    from pgmax import fgraph, fgroup, infer, vgroup

    rows, columns, k = unary.shape
    sites = vgroup.NDVarArray(num_states=k, shape=(rows, columns))
    graph = fgraph.FactorGraph(variable_groups=sites)
    pairs = [[sites[i, j], sites[i, j + 1]] for i in range(rows) for j in range(columns - 1)]
    pairs += [[sites[i, j], sites[i + 1, j]] for i in range(rows - 1) for j in range(columns)]
    graph.add_factors(fgroup.PairwiseFactorGroup(variables_for_factors=pairs, log_potential_matrix=-pairwise))
    solver = infer.build_inferer(graph.bp_state, backend="bp")
    start = solver.init(evidence_updates={sites: -unary})

    @jax.jit
    def run(arrays):
        return solver.get_beliefs(solver.run(arrays, iterations, damping=0.5, temperature=temperature))[sites]

    return lambda: -np.asarray(run(start))


def trws(unary, weight, iterations):
    """(labels, bound) on a grid with the table weight·min(|a − b|, 2): one message an edge, and O(K) steps for each."""
    import numba

    @numba.njit(fastmath=True, inline="always")
    def answer(share, messages, i, j, costs, weight):
        k, low = len(share), 1e300
        for a in range(k):
            costs[a + 1] = share[a] - messages[i, j, a]
            low = min(low, costs[a + 1])
        for a in range(k):
            messages[i, j, a] = min(min(costs[a + 1], min(costs[a], costs[a + 2]) + weight) - low, 2 * weight)
        return low

    @numba.njit(fastmath=True)
    def run(unary, weight, iterations):
        rows, columns, k = unary.shape
        across, down = np.zeros((rows, columns + 1, k)), np.zeros((rows + 1, columns, k))
        share, costs, x = np.empty(k), np.full(k + 2, 1e300), np.zeros((rows, columns), np.int32)
        for sweep in range(2 * iterations):
            up, bound = sweep & 1, 0.0
            for r in range(rows):
                for c in range(columns):
                    i, j = (r, c) if up else (rows - 1 - r, columns - 1 - c)
                    if sweep == 2 * iterations - 1:
                        for a in range(k):
                            steps = (j > 0) * min(abs(a - x[i, j - 1]), 2) + (i > 0) * min(abs(a - x[i - 1, j]), 2)
                            share[a] = unary[i, j, a] + across[i, j + 1, a] + down[i + 1, j, a] + weight * steps
                        x[i, j] = share.argmin()
                    chains, low = max((r > 0) + (c > 0), (r < rows - 1) + (c < columns - 1)), 1e300
                    for a in range(k):
                        share[a] = unary[i, j, a] + across[i, j, a] + across[i, j + 1, a]
                        share[a] += down[i, j, a] + down[i + 1, j, a]
                        low = min(low, share[a])
                    for a in range(k):
                        share[a] = (share[a] - low) / chains
                    bound += low
                    if c < columns - 1:
                        bound += answer(share, across, i, j + up, costs, weight)
                    if r < rows - 1:
                        bound += answer(share, down, i + up, j, costs, weight)
        return x, bound

    return lambda: run(unary, float(weight), iterations)
