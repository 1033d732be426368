"""The pass to the root of a pictorial structure: lower envelopes in numba, and dense separable filters in BLAS."""

import numpy as np


def _spring_table(spring, n):
    """[parent's angle, parent's index, child's index]"""
    angles = np.arange(1 if spring.period else len(spring.rest))[:, None, None]
    return spring.energy(np.arange(n), np.arange(n)[:, None], angles)


def log_z(model):
    """In probabilities, so it underflows where costs span more than about 700."""

    def run():
        weights, total = np.exp(-model.unary), 0.0
        for i in reversed(range(1, len(model.parts))):
            turn, rows, columns = (np.exp(-_spring_table(*pair)) for pair in zip(model.springs[i], model.grid))
            for table in rows, columns:
                table[table < 1e-100] = 0  # subnormal products are slow
            message = rows @ (turn[0] @ weights[i].reshape(len(turn[0]), -1)).reshape(model.grid) @ columns.mT
            total += np.log(peak := message.max())
            weights[model.parents[i]] *= message / peak
        return total + np.log(weights[0].sum())

    return run


def lowest_energy(model):
    """Felzenszwalb and Huttenlocher's transform. It finds the energy only, not the pose."""
    import numba

    @numba.njit
    def transform(costs, k, rests, out):
        n = costs.shape[2]
        lowest, starts = np.empty(n, np.int64), np.empty(n)
        for b in range(costs.shape[0]):
            for c in range(costs.shape[1]):
                f, top = costs[b, c], 0
                lowest[0], starts[0] = 0, -np.inf
                for p in range(1, n):
                    while True:
                        last = lowest[top]
                        crossing = (p + last) / 2 + (f[p] - f[last]) / (2 * k * (p - last))
                        if crossing > starts[top]:
                            break
                        top -= 1
                    top += 1
                    lowest[top], starts[top] = p, crossing
                piece = 0
                for q in range(out.shape[2]):
                    while piece < top and starts[piece + 1] < q + rests[b]:
                        piece += 1
                    out[b, c, q] = f[lowest[piece]] + k * (q + rests[b] - lowest[piece]) ** 2

    @numba.njit
    def turn_dense(costs, table, out):
        out[:] = np.inf
        for a in range(len(table)):
            for b in range(len(table)):
                for s in range(costs.shape[1]):
                    out[a, s] = min(out[a, s], costs[b, s] + table[a, b])

    def run():
        costs, (one, other), angles = model.unary.copy(), np.empty((2, *model.grid)), model.grid[0]
        for i in reversed(range(1, len(model.parts))):
            turn, rows, columns = model.springs[i]
            turn_dense(costs[i].reshape(angles, -1), _spring_table(turn, angles)[0], one.reshape(angles, -1))
            transform(one.mT, rows.stiffness, rows.rest, other.mT)
            transform(other, columns.stiffness, columns.rest, one)
            costs[model.parents[i]] += one
        return costs[0].min()

    return run
