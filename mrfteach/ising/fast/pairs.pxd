# One color of the checkerboard, a chunk at a time.
# Pair k is the sites 2k and 2k + 1, and its site of a color is that color's toss number k.

from libc.stdint cimport int32_t, uint16_t, uint64_t
from libc.string cimport memcpy

from mrfteach._core.fast.lanes cimport fetch
from mrfteach._runtime.fast.simd cimport i8_out
from mrfteach.ising.fast.grid cimport chunks_in
from mrfteach.ising.fast.tosses cimport (
    CHUNK,
    LANES,
    PIECE,
    WORDS,
    Sweep,
    closeness,
    find_levels,
    lane,
    leading_bits,
    piece_at,
    update_site,
    whole_lanes,
)


cdef enum:
    BOTH_BYTES = 0xFFFF


cdef struct Pairs:
    uint16_t[CHUNK + LANES] levels
    uint16_t[CHUNK + LANES] kept  # the byte that is of the other color; both, if the site is left for the plain route
    int32_t[CHUNK] row, column  # of the sites so left
    Py_ssize_t left_over


cdef inline Py_ssize_t _site_in(Py_ssize_t pair, int color, Py_ssize_t width) noexcept nogil:
    return 2 * pair + ((color + (0 if width & 1 else 2 * pair // width)) & 1)


cdef inline void _leave_over(Pairs* pairs, Py_ssize_t k, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    pairs.kept[k], pairs.row[pairs.left_over], pairs.column[pairs.left_over] = BOTH_BYTES, row, column
    pairs.left_over += 1


cdef inline void _prepare_pairs(
    const Sweep* w, int color, Py_ssize_t first, Py_ssize_t count, Pairs* pairs
) noexcept nogil:
    cdef Py_ssize_t width = w.grid.columns, site = _site_in(first, color, width)
    cdef Py_ssize_t row = site // width, column = site % width, k = 0, taken, j
    cdef uint16_t kept
    pairs.left_over = 0
    while k < count:
        if column == 0 or column == width - 1:
            _leave_over(pairs, k, row, column)
            taken = 1
        else:
            taken = min((width - column) >> 1, count - k, PIECE)
            find_levels(w, piece_at(w, row, column, taken), pairs.levels + k)
            kept = 0x00FF if (row * width + column) & 1 else 0xFF00
            for j in range(whole_lanes(taken)):
                pairs.kept[k + j] = kept
        k, column = k + taken, column + 2 * taken
        while column >= width:
            row, column = row + 1, (row + 1 + color) & 1


cdef inline uint16_t _closest(
    const uint16_t* levels, const char* leading, uint16_t margin, Py_ssize_t count
) noexcept nogil:
    cdef uint16_t closest = 0xFFFF
    cdef Py_ssize_t k
    for k in range(count):
        closest = min(closest, closeness(lane(leading, k), levels[k], margin))
    return closest


cdef inline void _leave_close_calls(
    const Sweep* w, int color, Py_ssize_t first, Py_ssize_t count, const char* leading, Pairs* pairs
) noexcept nogil:
    # They are rare, so the search narrows from the whole chunk to a few vectors, and only then to single tosses.
    cdef uint16_t margin = not w.tabled
    cdef Py_ssize_t part, start, k, site
    if _closest(pairs.levels, leading, margin, count) > 2 * margin:
        return
    for part in range(chunks_in(count, 2 * LANES)):
        start = part * 2 * LANES
        if _closest(pairs.levels + start, leading + 2 * start, margin, min(2 * LANES, count - start)) <= 2 * margin:
            for k in range(start, min(start + 2 * LANES, count)):
                if closeness(lane(leading, k), pairs.levels[k], margin) <= 2 * margin and pairs.kept[k] != BOTH_BYTES:
                    site = _site_in(first + k, color, w.grid.columns)
                    _leave_over(pairs, k, site // w.grid.columns, site % w.grid.columns)


cdef inline void _toss_pairs(const Pairs* pairs, const char* leading, Py_ssize_t count, i8_out spins) noexcept nogil:
    cdef uint16_t tossed, pair
    cdef Py_ssize_t k
    for k in range(count):
        tossed = -(lane(leading, k) >= pairs.levels[k]) | 0x0101
        pair = (lane(spins, k) & pairs.kept[k]) | (tossed & ~pairs.kept[k])
        memcpy(spins + 2 * k, &pair, 2)


cdef inline void update_pairs(const Sweep* w, int color, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t width = w.grid.columns, sites = w.grid.rows * width, earlier = color * ((sites + 1) // 2)
    cdef Py_ssize_t below = min(2 * first + width, sites), k, pair
    cdef uint64_t[WORDS] words
    cdef Pairs pairs
    fetch(w.grid.spins + below, min(2 * count, sites - below))  # they arrive while the random bits are made
    cdef const char* leading = leading_bits(w, earlier + first, count, words)
    _prepare_pairs(w, color, first, count, &pairs)
    _leave_close_calls(w, color, first, count, leading, &pairs)
    # An odd number of sites leaves half a pair at the end. Its site is in the last column, so it is left over.
    _toss_pairs(&pairs, leading, min(count, sites // 2 - first), w.grid.spins + 2 * first)
    for k in range(pairs.left_over):
        pair = (pairs.row[k] * width + pairs.column[k]) >> 1
        update_site(w, pairs.row[k], pairs.column[k], earlier + pair, lane(leading, pair - first))
