"""Ising samplers as one would tune them without mrfteach. These loops beat every package that was tried.

Each function does its set-up and returns the timed call, which starts from all up on a torus and returns the spins.
"""

import numpy as np
lazy import numba

word = np.uint64
SEED = word(88172645463325252)


def compiled_xorshift():
    @numba.njit(inline="always")
    def xorshift(state):
        """The next state, and 32 random bits."""
        state ^= state >> word(12)
        state ^= state << word(25)
        state ^= state >> word(27)
        return state, (state * word(0x2545F4914F6CDD1D)) >> word(32)

    return xorshift


def metropolis_numba(side, sweeps, temperature):
    """Checkerboard Metropolis with an inline generator: the best on small lattices."""
    xorshift = compiled_xorshift()

    @numba.njit
    def run(spins, accept, sweeps, state):
        n = len(spins)
        for half in range(2 * sweeps):
            for i in range(n):
                up, row, down = spins[i - 1], spins[i], spins[i + 1 if i + 1 < n else 0]
                for j in range((i + half) & 1, n, 2):
                    state, draw = xorshift(state)
                    field = up[j] + down[j] + row[j - 1] + row[j + 1 if j + 1 < n else 0]
                    row[j] *= 1 - 2 * (draw < accept[row[j] * field + 4])
        return spins

    accept = (np.minimum(1, np.exp(-2 * np.arange(-4, 5) / temperature)) * 2**32).astype(word)
    return lambda: run(np.ones((side, side), np.int8), accept, sweeps, SEED)


def sublattice_sweeps(side, sweeps, update):
    """Checkerboard sweeps on four contiguous sublattices. `update(spins, sum of neighbors, a, b)` works in place."""
    parts = np.ones((2, 2, side // 2, side // 2), np.int8)
    for _ in range(sweeps):
        for a, b in (0, 0), (1, 1), (0, 1), (1, 0):
            vertical, across = parts[1 - a, b], parts[a, 1 - b]
            around = vertical + np.roll(vertical, 1 - 2 * a, 0) + across + np.roll(across, 1 - 2 * b, 1)
            update(parts[a, b], around, a, b)
    return parts.transpose(2, 0, 3, 1)  # a view, which reshapes to (side, side)


def metropolis_numpy(side, sweeps, temperature):
    """Checkerboard Metropolis: the best on large lattices."""
    rng = np.random.default_rng(0)
    accept4, accept8 = np.float32(np.exp(-4 / temperature)), np.float32(np.exp(-8 / temperature))

    u = np.empty((side // 2, side // 2), np.float32)

    def update(spins, around, a, b):
        bonds = spins * around
        rng.random(dtype=np.float32, out=u)
        spins *= 1 - 2 * ((bonds <= 0) | ((bonds == 2) & (u < accept4)) | (u < accept8)).view(np.int8)

    return lambda: sublattice_sweeps(side, sweeps, update)


def gibbs_in_a_field_numpy(field, sweeps, temperature):
    """Checkerboard Gibbs in single precision, with a field at each site."""
    rng, scale = np.random.default_rng(0), np.float32(-2 / temperature)

    def run():
        fields = [[field[a::2, b::2].astype(np.float32) for b in (0, 1)] for a in (0, 1)]

        def update(spins, around, a, b):
            odds = np.exp((around + fields[a][b]) * scale)
            spins[:] = 2 * (rng.random(spins.shape, dtype=np.float32) * (1 + odds) < 1).view(np.int8) - 1

        return sublattice_sweeps(len(field), sweeps, update)

    return run


def gibbs_in_turn_numba(side, sweeps, temperature, random):
    """Gibbs with a table of chances, row by row or at random sites."""
    xorshift = compiled_xorshift()

    @numba.njit
    def run(spins, chance, sweeps, state):
        n = len(spins)
        for _ in range(sweeps):
            for row in range(n):
                for column in range(n):
                    i, j = row, column
                    if random:
                        state, draw = xorshift(state)
                        i, j = np.int64((draw >> word(16)) * word(n)) >> 16, np.int64(draw & word(65535)) * n >> 16
                    state, draw = xorshift(state)
                    field = spins[i - 1, j] + spins[i + 1 if i + 1 < n else 0, j]
                    field += spins[i, j - 1] + spins[i, j + 1 if j + 1 < n else 0]
                    spins[i, j] = 2 * (draw < chance[field + 4]) - 1
        return spins

    chance = (2**32 / (1 + np.exp(-2 * np.arange(-4, 5) / temperature))).astype(word)
    return lambda: run(np.ones((side, side), np.int8), chance, sweeps, SEED)


def swendsen_wang_numba(side, sweeps, temperature):
    """Union-find with path halving."""

    @numba.njit
    def root(parent, a):
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        return a

    @numba.njit
    def run(n, sweeps, bond, rng):
        spins = np.ones(n * n, np.int8)
        for _ in range(sweeps):
            parent = np.arange(n * n).astype(np.int32)
            for i in range(n):
                for j in range(n):
                    a = i * n + j
                    for b in (a + 1 if j + 1 < n else i * n, a + n if i + 1 < n else j):
                        if (spins[a] == spins[b]) & (rng.random() < bond):
                            x, y = root(parent, a), root(parent, b)
                            parent[max(x, y)] = min(x, y)
            for a in range(n * n):
                spins[a] = 1 - 2 * (rng.random() < 0.5) if parent[a] == a else spins[parent[a]]
        return spins

    rng = np.random.default_rng(0)
    return lambda: run(side, sweeps, 1 - np.exp(-2 / temperature), rng)


def wolff_numba(side, flips, temperature):
    """Breadth-first growth that flips each spin as it joins."""
    xorshift = compiled_xorshift()

    @numba.njit
    def run(n, flips, bond, state):
        spins, queue = np.ones((n, n), np.int8), np.empty((n * n, 2), np.int32)
        for _ in range(flips):
            state, draw = xorshift(state)
            queue[0, 0], queue[0, 1] = divmod(np.int64(draw * word(n * n) >> word(32)), n)
            old, done, size = spins[queue[0, 0], queue[0, 1]], 0, 1
            spins[queue[0, 0], queue[0, 1]] = -old
            while done < size:
                i, j = np.int64(queue[done, 0]), np.int64(queue[done, 1])
                done += 1
                above, below = (i or n) - 1, i + 1 if i + 1 < n else 0
                for a, b in (above, j), (below, j), (i, (j or n) - 1), (i, j + 1 if j + 1 < n else 0):
                    if spins[a, b] == old:
                        state, draw = xorshift(state)
                        if draw < bond:
                            spins[a, b], queue[size, 0], queue[size, 1] = -old, a, b
                            size += 1
        return spins

    return lambda: run(side, flips, word((1 - np.exp(-2 / temperature)) * 2**32), SEED)


def coupling_from_the_past_numpy(side, temperature):
    """Both chains in one array, with a seed for each sweep of the past."""
    chance = (1 / (1 + np.exp(-2 * np.arange(-4, 5) / temperature))).astype(np.float32)
    black = np.indices((side, side)).sum(axis=0) % 2 == 0

    def run():
        sweeps = 1
        while True:
            spins = np.stack([np.ones((side, side), np.int8), -np.ones((side, side), np.int8)])
            for time in range(sweeps, 0, -1):
                u = np.random.default_rng(time).random((side, side), dtype=np.float32)
                needed = sum((u >= level).view(np.int8) for level in chance) - 4  # the least sum that gives +1
                for color in black, ~black:
                    around = np.roll(spins, 1, 1) + np.roll(spins, -1, 1) + np.roll(spins, 1, 2) + np.roll(spins, -1, 2)
                    spins += color * (2 * (around >= needed).view(np.int8) - 1 - spins)
            if np.array_equal(*spins):
                return spins[0]
            sweeps *= 2

    return run


def correlations_numpy(snapshots, farthest):
    """One shifted comparison for each distance and axis. It gives no error bars."""

    def along(axis, distance):
        return 2 * np.count_nonzero(snapshots == np.roll(snapshots, distance, axis)) / snapshots.size - 1

    return lambda: np.array([(along(1, distance) + along(2, distance)) / 2 for distance in range(farthest + 1)])
