"""The weak string, exactly.

Why it is fast: the reference keeps every start of the last piece that is cheaper than a fresh tear, so a long piece
takes quadratic time. But a string forgets: after some smoothing lengths, the parabolas of old starts have one shape
and differ only in cost. Here a start is also dropped once the best one lies below it wherever it beats a fresh tear.
Few survive, and the time is linear. They are stored as three arrays, so a sample updates them in one vector loop.

On a stiff string along a smooth slope, though, each start is the best for some future, and thousands survive. Most
cannot lead during the next block of samples. They sleep through it, and then cross the whole block in one step.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_out, hot, i32_out

cdef enum:
    SHORTEST_BLOCK = 8
    CROWD = 64  # fewer starts than this all stay awake
    UPDATES_BETWEEN_SIGNALS = 1 << 24


cdef struct Parabola:
    double cost, precision, mean


cdef struct Starts:
    # The parabolas of the starts that are still alive, oldest first.
    double* cost
    double* precision
    double* mean
    int32_t* sample


cdef struct Block:
    # What some samples and springs do to any parabola. If the string enters at x, they charge `entry` for it, and it
    # leaves at offset + carry·x, on a spring whose stiffness is 1/slack.
    Parabola entry
    double offset, carry, slack


cdef inline Parabola parabola(Starts live, Py_ssize_t k) noexcept nogil:
    return Parabola(live.cost[k], live.precision[k], live.mean[k])


cdef inline void store(Starts live, Py_ssize_t k, Parabola p) noexcept nogil:
    live.cost[k], live.precision[k], live.mean[k] = p.cost, p.precision, p.mean


cdef inline Parabola add_sample(Parabola p, double f, double w) noexcept nogil:
    cdef double share = w / (p.precision + w) if w > 0 else 0, miss = f - p.mean
    return Parabola(p.cost + 0.5 * p.precision * share * miss * miss, p.precision + w, p.mean + share * miss)


cdef inline Parabola cross_spring(Parabola p, double weight) noexcept nogil:
    return Parabola(p.cost, p.precision * weight / (p.precision + weight), p.mean)


cdef inline Block summarize(Py_ssize_t n, const double* f, const double* w, double weight) noexcept nogil:
    cdef Block b = Block(Parabola(0, 0, 0), 0, 1, 0)
    cdef Py_ssize_t i
    cdef double kept
    for i in range(n):
        b.entry = add_sample(cross_spring(b.entry, weight), f[n - 1 - i], w[n - 1 - i])
        kept = 1 / (1 + w[i] * b.slack)
        b.offset += w[i] * b.slack * kept * (f[i] - b.offset)
        b.carry, b.slack = kept * b.carry, kept * b.slack + 1 / weight
    return b


cdef inline Parabola cross_block(Parabola p, Block b) noexcept nogil:
    p = add_sample(p, b.entry.mean, b.entry.precision)
    cdef double precision = p.precision / (b.carry * b.carry + b.slack * p.precision)
    return Parabola(p.cost + b.entry.cost, precision, b.offset + b.carry * p.mean)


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


cdef inline Py_ssize_t take_sample(
    Starts live, Py_ssize_t first, Py_ssize_t end, double f, double w, double weight, Py_ssize_t best
) noexcept nogil:
    # Update the parabolas from `first` to `end`. Returns the place of the cheapest among them and `best`.
    cdef Py_ssize_t k
    for k in range(first, end):
        store(live, k, cross_spring(add_sample(parabola(live, k), f, w), weight))
    cdef double lowest = live.cost[best]
    for k in range(first, end):
        best = k if live.cost[k] < lowest else best
        lowest = min(live.cost[k], lowest)
    return best


cdef inline (Py_ssize_t, Py_ssize_t) put_to_sleep(
    Starts live, Py_ssize_t count, Py_ssize_t best, Block b
) noexcept nogil:
    # Costs only grow, so what is dearer now than the leader will be after the block cannot lead in it.
    # Takes those across, and returns the range that stays awake.
    cdef double bound = cross_block(parabola(live, best), b).cost
    cdef Py_ssize_t k, first = 0, end = count
    while first < best and live.cost[first] > bound:
        first += 1
    while end - 1 > best and live.cost[end - 1] > bound:
        end -= 1
    for k in range(first):
        store(live, k, cross_block(parabola(live, k), b))
    for k in range(end, count):
        store(live, k, cross_block(parabola(live, k), b))
    return first, end


cdef inline Py_ssize_t prune(Starts live, Py_ssize_t count, Py_ssize_t* best, double torn, double top) noexcept nogil:
    cdef Parabola p, leader = parabola(live, best[0])
    cdef Py_ssize_t k, kept = 0, place = best[0]
    for k in range(count):
        p, live.sample[kept] = parabola(live, k), live.sample[k]
        store(live, kept, p)
        if k == place:
            best[0] = kept
        kept += k == place or can_win(p, leader, torn, top)
    return kept


cdef struct Search:
    Py_ssize_t done, count, best, block  # samples taken; live starts; the cheapest; the length of the next block
    double torn, top


cdef hot advance(
    Search* s, Starts live, Py_ssize_t n, const double* f, const double* w, double weight, double line_cost,
    i32_out best_starts,
) noexcept nogil:
    # Take blocks of samples until it is time to look for a signal.
    cdef Py_ssize_t i, length, first, end, old, updates = 0
    while s.done < n and updates < UPDATES_BETWEEN_SIGNALS:
        length, old, first, end = min(s.block, n - s.done), s.count, 0, s.count
        if old >= CROWD:
            first, end = put_to_sleep(live, old, s.best, summarize(length, f + s.done, w + s.done, weight))
        for i in range(s.done, s.done + length):
            store(live, s.count, Parabola(s.torn, 0, 0))
            live.sample[s.count] = i
            s.count += 1
            s.best = take_sample(live, first, s.count if end == old else end, f[i], w[i], weight, first)
            if end < old:  # the sleepers lie between the old starts that are awake and the new ones
                s.best = take_sample(live, old, s.count, f[i], w[i], weight, s.best)
            best_starts[i], s.torn = live.sample[s.best], live.cost[s.best] + line_cost
        s.done, updates = s.done + length, updates + s.count + length * (end - first + length)
        s.count = prune(live, s.count, &s.best, s.torn, s.top)
        # A longer block wakes more starts. Aim to spend as much on those as on the sleepers.
        s.block = max(<Py_ssize_t>SHORTEST_BLOCK, (s.block + 8 * (old - end + first) // (end - first + s.block)) // 2)
    return 0


cdef void smooth_piece(
    Py_ssize_t n, const double* f, const double* w, double weight, f64_out u, f64_out precisions
) noexcept nogil:
    cdef Parabola p = Parabola(0, 0, 0)
    cdef Py_ssize_t i
    for i in range(n):
        p = add_sample(cross_spring(p, weight), f[i], w[i])
        precisions[i], u[i] = p.precision, p.mean
    for i in range(n - 2, -1, -1):
        u[i] += weight / (weight + precisions[i]) * (u[i + 1] - u[i])


def solve(const double[::1] f, const double[::1] w, double weight, double line_cost):
    """The u that minimizes ½ Σ w (u − f)² + Σ min(½λ(u[i+1] − u[i])², α), for f ≥ 0."""
    cdef Py_ssize_t n = f.shape[0], start, end = n
    cdef Search search = Search(0, 0, 0, SHORTEST_BLOCK, 0, np.max(f))
    cdef double[:, ::1] parabolas = np.empty((3, n))  # mostly, only the first few are ever touched
    cdef int32_t[::1] starts = np.empty(n, np.int32), best_starts = np.empty(n, np.int32)
    cdef Starts live = Starts(&parabolas[0, 0], &parabolas[1, 0], &parabolas[2, 0], &starts[0])
    result = np.empty(n)
    cdef double[::1] u = result
    with nogil:
        while search.done < n:
            advance(&search, live, n, &f[0], &w[0], weight, line_cost, &best_starts[0])
            check_signals()
        while end > 0:
            start = best_starts[end - 1]
            smooth_piece(end - start, &f[start], &w[start], weight, &u[start], live.precision)
            end = start
    return result
