"""Threefry in bulk. It is fast because blocks do not depend on each other: each vector lane scrambles its own."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from mrfteach._runtime.fast.simd cimport f64_out, hot, u64_in, u64_out


cdef enum:
    CHUNK = 512  # words held on the stack at a time
    LANES = 8  # blocks are made a whole vector at a time, since a scalar tail costs more than the spare ones


cdef hot _fill_blocks(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t blocks, u64_out out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Block x
    for i in range(blocks):
        x = random_block(key, step, channel, first + i)
        out[4 * i], out[4 * i + 1], out[4 * i + 2], out[4 * i + 3] = x.a, x.b, x.c, x.d
    return 0


cdef hot _to_uniforms(u64_in whole, Py_ssize_t skipped, Py_ssize_t count, f64_out out) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t half
    for i in range(count):
        memcpy(&half, <const char*>whole + 4 * (skipped + i), 4)  # x86-64 and ARM store the low half first
        out[i] = to_uniform(half)
    return 0


cdef inline Py_ssize_t _blocks_for(Py_ssize_t words) noexcept nogil:
    return (words + 4 * LANES - 1) // (4 * LANES) * LANES


cdef void fill_words(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, uint64_t* out
) noexcept nogil:
    cdef uint64_t[CHUNK] chunk
    cdef Py_ssize_t taken
    while count > 0:
        taken = min(count, CHUNK - first % 4)
        _fill_blocks(key, step, channel, first // 4, _blocks_for(first % 4 + taken), chunk)
        memcpy(out, &chunk[first % 4], 8 * taken)
        first, count, out = first + taken, count - taken, out + taken


cdef void fill_uniforms(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    cdef uint64_t[CHUNK] chunk
    cdef Py_ssize_t taken
    while count > 0:
        taken = min(count, 2 * CHUNK - first % 8)
        _fill_blocks(key, step, channel, first // 8, _blocks_for((first % 8 + taken + 1) // 2), chunk)
        _to_uniforms(chunk, first % 8, taken, out)
        first, count, out = first + taken, count - taken, out + taken


def words(key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count):
    result = np.empty(count, np.uint64)
    cdef uint64_t[::1] out = result
    if count:
        fill_words(Key(key[0], key[1]), step, channel, first, count, &out[0])
    return result


def uniforms(key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count):
    result = np.empty(count)
    cdef double[::1] out = result
    if count:
        fill_uniforms(Key(key[0], key[1]), step, channel, first, count, &out[0])
    return result
