"""One sweep of descent on the weak membrane's energy, with the reference's iterates.

Why it is fast: the pixels of one color in a row are independent, so one branch-free vector loop finds all their
moves, with no array of springs or forces in between. The rows are shared among threads.
"""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport fabs

from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef struct Penalty:
    double weight, q, r, c


cdef inline double stiffness(Penalty g, double d) noexcept nogil:
    return g.weight if fabs(d) <= g.q else g.c * max(g.r / max(fabs(d), g.q) - 1, 0.0)


cdef inline double balance(
    Penalty g, const double* u, double f, double w, Py_ssize_t left, Py_ssize_t right, Py_ssize_t up, Py_ssize_t down
) noexcept nogil:
    # The move that balances the pixel u[0]. The last four are the distances to its neighbors, or 0 where it has none.
    cdef double a = u[-left] - u[0], b = u[right] - u[0], c = u[-up] - u[0], d = u[down] - u[0]
    cdef double sa = (left != 0) * stiffness(g, a), sb = (right != 0) * stiffness(g, b)
    cdef double sc = (up != 0) * stiffness(g, c), sd = (down != 0) * stiffness(g, d)
    cdef double hold = w + sa + sb + sc + sd
    return (w * (f - u[0]) + sa * a + sb * b + sc * c + sd * d) / (hold if hold > 0 else 1)


cdef hot relax_row(
    Penalty g, double omega, Py_ssize_t n, Py_ssize_t parity, Py_ssize_t up, Py_ssize_t down, f64_out u, f64_in f,
    f64_in w, f64_out moves, f64_out largest,
) noexcept nogil:
    cdef Py_ssize_t k, j, last = n - 1
    for k in range(1 - parity, (n - parity) // 2):
        j = 2 * k + parity
        moves[k] = omega * balance(g, u + j, f[j], w[j], 1, 1, up, down)
    if parity == 0:
        moves[0] = omega * balance(g, u, f[0], w[0], 0, last > 0, up, down)
    if last > 0 and last % 2 == parity:
        moves[last // 2] = omega * balance(g, u + last, f[last], w[last], 1, 0, up, down)
    for k in range((n + 1 - parity) // 2):
        u[2 * k + parity] += moves[k]
        largest[k] = max(largest[k], fabs(moves[k]))
    return 0


def sweep(
    double[:, ::1] u, const double[:, ::1] f, const double[:, ::1] w, double weight, double q, double r, double c,
    double omega,
):
    """Move each pixel ω times the way to where its datum and its springs balance. Return the largest move."""
    cdef Py_ssize_t height = u.shape[0], n = u.shape[1], color, y, t, k
    cdef int threads = threads_for(1.0 * height * n)
    cdef Penalty g = Penalty(weight, q, r, c)
    cdef double[:, :, ::1] scratch = np.zeros((threads, 2, n // 2 + 8))
    cdef double largest = 0
    cdef Team team
    with nogil:
        for color in range(2):
            assemble(&team, threads)
            for y in prange(height, num_threads=team.threads, schedule="static"):
                t = threadid()
                relax_row(
                    g, omega, n, (y + color) % 2, n * (y > 0), n * (y + 1 < height), &u[y, 0], &f[y, 0], &w[y, 0],
                    &scratch[t, 0, 0], &scratch[t, 1, 0],
                )
                check_in(&team)
            dismiss(&team)
    for t in range(threads):
        for k in range(scratch.shape[2]):
            largest = max(largest, scratch[t, 1, k])
    return largest
