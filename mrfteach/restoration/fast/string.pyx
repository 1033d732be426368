"""The weak string, exactly.

Why it is fast: the reference keeps every start of the last piece that is cheaper than a fresh tear, so a long piece
takes quadratic time. But a string forgets: after some smoothing lengths, the parabolas of old starts have one shape
and differ only in cost. Here a start is also dropped once the best one lies below it wherever it beats a fresh tear.
Few survive, and the time is linear. They are stored as three arrays, so a sample updates them in one vector loop.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_out, hot, i32_out

cdef enum:
    PRUNE_EVERY = 8
    UPDATES_BETWEEN_SIGNALS = 1 << 24


cdef struct Parabola:
    double cost, precision, mean


cdef inline Parabola add_sample(Parabola p, double f, double w) noexcept nogil:
    cdef double share = w / (p.precision + w) if w > 0 else 0, miss = f - p.mean
    return Parabola(p.cost + 0.5 * p.precision * share * miss * miss, p.precision + w, p.mean + share * miss)


cdef inline double cross_spring(double precision, double weight) noexcept nogil:
    return precision * weight / (precision + weight)


cdef inline double height(Parabola p, double x) noexcept nogil:
    return p.cost + 0.5 * p.precision * (x - p.mean) * (x - p.mean)


cdef inline bint can_win(Parabola p, Parabola best, double torn, double top) noexcept nogil:
    # Is p below both rivals anywhere from 0 to `top`, the data's range? Their difference is least at an end of the
    # interval in which p beats a tear, or at its own vertex.
    if p.cost >= torn:
        return False
    cdef double radius = sqrt(2 * (torn - p.cost) / p.precision), bend = p.precision - best.precision
    cdef double low = max(p.mean - radius, 0), high = min(p.mean + radius, top)
    cdef double vertex = min(max(p.mean + best.precision * (p.mean - best.mean) / bend, low), high) if bend > 0 else low
    return height(p, low) < height(best, low) or height(p, high) < height(best, high) or (
        height(p, vertex) < height(best, vertex)
    )


cdef hot take_sample(
    Py_ssize_t count, f64_out costs, f64_out precisions, f64_out means, double f, double w, double weight
) noexcept nogil:
    # Returns the place of the cheapest parabola.
    cdef Py_ssize_t k, best = 0
    cdef Parabola p
    cdef double lowest
    for k in range(count):
        p = add_sample(Parabola(costs[k], precisions[k], means[k]), f, w)
        costs[k], precisions[k], means[k] = p.cost, cross_spring(p.precision, weight), p.mean
    lowest = costs[0]
    for k in range(1, count):
        best = k if costs[k] < lowest else best
        lowest = min(costs[k], lowest)
    return best


cdef Py_ssize_t prune(
    Py_ssize_t count, f64_out costs, f64_out precisions, f64_out means, i32_out starts, Py_ssize_t best, double torn,
    double top,
) noexcept nogil:
    cdef Parabola p, leader = Parabola(costs[best], precisions[best], means[best])
    cdef Py_ssize_t k, kept = 0
    for k in range(count):
        p = Parabola(costs[k], precisions[k], means[k])
        costs[kept], precisions[kept], means[kept], starts[kept] = p.cost, p.precision, p.mean, starts[k]
        kept += k == best or can_win(p, leader, torn, top)
    return kept


cdef void smooth_piece(
    Py_ssize_t n, const double* f, const double* w, double weight, f64_out u, f64_out precisions
) noexcept nogil:
    cdef Parabola p = Parabola(0, 0, 0)
    cdef Py_ssize_t i
    for i in range(n):
        p = add_sample(Parabola(0, cross_spring(p.precision, weight), p.mean), f[i], w[i])
        precisions[i], u[i] = p.precision, p.mean
    for i in range(n - 2, -1, -1):
        u[i] += weight / (weight + precisions[i]) * (u[i + 1] - u[i])


def solve(const double[::1] f, const double[::1] w, double weight, double line_cost):
    """The u that minimizes ½ Σ w (u − f)² + Σ min(½λ(u[i+1] − u[i])², α), for f ≥ 0."""
    cdef Py_ssize_t n = f.shape[0], count = 0, updates = 0, i, best, start, end = n
    cdef double torn = 0, top = np.max(f)
    cdef double[:, ::1] live = np.empty((3, n))  # costs, precisions and means; only the first few are ever touched
    cdef int32_t[::1] starts = np.empty(n, np.int32), best_starts = np.empty(n, np.int32)
    result = np.empty(n)
    cdef double[::1] u = result
    with nogil:
        for i in range(n):
            live[0, count], live[1, count], live[2, count], starts[count] = torn, 0, 0, i
            count += 1
            best = take_sample(count, &live[0, 0], &live[1, 0], &live[2, 0], f[i], w[i], weight)
            best_starts[i], torn = starts[best], live[0, best] + line_cost
            if i % PRUNE_EVERY == 0:
                count = prune(count, &live[0, 0], &live[1, 0], &live[2, 0], &starts[0], best, torn, top)
            updates += count
            if updates > UPDATES_BETWEEN_SIGNALS:
                updates = check_signals()
        while end > 0:
            start = best_starts[end - 1]
            smooth_piece(end - start, &f[start], &w[start], weight, &u[start], &live[1, 0])
            end = start
    return result
