"""Gumbel noise in bulk.

It is fast because both logarithms are inline polynomials, so the loop vectorizes, and because the uniforms are turned
into noise a few hundred at a time, while they are still in the nearest cache.
"""

import numpy as np

from mrfteach._core.fast.elementary cimport vector_log
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of


cdef enum:
    CHUNK = 1024
    BETWEEN_SIGNALS = 4096 * CHUNK

cdef double EULER = np.euler_gamma


cdef hot to_noise(f64_out values, Py_ssize_t count, double temperature) noexcept nogil:
    # Two loops, since one with both logarithms is too long a chain for the processor to overlap its turns.
    cdef Py_ssize_t i
    cdef double mean = EULER
    for i in range(count):
        values[i] = -vector_log(values[i])
    for i in range(count):
        values[i] = temperature * (vector_log(values[i]) + mean)
    return 0


cdef hot add_costs(f64_out values, Py_ssize_t count, f64_in costs, Py_ssize_t size, Py_ssize_t start) noexcept nogil:
    # The costs repeat for each sample; values[0] belongs to costs[start].
    cdef Py_ssize_t i, run, done = 0
    while done < count:
        run = min(count - done, size - start)
        for i in range(run):
            values[done + i] += costs[start + i]
        done, start = done + run, 0
    return 0


def perturbed(const double[::1] costs, double temperature, stream, Py_ssize_t first, Py_ssize_t count):
    cdef Py_ssize_t size = costs.shape[0], total = count * size, done = 0, taken
    result = np.empty(total)
    cdef double[::1] values = result
    cdef Key key = key_of(stream)
    with nogil:
        while done < total:
            taken = min(<Py_ssize_t>CHUNK, total - done)
            fill_uniforms(key, 0, 0, first * size + done, taken, &values[done])
            to_noise(&values[done], taken, temperature)
            add_costs(&values[done], taken, &costs[0], size, done % size)
            done += taken
            if done % BETWEEN_SIGNALS == 0:
                check_signals()
    return result.reshape(count, size)
