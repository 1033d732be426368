# The coin toss of a single-spin update: exactly for one site, or to 16 bits for many sites at once.
#
# A spin becomes +1 if its uniform is below its chance. A `level` is the 16 leading bits of the chance, so the 16
# leading bits of the uniform decide the toss unless they are too close to the level to call.

from libc.math cimport fabsf
from libc.stdint cimport int8_t, int16_t, uint16_t, uint64_t
from libc.string cimport memcpy

from mrfteach._runtime.fast.threefry cimport Key, fill_blocks, uniform_at
from mrfteach.ising.fast.grid cimport Grid, Neighbors, field_at, gibbs_chance, metropolis_chance, neighbors_of


cdef enum:
    SCALE = 65536
    LANES = 32  # vector loops run on to a multiple of this, and their surplus is thrown away
    PIECE = 512  # the most sites in a Piece
    CHUNK = 2048  # tosses that are made at once
    WORDS = 544  # hold their leading bits, and a vector of blocks to spare

cdef enum:  # the channels of the random stream
    LEADING, REMAINDER, SITES


cdef struct Sweep:
    Grid grid
    Key key
    uint64_t step
    double beta
    bint metropolis
    bint tabled  # one coupling and one field, so that `levels` holds every case
    uint16_t[2][9] levels  # by [spin is +1][sum of the neighbors + 4]
    int8_t* constants[3]  # rows of −1, 0 and +1, each as long as a Piece


cdef struct Piece:  # every second site of part of a row, with neither its first nor its last column
    Py_ssize_t count, site, site_above
    Py_ssize_t lanes  # `count`, rounded up unless that would read past the last spin
    int neighbors
    const int8_t* left
    const int8_t* above  # a row that is not there is one of zeros
    const int8_t* below


cdef inline uint16_t lane(const void* bytes, Py_ssize_t j) noexcept nogil:
    cdef uint16_t both
    memcpy(&both, <const char*>bytes + 2 * j, 2)
    return both


cdef inline Py_ssize_t whole_lanes(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) & -LANES


cdef inline const char* leading_bits(const Sweep* w, Py_ssize_t toss, Py_ssize_t count, uint64_t* words) noexcept nogil:
    # Of `count` tosses from this one on, as lanes. A block holds 16.
    fill_blocks(w.key, w.step, LEADING, toss // 16, (toss % 16 + count + 15) // 16, words)
    return <const char*>words + 2 * (toss % 16)


cdef inline double _chance(const Sweep* w, int spin, double b) noexcept nogil:
    return SCALE * (metropolis_chance(spin, b * w.beta) if w.metropolis else gibbs_chance(b * w.beta))


cdef inline void set_temperature(Sweep* w, double temperature) noexcept nogil:
    cdef int up, k
    w.beta = 1 / temperature
    for up in range(2 * w.tabled):
        for k in range(9):
            w.levels[up][k] = <int>min(_chance(w, 2 * up - 1, w.grid.coupling * (k - 4) + w.grid.field), SCALE - 1.0)


cdef inline uint16_t closeness(uint16_t leading, uint16_t level, uint16_t margin) noexcept nogil:
    # At most 2·margin if the toss is too close to call.
    return leading - level + margin


# One site

cdef inline int spin_of(int leading, int level) noexcept nogil:
    # +1 below the level and −1 above it. Written as a comparison, it is compiled to a branch.
    return (level - leading) >> 31 | 1


cdef inline int _neighbor_sum(const Grid* grid, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef const int8_t* s = grid.spins
    cdef Py_ssize_t width = grid.columns, i = row * width + column
    cdef Neighbors near
    cdef int total = 0, k
    if 0 < row < grid.rows - 1:
        if 0 < column < width - 1:
            return s[i - 1] + s[i + 1] + s[i - width] + s[i + width]
        if grid.wraps_across:
            total = s[i - 1] + s[i - column] if column else s[i + 1] + s[i + width - 1]
            return total + s[i - width] + s[i + width]
    near = neighbors_of(grid, row, column)
    for k in range(4):
        total += near.bonded[k] * s[near.site[k]]
    return total


cdef inline double _local_field(const Grid* grid, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef Neighbors near
    cdef double b = 0
    cdef int k
    if grid.couplings:
        near = neighbors_of(grid, row, column)
        for k in range(4):
            b += grid.couplings[near.bond[k]] * grid.spins[near.site[k]]
    else:
        b = grid.coupling * _neighbor_sum(grid, row, column)
    return b + field_at(grid, row * grid.columns + column)


cdef inline void update_site(
    const Sweep* w, Py_ssize_t row, Py_ssize_t column, Py_ssize_t toss, uint16_t leading
) noexcept nogil:
    cdef int8_t* spin = w.grid.spins + row * w.grid.columns + column
    cdef double chance
    cdef int level
    if w.tabled:
        level = w.levels[spin[0] > 0][_neighbor_sum(&w.grid, row, column) + 4]
        if leading != level:
            spin[0] = spin_of(leading, level)
            return
    chance = _chance(w, spin[0], _local_field(&w.grid, row, column))
    if leading == <int>chance:
        spin[0] = 1 if leading + uniform_at(w.key, w.step, REMAINDER, toss) < chance else -1
    else:
        spin[0] = spin_of(leading, <int>chance)


# Many sites. Two bytes are read as one 16-bit lane whose low byte is the site.

cdef inline Piece piece_at(const Sweep* w, Py_ssize_t row, Py_ssize_t column, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t width = w.grid.columns, sites = w.grid.rows * width, site = row * width + column
    cdef Py_ssize_t above = site - width, below = site + width
    cdef bint has_above = w.grid.wraps_down | (above >= 0), has_below = w.grid.wraps_down | (below < sites)
    cdef Piece p
    above, below = above if above >= 0 else above + sites, below if below < sites else column
    p.count, p.site, p.site_above, p.neighbors = count, site, above, 2 + has_above + has_below
    p.lanes = whole_lanes(count) if max(site, above, below) + 2 * whole_lanes(count) <= sites else count
    p.left = w.grid.spins + site - 1
    p.above = w.grid.spins + above if has_above else w.constants[1]
    p.below = w.grid.spins + below if has_below else w.constants[1]
    return p


cdef inline int16_t _lane_sum(Piece p, const int8_t* here, Py_ssize_t j) noexcept nogil:
    # Of the neighbors, in the high byte, where the right one is already. The low byte is the site's own spin.
    return ((lane(p.left, j) + lane(p.above, j) + lane(p.below, j)) << 8) + lane(here, j)


cdef inline uint16_t _select(const uint16_t* row, int neighbors, int16_t lane_sum) noexcept nogil:
    # By comparisons, since an indexed load would not vectorize. With k neighbors at +1, their sum is 2k − neighbors.
    cdef uint16_t level = row[4 - neighbors], next_level
    cdef int k
    for k in range(1, 5):
        next_level = row[min(4 + 2 * k - neighbors, 8)]
        level = next_level if lane_sum > <int16_t>(256 * (2 * k - neighbors) - 1) else level
    return level


cdef inline void _look_up_levels(const Sweep* w, Piece p, uint16_t* levels) noexcept nogil:
    cdef const int8_t* here = w.grid.spins + p.site
    cdef uint16_t if_up, if_down
    cdef Py_ssize_t j
    if w.metropolis:
        for j in range(p.lanes):
            if_down = _select(w.levels[0], p.neighbors, _lane_sum(p, here, j))
            if_up = _select(w.levels[1], p.neighbors, _lane_sum(p, here, j))
            levels[j] = if_down if lane(here, j) & 2 else if_up
    else:
        for j in range(p.lanes):
            levels[j] = _select(w.levels[0], p.neighbors, _lane_sum(p, here, j))


cdef inline float _rough_exp(float x) noexcept nogil:
    # For x ≥ 0, as exp(x/16)¹⁶, in single precision. The chances that it gives are good to a fifth of a level.
    cdef float one = 1, half = 0.5, c3 = 1.0 / 6, c4 = 1.0 / 24, largest = 32, sixteenth = 1.0 / 16  # not doubles
    cdef float y = min(x, largest) * sixteenth
    cdef float e = one + y * (one + y * (half + y * (c3 + y * c4)))
    e *= e
    e *= e
    e *= e
    return e * e


cdef inline void _estimate_levels(const Sweep* w, Piece p, uint16_t* levels) noexcept nogil:
    cdef const int8_t* here = w.grid.spins + p.site
    cdef const double* across = w.grid.couplings
    cdef const double* down
    cdef double[PIECE] b
    cdef double J = w.grid.coupling, twice_beta = 2 * w.beta, h = 0 if w.grid.fields else w.grid.field
    cdef float x, e, spin, share, zero = 0, half = 0.5, one = 1, top = SCALE - 1
    cdef Py_ssize_t j
    for j in range(p.lanes):
        b[j] = J * (_lane_sum(p, here, j) >> 8)
    if across:
        down = across + w.grid.rows * w.grid.columns
        for j in range(p.count):
            b[j] = (
                across[p.site + 2 * j - 1] * <int8_t>lane(p.left, j)
                + across[p.site + 2 * j] * <int8_t>(lane(here, j) >> 8)
                + down[p.site_above + 2 * j] * <int8_t>lane(p.above, j)
                + down[p.site + 2 * j] * <int8_t>lane(p.below, j)
            )
    for j in range(p.count if w.grid.fields else 0):
        b[j] += w.grid.fields[p.site + 2 * j]
    if w.metropolis:
        for j in range(p.lanes):
            spin, x = <int8_t>lane(here, j), <float>((b[j] + h) * twice_beta)
            share = half / _rough_exp(max(zero, spin * x))
            levels[j] = <int>((one - share if spin > zero else share) * top + half)
    else:
        for j in range(p.lanes):
            x = <float>((b[j] + h) * twice_beta)
            e = _rough_exp(fabsf(x))
            levels[j] = <int>((e if x > zero else one) / (one + e) * top + half)


cdef inline void find_levels(const Sweep* w, Piece p, uint16_t* levels) noexcept nogil:
    # Those from the table are exact, and the others may be off by one.
    if w.tabled:
        _look_up_levels(w, p, levels)
    else:
        _estimate_levels(w, p, levels)
