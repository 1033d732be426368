"""The primal-dual iteration for TV, with the reference's iterates.

Why it is fast: an iteration does a dozen operations on six arrays, so done one at a time it only waits for memory.
But a row depends on just the rows next to it. So all the iterations of a call travel down the picture together as a
wave, each one row behind the last, and a row gets all its updates while it is in the cache.

Threads take bands of rows as they come free, so a slow core holds nobody up. A band's wave narrows by a row at each
side for each iteration, so it needs nothing from other bands; the wedges left between them are filled in afterwards.
Every pixel sees the same arithmetic in any case.
"""

import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t

from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot

cdef extern from "<math.h>" nogil:
    float sqrtf(float x)

cdef enum:
    ROWS_PER_SUM = 32  # partial sums are cut by this, not by thread, so that totals are the same on any number


cdef struct Problem:
    Py_ssize_t height, width, size  # the channels' rows follow each other; `size` counts the pixels of all
    const double* w  # NULL if every pixel has `uniform`
    double uniform, weight
    bint isotropic


cdef struct Pair:
    double x, y


cdef Problem describe(shape, w, double weight, bint isotropic):
    cdef Problem m = Problem(shape[1], shape[2], shape[0] * shape[1] * shape[2], NULL, 0, weight, isotropic)
    cdef const double[:, :, ::1] weights
    if isinstance(w, float):
        m.uniform = w
    else:
        weights = w
        m.w = &weights[0, 0, 0]
    return m


cdef inline floating clip(floating x, floating low, floating high) noexcept nogil:
    return min(max(x, low), high)


cdef inline void descend_pixel(
    floating* r, floating* ahead, floating push, floating shrink, floating rho
) noexcept nogil:
    cdef floating change = (r[0] + push) * shrink - r[0]
    ahead[0] = r[0] + (change + change)
    r[0] += rho * change


cdef inline void descend_row(
    Py_ssize_t n, bint topmost, floating* r, floating* ahead, const floating* px, const floating* py,
    const floating* py_above, f64_in w, double uniform, floating tau, floating rho,
) noexcept nogil:
    # px[−1] is the last of the row before, which is always 0, so only the topmost row needs a scalar start.
    cdef Py_ssize_t j
    cdef floating shrink = 1 / (1 + tau * (w[0] if w else uniform))
    if topmost:
        descend_pixel(r, ahead, tau * (px[0] + py[0]), shrink, rho)
    for j in range(topmost, n):
        if w:
            shrink = 1 / (1 + tau * w[j])
        descend_pixel(r + j, ahead + j, tau * ((px[j] - px[j - 1]) + (py[j] - py_above[j])), shrink, rho)


cdef inline void climb_row(
    Py_ssize_t n, Py_ssize_t down, floating* px, floating* py, const floating* fx, const floating* fy,
    const floating* ahead, floating weight, bint isotropic, floating sigma, floating rho,
) noexcept nogil:
    # `down` is the distance to the pixel below: 0 in the last row, which makes that difference vanish.
    # Other rows mask their last step to the right, which is cheaper than a loop with a ragged end.
    cdef int32_t j, last = n - 1
    cdef floating x, y, scale
    for j in range(<int32_t>(n if down else last)):
        x = px[j] + (sigma if j < last else <floating>0) * (fx[j] + (ahead[j + 1] - ahead[j]))
        y = py[j] + sigma * (fy[j] + (ahead[j + down] - ahead[j]))
        if isotropic:
            scale = sqrtf(x * x + y * y) if floating is float else sqrt(x * x + y * y)
            scale = weight / max(weight, scale)
            x, y = x * scale, y * scale
        else:
            x, y = clip(x, -weight, weight), clip(y, -weight, weight)
        px[j] += rho * (x - px[j])
        py[j] += rho * (y - py[j])


cdef hot wave(
    Problem m, const floating* fx, floating* state, const double[:, ::1] steps, Py_ssize_t top, Py_ssize_t bottom,
    int top_moves, int bottom_moves,
) noexcept nogil:
    # Iteration t descends in the rows from top + t·top_moves up to bottom + t·bottom_moves. A row climbs after the
    # row below it has descended, so on a side that moves up the climbs lie one row higher.
    cdef Py_ssize_t front, t, i, at, down, first, end, n = m.width, count = steps.shape[0]
    cdef const floating* fy = fx + m.size
    cdef floating* px = state
    cdef floating* py = state + m.size
    cdef floating* r = state + 2 * m.size
    cdef floating* ahead = state + 3 * m.size
    cdef floating tau, sigma, rho, weight = m.weight
    for front in range(top - 1, bottom + 2 * count):
        for t in range(count):
            i, first, end = front - t, top + t * top_moves, bottom + t * bottom_moves
            at, tau, sigma, rho = i * n, steps[t, 0], 0.125 / steps[t, 0], steps[t, 1]
            if first <= i < end:  # a channel's last row of py is always 0, and so stands in above a first row
                descend_row(
                    n, i == 0, r + at, ahead + at, px + at, py + at, py + (at if i else m.size) - n,
                    m.w + at if m.w else NULL, m.uniform, tau, rho,
                )
            if first - (top_moves < 0) <= i - 1 < end - (bottom_moves < 0):
                at, down = at - n, n if i % m.height else 0
                if m.isotropic:  # a constant, so that each form gets a loop of its own
                    climb_row(n, down, px + at, py + at, fx + at, fy + at, ahead + at, weight, True, sigma, rho)
                else:
                    climb_row(n, down, px + at, py + at, fx + at, fy + at, ahead + at, weight, False, sigma, rho)
    return 0


def iterate(
    const floating[:, :, :, ::1] slopes, w, double weight, bint isotropic, floating[:, :, :, ::1] state,
    const double[:, ::1] steps,
):
    """Update the state, in its own precision, for each (τ, ρ) of `steps`."""
    cdef Problem m = describe((state.shape[1], state.shape[2], state.shape[3]), w, weight, isotropic)
    cdef Py_ssize_t rows = m.size // m.width, count = steps.shape[0], b, top
    cdef const floating* fx = &slopes[0, 0, 0, 0]
    cdef Team team
    assemble(&team, min(threads_for(0.5 * count * m.size), rows // (2 * count + 2)))
    cdef int threads = team.threads
    cdef Py_ssize_t bands = threads * max(1, rows // (threads * 6 * (count + 1))) if threads > 1 else 1
    with nogil:
        for b in prange(bands, num_threads=threads, schedule="dynamic"):
            top = b * rows // bands
            wave(m, fx, &state[0, 0, 0, 0], steps, top, (b + 1) * rows // bands, b > 0, -(b < bands - 1))
            check_in(&team)
        for b in prange(1, bands, num_threads=threads, schedule="dynamic"):
            top = b * rows // bands
            wave(m, fx, &state[0, 0, 0, 0], steps, top, top, -1, 1)
            check_in(&team)
    dismiss(&team)


cdef hot subtract_row(Py_ssize_t n, f64_in a, f64_in b, floating* difference) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        difference[j] = a[j] - b[j]
    return 0


def differentiate(const double[:, :, ::1] f, floating[:, :, :, ::1] slopes):
    """Set slopes = ∇f, in their own precision. They start as zeros."""
    cdef Py_ssize_t height = f.shape[1], rows = f.shape[0] * height, n = f.shape[2], i, c, y
    cdef Team team
    assemble(&team, threads_for(rows * n))
    for i in prange(rows, nogil=True, num_threads=team.threads, schedule="static"):
        c, y = i // height, i % height
        subtract_row(n - 1, &f[c, y, 0] + 1, &f[c, y, 0], &slopes[0, c, y, 0])
        subtract_row(n, &f[c, min(y + 1, height - 1), 0], &f[c, y, 0], &slopes[1, c, y, 0])
        check_in(&team)
    dismiss(&team)


cdef hot compose_row(Py_ssize_t n, f64_in f, const floating* r, double low, double high, f64_out u) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        u[j] = clip(f[j] + r[j], low, high)
    return 0


def compose(const double[:, :, ::1] f, const floating[:, :, ::1] r, const double[:, ::1] bounds, double[:, :, ::1] u):
    """Set u = f + r, clipped to each channel's range of data."""
    cdef Py_ssize_t rows = f.shape[0] * f.shape[1], n = f.shape[2], i, c, y
    cdef Team team
    assemble(&team, threads_for(0.5 * rows * n))
    for i in prange(rows, nogil=True, num_threads=team.threads, schedule="guided"):
        c, y = i // f.shape[1], i % f.shape[1]
        compose_row(n, &f[c, y, 0], &r[c, y, 0], bounds[0, c], bounds[1, c], &u[c, y, 0])
        check_in(&team)
    dismiss(&team)


cdef inline Pair pixel_terms(
    Problem m, double f, double w, double u, Pair slope, Pair p, double flow, Pair bounds
) noexcept nogil:
    # One pixel's share of the energy and of the gap. Where w = 0 the division gives ±inf, an end of the range.
    cdef double length = sqrt(slope.x * slope.x + slope.y * slope.y) if m.isotropic else fabs(slope.x) + fabs(slope.y)
    cdef double r = u - f, s = clip(flow / (w if flow != 0 else 1), bounds.x - f, bounds.y - f)
    cdef double slack = m.weight * length - (p.x * slope.x + p.y * slope.y)
    return Pair(0.5 * w * r * r + m.weight * length, slack + (r - s) * (0.5 * w * (r + s) - flow))


cdef hot certify_row(
    Problem m, Py_ssize_t down, f64_in f, f64_in w, f64_in u, const floating* px, const floating* py,
    const floating* py_above, Pair bounds, f64_out energy, f64_out gap,
) noexcept nogil:
    # Each column has its own running sums, so the loop vectorizes without reordering any addition.
    cdef Py_ssize_t j, n = m.width
    cdef Pair terms, slope
    cdef double flow
    for j in range(1, n - 1):
        slope = Pair(u[j + 1] - u[j], u[j + down] - u[j])
        flow = (<double>px[j] - px[j - 1]) + (<double>py[j] - py_above[j])
        terms = pixel_terms(m, f[j], w[j], u[j], slope, Pair(px[j], py[j]), flow, bounds)
        energy[j] += terms.x
        gap[j] += terms.y
    j = 0
    while j < n:  # the first and last columns
        slope = Pair(u[min(j + 1, n - 1)] - u[j], u[j + down] - u[j])
        flow = (<double>px[j] - (px[j - 1] if j else 0)) + (<double>py[j] - py_above[j])
        terms = pixel_terms(m, f[j], w[j], u[j], slope, Pair(px[j], py[j]), flow, bounds)
        energy[j] += terms.x
        gap[j] += terms.y
        j += max(n - 1, 1)
    return 0


def certify(
    const double[:, :, ::1] f, w, double weight, bint isotropic, const double[:, :, ::1] u,
    const floating[:, :, :, ::1] p, const double[:, ::1] bounds,
):
    """The energy of u and its duality gap with p, in double precision."""
    cdef Problem m = describe((f.shape[0], f.shape[1], f.shape[2]), w, weight, isotropic)
    cdef Py_ssize_t rows = m.size // m.width, n = m.width, block, i, c, y
    cdef const double[::1] uniform = np.full(n, m.uniform)
    totals = np.zeros((2, (rows + ROWS_PER_SUM - 1) // ROWS_PER_SUM, n))
    cdef double[:, :, ::1] sums = totals
    cdef Team team
    assemble(&team, threads_for(m.size))
    for block in prange(sums.shape[1], nogil=True, num_threads=team.threads, schedule="dynamic"):
        for i in range(block * ROWS_PER_SUM, min(rows, (block + 1) * ROWS_PER_SUM)):
            c, y = i // m.height, i % m.height
            certify_row(
                m, n if y + 1 < m.height else 0, &f[c, y, 0], m.w + i * n if m.w else &uniform[0], &u[c, y, 0],
                &p[0, c, y, 0], &p[1, c, y, 0], &p[1, c, (y if y else m.height) - 1, 0],
                Pair(bounds[0, c], bounds[1, c]), &sums[0, block, 0], &sums[1, block, 0],
            )
        check_in(&team)
    dismiss(&team)
    return tuple(totals.sum(axis=(1, 2)).tolist())
