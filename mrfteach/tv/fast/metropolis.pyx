"""Metropolis sweeps for the TV posterior, with the reference's draws.

Why it is fast: every second pixel of a row is independent of the others, so their moves are judged side by side in
one branch-free vector loop, after another has made the row's random steps and logarithms. Every second row is
independent too, and these are shared among threads.
"""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport fabs, sqrt

from mrfteach._core.fast.elementary cimport vector_log
from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of


cdef struct Row:
    Py_ssize_t width, up, down  # the distances to the pixels above and below, or 0 where there is none
    double weight, temperature
    bint isotropic


cdef inline double length(double dx, double dy, bint isotropic) noexcept nogil:
    return sqrt(dx * dx + dy * dy) if isotropic else fabs(dx) + fabs(dy)


cdef inline double variation(Row row, const double* u, double x, int left, int right, bint isotropic) noexcept nogil:
    # The three terms of TV that hold the pixel u[0], were it at x: its own, and those to its left and above.
    return (
        length(right * (u[right] - x), (row.down != 0) * (u[row.down] - x), isotropic)
        + left * length(x - u[-left], u[row.down - left] - u[-left], isotropic)
        + (row.up != 0) * length(u[right - row.up] - u[-row.up], x - u[-row.up], isotropic)
    )


cdef inline double energy_change(
    Row row, const double* u, double f, double w, double step, int left, int right, bint isotropic
) noexcept nogil:
    cdef double rise = variation(row, u, u[0] + step, left, right, isotropic)
    rise -= variation(row, u, u[0], left, right, isotropic)
    return w * step * ((u[0] - f) + 0.5 * step) + row.weight * rise


cdef inline void price_moves(
    Row row, Py_ssize_t parity, f64_in u, f64_in f, f64_in w, f64_in steps, f64_out changes, bint isotropic
) noexcept nogil:
    # The ends of the row lack a neighbor, and are kept out of the vector loop.
    cdef Py_ssize_t k, j, last = row.width - 1
    for k in range(1 - parity, (row.width - parity) // 2):
        j = 2 * k + parity
        changes[k] = energy_change(row, u + j, f[j], w[j], steps[j], 1, 1, isotropic)
    if parity == 0:
        changes[0] = energy_change(row, u, f[0], w[0], steps[0], 0, last > 0, isotropic)
    if last > 0 and last % 2 == parity:
        changes[last // 2] = energy_change(row, u + last, f[last], w[last], steps[last], 1, 0, isotropic)


cdef hot update_row(
    Row row, f64_out u, f64_in f, f64_in w, f64_in reach, f64_out steps, f64_out allowances, f64_out changes,
    f64_out tally,
) noexcept nogil:
    # `steps` and `allowances` arrive as uniforms.
    cdef Py_ssize_t j, k, parity, accepted = 0
    cdef double total = 0, taken
    for j in range(row.width):
        steps[j], allowances[j] = reach[j] * (2 * steps[j] - 1), -row.temperature * vector_log(allowances[j])
    for parity in range(2):
        if row.isotropic:  # a constant, so that each form gets a loop of its own
            price_moves(row, parity, u, f, w, steps, changes, True)
        else:
            price_moves(row, parity, u, f, w, steps, changes, False)
        for k in range((row.width + 1 - parity) // 2):
            j = 2 * k + parity
            taken = changes[k] < allowances[j]
            accepted += changes[k] < allowances[j]
            u[j] += taken * steps[j]
            total += taken * changes[k]
    tally[0], tally[1] = total, accepted
    return 0


def sweeps(
    double[:, :, ::1] u, const double[:, :, ::1] f, const double[:, :, ::1] w, const double[:, :, ::1] reach,
    double weight, bint isotropic, double temperature, stream, Py_ssize_t first, double[:, ::1] tallies,
):
    """For each row of `tallies`, try a step of up to ±reach at every pixel, and note ΔE and the moves accepted."""
    cdef Py_ssize_t channels = u.shape[0], height = u.shape[1], n = u.shape[2], k, parity, c, half, y, t
    cdef int threads = threads_for(3.0 * height * n)
    cdef Key key = key_of(stream)
    cdef Team team
    cdef double[:, :, ::1] scratch = np.empty((threads, 3, n))
    cdef double[:, :, ::1] by_row = np.empty((channels, height, 2))
    with nogil:
        for k in range(tallies.shape[0]):
            for c in range(channels):
                for parity in range(2):
                    assemble(&team, threads)
                    for half in prange((height + 1 - parity) // 2, num_threads=team.threads, schedule="static"):
                        y, t = 2 * half + parity, threadid()
                        fill_uniforms(key, first + k, 0, (c * height + y) * n, n, &scratch[t, 0, 0])
                        fill_uniforms(key, first + k, 1, (c * height + y) * n, n, &scratch[t, 1, 0])
                        update_row(
                            Row(n, n * (y > 0), n * (y + 1 < height), weight, temperature, isotropic),
                            &u[c, y, 0], &f[c, y, 0], &w[c, y, 0], &reach[c, y, 0],
                            &scratch[t, 0, 0], &scratch[t, 1, 0], &scratch[t, 2, 0], &by_row[c, y, 0],
                        )
                        check_in(&team)
                    dismiss(&team)
            tallies[k, 0] = tallies[k, 1] = 0
            for c in range(channels):
                for y in range(height):
                    tallies[k, 0] += by_row[c, y, 0]
                    tallies[k, 1] += by_row[c, y, 1]
