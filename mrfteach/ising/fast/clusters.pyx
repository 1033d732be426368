"""Cluster samplers.

Whether a bond freezes is a coin toss, which no branch predictor can guess. Both samplers are fast because they do not
branch on it: they write each candidate at the end of a list, and move the end on by 0 or 1.

Swendsen-Wang tosses all its coins in vector loops. A run of sites frozen along a row then costs union-find nothing,
and neither does a bond that only closes a square of frozen bonds. Wolff marks its cluster by setting those spins to 0,
so that a bond into the cluster is never satisfied.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, hot, i8_out
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of
from mrfteach.ising.fast.energy cimport grid_of, measure
from mrfteach.ising.fast.grid cimport (
    Grid,
    Neighbors,
    chunks_in,
    field_at,
    freezing_chance,
    gibbs_chance,
    metropolis_chance,
    neighbors_of,
)


cdef enum:
    CHUNK = 512  # uniforms that are made at once
    PATIENCE = 1 << 20  # sites between two looks for Ctrl-C


cdef enum:  # the channels of the random stream
    BONDS, SITES


cdef struct Move:
    Grid grid
    Key key
    uint64_t step
    double beta
    Py_ssize_t work  # since the last look for Ctrl-C


cdef Move _first_move(lattice, int8_t[::1] spins, stream) except *:
    cdef Move move
    move.grid, move.key, move.work = grid_of(lattice, spins), key_of(stream), 0
    return move


cdef inline int _count_work(Move* move, Py_ssize_t sites) except -1 nogil:
    move.work += sites
    if move.work > PATIENCE:
        move.work = 0
        check_signals()
    return 0


# Swendsen-Wang

cdef hot _toss_bonds(const Move* move, Py_ssize_t first, Py_ssize_t count, i8_out wishes) noexcept nogil:
    # A bond's wish is the product s_i·s_j at which it freezes: the sign of J, or 0 if it lost its toss.
    cdef double[CHUNK] u
    cdef double J = move.grid.coupling, beta = move.beta, chance = freezing_chance(fabs(J) * beta)
    cdef int8_t sign = 1 if J > 0 else -1
    cdef f64_in couplings = move.grid.couplings
    cdef Py_ssize_t b
    fill_uniforms(move.key, move.step, BONDS, first, count, u)
    if couplings:
        for b in range(count):
            J = couplings[first + b]
            wishes[first + b] = (1 if J > 0 else -1) * (u[b] < freezing_chance(fabs(J) * beta))
    else:
        for b in range(count):
            wishes[first + b] = sign * (u[b] < chance)
    return 0


cdef inline int32_t _root(int32_t* parent, int32_t i) noexcept nogil:
    i = parent[parent[parent[i]]]  # nearly always enough, and with no branch to mispredict
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


cdef inline void _join(int32_t* parent, int32_t i, int32_t j) noexcept nogil:
    # A cluster's root is its lowest site, so parent[i] ≤ i everywhere.
    cdef int32_t a = _root(parent, i), b = _root(parent, j), lowest = min(a, b)
    parent[parent[i]] = parent[parent[j]] = lowest
    parent[a] = parent[b] = lowest


cdef inline bint _frozen(const int8_t* wishes, const int8_t* s, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return wishes[i] == <int8_t>((s[i] ^ s[j]) | 1)  # that is s[i]·s[j]: bytes have no vector multiplication


cdef hot _join_backward(
    const Grid* grid, const int8_t* across, int32_t* parent, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    # Join some sites of one row to their neighbors to the left and above.
    cdef const int8_t* s = grid.spins
    cdef const int8_t* down = across + grid.rows * grid.columns
    cdef Py_ssize_t width = grid.columns, top = first - width, found = 0, k
    cdef int8_t[CHUNK] left, above
    cdef int32_t[CHUNK] joins
    left[0] = first % width and _frozen(across, s, first - 1, first)
    for k in range(1, count):
        left[k] = _frozen(across, s, first + k - 1, first + k)
    cdef int32_t run = parent[first - 1] if left[0] else first
    for k in range(count):
        run = max(run, <int32_t>(first + k) & (left[k] - 1))
        parent[first + k] = run
    if top < 0:
        return 0
    above[0] = _frozen(down, s, top, first)
    for k in range(1, count):
        above[k] = _frozen(down, s, top + k, first + k) > (
            left[k] & _frozen(down, s, top + k - 1, first + k - 1) & _frozen(across, s, top + k - 1, top + k)
        )  # unless it is the fourth side of a square
    for k in range(count):
        joins[found] = first + k
        found += above[k]
    for k in range(found):
        _join(parent, joins[k], joins[k] - width)
    return 0


cdef void _join_seams(const Grid* grid, const int8_t* wishes, int32_t* parent) noexcept nogil:
    cdef const int8_t* s = grid.spins
    cdef Py_ssize_t width = grid.columns, last_row = (grid.rows - 1) * width, k, i
    for k in range(grid.rows * grid.wraps_across):
        i = k * width + width - 1
        if _frozen(wishes, s, i, k * width):
            _join(parent, i, k * width)
    for k in range(width * grid.wraps_down):
        if _frozen(wishes + grid.rows * width, s, last_row + k, k):
            _join(parent, last_row + k, k)


cdef int _find_clusters(Move* move, int8_t* wishes, int32_t* parent) except -1 nogil:
    cdef Py_ssize_t width = move.grid.columns, bonds = 2 * move.grid.rows * width, row, k
    for k in range(chunks_in(bonds, CHUNK)):
        _toss_bonds(move, k * CHUNK, min(bonds - k * CHUNK, CHUNK), wishes)
        _count_work(move, CHUNK // 8)
    for row in range(move.grid.rows):
        for k in range(chunks_in(width, CHUNK)):
            _join_backward(&move.grid, wishes, parent, row * width + k * CHUNK, min(width - k * CHUNK, CHUNK))
            _count_work(move, min(width, CHUNK))
    _join_seams(&move.grid, wishes, parent)
    return 0


cdef int _sum_fields(Move* move, int32_t* parent, double* b) except -1 nogil:
    cdef Grid grid = move.grid
    cdef Py_ssize_t i
    for i in range(grid.rows * grid.columns):
        parent[i], b[i] = parent[parent[i]], 0
        b[parent[i]] += field_at(&grid, i) * grid.spins[i]
        if i % CHUNK == 0:
            _count_work(move, min(grid.rows * grid.columns, CHUNK))
    return 0


cdef hot _flip_clusters(
    const Move* move, const int32_t* parent, f64_in b, Py_ssize_t first, Py_ssize_t count, int8_t* signs
) noexcept nogil:
    # Every site tosses as if it were a root, and then takes the sign of its parent, which is settled by then.
    cdef double[CHUNK] u
    cdef double beta = move.beta
    cdef int8_t* spins = move.grid.spins
    cdef Py_ssize_t i
    fill_uniforms(move.key, move.step, SITES, first, count, u)
    if b:
        for i in range(count):
            signs[first + i] = 1 if u[i] < gibbs_chance(b[first + i] * beta) else -1
    else:
        for i in range(count):
            signs[first + i] = 1 if u[i] < 0.5 else -1
    for i in range(first, first + count):
        signs[i] = signs[parent[i]]
        spins[i] *= signs[i]
    return 0


def swendsen_wang(lattice, int8_t[::1] spins, stream, uint64_t first, const double[:] temperatures):
    cdef Move move = _first_move(lattice, spins, stream)
    cdef Py_ssize_t sites = spins.shape[0], t, k, i
    cdef bint in_field = move.grid.fields or move.grid.field != 0
    cdef int8_t[::1] wishes = np.empty(2 * sites, np.int8), signs = np.empty(sites, np.int8)
    cdef int32_t[::1] parent = np.empty(sites, np.int32)
    cdef double[::1] b = np.empty(sites if in_field else 1)
    result = np.empty((len(temperatures), 2))
    cdef double[:, ::1] trace = result
    with nogil:
        for t in range(temperatures.shape[0]):
            move.step, move.beta = first + t, 1 / temperatures[t]
            _find_clusters(&move, &wishes[0], &parent[0])
            if in_field:
                _sum_fields(&move, &parent[0], &b[0])
            for k in range(chunks_in(sites, CHUNK)):
                i = k * CHUNK
                _flip_clusters(&move, &parent[0], &b[0] if in_field else NULL, i, min(sites - i, CHUNK), &signs[0])
                _count_work(&move, CHUNK // 4)
            measure(&move.grid, 1, &trace[t, 0])
    return result


# Wolff

cdef struct Draws:  # the sweep's uniforms from position `first` on, of which `used` are spent
    Py_ssize_t first, used
    double[CHUNK] u


cdef struct Cluster:
    int32_t* sites
    int8_t* spins  # as they were
    Py_ssize_t size


cdef inline void _restock(const Move* move, Draws* draws) noexcept nogil:
    draws.first, draws.used = draws.first + (draws.used & -8), draws.used & 7
    fill_uniforms(move.key, move.step, BONDS, draws.first, CHUNK, draws.u)


cdef int _grow(Move* move, Draws* draws, Cluster* cluster, int32_t seed) except -1 nogil:
    cdef Grid grid = move.grid
    cdef int8_t* spins = grid.spins
    cdef int32_t* sites = cluster.sites
    cdef int8_t* saved = cluster.spins
    cdef uint32_t width = grid.columns, i
    cdef double J = grid.coupling, chance = freezing_chance(fabs(J) * move.beta)
    cdef int sign = (J > 0) - (J < 0), spin, other, k
    cdef bint satisfied, frozen
    cdef Py_ssize_t done = 0, size = 1, used
    cdef Neighbors near
    sites[0], saved[0], spins[seed] = seed, spins[seed], 0
    while done < size:
        if draws.used + 4 > CHUNK:
            _restock(move, draws)
            _count_work(move, CHUNK)
        i, spin, used = sites[done], saved[done], draws.used
        near = neighbors_of(&grid, i // width, i % width)
        for k in range(4):
            if grid.couplings:
                J = grid.couplings[near.bond[k]]
                sign, chance = (J > 0) - (J < 0), freezing_chance(fabs(J) * move.beta)
            other = spins[near.site[k]]
            satisfied = near.bonded[k] & (other * spin * sign > 0)
            frozen = satisfied & (draws.u[used] < chance)
            sites[size], saved[size], spins[near.site[k]] = near.site[k], other, other & (frozen - 1)
            used, size = used + satisfied, size + frozen
        done, draws.used = done + 1, used
    cluster.size = size
    return 0


cdef int _wolff_move(Move* move, Draws* draws, Cluster* cluster) except -1 nogil:
    cdef Py_ssize_t k
    cdef double b = 0, pick, u
    cdef int sign
    if draws.used + 2 > CHUNK:
        _restock(move, draws)
        _count_work(move, CHUNK)
    pick, u = draws.u[draws.used], draws.u[draws.used + 1]
    draws.used += 2
    if u < 0.5:
        return 0
    _grow(move, draws, cluster, <int32_t>(pick * (move.grid.rows * move.grid.columns)))
    if move.grid.fields or move.grid.field:
        for k in range(cluster.size):
            b += field_at(&move.grid, cluster.sites[k]) * cluster.spins[k]
    sign = 1 if b > 0 and u < metropolis_chance(1, b * move.beta) else -1
    for k in range(cluster.size):
        move.grid.spins[cluster.sites[k]] = sign * cluster.spins[k]
    return 0


def wolff(lattice, int8_t[::1] spins, stream, uint64_t first, const double[:] temperatures, const int64_t[:] moves):
    cdef Move move = _first_move(lattice, spins, stream)
    cdef int32_t[::1] sites = np.empty(len(spins) + 1, np.int32)  # one more, for the candidate at the end
    cdef int8_t[::1] saved = np.empty(len(spins) + 1, np.int8)
    cdef Cluster cluster = Cluster(&sites[0], &saved[0], 0)
    cdef Draws draws
    cdef Py_ssize_t t, _
    result = np.empty((len(temperatures), 2))
    cdef double[:, ::1] trace = result
    with nogil:
        for t in range(temperatures.shape[0]):
            move.step, move.beta, draws.first, draws.used = first + t, 1 / temperatures[t], 0, 0
            _restock(&move, &draws)
            for _ in range(moves[t]):
                _wolff_move(&move, &draws, &cluster)
            measure(&move.grid, 1, &trace[t, 0])
    return result
