# Small loops across the lanes of a tile, in forms that compilers vectorize.

from libc.stdint cimport int64_t

from mrfteach._core.fast.elementary cimport bits_of, from_bits
from mrfteach._runtime.fast.simd cimport f64_in, f64_out


cdef extern from *:
    """
    #ifdef __GNUC__
    #define fetch_line(place) __builtin_prefetch(place)
    #else
    #define fetch_line(place) ((void)0)
    #endif
    """
    void fetch_line(const void* place) noexcept nogil


cdef enum:
    LANES = 64


cdef inline void fetch(const void* place, Py_ssize_t size) noexcept nogil:
    # Ask for bytes that will be needed soon, while there is arithmetic to get on with.
    cdef Py_ssize_t line
    for line in range(size // 64):
        fetch_line(<const char*>place + 64 * line)


cdef inline void clear(double* values, Py_ssize_t n) noexcept nogil:
    # With plain zeros the compiler would call on memset, which takes longer to start than this does to finish.
    cdef Py_ssize_t lane
    for lane in range(n):
        values[lane] = -0.0


cdef inline void scale_into(double factor, f64_in values, Py_ssize_t n, f64_out result) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(n):
        result[lane] = factor * values[lane]


cdef inline void lowest_of(const double* block, Py_ssize_t k, Py_ssize_t n, double* lowest) noexcept nogil:
    cdef Py_ssize_t a, lane
    for lane in range(n):
        lowest[lane] = min(block[lane], block[(k - 1) * n + lane])
    for a in range(1, k - 1):
        for lane in range(n):
            lowest[lane] = min(lowest[lane], block[a * n + lane])


cdef inline double lane_sum(double* values, Py_ssize_t n) noexcept nogil:
    # Folds a full tile to eight lanes first: a plain running sum is a chain that may not be vectorized.
    cdef Py_ssize_t lane
    cdef double total = 0
    if n == LANES:
        for lane in range(8):
            values[lane] = (
                ((values[lane] + values[lane + 8]) + (values[lane + 16] + values[lane + 24]))
                + ((values[lane + 32] + values[lane + 40]) + (values[lane + 48] + values[lane + 56]))
            )
        n = 8
    for lane in range(n):
        total += values[lane]
    return total


cdef inline double lane_max(const double* values, Py_ssize_t n) noexcept nogil:
    # Positive numbers are ordered as their bits are, and a maximum of integers may be vectorized.
    cdef Py_ssize_t lane
    cdef int64_t largest = 0
    for lane in range(n):
        largest = max(largest, <int64_t>bits_of(values[lane]))
    return from_bits(largest)


cdef inline double power_of_two(double t) noexcept nogil:
    # 2^t for −1023 ≤ t ≤ 0, to a relative 4e-14, in half the operations of vector_exp. At −1023 it is exactly 0.
    cdef double shifted = t + 6755399441055744.0  # adding 1.5·2⁵² leaves the nearest integer in the low bits
    cdef double r = t - (shifted - 6755399441055744.0), s = r * r
    cdef double even = 1.32552204902174e-06 * s + 1.5403455868891644e-04
    cdef double odd = 1.0201702625085915e-07 * s + 1.5252693506702297e-05
    even = ((even * s + 9.618129159385608e-03) * s + 0.2402265069581303) * s + 1
    odd = ((odd * s + 1.3333558169377775e-03) * s + 0.055504108664804534) * s + 0.693147180559945
    return from_bits(bits_of(even + r * odd) + (bits_of(shifted) << 52))
