# From a tile's fields, a (K, lanes) block, to its labels: drawn at a temperature, or the cheapest.

from libc.math cimport exp, fabs
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mrfteach._core.fast.lanes cimport LANES, fetch, lowest_of
from mrfteach._runtime.fast.simd cimport f32_in, f32_out, f64_in, i32_out
from mrfteach._runtime.fast.threefry cimport Key, fill_blocks, to_uniform


cdef struct Draws:
    double temperature
    uint64_t[LANES] words
    const char* bits  # of the uniforms, somewhere in those
    float* running  # room for a block
    const double* next_costs  # a block to fetch meanwhile


cdef inline void set_bits(Draws* draws, Key key, Py_ssize_t step, size_t start, Py_ssize_t n) noexcept nogil:
    # The uniforms at positions start, start + 1, ...: eight to a block, the low half of each word first.
    fill_blocks(key, step, 0, start // 8, (start % 8 + n + 7) // 8, draws.words)
    draws.bits = <const char*>draws.words + 4 * (start % 8)


cdef inline uint32_t _bits(const Draws* draws, Py_ssize_t lane) noexcept nogil:
    cdef uint32_t half
    memcpy(&half, draws.bits + 4 * lane, 4)
    return half


cdef inline bint settle(const Draws* draws, Py_ssize_t k, Py_ssize_t n, i32_out x, i32_out at_most) noexcept nogil:
    # A label is the number of running totals of the weights that u·total has passed. In single precision, with twice
    # the lanes, they are counted for the least and the most that it could be. Returns whether that settles all lanes.
    cdef f32_in running = draws.running
    cdef f32_in total = running + (k - 1) * n
    cdef float[LANES] least, most
    cdef float u, error = <float>(1e-5 + 2e-7 * k)
    cdef int32_t doubts = 0
    cdef Py_ssize_t a, lane
    for lane in range(n):
        u = <float><int32_t>(_bits(draws, lane) >> 1) * <float>(1.0 / 2147483648.0)
        least[lane], most[lane] = (u - error) * total[lane], (u + error) * total[lane]
        x[lane], at_most[lane] = running[lane] <= least[lane], running[lane] <= most[lane]
    for a in range(1, k - 1):
        for lane in range(n):
            x[lane] += running[a * n + lane] <= least[lane]
            at_most[lane] += running[a * n + lane] <= most[lane]
    for lane in range(n):
        doubts |= x[lane] ^ at_most[lane]
    return not doubts


cdef inline void draw(const Draws* draws, f64_in field, Py_ssize_t k, Py_ssize_t n, i32_out x) noexcept nogil:
    cdef double[LANES] lowest
    cdef int32_t[LANES] at_most
    cdef Py_ssize_t lane
    lowest_of(field, k, n, lowest)
    _accumulate(draws, field, lowest, k, n, draws.running)
    if settle(draws, k, n, x, at_most):
        return
    for lane in range(n):
        if x[lane] != at_most[lane]:
            x[lane] = _draw_exactly(field + lane, k, n, lowest[lane], draws.temperature, to_uniform(_bits(draws, lane)))


cdef inline void _accumulate(
    const Draws* draws, f64_in field, f64_in lowest, Py_ssize_t k, Py_ssize_t n, f32_out running
) noexcept nogil:
    cdef double scale = 1.4426950408889634 / draws.temperature
    cdef float[LANES] total
    cdef Py_ssize_t a, lane
    for lane in range(n):
        total[lane] = -0.0
    for a in range(k):
        fetch(draws.next_costs + a * n, 8 * n)
        for lane in range(n):
            total[lane] += rough_power_of_two((lowest[lane] - field[a * n + lane]) * scale)
            running[a * n + lane] = total[lane]


cdef inline float rough_power_of_two(double power) noexcept nogil:
    # For a power ≤ 0, to a relative 7e-6. It stops at 2^−80.
    cdef float t = max(<float>power, <float>-80)
    cdef float shifted = t + <float>12582912  # adding 1.5·2²³ leaves the nearest integer in the low bits
    cdef float r = t - (shifted - <float>12582912)
    cdef float high = <float>0.24022349 + r * (<float>0.055921976 + r * <float>0.0096663685)
    cdef float series = <float>1 + r * (<float>0.69312105 + r * high)
    cdef uint32_t bits, exponent
    memcpy(&bits, &series, 4)
    memcpy(&exponent, &shifted, 4)
    bits += exponent << 23
    memcpy(&series, &bits, 4)
    return series


cdef inline int32_t _draw_exactly(
    const double* field, Py_ssize_t k, Py_ssize_t stride, double lowest, double temperature, double u
) noexcept nogil:
    cdef double total = 0, running = 0
    cdef Py_ssize_t a
    for a in range(k):
        total += exp((lowest - field[a * stride]) / temperature)
    for a in range(k - 1):
        running += exp((lowest - field[a * stride]) / temperature)
        if running > u * total:
            return <int32_t>a
    return <int32_t>k - 1


cdef inline void first_within(f64_in field, f64_in limit, Py_ssize_t k, Py_ssize_t n, i32_out label) noexcept nogil:
    cdef Py_ssize_t a, lane
    for lane in range(n):
        label[lane] = <int32_t>k - 1
    for a in range(k - 1):
        for lane in range(n):
            label[lane] = min(label[lane], <int32_t>(a if field[a * n + lane] <= limit[lane] else k))


cdef inline bint take_cheapest(f64_in field, Py_ssize_t k, Py_ssize_t n, i32_out x) noexcept nogil:
    # Returns whether a label moved.
    cdef double[LANES] limit
    cdef int32_t[LANES] best
    cdef Py_ssize_t lane
    cdef bint moved = False
    lowest_of(field, k, n, limit)
    for lane in range(n):
        limit[lane] += 1e-14 * fabs(limit[lane])
    first_within(field, limit, k, n, best)
    for lane in range(n):
        if best[lane] != x[lane] and field[x[lane] * n + lane] > limit[lane]:
            x[lane], moved = best[lane], True
    return moved
