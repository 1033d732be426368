"""Single-spin samplers.

The checkerboard scan is fast because sites of one color do not touch, so a row's are updated side by side:

- Two neighboring bytes are read as one 16-bit lane whose low byte is the site, so the colors need not be stored apart.
- A toss compares the 16 leading bits of its uniform with those of its chance. One block of the generator serves 16
  sites, and the remaining bits are made only on a tie, once in 65,536 tosses.
- With one coupling and one field, a chance depends only on the spin and the sum of its neighbors, and is looked up.

The first and last columns, ties, and the other two scans take the plain route, `_update_site`.
"""

import numpy as np

from cython.parallel cimport prange
from libc.stdint cimport int8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport hot
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, fill_words, key_of, uniform_at
from mrfteach.ising.fast.energy cimport grid_of, measure
from mrfteach.ising.fast.grid cimport Grid, Neighbors, chunks_in, field_at, gibbs_chance, metropolis_chance, neighbors_of


cdef enum:
    LANES = 32  # vector loops run on to a multiple of this, and their surplus is thrown away
    PIECE = 256  # sites that are updated at once
    STOCK = 4096  # tosses whose leading bits are made at once
    SHORTEST = 4  # a shorter piece is quicker site by site
    SCALE = 65536


cdef enum:  # the channels of the random stream
    LEADING, REMAINDER, SITES


cdef struct Sweep:
    Grid grid
    Key key
    uint64_t step
    bint metropolis, tabled
    double beta
    double[2][9] chances  # times SCALE, by [spin is +1][sum of the neighbors + 4]
    uint16_t[2][9] levels  # their leading bits


cdef struct Stock:  # the leading bits of tosses first, ..., end − 1
    Py_ssize_t first, end
    uint64_t[(STOCK + LANES) >> 2] words


cdef inline uint16_t _lane(const void* bytes, Py_ssize_t j) noexcept nogil:
    cdef uint16_t lane
    memcpy(&lane, <const char*>bytes + 2 * j, 2)
    return lane


cdef inline Py_ssize_t _whole_lanes(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) & -LANES


cdef inline const char* _leading_bits(const Sweep* w, Stock* stock, Py_ssize_t toss, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t wanted
    if toss + count > stock.end:
        stock.first = toss & -16
        wanted = _whole_lanes(min(w.grid.rows * w.grid.columns - stock.first, STOCK))
        fill_words(w.key, w.step, LEADING, stock.first // 4, wanted // 4, stock.words)
        stock.end = stock.first + wanted
    return <const char*>stock.words + 2 * (toss - stock.first)


cdef inline double _chance(bint metropolis, double spin, double x) noexcept nogil:
    return SCALE * (metropolis_chance(spin, x) if metropolis else gibbs_chance(x))


cdef inline uint16_t _level(double chance) noexcept nogil:
    return <uint16_t><int>min(chance, SCALE - 1.0)


cdef void _set_temperature(Sweep* w, double temperature) noexcept nogil:
    cdef int up, k
    w.beta = 1 / temperature
    for up in range(2 * w.tabled):
        for k in range(9):
            w.chances[up][k] = _chance(w.metropolis, 2 * up - 1, (w.grid.coupling * (k - 4) + w.grid.field) * w.beta)
            w.levels[up][k] = _level(w.chances[up][k])


cdef inline void _update_site(
    const Sweep* w, Py_ssize_t row, Py_ssize_t column, Py_ssize_t toss, uint16_t leading
) noexcept nogil:
    cdef Neighbors near = neighbors_of(&w.grid, row, column)
    cdef int8_t* spins = w.grid.spins
    cdef Py_ssize_t i = row * w.grid.columns + column
    cdef int total = 0, k
    cdef double b = 0, chance
    for k in range(4):
        total += near.bonded[k] * spins[near.site[k]]
    if w.tabled:
        chance = w.chances[spins[i] > 0][total + 4]
    else:
        if w.grid.couplings:
            for k in range(4):
                b += w.grid.couplings[near.bond[k]] * spins[near.site[k]]
        else:
            b = w.grid.coupling * total
        chance = _chance(w.metropolis, spins[i], (b + field_at(&w.grid, i)) * w.beta)
    if leading == <int>chance:
        spins[i] = 1 if leading + uniform_at(w.key, w.step, REMAINDER, toss) < chance else -1
    else:
        spins[i] = 2 * (leading < <int>chance) - 1


cdef struct Piece:  # every second site of part of a row; a row that is not there is one of zeros
    Py_ssize_t count
    Py_ssize_t site, site_above
    const int8_t* here
    const int8_t* above
    const int8_t* below
    int neighbors


cdef inline uint16_t _neighbor_sum(Piece p, Py_ssize_t j) noexcept nogil:
    # In the low byte. Carries only go upward, so the other color does not disturb it.
    return _lane(p.here - 1, j) + _lane(p.here + 1, j) + _lane(p.above, j) + _lane(p.below, j)


cdef inline uint16_t _select(const uint16_t* five, uint16_t twice_k) noexcept nogil:
    # five[k], by blends: an indexed load would not vectorize.
    cdef uint16_t a = five[0], b = five[1], c = five[2], d = five[3], e = five[4]
    cdef uint16_t low = b if twice_k & 2 else a, high = d if twice_k & 2 else c
    low = high if twice_k & 4 else low
    return e if twice_k & 8 else low


cdef inline void _look_up_levels(const Sweep* w, Piece p, uint16_t* levels) noexcept nogil:
    cdef uint16_t[2][5] table  # by [spin is +1][neighbors that are +1]
    cdef uint16_t twice_up, if_up, if_down
    cdef Py_ssize_t j
    for j in range(5):
        table[0][j] = w.levels[0][min(2 * j - p.neighbors + 4, 8)]
        table[1][j] = w.levels[1][min(2 * j - p.neighbors + 4, 8)]
    if w.metropolis:
        for j in range(_whole_lanes(p.count)):
            twice_up = _neighbor_sum(p, j) + p.neighbors
            if_down, if_up = _select(table[0], twice_up), _select(table[1], twice_up)
            levels[j] = if_down if _lane(p.here, j) & 2 else if_up
    else:
        for j in range(_whole_lanes(p.count)):
            levels[j] = _select(table[0], _neighbor_sum(p, j) + p.neighbors)


cdef inline void _compute_levels(const Sweep* w, Piece p, uint16_t* levels) noexcept nogil:
    cdef double[PIECE] b
    cdef const double* J = w.grid.couplings
    cdef const double* h = w.grid.fields
    cdef Py_ssize_t j
    for j in range(_whole_lanes(p.count)):
        b[j] = w.grid.coupling * <int8_t>_neighbor_sum(p, j)
    if J:
        for j in range(p.count):
            b[j] = (
                J[2 * p.site + 4 * j - 2] * <int8_t>_lane(p.here - 1, j)
                + J[2 * p.site + 4 * j] * <int8_t>_lane(p.here + 1, j)
                + J[2 * p.site_above + 4 * j + 1] * <int8_t>_lane(p.above, j)
                + J[2 * p.site + 4 * j + 1] * <int8_t>_lane(p.below, j)
            )
    if h:
        for j in range(p.count):
            b[j] += h[p.site + 2 * j]
    else:
        for j in range(_whole_lanes(p.count)):
            b[j] += w.grid.field
    if w.metropolis:
        for j in range(_whole_lanes(p.count)):
            levels[j] = _level(_chance(True, <int8_t>_lane(p.here, j), b[j] * w.beta))
    else:
        for j in range(_whole_lanes(p.count)):
            levels[j] = _level(_chance(False, 0, b[j] * w.beta))


cdef inline bint _update_piece(
    const Sweep* w, Py_ssize_t row, Py_ssize_t column, Py_ssize_t count, const char* leading
) noexcept nogil:
    # Update `count` sites of one color, none in the first or last column. On a tie, change nothing and say False.
    cdef Neighbors near = neighbors_of(&w.grid, row, column)
    cdef int8_t* spins = w.grid.spins
    cdef Py_ssize_t site = row * w.grid.columns + column, zeros = w.grid.rows * w.grid.columns, j
    cdef Piece p = Piece(
        count, site, near.site[2], spins + site,
        spins + (near.site[2] if near.bonded[2] else zeros), spins + (near.site[3] if near.bonded[3] else zeros),
        2 + near.bonded[2] + near.bonded[3],
    )
    cdef uint16_t[PIECE] levels, lanes
    cdef uint16_t closest = 1
    if w.tabled:
        _look_up_levels(w, p, levels)
    else:
        _compute_levels(w, p, levels)
    for j in range(_whole_lanes(count)):
        closest = min(closest, <uint16_t>(_lane(leading, j) ^ levels[j]))
        lanes[j] = (_lane(p.here, j) & 0xFF00) | (0x01 if _lane(leading, j) < levels[j] else 0xFF)
    if closest:
        memcpy(spins + site, lanes, 2 * count)
    return closest


cdef hot _update_color(const Sweep* w, int color, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef Py_ssize_t width = w.grid.columns, row, column, count, j
    # Each pair of sites 2k and 2k + 1 has one of either color, so site i is number i // 2 of its own.
    cdef Py_ssize_t earlier = color * ((w.grid.rows * width + 1) // 2), toss
    cdef const char* leading
    cdef Stock stock
    stock.first = stock.end = 0
    for row in range(top, bottom):
        column = (row + color) & 1
        while column < width:
            count = 1 if column == 0 or column == width - 1 else min((width - column) >> 1, PIECE)
            toss = earlier + ((row * width + column) >> 1)
            leading = _leading_bits(w, &stock, toss, count)
            if count < SHORTEST or not _update_piece(w, row, column, count, leading):
                for j in range(count):
                    _update_site(w, row, column + 2 * j, toss + j, _lane(leading, j))
            column += 2 * count
    return 0


cdef void _checkerboard_sweep(const Sweep* w) noexcept nogil:
    cdef Py_ssize_t rows = w.grid.rows, band
    cdef int bands = min(threads_for(rows * w.grid.columns * (0.1 if w.tabled else 0.5)), rows), color
    for color in range(2):
        if bands == 1:
            _update_color(w, color, 0, rows)
            continue
        for band in prange(bands, num_threads=bands, schedule="static"):
            _update_color(w, color, band * (rows - 1) // bands, (band + 1) * (rows - 1) // bands)
        _update_color(w, color, rows - 1, rows)  # on a torus of odd height it touches the first row's same color


cdef hot _update_in_turn(const Sweep* w, bint random, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef uint32_t width = w.grid.columns, sites = w.grid.rows * width, site
    cdef double[STOCK] picks
    cdef Py_ssize_t j
    cdef Stock stock
    stock.first = stock.end = 0
    cdef const char* leading = _leading_bits(w, &stock, first, count)
    if random:
        fill_uniforms(w.key, w.step, SITES, first, count, picks)
    for j in range(count):
        site = <uint32_t>(picks[j] * sites) if random else <uint32_t>(first + j)
        _update_site(w, site // width, site % width, first + j, _lane(leading, j))
    return 0


cdef int _sequential_sweep(const Sweep* w, bint random) except -1 nogil:
    cdef Py_ssize_t sites = w.grid.rows * w.grid.columns, k
    for k in range(chunks_in(sites, STOCK)):
        _update_in_turn(w, random, k * STOCK, min(sites - k * STOCK, STOCK))
        if k % 256 == 255:
            check_signals()
    return 0


def run(lattice, spins, stream, uint64_t first, const double[:] temperatures, str method, str scan):
    # The spins, then the zeros that stand for a missing row and that vector loops may run on into.
    padded = np.concatenate([spins, np.zeros(2 * PIECE + 2 * LANES, np.int8)])
    result = np.empty((len(temperatures), 2))
    cdef double[:, ::1] trace = result
    cdef bint checkerboard = scan == "checkerboard", random = scan == "random"
    cdef Py_ssize_t t
    cdef Sweep w
    w.grid, w.key, w.metropolis = grid_of(lattice, padded), key_of(stream), method == "metropolis"
    w.tabled = not (w.grid.couplings or w.grid.fields)
    with nogil:
        for t in range(temperatures.shape[0]):
            w.step = first + t
            if t == 0 or temperatures[t] != temperatures[t - 1]:
                _set_temperature(&w, temperatures[t])
            if checkerboard:
                _checkerboard_sweep(&w)
            else:
                _sequential_sweep(&w, random)
            measure(&w.grid, &trace[t, 0])
    spins[:] = padded[: len(spins)]
    return result
