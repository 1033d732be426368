# From a tile's fields, a (K, lanes) block, to its labels: drawn at a temperature, or the cheapest.

from libc.math cimport exp, fabs, fabsf
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mrfteach._core.fast.lanes cimport LANES, fetch, lowest_of
from mrfteach._runtime.fast.simd cimport f32_in, f32_out, f64_in, i32_out
from mrfteach._runtime.fast.threefry cimport Block, Key, random_block, to_uniform


cdef struct Draws:
    double temperature
    uint32_t[LANES] bits  # of the uniforms
    float* running  # room for a block
    const double* next_costs  # two blocks to fetch meanwhile
    const uint8_t* next_counts


cdef inline void set_bits(Draws* draws, Key key, Py_ssize_t step, size_t start, Py_ssize_t n) noexcept nogil:
    # The uniforms at positions start, start + 1, ...: eight to a block, the low half of each word first.
    cdef uint64_t[LANES] words
    cdef Py_ssize_t i, blocks = (start % 8 + n + 7) // 8
    cdef Block x
    for i in range(LANES // 8):
        x = random_block(key, step, 0, start // 8 + i)
        words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3] = x.a, x.b, x.c, x.d
    if blocks > LANES // 8:
        x = random_block(key, step, 0, start // 8 + LANES // 8)
        memcpy(&words[LANES // 2], &x, sizeof(Block))
    memcpy(draws.bits, <char*>words + 4 * (start % 8), 4 * n)


cdef inline bint settle(const Draws* draws, Py_ssize_t k, Py_ssize_t n, i32_out x, f32_out margin) noexcept nogil:
    # A label is the number of running totals of the weights that u·total has passed. Single precision, with twice the
    # lanes, settles that unless u·total is closer to one of them than their errors: then the lane's margin is negative.
    # Returns whether all lanes are settled.
    cdef f32_in running = draws.running
    cdef f32_in total = running + (k - 1) * n
    cdef float[LANES] mark
    cdef float error = <float>(1e-5 + 2e-7 * k)
    cdef int32_t doubts = 0
    cdef Py_ssize_t a, lane
    for lane in range(n):
        mark[lane] = <float><int32_t>(draws.bits[lane] >> 1) * <float>(1.0 / 2147483648.0) * total[lane]
        x[lane], margin[lane] = running[lane] <= mark[lane], fabsf(running[lane] - mark[lane])
    for a in range(1, k - 1):
        for lane in range(n):
            x[lane] += running[a * n + lane] <= mark[lane]
            margin[lane] = min(margin[lane], fabsf(running[a * n + lane] - mark[lane]))
    for lane in range(n):
        margin[lane] -= error * total[lane]
        doubts |= margin[lane] < 0
    return not doubts


cdef inline void draw(const Draws* draws, f64_in field, Py_ssize_t k, Py_ssize_t n, i32_out x) noexcept nogil:
    cdef double[LANES] lowest
    cdef float[LANES] margin
    cdef Py_ssize_t lane
    lowest_of(field, k, n, lowest)
    _accumulate(draws, field, lowest, k, n, draws.running)
    if settle(draws, k, n, x, margin):
        return
    for lane in range(n):
        if margin[lane] < 0:
            x[lane] = _draw_exactly(field + lane, k, n, lowest[lane], draws.temperature, to_uniform(draws.bits[lane]))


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
        fetch(draws.next_counts + a * n, n)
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
