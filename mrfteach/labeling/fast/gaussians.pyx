"""Mixtures of Gaussians without temporaries.

`assign` takes a tile of points through every component while it is in the first-level cache, with one point in each
vector lane, and skips the whitener's zero half. `moments` passes over the points once, not once for each group.
"""

import numpy as np

from libc.math cimport INFINITY, M_SQRT1_2
from libc.stdint cimport int32_t

from mrfteach._core.fast.elementary cimport vector_exp
from mrfteach._core.fast.reductions cimport sum_of
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_out, hot, i32_out


cdef enum:
    TILE = 256
    POINTS_BETWEEN_SIGNALS = 4096 * TILE


cdef hot _assign_tile(
    const double[:, ::1] points, Py_ssize_t first, Py_ssize_t count,
    const double[:, ::1] means, const double[:, :, ::1] whiteners, const double[::1] offsets,
    f64_out lowest, i32_out component,
) noexcept nogil:
    cdef double[TILE] cost, whitened
    cdef double factor, mean
    cdef Py_ssize_t c, row, d, i
    for i in range(count):
        lowest[i], component[i] = INFINITY, 0
    for c in range(means.shape[0]):
        for i in range(count):
            cost[i] = offsets[c]
        for row in range(points.shape[0]):
            for i in range(count):
                whitened[i] = 0
            for d in range(row + 1):
                factor, mean = whiteners[c, row, d], means[c, d]
                for i in range(count):
                    whitened[i] += factor * (points[d, first + i] - mean)
            for i in range(count):
                cost[i] += 0.5 * whitened[i] * whitened[i]
        for i in range(count):
            component[i] = <int32_t>c if cost[i] < lowest[i] else component[i]
            lowest[i] = min(cost[i], lowest[i])
    return 0


def assign(
    const double[:, ::1] points, const double[:, ::1] means, const double[:, :, ::1] whiteners,
    const double[::1] offsets,
):
    cdef Py_ssize_t tile, first, n = points.shape[1]
    costs, components = np.empty(n), np.empty(n, np.int32)
    cdef double[::1] lowest = costs
    cdef int32_t[::1] component = components
    with nogil:
        for tile in range((n + TILE - 1) // TILE):
            first = tile * TILE
            if first and first % POINTS_BETWEEN_SIGNALS == 0:
                check_signals()
            _assign_tile(
                points, first, min(<Py_ssize_t>TILE, n - first), means, whiteners, offsets,
                &lowest[first], &component[first],
            )
    return costs, components


def moments(const double[:, ::1] points, const int32_t[::1] groups, Py_ssize_t count):
    cdef Py_ssize_t i, group, d, e, dimensions = points.shape[0]
    result = np.zeros((count, dimensions + 1, dimensions + 1))
    cdef double[:, :, ::1] sums = result
    with nogil:
        for i in range(points.shape[1]):
            if i and i % POINTS_BETWEEN_SIGNALS == 0:
                check_signals()
            group = groups[i]
            if 0 <= group < count:
                sums[group, 0, 0] += 1
                for d in range(dimensions):
                    sums[group, 0, d + 1] += points[d, i]
                    for e in range(d, dimensions):
                        sums[group, d + 1, e + 1] += points[d, i] * points[e, i]
    for group in range(count):
        for d in range(dimensions + 1):
            for e in range(d):
                sums[group, d, e] = sums[group, e, d]
    return result


cdef hot _row_distances(
    const double[:, :, ::1] colors, Py_ssize_t row, double[::1] scratch, f64_out out
) noexcept nogil:
    # Squared distances to the four neighbors, in the order of GridMRF's weights; −1 where an edge leaves the picture.
    cdef Py_ssize_t direction, down, right, channel, j, start, stop, columns = colors.shape[2]
    cdef double step
    for direction in range(4):
        down, right = direction > 0, (1 if direction % 2 == 0 else -(direction // 3))
        start, stop = right < 0, (columns - (right > 0) if row + down < colors.shape[1] else 0)
        for j in range(columns):
            scratch[j] = 0 if start <= j < stop else -1
        for channel in range(colors.shape[0]):
            for j in range(start, stop):
                step = colors[channel, row, j] - colors[channel, row + down, j + right]
                scratch[j] += step * step
        for j in range(columns):
            out[4 * j + direction] = scratch[j]
    return 0


cdef hot _decay(f64_out distances, Py_ssize_t count, double rate, double smoothness) noexcept nogil:
    cdef Py_ssize_t i
    cdef double height
    for i in range(count):
        height = smoothness * M_SQRT1_2 if i & 2 else smoothness
        distances[i] = 0 if distances[i] < 0 else height * vector_exp(-rate * distances[i])
    return 0


def edge_weights(const double[:, :, ::1] colors, double smoothness):
    cdef Py_ssize_t row, rows = colors.shape[1], columns = colors.shape[2]
    result = np.empty((rows, columns, 4))
    cdef double[:, :, ::1] weights = result
    cdef double[::1] scratch = np.empty(columns)
    cdef Py_ssize_t rows_between_signals = 1 + POINTS_BETWEEN_SIGNALS // columns, outside = 3 * (rows + columns) - 2
    cdef double total = outside, rate  # each edge that leaves the picture adds −1
    with nogil:
        for row in range(rows):
            _row_distances(colors, row, scratch, &weights[row, 0, 0])
            total += sum_of(&weights[row, 0, 0], 4 * columns)
            if (row + 1) % rows_between_signals == 0:
                check_signals()
        rate = (4 * rows * columns - outside) / (2 * total) if total else 0
        for row in range(rows):
            _decay(&weights[row, 0, 0], 4 * columns, rate, smoothness)
            if (row + 1) % rows_between_signals == 0:
                check_signals()
    return result
