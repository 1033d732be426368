"""The step of mean shift, looking only at samples that can be in the window.

The samples are cut into strips along their widest axis, and each strip is sorted along the next widest. A window
then meets a few strips, and one unbroken run in each, which bisection finds. Coordinates are stored axis by axis, so
a run is read by plain vector loops, with no tree to walk and no list of neighbors to build.
"""

import numpy as np

from ..reference.windows import GAUSSIAN_REACH

from cython.parallel cimport prange
from libc.math cimport fabs

from mrfteach._core.fast.elementary cimport vector_exp
from mrfteach._core.fast.reductions cimport sum_of
from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef enum:
    LANES = 16
    RUN = 512  # samples weighed at a time
    COORDINATES_BETWEEN_SIGNALS = 1 << 25


cdef enum Kernel:
    FLAT
    BOX
    GAUSSIAN


cdef struct Strips:
    Py_ssize_t n, dimensions, length, count  # `count` strips of `length` samples; the last may be shorter
    Py_ssize_t across, along  # the two axes
    const double* coordinates  # (dimensions, n)
    const double* weights
    const double* lowest  # of each strip, across
    const double* highest
    double bandwidth, reach
    Kernel kernel


cdef inline Py_ssize_t _count_below(f64_in values, Py_ssize_t n, double bound) noexcept nogil:
    cdef Py_ssize_t low = 0, middle
    while low < n:
        middle = (low + n) // 2
        low, n = (middle + 1, n) if values[middle] < bound else (low, middle)
    return low


cdef inline double _moment(f64_in weights, f64_in x, double origin, Py_ssize_t n) noexcept nogil:
    # Σ weights·(x − origin), as one partial sum a lane, since a compiler may not reorder a single sum.
    cdef double[LANES] lanes
    cdef double moment = 0
    cdef Py_ssize_t i, lane
    for lane in range(LANES):
        lanes[lane] = 0
    for i in range(n // LANES):
        for lane in range(LANES):
            lanes[lane] += weights[i * LANES + lane] * (x[i * LANES + lane] - origin)
    for i in range(n - n % LANES, n):
        moment += weights[i] * (x[i] - origin)
    for lane in range(LANES):
        moment += lanes[lane]
    return moment


cdef inline void _weigh(const Strips* cloud, f64_in y, Py_ssize_t first, Py_ssize_t n, f64_out near) noexcept nogil:
    cdef Py_ssize_t axis, s
    cdef double limit = cloud.reach if cloud.kernel == BOX else cloud.reach * cloud.reach
    cdef double scale = -0.5 / (cloud.bandwidth * cloud.bandwidth), weight
    cdef const double* x
    for s in range(n):
        near[s] = 0
    for axis in range(cloud.dimensions):
        x = cloud.coordinates + axis * cloud.n + first
        if cloud.kernel == BOX:
            for s in range(n):
                near[s] = max(near[s], fabs(x[s] - y[axis]))
        else:
            for s in range(n):
                near[s] += (x[s] - y[axis]) * (x[s] - y[axis])
    x = cloud.weights + first
    if cloud.kernel == GAUSSIAN:
        for s in range(n):
            weight = x[s] * vector_exp(scale * near[s])
            near[s] = weight if near[s] <= limit else 0.0
    else:
        for s in range(n):
            weight = x[s]
            near[s] = weight if near[s] <= limit else 0.0


cdef hot _shift(const Strips* cloud, f64_in y, f64_out move, f64_out mass) noexcept nogil:
    cdef double[RUN] near
    cdef Py_ssize_t axis, first, end, n, strip
    # A little wider than the window, so that rounding cannot leave out a sample on its rim.
    cdef double reach = cloud.reach + 1e-15 * (cloud.reach + fabs(y[cloud.across]) + fabs(y[cloud.along]))
    cdef const double* along = cloud.coordinates + cloud.along * cloud.n
    for strip in range(
        _count_below(cloud.highest, cloud.count, y[cloud.across] - reach),
        _count_below(cloud.lowest, cloud.count, y[cloud.across] + reach),
    ):
        first = strip * cloud.length
        n = min(cloud.length, cloud.n - first)
        end = first + _count_below(along + first, n, y[cloud.along] + reach)
        first += _count_below(along + first, n, y[cloud.along] - reach)
        while first < end:
            n = min(<Py_ssize_t>RUN, end - first)
            _weigh(cloud, y, first, n, near)
            mass[0] += sum_of(near, n)
            for axis in range(cloud.dimensions):
                move[axis] += _moment(near, cloud.coordinates + axis * cloud.n + first, y[axis], n)
            first += n
    if mass[0]:
        for axis in range(cloud.dimensions):
            move[axis] /= mass[0]
    return 0


cdef class Cloud:
    cdef Strips strips
    cdef const double[:, ::1] coordinates
    cdef const double[::1] weights, lowest, highest

    def __init__(self, samples, weights, double bandwidth, str kernel):
        n, dimensions = samples.shape
        columns, length = np.ascontiguousarray(samples.T), max(256, 4 * int(n**0.5))
        widest = np.argsort(-np.ptp(columns, axis=1))
        across, along = widest[0], widest[min(1, dimensions - 1)]
        order, starts = np.argsort(columns[across]), np.arange(0, n, length)
        self.lowest = columns[across, order[starts]]
        self.highest = columns[across, order[np.minimum(starts + length, n) - 1]]
        for strip in np.split(order, starts[1:]):
            strip[:] = strip[np.argsort(columns[along].take(strip))]
        self.coordinates, self.weights = columns.take(order, axis=1), weights.take(order)
        self.strips = Strips(
            n, dimensions, length, len(starts), across, along,
            &self.coordinates[0, 0], &self.weights[0], &self.lowest[0], &self.highest[0],
            bandwidth, bandwidth * (GAUSSIAN_REACH if kernel == "gaussian" else 1),
            FLAT if kernel == "flat" else BOX if kernel == "box" else GAUSSIAN,
        )

    def shifts(self, const double[:, ::1] points):
        cdef Py_ssize_t i, first, end = 0, count = points.shape[0], size = self.strips.n * self.strips.dimensions
        cdef const Strips* cloud = &self.strips
        result = np.zeros((count, points.shape[1])), np.zeros(count)
        cdef double[:, ::1] moves = result[0]
        cdef double[::1] masses = result[1]
        cdef Team team
        while end < count:
            first, end = end, min(count, end + 1 + COORDINATES_BETWEEN_SIGNALS // size)
            assemble(&team, threads_for(0.02 * size * (end - first)))
            for i in prange(first, end, nogil=True, schedule="dynamic", num_threads=team.threads):
                _shift(cloud, &points[i, 0], &moves[i, 0], &masses[i])
                check_in(&team)
            dismiss(&team)
            check_signals()
        return result
