"""Single-spin samplers.

All three scans are fast because a toss takes only the 16 leading bits of its uniform, so one block of the generator
serves 16 sites; the other bits are made for about one toss in 65,536 (tosses.pxd). And each does what it can in
vector loops:

- Checkerboard. Sites of one color do not touch, and each pair of bytes holds one of either color. So the lattice, as it
  is stored, is a vector of 16-bit lanes with one site to update in each (pairs.pxd).
- Systematic. A site waits only for its left neighbor, so its level is found beforehand for both values of that spin.
- Random. The sites and their neighbors' places are worked out ahead, which leaves a loop with no branch to guess.

The first and last columns, and tosses too close to call, take the plain route, `update_site`.
"""

import numpy as np

from libc.stdint cimport int8_t, int32_t, uint16_t, uint64_t
from libc.string cimport memset

from mrfteach._core.fast.lanes cimport fetch_line
from mrfteach._core.fast.team cimport share_out
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport hot
from mrfteach._runtime.fast.threefry cimport fill_uniforms, key_of
from mrfteach.ising.fast.energy cimport grid_of, measure
from mrfteach.ising.fast.grid cimport Neighbors, chunks_in, neighbors_of
from mrfteach.ising.fast.pairs cimport update_pairs
from mrfteach.ising.fast.tosses cimport (
    CHUNK,
    PIECE,
    SITES,
    WORDS,
    Piece,
    Sweep,
    closeness,
    find_levels,
    lane,
    leading_bits,
    piece_at,
    set_temperature,
    spin_of,
    update_site,
    whole_lanes,
)


cdef enum:
    SHORTEST = 24  # a shorter stretch of a row is quicker site by site


# Checkerboard

cdef hot _update_rows(Sweep w, int color, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
    cdef Py_ssize_t first = (top * w.grid.columns + 1 - color) // 2, end = (bottom * w.grid.columns + 1 - color) // 2
    while first < end:
        update_pairs(&w, color, first, min(end - first, CHUNK))
        first += CHUNK
    return 0


cdef struct Bands:
    const Sweep* sweep
    int color, count
    Py_ssize_t rows


cdef int _update_band(const void* job, Py_ssize_t band) noexcept nogil:
    cdef const Bands* b = <const Bands*>job
    return _update_rows(b.sweep[0], b.color, band * b.rows // b.count, (band + 1) * b.rows // b.count)


cdef void _checkerboard_sweep(const Sweep* w, int threads) noexcept nogil:
    # On a torus of odd height the last row touches the first row's sites of the same color, so it has to wait.
    cdef Py_ssize_t rows = w.grid.rows - (w.grid.wraps_down & w.grid.rows)
    cdef Bands bands = Bands(w, 0, min(threads, rows), rows)
    cdef int color
    for color in range(2):
        bands.color = color
        share_out(_update_band, &bands, bands.count, threads)
        if rows < w.grid.rows:
            _update_rows(w[0], color, rows, w.grid.rows)


# Systematic and random scans

cdef inline int8_t _outcome(uint16_t leading, uint16_t level, uint16_t margin) noexcept nogil:
    # The new spin, or 0 if the toss is too close to call.
    return (1 if leading < level else -1) & -(closeness(leading, level, margin) > <uint16_t>(2 * margin))


cdef inline void _update_stretch(
    const Sweep* w, Py_ssize_t row, Py_ssize_t column, Py_ssize_t count, const char* leading
) noexcept nogil:
    # Consecutive sites of a row, none in its first or last column.
    cdef Py_ssize_t site = row * w.grid.columns + column, j
    cdef int8_t* spins = w.grid.spins + site
    cdef uint16_t[2][2][PIECE] halves  # the levels by [left neighbor is +1][j mod 2][j // 2]
    cdef int8_t[2][2 * PIECE] outcomes  # by [left neighbor is +1][j]
    cdef uint16_t margin = not w.tabled
    cdef int up, odd, spin = w.grid.spins[site - 1], if_up, if_down
    cdef Piece p
    for up in range(2):
        for odd in range(2):
            p = piece_at(w, row, column + odd, (count + 1 - odd) >> 1)
            p.left = w.constants[2 * up]
            find_levels(w, p, halves[up][odd])
        for j in range(whole_lanes((count + 1) >> 1)):
            for odd in range(2):
                outcomes[up][2 * j + odd] = _outcome(lane(leading, 2 * j + odd), halves[up][odd][j], margin)
    for j in range(count):
        if_down, if_up = outcomes[0][j], outcomes[1][j]
        spin = if_up ^ ((if_up ^ if_down) & spin >> 1)  # no branch: spin >> 1 is 0 for +1, and all ones for −1
        if spin:
            spins[j] = spin
        else:
            update_site(w, row, column + j, site + j, lane(leading, j))
            spin = spins[j]


cdef hot _update_in_order(Sweep w, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t width = w.grid.columns, row = first // width, column = first % width, k = 0, taken
    cdef uint64_t[WORDS] words
    cdef const char* leading = leading_bits(&w, first, count, words)
    while k < count:
        taken = min(width - 1 - column, count - k, 2 * PIECE)
        if column == 0 or taken < SHORTEST:
            taken = 1
            update_site(&w, row, column, first + k, lane(leading, k))
        else:
            _update_stretch(&w, row, column, taken, leading + 2 * k)
        k, column = k + taken, column + taken
        if column == width:
            row, column = row + 1, 0
    return 0


cdef struct Visits:
    int32_t[CHUNK] site, row, missing  # a neighbor that is missing is listed as the site itself
    int32_t[4][CHUNK + 16] around  # padded, or all four would compete for the same lines of the cache


cdef inline Py_ssize_t _update_until_a_tie(
    const Sweep* w, const Visits* v, const char* leading, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    cdef int8_t* s = w.grid.spins
    cdef bint far = w.grid.rows * w.grid.columns > 1 << 16  # from the nearest cache
    cdef Py_ssize_t k, ahead
    cdef int total, level
    for k in range(first, count):
        if far:
            ahead = min(k + 24, count - 1)
            fetch_line(s + v.site[ahead])
            fetch_line(s + v.around[2][ahead])
            fetch_line(s + v.around[3][ahead])
        total = s[v.around[0][k]] + s[v.around[1][k]] + s[v.around[2][k]] + s[v.around[3][k]]
        level = w.levels[s[v.site[k]] > 0][total - v.missing[k] * s[v.site[k]] + 4]
        if lane(leading, k) == level:
            return k
        s[v.site[k]] = spin_of(lane(leading, k), level)
    return count


cdef hot _update_at_random(Sweep w, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef int32_t width = w.grid.columns, sites = w.grid.rows * width, site, row
    cdef uint64_t[WORDS] words
    cdef const char* leading = leading_bits(&w, first, count, words)
    cdef double[CHUNK] picks
    cdef Visits visits
    cdef Neighbors near
    cdef Py_ssize_t k, side
    fill_uniforms(w.key, w.step, SITES, first, count, picks)
    for k in range(count):
        site = <int32_t>(picks[k] * sites)
        row = <int32_t>((site + 0.5) * (1.0 / width))  # site // width, in a form that vectorizes
        visits.site[k], visits.row[k], near = site, row, neighbors_of(&w.grid, row, site - row * width)
        for side in range(4):
            visits.around[side][k] = near.site[side] if near.bonded[side] else site
        visits.missing[k] = 4 - near.bonded[0] - near.bonded[1] - near.bonded[2] - near.bonded[3]
    k = 0
    while k < count:
        if w.tabled:
            k = _update_until_a_tie(&w, &visits, leading, k, count)
        if k < count:
            update_site(&w, visits.row[k], visits.site[k] - visits.row[k] * width, first + k, lane(leading, k))
            k += 1
    return 0


cdef int _sequential_sweep(const Sweep* w, bint random) except -1 nogil:
    cdef Py_ssize_t sites = w.grid.rows * w.grid.columns, k
    for k in range(chunks_in(sites, CHUNK)):
        if random:
            _update_at_random(w[0], k * CHUNK, min(sites - k * CHUNK, CHUNK))
        else:
            _update_in_order(w[0], k * CHUNK, min(sites - k * CHUNK, CHUNK))
        if k % 256 == 255:
            check_signals()
    return 0


def run(lattice, int8_t[::1] spins, stream, uint64_t first, const double[:] temperatures, str method, str scan):
    result = np.empty((len(temperatures), 2))
    cdef double[:, ::1] trace = result
    cdef bint checkerboard = scan == "checkerboard", random = scan == "random"
    cdef Py_ssize_t t
    cdef Sweep w
    cdef int8_t[3][2 * PIECE] constants
    for t in range(3):
        w.constants[t] = <int8_t*>memset(constants[t], t - 1, 2 * PIECE)
    w.grid, w.key, w.metropolis = grid_of(lattice, spins), key_of(stream), method == "metropolis"
    w.tabled = not (w.grid.couplings or w.grid.fields)
    cdef int threads = threads_for(len(spins) * (0.3 if w.tabled else 1.0)) if checkerboard else 1
    with nogil:
        for t in range(temperatures.shape[0]):
            w.step = first + t
            if t == 0 or temperatures[t] != temperatures[t - 1]:
                set_temperature(&w, temperatures[t])
            if checkerboard:
                _checkerboard_sweep(&w, threads)
            else:
                _sequential_sweep(&w, random)
            measure(&w.grid, threads, &trace[t, 0])
    return result
