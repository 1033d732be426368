"""Messages through springs, for a bundle of lines at once: one line in each vector lane.

The spread of a bundle's costs bounds how far a spring can usefully stretch, so only a short window of taps matters.
Sums take one exp and one log a state, and a multiply-add a tap; only where that underflows does a tap cost an exp.
Minima scan the window too, which has no branches. Where it is long they take the lower envelope, which is linear.
"""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, ceil, floor, sqrt
from libc.string cimport memset

from mrfteach._core.fast.elementary cimport vector_exp, vector_log
from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef enum:
    LANES = 32
    NEGLIGIBLE = 40  # exp(−40) is lost in rounding beside 1
    LONGEST_SCAN = 64  # taps
    TAPS_BETWEEN_SIGNALS = 1 << 23  # at the worst, when each window is a whole line

cdef double SMALLEST_SUM = 1e-280  # above this, the terms that underflowed cannot have mattered


cdef struct Bundle:
    Py_ssize_t n, rows  # a circle is unrolled three times, so it has 3n rows
    Py_ssize_t offset  # output q is nearest to row q + offset, which may lie off an open line
    Py_ssize_t before, after  # the taps on each side of the nearest row
    double k, shift, temperature  # output q lies at row q + shift
    double* costs  # (n, LANES)
    double* weights  # (n, LANES)
    double* taps  # the Gaussian at p − q, from 1 − n on
    double* result  # (n, LANES)
    double lowest[LANES]


cdef struct Window:
    # A walk over the rows that matter to one output. It ends by pointer: GCC merges the turns of a counted loop, and
    # then loads the lanes one by one.
    Py_ssize_t p
    const double* row
    const double* last
    const double* top
    const double* bottom


cdef inline Py_ssize_t _start(const Bundle* line, Py_ssize_t p) noexcept nogil:
    # Where row p is stored.
    return (p - line.n * ((p >= line.n) + (p >= 2 * line.n))) * LANES


cdef inline Window _window(const Bundle* line, const double* rows, Py_ssize_t q) noexcept nogil:
    cdef Py_ssize_t nearest = min(max(q + line.offset, 0), line.rows - 1)
    cdef Py_ssize_t first = max(nearest - line.before, 0), last = min(nearest + line.after, line.rows - 1)
    return Window(first, rows + _start(line, first), rows + _start(line, last), rows, rows + (line.n - 1) * LANES)


cdef inline void _advance(Window* window) noexcept nogil:
    window.p += 1
    if window.row == window.last:
        window.row = NULL
    else:
        window.row = window.top if window.row == window.bottom else window.row + LANES


cdef inline double _spring(const Bundle* line, Py_ssize_t p, Py_ssize_t q) noexcept nogil:
    return line.k * (q + line.shift - p) * (q + line.shift - p)


cdef inline void _choose_window(Bundle* line) noexcept nogil:
    cdef double[LANES] lowest, highest
    cdef double spread = 0
    cdef Py_ssize_t p, c, reach
    for c in range(LANES):
        lowest[c], highest[c] = INFINITY, -INFINITY
    for p in range(line.n):
        for c in range(LANES):
            lowest[c] = min(lowest[c], line.costs[p * LANES + c])
            highest[c] = max(highest[c], line.costs[p * LANES + c])
    for c in range(LANES):
        line.lowest[c] = lowest[c]
        if lowest[c] < INFINITY:
            spread = max(spread, highest[c] - lowest[c])
    reach = <Py_ssize_t>min(sqrt((spread + NEGLIGIBLE * line.temperature) / line.k) + 1, <double>line.n)
    line.before = line.after = reach
    if line.rows > line.n and 2 * reach >= line.n:  # each state of a circle counts once, the short way round
        line.before = line.offset - <Py_ssize_t>ceil(line.shift - line.n / 2.0)
        line.after = line.n - 1 - line.before


cdef inline void _scan_minimum(const Bundle* line, Py_ssize_t q, f64_out out) noexcept nogil:
    cdef double[LANES] least
    cdef double spring
    cdef Window window = _window(line, line.costs, q)
    cdef Py_ssize_t c
    for c in range(LANES):
        least[c] = INFINITY
    while window.row:
        spring = _spring(line, window.p, q)
        for c in range(LANES):
            least[c] = min(least[c], window.row[c] + spring)
        _advance(&window)
    for c in range(LANES):
        out[c] = least[c]


cdef inline void _envelope_minimum(const Bundle* line, Py_ssize_t c) noexcept nogil:
    cdef const double* f = line.costs + c
    cdef double* starts = line.weights  # which a minimum has no other use for
    cdef Py_ssize_t* lowest = <Py_ssize_t*>(line.weights + line.rows)
    cdef Py_ssize_t p, q, last, pieces = 0, piece = 0
    cdef double crossing
    for p in range(line.rows):
        if f[_start(line, p)] == INFINITY:
            continue
        crossing = -INFINITY
        while pieces:
            last = lowest[pieces - 1]
            crossing = 0.5 * (p + last) + (f[_start(line, p)] - f[_start(line, last)]) / (2 * line.k * (p - last))
            if crossing > starts[pieces - 1]:
                break
            pieces -= 1
        lowest[pieces], starts[pieces] = p, crossing
        pieces += 1
    for q in range(line.n):
        while piece + 1 < pieces and starts[piece + 1] < q + line.shift:
            piece += 1
        p = lowest[piece] if pieces else 0
        line.result[q * LANES + c] = f[_start(line, p)] + _spring(line, p, q)


cdef hot _minima(Bundle* line) noexcept nogil:
    cdef Py_ssize_t q, c
    _choose_window(line)
    if min(line.before + line.after, line.n) <= LONGEST_SCAN:
        for q in range(line.n):
            _scan_minimum(line, q, line.result + q * LANES)
    else:
        for c in range(LANES):
            _envelope_minimum(line, c)
    return 0


cdef inline bint _filter(const Bundle* line, Py_ssize_t q, f64_in lowest, f64_out out) noexcept nogil:
    # False if a sum underflowed.
    cdef double[LANES] total
    cdef double tap, temperature = line.temperature, smallest = SMALLEST_SUM
    cdef Window window = _window(line, line.weights, q)
    cdef Py_ssize_t c, underflows = 0
    for c in range(LANES):
        total[c] = 0
    while window.row:
        tap = line.taps[window.p - q + line.n - 1]
        for c in range(LANES):
            total[c] += tap * window.row[c]
        _advance(&window)
    for c in range(LANES):
        underflows += (total[c] < smallest) & (lowest[c] < INFINITY)
        out[c] = lowest[c] - temperature * vector_log(total[c])
    return underflows == 0


cdef inline void _filter_energies(const Bundle* line, Py_ssize_t q, f64_out out) noexcept nogil:
    cdef double[LANES] total, least
    cdef double spring, temperature = line.temperature, coldness = 1 / temperature, gap
    cdef Window window = _window(line, line.costs, q)
    cdef Py_ssize_t c
    _scan_minimum(line, q, least)
    for c in range(LANES):
        total[c] = 0
    while window.row:
        spring = _spring(line, window.p, q)
        for c in range(LANES):
            gap = least[c] - (window.row[c] + spring)
            total[c] += vector_exp(gap * coldness if gap < 0 else 0.0)
        _advance(&window)
    for c in range(LANES):
        out[c] = least[c] - temperature * vector_log(max(total[c], 1.0))


cdef hot _sums(Bundle* line) noexcept nogil:
    cdef double[LANES] lowest
    cdef double coldness = 1 / line.temperature, gap
    cdef f64_in costs = line.costs
    cdef f64_out weights = line.weights
    cdef Py_ssize_t p, q, c
    _choose_window(line)
    lowest = line.lowest
    for p in range(line.n):
        for c in range(LANES):
            gap = lowest[c] - costs[p * LANES + c]
            weights[p * LANES + c] = vector_exp(gap * coldness if gap < 0 else 0.0)
    for q in range(line.n):
        if not _filter(line, q, lowest, line.result + q * LANES):
            _filter_energies(line, q, line.result + q * LANES)
    return 0


cdef hot _set_taps(Bundle* line) noexcept nogil:
    cdef int d
    for d in range(<int>(line.rows + line.n - 1)):
        line.taps[d] = vector_exp(-_spring(line, d, line.n - 1) / line.temperature)
    return 0


cdef hot _copy(
    f64_in source, Py_ssize_t source_row, Py_ssize_t source_lane,
    f64_out target, Py_ssize_t target_row, Py_ssize_t target_lane,
    Py_ssize_t n, Py_ssize_t lanes,
) noexcept nogil:
    # The steps from row to row and from lane to lane are in bytes.
    cdef Py_ssize_t p, c
    source_row, source_lane = source_row // 8, source_lane // 8
    target_row, target_lane = target_row // 8, target_lane // 8
    if source_lane == target_lane == 1 and lanes == LANES:
        for p in range(n):
            for c in range(LANES):
                target[p * target_row + c] = source[p * source_row + c]
    else:
        for c in range(lanes):
            for p in range(n):
                target[p * target_row + c * target_lane] = source[p * source_row + c * source_lane]
    return 0


cdef void _transform_lines(
    Bundle line, const double[:, :, :] costs, Py_ssize_t b, Py_ssize_t first, double rest, double* scratch,
    double[:, :, :] out,
) noexcept nogil:
    cdef Py_ssize_t size = line.n * LANES, lanes = min(<Py_ssize_t>LANES, costs.shape[2] - first)
    scratch += (-<size_t>scratch & 63) // 8  # on a cache line, so that no vector straddles two
    line.costs, line.weights, line.result, line.taps = scratch, scratch + size, scratch + 2 * size, scratch + 3 * size
    line.shift = rest + (line.n if line.rows > line.n else 0)
    line.offset = <Py_ssize_t>floor(line.shift + 0.5)
    if lanes < LANES:
        memset(line.costs, 0, size * sizeof(double))
    _copy(&costs[b, 0, first], costs.strides[1], costs.strides[2], line.costs, 8 * LANES, 8, line.n, lanes)
    if line.temperature:
        _set_taps(&line)
        _sums(&line)
    else:
        _minima(&line)
    _copy(line.result, 8 * LANES, 8, &out[b, 0, first], out.strides[1], out.strides[2], line.n, lanes)


def transform(
    const double[:, :, :] costs, double k, const double[:] rests, bint periodic, double temperature, double[:, :, :] out
):
    cdef Bundle line
    cdef Py_ssize_t job, n = costs.shape[1], bundles = (costs.shape[2] + LANES - 1) // LANES
    cdef int threads = threads_for(3.0 * costs.shape[0] * n * costs.shape[2])
    line.n, line.rows, line.k, line.temperature = n, 3 * n if periodic else n, k, temperature
    cdef double[:, ::1] scratch = np.empty((threads, 3 * n * LANES + line.rows + n + 8))
    cdef Py_ssize_t first, end = 0, jobs = costs.shape[0] * bundles
    cdef Team team
    while end < jobs:
        first, end = end, min(jobs, end + threads + TAPS_BETWEEN_SIGNALS // (n * n))
        assemble(&team, threads)
        for job in prange(first, end, nogil=True, num_threads=team.threads):
            _transform_lines(
                line, costs, job // bundles, job % bundles * LANES, rests[job // bundles], &scratch[threadid(), 0], out
            )
            check_in(&team)
        dismiss(&team)
        check_signals()
