"""Peers and baselines for Markov chains. Each takes plain arrays and returns the call to time."""

import math

import numpy as np


def torus_moves(rows, columns):
    """For each state and site of an Ising torus: the spin times its neighbors' sum, plus 4; and where a flip leads."""
    n = rows * columns
    state, sites = np.arange(1 << n, dtype=np.int32), np.arange(n, dtype=np.int32)
    spins = (2 * (state >> sites[::-1, None] & 1) - 1).astype(np.int8).reshape(rows, columns, -1)
    around = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
    return (spins * around + 4).reshape(n, -1).T, state[:, None] ^ np.append(1 << sites[::-1], 0).astype(np.int32)


def arpack_gap(rows, columns, temperature):
    """The symmetric form as a SciPy sparse matrix, and ARPACK."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import eigsh

    def run():
        n, z = rows * columns, np.arange(-4, 5) / temperature
        bonds, reached = torus_moves(rows, columns)
        values = np.empty(reached.shape)
        values[:, n] = 1 - (1 / (n + n * np.exp(2 * z)))[bonds].sum(axis=1)
        values[:, :n] = (0.5 / n / np.cosh(z))[bonds]
        matrix = csr_array((values.ravel(), reached.ravel(), np.arange(0, values.size + 1, n + 1, dtype=np.int32)))
        start = np.random.default_rng(0).random(1 << n)
        return 1 - eigsh(matrix, k=2, which="LA", v0=start, tol=1e-10, return_eigenvectors=False).min()

    return run


def dense_sweep(rows, columns, temperature):
    """A systematic Gibbs sweep as the product of one dense matrix for each site."""

    def run():
        bonds, reached = torus_moves(rows, columns)
        flip, state = 1 / (1 + np.exp(2 * (bonds - 4) / temperature)), reached[:, -1]
        product = None
        for i in range(rows * columns):
            update = np.diag(1 - flip[:, i])
            update[state, reached[:, i]] = flip[:, i]
            product = update if product is None else product @ update
        return product

    return run


def left_eigenvector(matrix):
    def run():
        values, vectors = np.linalg.eig(matrix.T)
        law = vectors[:, values.real.argmax()].real
        return law / law.sum()

    return run


def stepwise_mixing_time(matrix, law):
    def run():
        power, steps = matrix, 1
        while np.abs(power - law).sum(axis=1).max() / 2 > 0.25:
            power, steps = power @ matrix, steps + 1
        return steps

    return run


def arviz(name, draws, **options):
    import arviz_stats

    return lambda: float(getattr(arviz_stats, name)(draws, **options))


def metropolis_loop(energy, propose, steps):
    """The loop that anyone would write, with no checks."""

    def run():
        rng, x, current, draws = np.random.default_rng(0), 0.0, energy(0.0), np.empty(steps)
        for step in range(steps):
            y = propose(x, rng)
            proposed = energy(y)
            if math.log(rng.random()) < current - proposed:
                x, current = y, proposed
            draws[step] = x
        return draws

    return run


def row_gibbs_loop(unary, table, sweeps):
    """Each row of an open grid in turn, by forward filtering and backward sampling in NumPy. `table` is symmetric."""

    def run():
        rng, x, transition = np.random.default_rng(0), unary.argmin(axis=2), np.exp(-table)
        for row in list(range(len(x))) * sweeps:
            beliefs = np.exp(-unary[row] - sum(table[x[r]] for r in (row - 1, row + 1) if 0 <= r < len(x)))
            for c in range(1, len(beliefs)):
                message = beliefs[c - 1] @ transition
                beliefs[c] *= message / message.sum()
            after = 1.0
            for c, u in zip(reversed(range(len(beliefs))), rng.random(len(beliefs))):
                running = (beliefs[c] * after).cumsum()
                x[row, c] = running.searchsorted(u * running[-1])
                after = transition[x[row, c]]
        return x

    return run


def counting_loop(step, states, draws):
    """Try a move from each state and count where it leads."""

    def run():
        rng, counts = np.random.default_rng(0), np.zeros((len(states), len(states)))
        place = {state.tobytes(): number for number, state in enumerate(states)}
        for number, state in enumerate(states):
            for _ in range(draws):
                counts[number, place[step(state.copy(), rng).tobytes()]] += 1
        return counts / draws

    return run


def energy_drift(step, states, law, starts):
    """One move from each of many exact starts, and a single test: whether the mean of log P has changed."""
    from scipy.stats import ttest_rel

    def run():
        rng = np.random.default_rng(0)
        first = rng.choice(len(law), starts, p=law)
        last = np.array([step(x, rng) for x in states[first]]) @ 2 ** np.arange(states.shape[1])[::-1]
        return bool(ttest_rel(np.log(law[first]), np.log(law[last])).pvalue > 1e-4)

    return run
