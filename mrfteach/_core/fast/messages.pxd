# The arithmetic of one message, for trees, belief propagation and TRW-S. messages.pyx says why it is fast.
# What a message on a few labels needs is inline here, so that it is compiled into the caller's loop.
#
# An arc is an edge with a direction: 2·edge if the sender's label indexes the table's rows, else 2·edge + 1.
# Rows are padded to whole quads: costs with inf, weights with 0, and messages with copies of their last entry.

from libc.math cimport INFINITY

from mrfteach._core.fast.elementary cimport Logarithm, begin_log, twice_atanh, vector_exp
from mrfteach._core.fast.quads cimport QUAD, lowest, pick, quad, quad_min, quads, splat, total
from mrfteach._runtime.fast.simd cimport f64_in, f64_out


cdef enum:
    TINY = 8  # labels; up to here a whole table is quicker than a band, unless each edge needs exponentials of its own
    FEW_LABELS = 24  # up to here a message's partial results stay in registers
    LOGS_AT_ONCE = 256


cdef enum Form:
    DENSE
    BAND  # V(a, b) depends on |a − b| alone, and is at its largest, the cap, from some radius on
    LINEAR  # a wide band in which V grows as |a − b|
    QUADRATIC  # a wide band in which V grows as (a − b)²


cdef struct Table:
    # One arc's w·V, as floor + strength·costs[sender's label, receiver's label]. It is kept until another is needed.
    const double* source
    double weight, strength, floor, extreme  # w, |w|, the lowest w·V, and the V at which that is
    Form form
    double* costs  # for a band on many labels, this and the next hold only the first row
    double* factors  # exp(−strength·costs/T)
    double faintest  # the smallest factor


cdef struct Sender:
    # A model's tables and one thread's scratch.
    Py_ssize_t k, width
    double temperature
    const double* pairwise
    const double* weights
    Py_ssize_t table_step, weight_step  # 0 if all edges share one
    Form form
    Py_ssize_t radius
    Table[2] tables
    double* scratch
    char[64] apart  # so that two threads never write to one cache line


cdef class Senders:
    cdef Sender* each
    cdef object _held


cdef object aligned_rows(Py_ssize_t rows, Py_ssize_t width)
cdef double* first_entry(array) except? NULL
cdef bint is_band(const double* table, Py_ssize_t k) noexcept nogil
cdef void load_table(Sender* sender, Table* table, const double* source, bint turn, double weight) noexcept nogil
cdef void long_min(Sender* sender, const Table* table, const double* costs, double low, double* out) noexcept nogil
cdef void long_product(Sender* sender, const Table* table, const double* weights, double* out) noexcept nogil
cdef void repair(
    Sender* sender, const Table* table, const double* costs, const double* weights, double* sums
) noexcept nogil
# One whole message at any temperature. It returns the constant that `out` lacks.
cdef double send(Sender* sender, Py_ssize_t arc, const double* costs, double* out) noexcept nogil


cdef inline double arc_weight(const Sender* sender, Py_ssize_t arc) noexcept nogil:
    return sender.weights[(arc >> 1) * sender.weight_step]


cdef inline const double* arc_source(const Sender* sender, Py_ssize_t arc) noexcept nogil:
    return sender.pairwise + (arc >> 1) * sender.table_step


cdef inline const Table* table_for(Sender* sender, Py_ssize_t arc) noexcept nogil:
    cdef bint turn = arc & (sender.form == DENSE)  # a band is symmetric
    cdef Table* table = &sender.tables[turn]
    cdef double weight = arc_weight(sender, arc)
    if table.source != arc_source(sender, arc) or table.weight != weight:
        load_table(sender, table, arc_source(sender, arc), turn, weight)
    return table


cdef inline void add_row(
    Sender* sender, Py_ssize_t arc, Py_ssize_t label, const double* costs, double* out, Py_ssize_t width
) noexcept nogil:
    # out(a) = costs(a) + w·V(label, a), up to a constant: the message of a sender whose label is known.
    cdef Py_ssize_t k = sender.k, a
    cdef bint turn = arc & (sender.form == DENSE)
    cdef double weight = arc_weight(sender, arc)
    cdef const double* row
    if width <= FEW_LABELS and sender.table_step == 0 and weight > 0 and sender.tables[turn].weight > 0:
        row = sender.tables[turn].costs + label * width  # the same V, already turned and padded
        for a in range(width // QUAD):
            quads(out)[a] = quads(costs)[a] + splat(weight) * quads(row)[a]
    else:
        row = arc_source(sender, arc) + label * (1 if turn else k)
        for a in range(width):
            out[a] = costs[a] + weight * row[min(a, k - 1) * (k if turn else 1)]


cdef inline void repeat_last(const Sender* sender, double* message) noexcept nogil:
    cdef Py_ssize_t a
    if sender.k < sender.width:
        for a in range(1, 4):
            message[min(sender.k - 1 + a, sender.width - 1)] = message[sender.k - 1]


cdef inline const double* _with_margins(
    const Sender* sender, const double* row, double outside, Py_ssize_t width
) noexcept nogil:
    # A copy that can be read up to the radius past either end.
    cdef Py_ssize_t q
    cdef double* middle = sender.scratch + width
    for q in range((sender.radius + QUAD - 2) // QUAD):
        quads(middle)[-1 - q] = splat(outside)
        quads(middle + width)[q] = splat(outside)
    for q in range(width // QUAD):
        quads(middle)[q] = quads(row)[q]
    return middle


cdef inline void band_min(
    const Sender* sender, const Table* table, const double* costs, double low, double* out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t radius = sender.radius, q, d
    cdef double w = table.strength, step = w * table.costs[min(radius, 1)], cap = w * table.costs[radius]
    cdef const double* near = _with_margins(sender, costs, INFINITY, width) if radius > 2 else costs
    cdef quad before, here = splat(INFINITY), after = quads(costs)[0], best
    for q in range(width // QUAD):
        before, here, after = here, after, quads(costs)[q + 1] if q + 1 < width // QUAD else splat(INFINITY)
        best = here
        if radius > 1:  # from registers, since a load that straddles two recent stores has to wait for them
            best = quad_min(pick(before, here, 3, 4, 5, 6), pick(after, here, 5, 6, 7, 0))
            best = quad_min(here, best + splat(step))
        for d in range(2, radius):
            best = quad_min(best, quad_min(quads(near - d)[q], quads(near + d)[q]) + splat(w * table.costs[d]))
        quads(out)[q] = quad_min(best - splat(low), splat(cap))


cdef inline void band_product(
    const Sender* sender, const Table* table, const double* weights, double* out, Py_ssize_t width
) noexcept nogil:
    # Every label counts with the cap's factor, and those in the band with what their own factor adds to that.
    cdef Py_ssize_t radius = sender.radius, q, d
    cdef double cap = table.factors[radius]
    cdef const double* near = _with_margins(sender, weights, 0, width) if radius > 1 else weights
    cdef quad far = splat(cap * total(weights, width)), whole
    for q in range(width // QUAD):
        whole = far + splat(1 - cap) * quads(weights)[q]
        for d in range(1, radius):
            whole = whole + splat(table.factors[d] - cap) * (quads(near - d)[q] + quads(near + d)[q])
        quads(out)[q] = whole


cdef inline void min_message(
    Sender* sender, const Table* table, const double* costs, double low, double* out, Py_ssize_t width
) noexcept nogil:
    # out(a) = min_b [costs(b) + w·V(b, a)] − low − floor, where `low` is the lowest of the costs, and finite.
    cdef Py_ssize_t row = width // QUAD, q, b
    cdef quad w = splat(table.strength), best
    cdef const quad* column
    if width > TINY and table.form == BAND:
        band_min(sender, table, costs, low, out, width)
        repeat_last(sender, out)
        return
    if width > FEW_LABELS:
        long_min(sender, table, costs, low, out)
        return
    for q in range(row):
        best = splat(INFINITY)
        for b in range(0, width, 4):
            column = quads(table.costs) + b * row + q
            best = quad_min(best, quad_min(
                quad_min(splat(costs[b]) + w * column[0], splat(costs[b + 1]) + w * column[row]),
                quad_min(splat(costs[b + 2]) + w * column[2 * row], splat(costs[b + 3]) + w * column[3 * row]),
            ))
        quads(out)[q] = best - splat(low)


cdef inline void product_message(
    Sender* sender, const Table* table, const double* weights, double* out, Py_ssize_t width
) noexcept nogil:
    # out(a) = Σ_b weights(b)·exp((floor − w·V(b, a))/T).
    cdef Py_ssize_t row = width // QUAD, q, b
    cdef quad whole
    cdef const quad* column
    if table.form == BAND:
        band_product(sender, table, weights, out, width)
        repeat_last(sender, out)
        return
    if width > FEW_LABELS:
        long_product(sender, table, weights, out)
        return
    for q in range(row):
        whole = splat(0.0)
        for b in range(0, width, 4):
            column = quads(table.factors) + b * row + q
            whole = (whole + splat(weights[b]) * column[0] + splat(weights[b + 1]) * column[row]) + (
                splat(weights[b + 2]) * column[2 * row] + splat(weights[b + 3]) * column[3 * row]
            )
        quads(out)[q] = whole


# A soft-min message has three steps, so that a caller with many can do the first and the last for all in one loop.

cdef inline void to_weights(f64_in costs, double low, double temperature, f64_out out, Py_ssize_t n) noexcept nogil:
    cdef double coldness = 1 / temperature
    cdef Py_ssize_t a
    for a in range(n):
        out[a] = vector_exp((low - costs[a]) * coldness)


cdef inline double safe_sum() noexcept nogil:
    return 1e-270  # the terms that underflowed cannot matter to a sum above this


cdef inline void guarded_product(
    Sender* sender, const Table* table, const double* costs, const double* weights, double* sums, Py_ssize_t width
) noexcept nogil:
    # For costs whose lowest is 0. A sum that is too small to trust is done again in energies, and stored as −energy.
    product_message(sender, table, weights, sums, width)
    if table.faintest < safe_sum() and lowest(sums, width) < safe_sum():
        repair(sender, table, costs, weights, sums)


cdef inline void to_energies(f64_out sums, double temperature, Py_ssize_t n) noexcept nogil:
    # In two loops: a whole logarithm is so long a chain of steps that the processor cannot overlap it with the next.
    cdef double[LOGS_AT_ONCE] ratios
    cdef Logarithm begun
    cdef Py_ssize_t a, count
    while n > 0:
        count = min(n, <Py_ssize_t>LOGS_AT_ONCE)
        for a in range(count):
            begun = begin_log(sums[a])
            ratios[a] = begun.ratio if sums[a] > 0 else 0
            sums[a] = -temperature * begun.whole if sums[a] > 0 else -sums[a]
        for a in range(count):
            sums[a] -= temperature * twice_atanh(ratios[a])
        sums, n = sums + count, n - count
