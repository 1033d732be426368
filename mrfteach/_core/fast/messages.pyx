"""One message, fast.

- The receiver's labels are the vector lanes, and the table is read row by row, turned once if it points the other way.
- A soft-min over K² terms needs only K exponentials and K logarithms: between them it is a product with the table
  exp(−w·V/T), which is kept while the edges share it. The few sums that underflow are done again, in energies.
- Potts and truncated tables are constant outside a band, so all distant labels are one term. A wide linear band takes
  two running passes, and for minima a wide quadratic one takes the lower envelope of parabolas.
"""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, log, pow
from libc.stdint cimport uint8_t

from mrfteach._core.fast.elementary cimport vector_exp
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef enum:
    FEW_LABELS = 16  # up to here the whole table is a few vectors, and quicker than a band
    NARROW = 16  # up to this radius a vector pass for each diagonal is quicker than two scalar passes
    SCRATCH_ROWS = 6  # four for a band, two for `send`


cdef object aligned_rows(Py_ssize_t rows, Py_ssize_t k):
    # An empty array that starts on a cache line, so that no vector straddles two.
    room = np.empty(rows * k + 8)
    cdef double[::1] view = room
    cdef Py_ssize_t skip = (-<Py_ssize_t>&view[0] & 63) // 8
    return room[skip : skip + rows * k].reshape(rows, k)


cdef class Senders:
    """A `Sender` for each thread, and the memory that they point into."""

    def __init__(self, model, double temperature, int threads=1):
        cdef Py_ssize_t k = model.n_labels, area = (k * k + 7) // 8 * 8, thread, turn
        cdef bint uniform = model.uniform_weight is not None
        cdef const double[::1] pairwise = model.pairwise.reshape(-1)
        cdef const double[::1] weights = np.array([model.uniform_weight]) if uniform else model.edge_weights.ravel()
        cdef double[:, ::1] room = aligned_rows(threads, 4 * area + (SCRATCH_ROWS * k + 23) // 8 * 8)
        cdef uint8_t[::1] records = np.zeros(threads * sizeof(Sender), np.uint8)
        cdef Sender* sender
        self._arrays, self.each = [pairwise, weights, room, records], <Sender*>&records[0]
        for thread in range(threads):
            sender = &self.each[thread]
            sender.k, sender.temperature, sender.scratch = k, temperature, &room[thread, 4 * area]
            sender.pairwise = &pairwise[0] if pairwise.shape[0] else NULL
            sender.weights = &weights[0] if weights.shape[0] else NULL
            sender.table_step, sender.weight_step = k * k if model.pairwise.ndim == 3 else 0, not uniform
            for turn in range(2):
                sender.tables[turn].turned = &room[thread, 2 * turn * area]
                sender.tables[turn].factors = &room[thread, (2 * turn + 1) * area]
            if sender.table_step == 0 and (k > FEW_LABELS or (temperature > 0 and not uniform)):
                _recognize(sender)


cdef void _recognize(Sender* sender) noexcept nogil:
    # Find the table's form from its numbers, so that a scaled, shifted or self-made one is as fast as `mt.potts`.
    cdef Py_ssize_t k = sender.k, a, b, radius = k - 1
    cdef const double* table = sender.pairwise
    for a in range(k):
        for b in range(k):
            if table[a * k + b] != table[a - b if a > b else b - a] or not table[0] <= table[b] <= table[k - 1]:
                return
    while radius > 1 and table[radius - 1] == table[k - 1]:
        radius -= 1
    if k == 1 or table[0] == INFINITY:
        return
    sender.form, sender.radius, sender.slope = BAND, radius, table[1] - table[0]
    if radius > NARROW and _grows_as(sender, 1):
        sender.form = LINEAR
    elif radius > NARROW and _grows_as(sender, 2):
        sender.form = QUADRATIC


cdef bint _grows_as(const Sender* sender, int power) noexcept nogil:
    cdef Py_ssize_t d
    cdef double rise, cap = sender.pairwise[sender.radius] - sender.pairwise[0]
    for d in range(sender.radius + 1):
        rise = min(sender.slope * pow(d, power), cap)
        if not fabs(sender.pairwise[d] - sender.pairwise[0] - rise) <= 1e-15 * rise < INFINITY:
            return False
    return True


cdef hot _load_factors(const Sender* sender, Table* table) noexcept nogil:
    cdef Py_ssize_t i, count = sender.k * sender.k if table.form == DENSE else sender.radius + 1
    cdef double* weighted = table.factors
    cdef double weight = table.weight, coldness = 1 / sender.temperature, floor
    for i in range(count):
        weighted[i] = weight * table.costs[i]
    floor = lowest(weighted, count)
    table.floor = floor = floor if floor < INFINITY else 0.0
    for i in range(count):
        weighted[i] = vector_exp((floor - weighted[i]) * coldness)
    return 0


cdef void load_table(Sender* sender, Table* table, const double* source, bint turn, double weight) noexcept nogil:
    cdef Py_ssize_t k = sender.k, a, b
    if table.source != source:
        table.source = table.costs = source
        if turn:
            for b in range(k):
                for a in range(k):
                    table.turned[b * k + a] = source[a * k + b]
            table.costs = table.turned
    table.weight, table.form = weight, sender.form if weight > 0 else DENSE  # a negative weight makes the cap a floor
    if sender.temperature > 0:
        _load_factors(sender, table)


cdef inline const double* _padded(Sender* sender, f64_in values, double outside) noexcept nogil:
    # A copy that can be read up to the radius past either end.
    cdef Py_ssize_t a
    cdef double* middle = sender.scratch + sender.k
    for a in range(1, sender.radius):
        middle[-a] = middle[sender.k - 1 + a] = outside
    for a in range(sender.k):
        middle[a] = values[a]
    return middle


cdef inline void _min_by_slopes(f64_in costs, double slope, f64_out out, Py_ssize_t k) noexcept nogil:
    # out(a) = min_b [costs(b) + slope·|a − b|]: the best from the left, then the best from the right.
    cdef Py_ssize_t a
    cdef double best = INFINITY
    for a in range(k):
        out[a] = best = lesser(costs[a], best + slope)
    for a in range(k - 2, -1, -1):
        out[a] = best = lesser(out[a], best + slope)


cdef inline void _min_by_parabolas(
    f64_in costs, double ceiling, double slope, double* scratch, f64_out out, Py_ssize_t k
) noexcept nogil:
    # out(a) = min_b [costs(b) + slope·(a − b)²], by the lower envelope (Felzenszwalb and Huttenlocher, 2012).
    # Parabola number n of the envelope has its vertex at vertex[n], and is the lowest from start[n] on.
    cdef double* vertex = scratch
    cdef double* start = scratch + k
    cdef Py_ssize_t a, n = -1
    cdef double crossing
    for a in range(k):
        if costs[a] > ceiling:
            continue
        crossing = -INFINITY
        while n >= 0:
            crossing = ((costs[a] - costs[<Py_ssize_t>vertex[n]]) / (slope * (a - vertex[n])) + a + vertex[n]) / 2
            if crossing > start[n]:
                break
            n -= 1
        n += 1
        vertex[n], start[n] = a, crossing if n else -INFINITY
    for a in range(k - 1, -1, -1):
        while start[n] > a:
            n -= 1
        out[a] = costs[<Py_ssize_t>vertex[n]] + slope * (a - vertex[n]) * (a - vertex[n])


cdef hot _band_min(Sender* sender, const Table* table, f64_in costs, double low, f64_out out) noexcept nogil:
    cdef Py_ssize_t k = sender.k, a, d
    cdef double w = table.weight, same = w * table.costs[0], far = low + w * table.costs[k - 1], step
    cdef const double* padded
    if table.form == BAND:
        for a in range(k):
            out[a] = lesser(costs[a] + same, far)
        padded = _padded(sender, costs, INFINITY) if sender.radius > 1 else NULL
        for d in range(1, sender.radius):
            step = w * table.costs[d]
            for a in range(k):
                out[a] = lesser(out[a], lesser(padded[a - d], padded[a + d]) + step)
        return 0
    if table.form == LINEAR:
        _min_by_slopes(costs, w * sender.slope, out, k)
    else:
        _min_by_parabolas(costs, max(low, far - same), w * sender.slope, sender.scratch, out, k)
    for a in range(k):
        out[a] = lesser(out[a] + same, far)
    return 0


cdef inline void _add_one_side(
    const Sender* sender, const Table* table, const double* weights, double* out, Py_ssize_t way
) noexcept nogil:
    # Add the terms of the labels before each a, going `way`. A running sum that decays as the factors do covers the
    # band; from the radius on, it is swapped for the plain sum times the cap's factor.
    cdef Py_ssize_t a, radius = sender.radius
    cdef double decay = table.factors[1], past = table.factors[radius - 1] * decay, cap = table.factors[radius]
    cdef double near = 0, beyond = 0, plain = 0
    for a in range(sender.k):
        if a >= radius:
            beyond = beyond * decay + weights[(a - radius) * way]
            plain += weights[(a - radius) * way]
        out[a * way] += near + (cap * plain - past * beyond)
        near = (near + weights[a * way]) * decay


cdef hot _band_product(Sender* sender, const Table* table, f64_in weights, f64_out out) noexcept nogil:
    # Every label counts with the cap's factor, and those in the band with what their own factor adds to that.
    cdef Py_ssize_t k = sender.k, a, d
    cdef double cap = table.factors[sender.radius], far, extra
    cdef const double* padded
    if table.form == LINEAR:
        for a in range(k):
            out[a] = weights[a]
        _add_one_side(sender, table, weights, out, 1)
        _add_one_side(sender, table, weights + k - 1, out + k - 1, -1)
        return 0
    far = cap * total(weights, k)
    for a in range(k):
        out[a] = far + (1 - cap) * weights[a]
    padded = _padded(sender, weights, 0) if sender.radius > 1 else NULL
    for d in range(1, sender.radius):
        extra = table.factors[d] - cap
        for a in range(k):
            out[a] += extra * (padded[a - d] + padded[a + d])
    return 0


cdef hot _repair(Sender* sender, const Table* table, f64_in costs, f64_in weights, f64_out sums) noexcept nogil:
    cdef Py_ssize_t k = sender.k, a, b, first = 0, count = k, radius = k if table.form == DENSE else sender.radius
    cdef Py_ssize_t along = k if table.form == DENSE else 1  # a symmetric table's column can be read as its row
    cdef double cap = INFINITY if table.form == DENSE else table.weight * table.costs[k - 1] - table.floor
    cdef double temperature = sender.temperature, whole = total(weights, k), best, far
    cdef double* energies = sender.scratch
    cdef double* terms = sender.scratch + k
    cdef const double* column
    for a in range(k):
        if sums[a] >= safe_sum():
            continue
        first = max(0, a - radius + 1)
        count = min(k, a + radius) - first
        column = table.costs + (a if along > 1 else a * k + first)
        for b in range(count):
            energies[b] = costs[first + b] + (table.weight * column[b * along] - table.floor)
        best = lesser(lowest(energies, count), cap)
        if best < INFINITY:
            to_weights(energies, best, temperature, terms, count)
            far = max(0.0, whole - total(weights + first, count)) * exp((best - cap) / temperature)
            best -= temperature * log(total(terms, count) + far)
        sums[a] = -best
    return 0


cdef hot _send(Sender* sender, const Table* table, f64_in costs, double low, f64_out out) noexcept nogil:
    cdef Py_ssize_t k = sender.k, a
    cdef double* shifted = sender.scratch + 4 * k
    cdef double* weights = sender.scratch + 5 * k
    for a in range(k):
        shifted[a] = costs[a] - low
    if sender.temperature == 0:
        min_message(sender, table, shifted, 0, out, k)
    else:
        to_weights(costs, low, sender.temperature, weights, k)
        guarded_product(sender, table, shifted, weights, out, k)
        to_energies(out, sender.temperature, k)
    return 0


# A function with one clone for each instruction set cannot be exported, so other modules call these.

cdef void band_min(Sender* sender, const Table* table, const double* costs, double low, double* out) noexcept nogil:
    _band_min(sender, table, costs, low, out)


cdef void band_product(Sender* sender, const Table* table, const double* weights, double* out) noexcept nogil:
    _band_product(sender, table, weights, out)


cdef void repair(
    Sender* sender, const Table* table, const double* costs, const double* weights, double* sums
) noexcept nogil:
    _repair(sender, table, costs, weights, sums)


cdef double send(Sender* sender, Py_ssize_t arc, const double* costs, double low, double* out) noexcept nogil:
    # One message at any temperature, from costs whose lowest is `low`. It returns the constant that `out` lacks.
    cdef const Table* table = table_for(sender, arc)
    _send(sender, table, costs, low, out)
    return low + table.floor
