"""A transition matrix, built from updates.

Why it is fast: an update mixes only the few rows of a group. They are copied aside and written back by vector loops
while they are in the cache, so a sweep needs no second matrix and passes over this one once for each update.
"""

import numpy as np

from libc.string cimport memcpy, memset

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot

cdef enum:
    ENTRIES_BETWEEN_SIGNALS = 1 << 21


cdef inline int listen(Py_ssize_t rows_done, Py_ssize_t entries_a_row) except -1 nogil:
    return check_signals() if rows_done * entries_a_row % ENTRIES_BETWEEN_SIGNALS < entries_a_row else 0


def add(const Py_ssize_t[:, ::1] groups, const double[:, :, :] chances, double weight, double[:, ::1] matrix):
    """K ← K + ρ·K_r."""
    cdef Py_ssize_t width = groups.shape[1], g, a, b
    with nogil:
        for g in range(groups.shape[0]):
            for a in range(width):
                for b in range(width):
                    matrix[groups[g, a], groups[g, b]] += weight * chances[g, a, b]
                listen(g * width + a + 1, matrix.shape[1])  # the whole row counts, as its memory may be fresh


cdef hot mix(const double[:] shares, f64_in rows, Py_ssize_t n, f64_out result) noexcept nogil:
    cdef Py_ssize_t b, y
    cdef double share
    memset(result, 0, n * sizeof(double))
    for b in range(shares.shape[0]):
        share = shares[b]
        for y in range(n):
            result[y] += share * rows[b * n + y]
    return 0


def precede(const Py_ssize_t[:, ::1] groups, const double[:, :, :] chances, double[:, ::1] matrix):
    """K ← K_r·K."""
    cdef Py_ssize_t width = groups.shape[1], n = matrix.shape[1], g, a
    cdef double[:, ::1] before = np.empty((width, n))
    with nogil:
        for g in range(groups.shape[0]):
            for a in range(width):
                memcpy(&before[a, 0], &matrix[groups[g, a], 0], n * sizeof(double))
                listen(a + 1, n)
            for a in range(width):
                mix(chances[g, a], &before[0, 0], n, &matrix[groups[g, a], 0])
                listen(g * width + a + 1, width * n)
