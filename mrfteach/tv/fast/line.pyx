"""TV on a line, exactly and in linear time.

Why it is fast: the answer is a staircase. Each new sample narrows the interval of levels that the current stair could
have, and when it is empty the stair ends at the sample that set its tighter side (the taut string, as in Condat's
method). Narrowing is a min and a max, so unpredictable branches come with each stair, not with each sample.

The samples after that end are read again, though only for one side of the interval, and the certificate follows
close behind, while they are still in the cache.

Under a small weight nearly every sample ends a stair. But a stair depends only on where it starts and on whether it
was reached from below. So a vector loop tabulates the short stairs for every start, and the scan just follows links.

Reading again, on smooth data, would take quadratic time. Once the scan has spent its budget, or if the data weights
differ, the reference's message passing takes over, with its knots in a double-ended queue (Johnson's method): each
sample adds two knots, and each knot leaves once.
"""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from mrfteach._core.fast.reductions cimport sum_of
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot, i32_out

cdef enum:
    GROUP = 4
    GROUPS = 32
    BLOCK = GROUPS * GROUP  # samples certified together
    FILL = 32
    STRETCH = 1 << 13  # samples scanned before the certificate catches up
    SIGNAL_MASK = (1 << 20) - 1
    TABULATED = 4096
    SHORT = 4  # a stair is short if this many further samples show where it ends
    STARTS = 256  # the length of a table of short stairs

cdef double[TABULATED] reciprocals = 1 / np.arange(1, TABULATED + 1)


cdef struct Stair:
    Py_ssize_t last, scanned
    double level, dual  # the dual after the stair: λ if the next is higher, −λ if lower


cdef struct Knot:
    double x, slope, intercept  # what the derivative's line gains on passing x from the left


cdef struct Interval:
    # The levels that a stair could have, less its first datum, after `count` samples; and the samples that bound them.
    double floor, ceiling, total
    Py_ssize_t floor_at, ceiling_at, count


cdef struct Table:
    # Entry i is the stair that starts at sample i after a fall, and entry STARTS + i the one after a rise.
    double[2 * STARTS] levels
    int32_t[2 * STARTS] links  # the entry of the next stair; −1 if this one is not short


cdef struct Proof:
    # The certificate of the first `done` samples. Each place in a block has its own sums, so that they vectorize.
    Py_ssize_t done
    double weight, span, dual
    double[BLOCK] energy, gap


cdef inline Interval reread(const double* f, Py_ssize_t count, double weight, double dual) noexcept nogil:
    # The previous stair could have gone on through all but the last of these samples. If it rose, the last sets the
    # floor, and only the ceiling has to be looked for; and the other way round if it fell.
    cdef double sign = copysign(1, dual), total = 0, near = 0, far, bound
    cdef Py_ssize_t k, near_at = 0
    for k in range(1, count):
        total += f[k] - f[0]
        bound = total * (sign * reciprocals[k])
        near_at = k if bound <= near else near_at
        near = min(bound, near)
    far = (total - 2 * dual) * reciprocals[count - 1]
    if dual > 0:
        return Interval(far, near, total - dual, count - 1, near_at, count)
    return Interval(-near, far, total - dual, near_at, count - 1, count)


cdef inline Stair next_stair(const double* f, Py_ssize_t n, double weight, Stair previous) noexcept nogil:
    # A stair at f[0] + d over m samples leaves the dual at m·d − total, which must stay within ±λ and end at 0.
    cdef double dual = previous.dual, share, lower, upper
    cdef Py_ssize_t seen = previous.scanned - previous.last - 1
    cdef Interval d = Interval(-dual - weight, -dual + weight, -dual, 0, 0, 1)
    cdef bint rises
    if n == 1:
        return Stair(0, 1, f[0] - dual, 0)
    if 4 <= seen < min(n, TABULATED):
        d = reread(f, seen, weight, dual)
    while d.floor <= d.ceiling and d.count < n - 1:
        d.total += f[d.count] - f[0]
        share = reciprocals[d.count] if d.count < TABULATED else 1.0 / (d.count + 1)
        lower, upper = (d.total - weight) * share, (d.total + weight) * share
        d.floor_at = d.count if lower >= d.floor else d.floor_at
        d.ceiling_at = d.count if upper <= d.ceiling else d.ceiling_at
        d.floor, d.ceiling = max(lower, d.floor), min(upper, d.ceiling)
        d.count += 1
    rises = d.floor_at > d.ceiling_at
    if d.floor <= d.ceiling:
        lower = (d.total + (f[n - 1] - f[0])) / n
        if d.floor <= lower <= d.ceiling:
            return Stair(n - 1, n, f[0] + lower, 0)
        rises, d.count = lower > d.ceiling, n
    cdef double[2] levels = [d.floor, d.ceiling]
    cdef double[2] duals = [-weight, weight]
    return Stair(d.ceiling_at if rises else d.floor_at, d.count, f[0] + levels[rises], duals[rises])


cdef hot tabulate(f64_in f, double weight, double dual, f64_out levels, i32_out links) noexcept nogil:
    # `next_stair` for every start, in vector loops: each takes in one more sample, unless the interval is empty.
    cdef Py_ssize_t i, k
    cdef double[STARTS] floors, ceilings, totals, floors_at, ceilings_at
    cdef double share, slack, lower, upper, link
    for i in range(STARTS):
        floors[i], ceilings[i], totals[i], floors_at[i], ceilings_at[i] = -dual - weight, -dual + weight, -dual, 0, 0
    for k in range(1, SHORT + 1):
        share = 1.0 / (k + 1)
        for i in range(STARTS):
            totals[i] += f[i + k] - f[i]
            slack = weight if floors[i] <= ceilings[i] else INFINITY
            lower, upper = (totals[i] - slack) * share, (totals[i] + slack) * share
            floors_at[i] = max(floors_at[i], <double>k if lower >= floors[i] else 0.0)
            ceilings_at[i] = max(ceilings_at[i], <double>k if upper <= ceilings[i] else 0.0)
            floors[i], ceilings[i] = max(lower, floors[i]), min(upper, ceilings[i])
    for i in range(STARTS):
        lower, upper = floors[i], ceilings[i]
        levels[i] = f[i] + (upper if floors_at[i] > ceilings_at[i] else lower)
        link = min(floors_at[i], ceilings_at[i]) + (STARTS + 1.0 if floors_at[i] > ceilings_at[i] else 1.0)
        links[i] = (<int32_t>i + <int32_t>link) | -<int32_t>(lower <= upper)
    for i in range(STARTS - SHORT, STARTS):  # these could link past the table
        links[i] = -1
    return 0


cdef inline size_t follow(const Table* table, size_t entry, f64_out u) noexcept nogil:
    # Write short stairs for as long as they last, and return the entry at which they stop.
    cdef Py_ssize_t k
    while table.links[entry] >= 0:
        for k in range(SHORT):
            u[entry % STARTS + k] = table.levels[entry]
        entry = table.links[entry]
    return entry


cdef hot scan(f64_in f, f64_out u, Py_ssize_t n, double weight, Stair* reached) noexcept nogil:
    # Go on from reached.last, for a stretch. Returns whether the budget is spent.
    cdef Py_ssize_t start = reached.last + 1, scanned = reached.scanned, pause = scanned + STRETCH, k
    cdef Py_ssize_t origin = start - STARTS  # where the table begins; there is none yet
    cdef Py_ssize_t streak = 0  # rises with short stairs and falls with long ones
    cdef Stair stair = Stair(0, 0, 0, reached.dual)
    cdef Table table
    cdef size_t entry
    while start < n and scanned < pause and scanned < 2 * n + 6 * start:
        if streak >= 8 and start >= origin + STARTS - SHORT and start + STARTS + SHORT < n:
            origin = start
            tabulate(f + origin, weight, -weight, table.levels, table.links)
            tabulate(f + origin, weight, weight, table.levels + STARTS, table.links + STARTS)
        if start < origin + STARTS:
            entry = follow(&table, start - origin + STARTS * (stair.dual > 0), u + origin)
            k = origin + entry % STARTS - start
            start, scanned, streak = start + k, scanned + k, min(streak + k, 32)
            stair = Stair(0, 0, 0, weight if entry >= STARTS else -weight)
        stair = next_stair(f + start, n - start, weight, stair)
        if stair.last < FILL and start + FILL <= n:
            for k in range(FILL):  # a few stores, and no loop to mispredict; the next stair overwrites the excess
                u[start + k] = stair.level
        else:
            for k in range(stair.last + 1):
                u[start + k] = stair.level
        start += stair.last + 1
        scanned += stair.scanned
        streak = min(max(streak + SHORT + 2 - stair.scanned, -32), 32)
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


cdef inline void running_duals(f64_in keeps, f64_in gains, f64_out p) noexcept nogil:
    # p[k + 1] = keeps[k]·p[k] + gains[k]. Only one step for each group waits for the one before; the rest are vectors.
    cdef double[GROUPS] kept, gained, entering
    cdef double running = p[0], keep, gain
    cdef Py_ssize_t g, k
    for g in range(GROUPS):
        keep, gain = keeps[g * GROUP], gains[g * GROUP]
        for k in range(1, GROUP):
            keep, gain = keeps[g * GROUP + k] * keep, keeps[g * GROUP + k] * gain + gains[g * GROUP + k]
        kept[g], gained[g] = keep, gain
    for g in range(GROUPS):
        entering[g], running = running, kept[g] * running + gained[g]
    for g in range(GROUPS):
        running = entering[g]
        for k in range(GROUP):
            p[g * GROUP + k + 1] = running = keeps[g * GROUP + k] * running + gains[g * GROUP + k]


cdef inline void certify_block(Py_ssize_t count, bint ends, f64_in f, f64_in w, f64_in u, Proof* proof) noexcept nogil:
    # The dual restarts at a clear jump by a multiplication, not a branch. A `w` of NULL stands for ones.
    cdef double[BLOCK] keeps, gains
    cdef double[BLOCK + 1] p
    cdef double jump, pull, dual, excess, loss, weight = proof.weight, span = proof.span, unclear = 1e-6 * weight
    cdef Py_ssize_t k, edges = count - ends
    for k in range(edges):
        jump, pull = u[k + 1] - u[k], (w[k] if w else 1) * (u[k] - f[k])
        keeps[k] = 1.0 if fabs(jump) <= unclear else 0.0
        gains[k] = pull if fabs(jump) <= unclear else copysign(weight, jump)
    for k in range(edges, BLOCK):
        keeps[k] = gains[k] = 0
    p[0] = proof.dual
    running_duals(keeps, gains, p)
    proof.dual = p[count]
    for k in range(count):
        jump, pull = u[k + 1] - u[k] if k < edges else 0, (w[k] if w else 1) * (u[k] - f[k])
        dual = min(max(p[k + 1], -weight), weight)
        excess = fabs(pull - (dual - min(max(p[k], -weight), weight)))
        loss = excess * (min(0.5 * excess / w[k], span) if w else 0.5 * excess)
        proof.energy[k] += 0.5 * pull * (u[k] - f[k]) + weight * fabs(jump)
        proof.gap[k] += loss + jump * (copysign(weight, jump) - dual)


cdef hot certify_up_to(Py_ssize_t end, Py_ssize_t n, f64_in f, f64_in w, f64_in u, Proof* proof) noexcept nogil:
    cdef Py_ssize_t at = proof.done
    while not w and at + BLOCK <= min(end, n - 1):  # the usual block, in constants so that it is compiled on its own
        certify_block(BLOCK, False, f + at, NULL, u + at, proof)
        at += BLOCK
    while at < end:
        certify_block(min(BLOCK, n - at), at + BLOCK >= n, f + at, w + at if w else w, u + at, proof)
        at += BLOCK
    proof.done = at
    return 0


def solve(const double[::1] f, w, double weight):
    """The u that minimizes ½ Σ w (u − f)² + λ Σ |u[i+1] − u[i]| for w > 0, its energy, and its duality gap."""
    cdef Py_ssize_t n = f.shape[0], start, stretches = 0
    cdef Stair reached = Stair(-1, 0, 0, 0)
    result = np.empty(n)
    cdef double[::1] u = result
    cdef const double[::1] weights
    cdef const double* unequal = NULL
    cdef double scale = w if isinstance(w, float) else 1
    cdef Proof proof
    memset(&proof, 0, sizeof(proof))
    proof.weight = weight = weight / scale
    if isinstance(w, float):
        w = 1.0
        with nogil:
            while not scan(&f[0], &u[0], n, weight, &reached) and reached.last < n - 1:
                certify_up_to(reached.last // BLOCK * BLOCK, n, &f[0], NULL, &u[0], &proof)
                stretches += 1
                if stretches % 256 == 0:
                    check_signals()
    else:
        weights, proof.span = w, np.ptp(f)
        unequal = &weights[0]
    if reached.last < n - 1:
        start = reached.last + 1
        pass_messages(f[start:], np.broadcast_to(w, n - start), weight, reached.dual, u[start:])
    with nogil:
        while proof.done < n:
            certify_up_to(min(proof.done + SIGNAL_MASK, n), n, &f[0], unequal, &u[0], &proof)
            check_signals()
    return result, scale * sum_of(proof.energy, BLOCK), scale * sum_of(proof.gap, BLOCK)
