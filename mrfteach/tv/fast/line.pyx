"""TV on a line, exactly and in linear time.

Why it is fast: the answer is a staircase. Each new sample narrows the interval of levels that the current stair could
have, and when it is empty the stair ends at the sample that set its tighter side (the taut string, as in Condat's
method). Narrowing is a min and a max, so the only branch that the processor cannot predict comes once a stair.

That scan reads samples again after each stair, which on smooth data would take quadratic time. Once it has spent
its budget, or if the data weights differ, the reference's message passing takes over, with its knots in a
double-ended queue (Johnson's method): each sample adds two knots, and each knot leaves once.
"""

import numpy as np

from libc.math cimport copysign, fabs

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot

cdef enum:
    BLOCK = 64
    SIGNAL_MASK = (1 << 22) - 1


cdef struct Stair:
    Py_ssize_t last, scanned
    double level, dual  # the dual after the stair: λ if the next is higher, −λ if lower


cdef struct Knot:
    double x, slope, intercept  # what the derivative's line gains on passing x from the left


cdef inline Stair next_stair(const double* f, Py_ssize_t n, double weight, double dual) noexcept nogil:
    # A stair at f[0] + d over m samples leaves the dual at m·d − total, which must stay within ±λ and end at 0.
    cdef double total = -dual, floor = total - weight, ceiling = total + weight, length = 1, share, lower, upper
    cdef Py_ssize_t k = 1, floor_at = 0, ceiling_at = 0
    cdef bint rises
    if n == 1:
        return Stair(0, 1, f[0] + total, 0)
    if fabs(f[1] - f[0] + dual) > 3 * weight:  # a stair of one sample, the usual kind under a small weight
        dual = copysign(weight, f[1] - f[0])
        return Stair(0, 1, f[0] + (total + dual), dual)
    while k < n - 1:
        total += f[k] - f[0]
        length += 1
        share = 1 / length
        lower, upper = (total - weight) * share, (total + weight) * share
        floor_at = k if lower >= floor else floor_at
        ceiling_at = k if upper <= ceiling else ceiling_at
        floor, ceiling = max(lower, floor), min(upper, ceiling)
        k += 1
        if floor > ceiling:
            rises = floor_at > ceiling_at
            break
    else:
        lower = (total + (f[k] - f[0])) / n
        if floor <= lower <= ceiling:
            return Stair(k, n, f[0] + lower, 0)
        rises = lower > ceiling
    cdef double[2] levels = [floor, ceiling]
    return Stair(ceiling_at if rises else floor_at, k, f[0] + levels[rises], (2 * rises - 1) * weight)


cdef hot scan(f64_in f, f64_out u, Py_ssize_t n, double weight, Stair* reached) noexcept nogil:
    # Go on from reached.last, for some milliseconds. Returns whether the budget is spent.
    cdef Py_ssize_t start = reached.last + 1, scanned = reached.scanned, pause = scanned + SIGNAL_MASK, k
    cdef Stair stair = reached[0]
    while start < n and scanned < pause and scanned < 2 * n + 6 * start:
        stair = next_stair(f + start, n - start, weight, stair.dual)
        if stair.last < 8 and start + 8 <= n:
            for k in range(8):  # one store, and no loop to mispredict; the next stair overwrites the excess
                u[start + k] = stair.level
        else:
            for k in range(stair.last + 1):
                u[start + k] = stair.level
        start += stair.last + 1
        scanned += stair.scanned
    reached[0] = Stair(start - 1, scanned, stair.level, stair.dual)
    return scanned >= 2 * n + 6 * start


cdef int pass_messages(const double[::1] f, const double[:] w, double weight, double dual, double[::1] u) except -1:
    cdef Py_ssize_t n = f.shape[0], i, first = n, last = n - 1
    cdef double[:, ::1] storage = np.empty((2 * n + 1, 3))  # only the pages that the queue visits are ever touched
    cdef Knot* knots = <Knot*>&storage[0, 0]
    cdef double[::1] high = np.empty(n)
    cdef double left = dual, right = dual, slope, intercept, target, pull, x = 0
    with nogil:
        for i in range(n):
            if i & SIGNAL_MASK == SIGNAL_MASK:
                check_signals()
            # Walk in from the left to where the derivative is −λ; after the last sample, to where it is 0.
            pull, target = w[i] * (f[i] - f[0]), -weight if i < n - 1 else 0
            slope, intercept = w[i], left - pull - target
            while first <= last and slope * knots[first].x + intercept < 0:
                slope, intercept = max(slope + knots[first].slope, w[i]), intercept + knots[first].intercept
                first += 1
            first -= 1
            u[i] = x = -intercept / slope
            knots[first] = Knot(x, slope, intercept)
            # And from the right to where it is λ.
            slope, intercept = w[i], right - pull - weight
            while first < last and slope * knots[last].x + intercept > 0:
                slope, intercept = max(slope - knots[last].slope, w[i]), intercept - knots[last].intercept
                last -= 1
            last += 1
            high[i] = -intercept / slope
            knots[last] = Knot(high[i], -slope, -intercept)
            left, right = -weight, weight
        for i in range(n - 1, -1, -1):
            x = max(min(x, high[i]), u[i])
            u[i] = f[0] + x
    return 0


def solve(const double[::1] f, w, double weight):
    """The u that minimizes ½ Σ w (u − f)² + λ Σ |u[i+1] − u[i]|, for w > 0."""
    cdef Py_ssize_t n = f.shape[0], start
    cdef Stair reached = Stair(-1, 0, 0, 0)
    result = np.empty(n)
    cdef double[::1] u = result
    if isinstance(w, float):
        weight, w = weight / w, 1.0
        with nogil:
            while not scan(&f[0], &u[0], n, weight, &reached) and reached.last < n - 1:
                check_signals()
    start = reached.last + 1
    if start < n:
        pass_messages(f[start:], np.broadcast_to(w, n - start), weight, reached.dual, u[start:])
    return result


cdef inline void running_duals(Py_ssize_t count, f64_in keeps, f64_in gains, f64_out p) noexcept nogil:
    # p[k + 1] = keeps[k]·p[k] + gains[k], two at a time, which halves the chain of operations that wait for each other.
    cdef double running = p[0]
    cdef Py_ssize_t k
    for k in range(0, count - 1, 2):
        p[k + 1] = keeps[k] * running + gains[k]
        p[k + 2] = running = (keeps[k + 1] * keeps[k]) * running + (keeps[k + 1] * gains[k] + gains[k + 1])
    if count % 2:
        p[count] = keeps[count - 1] * running + gains[count - 1]


cdef inline void certify_block(
    Py_ssize_t count, bint ends, f64_in f, f64_in w, f64_in u, double weight, double* carried, f64_out energy,
    f64_out gap,
) noexcept nogil:
    # The dual restarts at a jump by a multiplication, not a branch. A `w` of NULL stands for ones.
    cdef double[BLOCK] keeps, gains
    cdef double[BLOCK + 1] p
    cdef double jump, pull, excess
    cdef Py_ssize_t k, edges = count - ends
    for k in range(edges):
        jump, pull = u[k + 1] - u[k], (w[k] if w else 1) * (u[k] - f[k])
        keeps[k] = 1.0 if jump == 0 else 0.0
        gains[k] = pull if jump == 0 else copysign(weight, jump)
        energy[k] += weight * fabs(jump)
    p[0], p[count] = carried[0], 0
    running_duals(edges, keeps, gains, p)
    carried[0] = p[count]
    for k in range(count):
        pull = (w[k] if w else 1) * (u[k] - f[k])
        excess = pull - (min(max(p[k + 1], -weight), weight) - min(max(p[k], -weight), weight))
        energy[k] += 0.5 * pull * (u[k] - f[k])
        gap[k] += 0.5 * excess * (excess / w[k] if w else excess)


cdef hot certify_line(
    Py_ssize_t n, f64_in f, f64_in w, f64_in u, double weight, f64_out energy, f64_out gap
) noexcept nogil:
    cdef Py_ssize_t at = 0
    cdef double carried = 0
    while not w and at + BLOCK < n:  # the usual block, given as constants so that it is compiled on its own
        certify_block(BLOCK, False, f + at, NULL, u + at, weight, &carried, energy, gap)
        at += BLOCK
    while at < n:
        certify_block(
            min(BLOCK, n - at), at + BLOCK >= n, f + at, w + at if w else w, u + at, weight, &carried, energy, gap
        )
        at += BLOCK
    return 0


def certify(const double[::1] f, w, double weight, const double[::1] u):
    """The energy of u and a duality gap."""
    cdef const double[::1] weights
    cdef const double* first_weight = NULL
    cdef double scale = 1
    if isinstance(w, float):
        scale = w
    else:
        weights = w
        first_weight = &weights[0]
    totals = np.zeros((2, BLOCK))
    cdef double[:, ::1] sums = totals
    with nogil:
        certify_line(f.shape[0], &f[0], first_weight, &u[0], weight / scale, &sums[0, 0], &sums[1, 0])
    return tuple((scale * totals.sum(axis=1)).tolist())
