"""Threefry in bulk. It is fast because blocks do not depend on each other: each vector lane scrambles its own."""

import numpy as np

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mrfteach._runtime.fast.simd cimport f64_out, hot, u64_out


cdef enum:
    CHUNK = 128  # blocks held on the stack at a time


cdef hot _fill_blocks(
    Key key, uint64_t step, uint64_t channel, uint64_t first, Py_ssize_t count, u64_out out
) noexcept nogil:
    # Each round waits for the last, so several vectors should take turns. A compiler works on as many blocks at once
    # as the loop's narrowest variable has lanes, and that is what the two counters are for.
    cdef uint16_t many = 0
    cdef uint32_t few = count & -32
    cdef Py_ssize_t i
    for i in range(count & -32):
        _store(random_block(key, step, channel, first + many), out + 4 * i)
        many += 1
    for i in range(count & -32, count):
        _store(random_block(key, step, channel, first + few), out + 4 * i)
        few += 1
    return 0


cdef inline void _store(Block x, uint64_t* out) noexcept nogil:
    out[0], out[1], out[2], out[3] = x.a, x.b, x.c, x.d


cdef void fill_blocks(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, uint64_t* out
) noexcept nogil:
    _fill_blocks(key, step, channel, first, (count + 7) & -8, out)  # a scalar tail costs more than the spare blocks


cdef hot _to_uniforms(const char* halves, Py_ssize_t count, f64_out out) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t half
    for i in range(count):
        memcpy(&half, halves + 4 * i, 4)  # x86-64 and ARM store the low half first
        out[i] = to_uniform(half)
    return 0


ctypedef fused Draw:
    uint64_t
    double


cdef inline void _fill(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, Draw* out
) noexcept nogil:
    cdef uint64_t[4 * CHUNK] chunk
    cdef Py_ssize_t per_block = 8 if Draw is double else 4, skipped, taken
    while count > 0:
        skipped = first % per_block
        taken = min(count, CHUNK * per_block - skipped)
        fill_blocks(key, step, channel, first // per_block, (skipped + taken - 1) // per_block + 1, chunk)
        if Draw is double:
            _to_uniforms(<const char*>chunk + 4 * skipped, taken, out)
        else:
            memcpy(out, chunk + skipped, 8 * taken)
        first, count, out = first + taken, count - taken, out + taken


cdef void fill_words(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, uint64_t* out
) noexcept nogil:
    _fill(key, step, channel, first, count, out)


cdef void fill_uniforms(
    Key key, uint64_t step, uint64_t channel, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    _fill(key, step, channel, first, count, out)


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
