# From a tile's fields, a (K, lanes) block, to its labels: drawn at a temperature, or the cheapest.

from libc.math cimport exp, fabs, fabsf
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from mrfteach._core.fast.lanes cimport LANES, fetch, lowest_of
from mrfteach._runtime.fast.simd cimport f32_out, f64_in, i32_out
from mrfteach._runtime.fast.threefry cimport to_uniform


cdef struct Draws:
    double temperature
    uint32_t[LANES] bits  # of the uniforms
    float* running  # room for a block
    const double* next_costs  # two blocks to fetch meanwhile
    const uint8_t* next_counts


cdef inline void draw(const Draws* draws, f64_in field, Py_ssize_t k, Py_ssize_t n, i32_out x) noexcept nogil:
    # A label is the number of running totals of the weights that u·total has passed. Single precision, with twice the
    # lanes, settles that unless u·total is closer to one of them than their errors; then that lane is drawn again.
    cdef double[LANES] lowest
    cdef float[LANES] total, mark, closest
    cdef float* running = draws.running
    cdef float error = <float>(1e-5 + 2e-7 * k)
    cdef int32_t doubts = 0
    cdef Py_ssize_t a, lane
    lowest_of(field, k, n, lowest)
    _accumulate(draws, field, lowest, k, n, running, total)
    for lane in range(n):
        mark[lane] = <float><int32_t>(draws.bits[lane] >> 1) * <float>(1.0 / 2147483648.0) * total[lane]
        x[lane], closest[lane] = running[lane] <= mark[lane], fabsf(running[lane] - mark[lane])
    for a in range(1, k - 1):
        for lane in range(n):
            x[lane] += running[a * n + lane] <= mark[lane]
            closest[lane] = min(closest[lane], fabsf(running[a * n + lane] - mark[lane]))
    for lane in range(n):
        doubts |= closest[lane] < error * total[lane]
    for lane in range(n if doubts else 0):
        if closest[lane] < error * total[lane]:
            x[lane] = _draw_exactly(field + lane, k, n, lowest[lane], draws.temperature, to_uniform(draws.bits[lane]))


cdef inline void _accumulate(
    const Draws* draws, f64_in field, f64_in lowest, Py_ssize_t k, Py_ssize_t n, f32_out running, f32_out total
) noexcept nogil:
    cdef double scale = 1.4426950408889634 / draws.temperature
    cdef Py_ssize_t a, lane
    for lane in range(n):
        total[lane] = -0.0
    for a in range(k):
        fetch(draws.next_costs + a * n, 8 * n)
        fetch(draws.next_counts + a * n, n)
        for lane in range(n):
            total[lane] += _rough_power_of_two(<float>((lowest[lane] - field[a * n + lane]) * scale))
            running[a * n + lane] = total[lane]


cdef inline float _rough_power_of_two(float t) noexcept nogil:
    # 2^t for t ≤ 0, to a relative 4e-6, or else tiny.
    t = max(t, <float>-100)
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
