"""One message, fast.

- The receiver's labels are the vector lanes. Rows are padded to whole vectors, so no loop has a scalar tail. A table
  is padded, and turned if it points the other way, once for all the edges that share it.
- A soft-min over K² terms needs only K exponentials and K logarithms: between them it is a product with the table
  exp(−w·V/T), which is kept while the edges share it. The few sums that underflow are done again, in energies.
- Potts and truncated tables are constant outside a band, so all distant labels are one term. A wide linear band takes
  two running passes, and for minima a wide quadratic one takes the lower envelope of parabolas.
"""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memset

from mrfteach._core.fast.elementary cimport vector_exp
from mrfteach._core.fast.quads cimport lesser, lower, lowest, padded, total
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef enum:
    NARROW = FEW_LABELS  # up to this radius, a vector step for each diagonal is quicker than two scalar passes
    SCRATCH_ROWS = 6  # four for a band, two for `send`
    HUGE_PAGE = 1 << 21


cdef double* first_entry(array) except? NULL:
    # For a C-ordered array that the caller keeps alive. On a small model, memoryviews would be most of the time.
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef double* start = <double*>view.buf
    PyBuffer_Release(&view)
    return start


cdef object aligned_rows(Py_ssize_t rows, Py_ssize_t width):
    # An empty array that starts on a cache line; or, if it is large, on a huge page, which saves most page faults.
    cdef Py_ssize_t size = 8 * rows * width, unit = HUGE_PAGE if size > HUGE_PAGE // 2 else 64
    room = np.empty((size + 2 * unit) // 8)
    return np.ndarray((rows, width), np.float64, room, -<Py_ssize_t>first_entry(room) & (unit - 1))


cdef class Senders:
    """A `Sender` for each thread, and the memory that they point into."""

    def __init__(self, model, double temperature, int threads=1):
        pairwise, uniform = model.pairwise, model.uniform_weight
        weights = np.ascontiguousarray(model.edge_weights) if uniform is None else None
        cdef Py_ssize_t k = model.n_labels, width = padded(k), area = width * width, thread, turn
        cdef Py_ssize_t own = 4 * area + SCRATCH_ROWS * width + 16, shared = (threads * sizeof(Sender) // 64 + 2) * 8
        room = aligned_rows(1, shared + threads * own)
        cdef double* start = first_entry(room)
        cdef Sender* sender
        self._held, self.each = (pairwise, weights, room), <Sender*>(start + 1)
        memset(start, 0, 8 * shared)
        start[0] = uniform or 0
        for thread in range(threads):
            sender = &self.each[thread]
            sender.k, sender.width, sender.temperature = k, width, temperature
            sender.pairwise, sender.table_step = first_entry(pairwise), k * k if pairwise.ndim == 3 else 0
            sender.weights, sender.weight_step = start if weights is None else first_entry(weights), weights is not None
            for turn in range(2):
                sender.tables[turn].costs = start + shared + thread * own + 2 * turn * area
                sender.tables[turn].factors = sender.tables[turn].costs + area
            sender.scratch = sender.tables[1].factors + area
            if sender.table_step == 0 and (k > TINY or (temperature > 0 and sender.weight_step)):
                _recognize(sender)


cdef bint is_band(const double* table, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t a, b
    for a in range(k):
        for b in range(k):
            if table[a * k + b] != table[a - b if a > b else b - a] or not table[0] <= table[b] <= table[k - 1]:
                return False
    return k > 1 and table[0] < INFINITY


cdef void _recognize(Sender* sender) noexcept nogil:
    # Find the table's form from its numbers, so that a scaled, shifted or self-made one is as fast as `mt.potts`.
    cdef Py_ssize_t k = sender.k, radius = k - 1
    cdef const double* table = sender.pairwise
    if not is_band(table, k):
        return
    while radius > 1 and table[radius - 1] == table[k - 1]:
        radius -= 1
    sender.form, sender.radius = BAND, radius
    if radius > NARROW and _grows_as(table, radius, False):
        sender.form = LINEAR
    elif radius > NARROW and _grows_as(table, radius, True):
        sender.form = QUADRATIC


cdef bint _grows_as(const double* row, Py_ssize_t radius, bint square) noexcept nogil:
    cdef Py_ssize_t d
    cdef double rise
    for d in range(radius + 1):
        rise = min((row[1] - row[0]) * (d * d if square else d), row[radius] - row[0])
        if not fabs(row[d] - row[0] - rise) <= 1e-15 * rise < INFINITY:
            return False
    return True


cdef hot _load_costs(const Sender* sender, Table* table, bint turn, double sign, Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t k = sender.k, width = sender.width, along = k if turn else 1, a, b
    cdef const double* given
    cdef double* row
    for b in range(rows):
        given, row = table.source + min(b, k - 1) * (1 if turn else k), table.costs + b * width
        for a in range(k):
            row[a] = sign * given[a * along]
        for a in range(k, width):
            row[a] = row[k - 1]
    cdef double low = lowest(table.costs, rows * width)
    lower(table.costs, table.costs, low, rows * width)
    table.extreme = sign * low if low < INFINITY else 0.0
    return 0


cdef hot _load_factors(const Sender* sender, Table* table) noexcept nogil:
    cdef Py_ssize_t count = sender.width * sender.width if table.form == DENSE else padded(sender.radius + 1), i
    cdef double rate = -table.strength / sender.temperature
    cdef const double* costs = table.costs
    cdef double* factors = table.factors
    for i in range(count):
        factors[i] = vector_exp(rate * costs[i]) if costs[i] < INFINITY else 0.0
    table.faintest = lowest(factors, count)
    return 0


cdef void load_table(Sender* sender, Table* table, const double* source, bint turn, double weight) noexcept nogil:
    if table.source != source or (weight > 0) != (table.weight > 0):
        table.source, table.form = source, sender.form if weight > 0 else DENSE  # w < 0 makes the cap a floor
        _load_costs(
            sender, table, turn, 1 if weight > 0 else -1,
            sender.width if table.form == DENSE or sender.width <= FEW_LABELS else 1,
        )
    table.weight, table.strength, table.floor = weight, fabs(weight), weight * table.extreme
    if sender.temperature > 0:
        _load_factors(sender, table)


cdef inline void _min_by_rows(f64_in costs, double w, f64_in table, f64_out out, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t a, b
    cdef const double* row
    for a in range(width):
        out[a] = INFINITY
    for b in range(0, width, 4):
        row = table + b * width
        for a in range(width):
            out[a] = lesser(out[a], lesser(
                lesser(costs[b] + w * row[a], costs[b + 1] + w * row[a + width]),
                lesser(costs[b + 2] + w * row[a + 2 * width], costs[b + 3] + w * row[a + 3 * width]),
            ))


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
        while n > 0 and start[n] > a:
            n -= 1
        out[a] = costs[<Py_ssize_t>vertex[n]] + slope * (a - vertex[n]) * (a - vertex[n]) if n >= 0 else INFINITY


cdef hot _long_min(Sender* sender, const Table* table, f64_in costs, double low, f64_out out) noexcept nogil:
    cdef Py_ssize_t a
    cdef double w = table.strength, cap
    if table.form == DENSE:
        _min_by_rows(costs, w, table.costs, out, sender.width)
        lower(out, out, low, sender.width)
    else:
        cap = w * table.costs[sender.radius]
        if table.form == LINEAR:
            _min_by_slopes(costs, w * table.costs[1], out, sender.k)
        else:
            _min_by_parabolas(costs, low + cap, w * table.costs[1], sender.scratch, out, sender.k)
        for a in range(sender.k):
            out[a] = lesser(out[a] - low, cap)
    repeat_last(sender, out)
    return 0


cdef inline void _product_by_rows(f64_in weights, f64_in table, f64_out out, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t a, b
    cdef const double* row
    for a in range(width):
        out[a] = 0
    for b in range(0, width, 4):
        row = table + b * width
        for a in range(width):
            out[a] += (weights[b] * row[a] + weights[b + 1] * row[a + width]) + (
                weights[b + 2] * row[a + 2 * width] + weights[b + 3] * row[a + 3 * width]
            )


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


cdef hot _long_product(Sender* sender, const Table* table, f64_in weights, f64_out out) noexcept nogil:
    if table.form == DENSE:
        _product_by_rows(weights, table.factors, out, sender.width)
    elif table.form == LINEAR:
        lower(out, weights, 0, sender.width)
        _add_one_side(sender, table, weights, out, 1)
        _add_one_side(sender, table, weights + sender.k - 1, out + sender.k - 1, -1)
    else:
        band_product(sender, table, weights, out, sender.width)
    repeat_last(sender, out)
    return 0


cdef hot _repair(Sender* sender, const Table* table, f64_in costs, f64_in weights, f64_out sums) noexcept nogil:
    # The soft minimum over the band, or over all labels, with those outside the band as one more term.
    cdef bint dense = table.form == DENSE
    cdef Py_ssize_t k = sender.k, radius = k if dense else sender.radius, a, b, at, first, count
    cdef double cap = INFINITY if dense else table.strength * table.costs[radius]
    cdef double temperature = sender.temperature, whole = total(weights, sender.width), best, far
    cdef double* energies = sender.scratch
    cdef double* terms = sender.scratch + sender.width
    for a in range(k):
        if sums[a] >= safe_sum():
            continue
        first, far = max(0, a - radius + 1) & ~3, 0
        count = padded(min(k, a + radius)) - first
        for b in range(first, first + count):
            at = b * sender.width + a if dense else max(a - b, b - a)
            energies[b - first] = costs[b] + table.strength * table.costs[at]
        best = lesser(lowest(energies, count), cap)
        if best < INFINITY:
            to_weights(energies, best, temperature, terms, count)
            if cap < INFINITY:
                far = max(0.0, whole - total(weights + first, count)) * exp((best - cap) / temperature)
            best -= temperature * log(total(terms, count) + far)
        sums[a] = -best
    repeat_last(sender, sums)
    return 0


cdef hot _send(Sender* sender, const Table* table, const double* costs, double* low, double* out) noexcept nogil:
    cdef Py_ssize_t width = sender.width
    cdef double* lowered = sender.scratch + 4 * width
    cdef double* weights = sender.scratch + 5 * width
    low[0] = lowest(costs, width)
    lower(lowered, costs, low[0], width)
    if sender.temperature == 0:
        min_message(sender, table, lowered, 0, out, width)
    else:
        to_weights(lowered, 0, sender.temperature, weights, width)
        guarded_product(sender, table, lowered, weights, out, width)
        to_energies(out, sender.temperature, width)
    return 0


# A function with one clone for each instruction set cannot be exported, so other modules call these.

cdef void long_min(Sender* sender, const Table* table, const double* costs, double low, double* out) noexcept nogil:
    _long_min(sender, table, costs, low, out)


cdef void long_product(Sender* sender, const Table* table, const double* weights, double* out) noexcept nogil:
    _long_product(sender, table, weights, out)


cdef void repair(
    Sender* sender, const Table* table, const double* costs, const double* weights, double* sums
) noexcept nogil:
    _repair(sender, table, costs, weights, sums)


cdef double send(Sender* sender, Py_ssize_t arc, const double* costs, double* out) noexcept nogil:
    cdef const Table* table = table_for(sender, arc)
    cdef double low
    _send(sender, table, costs, &low, out)
    return low + table.floor
