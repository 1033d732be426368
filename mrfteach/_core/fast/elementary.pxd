# exp and log as inline polynomials, good to a few units in the last place. A loop that calls libm cannot be vectorized.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x
    memcpy(&x, &bits, 8)
    return x


cdef inline double vector_exp(double x) noexcept nogil:
    # For x ≤ 709. Below −708, −inf included, it is 0. With x = n·log 2 + r, exp(x) = 2ⁿ·exp(r) and |r| < 0.35.
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0  # adding 1.5·2⁵² leaves n in the low bits
    cdef double n = shifted - 6755399441055744.0
    cdef double r = (x - n * 0.6931471803691238) - n * 1.9082149292705877e-10
    cdef double r2 = r * r, r4 = r2 * r2
    cdef double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120))
    cdef double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    cdef double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600)
    cdef double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return 0.0 if x < -708 else from_bits(bits_of(series) + (bits_of(shifted) << 52))


cdef struct Logarithm:  # whole + 2·atanh(ratio)
    double whole, ratio


cdef inline Logarithm begin_log(double x) noexcept nogil:
    # With x = 2ⁿ·m, log m = 2·atanh((m − 1)/(m + 1)).
    cdef uint64_t exponent = (bits_of(x) + 0x00095F619980C433ULL) >> 52  # the offset puts m between √½ and √2
    cdef double m = from_bits(bits_of(x) - ((exponent - 1023) << 52))
    cdef double n = from_bits(exponent | 0x4330000000000000ULL) - (4503599627370496.0 + 1023)
    return Logarithm(-INFINITY if x < 2.2250738585072014e-308 else n * 0.6931471805599453, (m - 1) / (m + 1))


cdef inline double twice_atanh(double s) noexcept nogil:
    cdef double s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
    cdef double low = (2.0 / 3 + s2 * (2.0 / 5)) + s4 * (2.0 / 7 + s2 * (2.0 / 9))
    cdef double high = (2.0 / 11 + s2 * (2.0 / 13)) + s4 * (2.0 / 15 + s2 * (2.0 / 17)) + s8 * (2.0 / 19)
    return s * (2 + s2 * (low + s8 * high))


cdef inline double vector_log(double x) noexcept nogil:
    # For finite x ≥ 0. Below the smallest normal number it is −inf.
    cdef Logarithm begun = begin_log(x)
    return begun.whole + twice_atanh(begun.ratio)
