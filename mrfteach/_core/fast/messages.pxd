# The arithmetic of one message, for trees, belief propagation and TRW-S. messages.pyx says why it is fast.
# What a message on a few labels needs is inline here, so that it is compiled into the caller's vector loop.
# An arc is an edge with a direction: 2·edge if the sender's label indexes the table's rows, else 2·edge + 1.

from libc.math cimport INFINITY

from mrfteach._core.fast.elementary cimport vector_exp, vector_log
from mrfteach._runtime.fast.simd cimport f64_in, f64_out


cdef enum Form:
    DENSE
    BAND  # V(a, b) depends on |a − b| alone, and is at its largest, the cap, from some radius on
    LINEAR  # a wide band in which V grows as |a − b|
    QUADRATIC  # a wide band in which V grows as (a − b)²


cdef struct Table:
    # One arc's costs, as [sender's label, receiver's label]. It is kept until an arc with other costs needs it.
    const double* source
    double weight
    Form form
    double floor  # taken off the costs so that no factor passes 1, and so missing from each message; 0 at T = 0
    const double* costs  # V
    double* turned  # room for V transposed
    double* factors  # exp((floor − w·V)/T); for a band, its first row up to the cap


cdef struct Sender:
    # A model's tables and one thread's scratch.
    Py_ssize_t k
    double temperature
    const double* pairwise
    Py_ssize_t table_step, weight_step  # 0 if all edges share one
    const double* weights
    Form form
    Py_ssize_t radius
    double slope
    Table[2] tables
    double* scratch


cdef class Senders:
    cdef Sender* each
    cdef list _arrays


cdef object aligned_rows(Py_ssize_t rows, Py_ssize_t k)
cdef void load_table(Sender* sender, Table* table, const double* source, bint turn, double weight) noexcept nogil
cdef void band_min(Sender* sender, const Table* table, const double* costs, double low, double* out) noexcept nogil
cdef void band_product(Sender* sender, const Table* table, const double* weights, double* out) noexcept nogil
cdef void repair(
    Sender* sender, const Table* table, const double* costs, const double* weights, double* sums
) noexcept nogil


cdef inline double lesser(double x, double y) noexcept nogil:
    return x if x < y else y


cdef inline double lowest(const double* x, Py_ssize_t k) noexcept nogil:
    # In pairs, since each step of a running minimum waits for the one before.
    cdef double low = INFINITY
    cdef Py_ssize_t a
    for a in range(0, k - 3, 4):
        low = lesser(low, lesser(lesser(x[a], x[a + 1]), lesser(x[a + 2], x[a + 3])))
    for a in range(k & ~3, k):
        low = lesser(low, x[a])
    return low


cdef inline double total(const double* x, Py_ssize_t k) noexcept nogil:
    cdef double whole = 0
    cdef Py_ssize_t a
    for a in range(0, k - 3, 4):
        whole += (x[a] + x[a + 1]) + (x[a + 2] + x[a + 3])
    for a in range(k & ~3, k):
        whole += x[a]
    return whole


cdef inline double without(double whole, double part) noexcept nogil:
    return whole - (part if part < INFINITY else 0.0)


cdef inline void to_weights(f64_in costs, double low, double temperature, f64_out out, Py_ssize_t n) noexcept nogil:
    cdef double coldness = 1 / temperature
    cdef Py_ssize_t a
    for a in range(n):
        out[a] = vector_exp((low - costs[a]) * coldness)


cdef inline double arc_weight(const Sender* sender, Py_ssize_t arc) noexcept nogil:
    return sender.weights[(arc >> 1) * sender.weight_step]


cdef inline const double* arc_source(const Sender* sender, Py_ssize_t arc) noexcept nogil:
    return sender.pairwise + (arc >> 1) * sender.table_step


cdef inline void add_row(
    const Sender* sender, Py_ssize_t arc, Py_ssize_t label, const double* costs, double* out, Py_ssize_t k
) noexcept nogil:
    # out(a) = costs(a) + w·V(label, a): the message of a sender whose label is known.
    cdef const double* source = arc_source(sender, arc)
    cdef double weight = arc_weight(sender, arc)
    cdef Py_ssize_t a
    if arc & 1 and sender.form == DENSE:
        for a in range(k):
            out[a] = costs[a] + weight * source[a * k + label]
    else:
        for a in range(k):
            out[a] = costs[a] + weight * source[label * k + a]


cdef inline const Table* table_for(Sender* sender, Py_ssize_t arc) noexcept nogil:
    cdef bint turn = arc & 1 and sender.form == DENSE  # a band is symmetric
    cdef Table* table = &sender.tables[turn]
    if table.source != arc_source(sender, arc) or table.weight != arc_weight(sender, arc):
        load_table(sender, table, arc_source(sender, arc), turn, arc_weight(sender, arc))
    return table


cdef inline double _min_of_four(f64_in costs, double w, f64_in column, Py_ssize_t k) noexcept nogil:
    return lesser(
        lesser(costs[0] + w * column[0], costs[1] + w * column[k]),
        lesser(costs[2] + w * column[2 * k], costs[3] + w * column[3 * k]),
    )


cdef inline void _dense_min(f64_in costs, double w, f64_in table, f64_out out, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t a, b
    for a in range(k):
        out[a] = INFINITY
    for b in range(0, k - 3, 4):
        for a in range(k):
            out[a] = lesser(out[a], _min_of_four(costs + b, w, table + b * k + a, k))
    for b in range(k & ~3, k):
        for a in range(k):
            out[a] = lesser(out[a], costs[b] + w * table[b * k + a])


cdef inline double _sum_of_four(f64_in weights, f64_in column, Py_ssize_t k) noexcept nogil:
    return (weights[0] * column[0] + weights[1] * column[k]) + (weights[2] * column[2 * k] + weights[3] * column[3 * k])


cdef inline void _dense_product(f64_in weights, f64_in table, f64_out out, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t a, b
    for a in range(k):
        out[a] = 0
    for b in range(0, k - 3, 4):
        for a in range(k):
            out[a] += _sum_of_four(weights + b, table + b * k + a, k)
    for b in range(k & ~3, k):
        for a in range(k):
            out[a] += weights[b] * table[b * k + a]


cdef inline void min_message(
    Sender* sender, const Table* table, const double* costs, double low, double* out, Py_ssize_t k
) noexcept nogil:
    # out(a) = min_b [costs(b) + w·V(b, a)], where `low` is the lowest of the costs.
    if table.form == DENSE:
        _dense_min(costs, table.weight, table.costs, out, k)
    else:
        band_min(sender, table, costs, low, out)


cdef inline void product_message(
    Sender* sender, const Table* table, const double* weights, double* out, Py_ssize_t k
) noexcept nogil:
    # out(a) = Σ_b weights(b)·exp((floor − w·V(b, a))/T).
    if table.form == DENSE:
        _dense_product(weights, table.factors, out, k)
    else:
        band_product(sender, table, weights, out)


# A soft-min message has three steps, so that a caller with many can do the first and last for all in one loop:
# to_weights, on costs whose lowest is 0; guarded_product; to_energies.

cdef inline double safe_sum() noexcept nogil:
    return 1e-270  # the terms that underflowed cannot matter to a sum above this


cdef inline void guarded_product(
    Sender* sender, const Table* table, const double* costs, const double* weights, double* sums, Py_ssize_t k
) noexcept nogil:
    # A sum that is too small to trust is worked out again in energies, and stored as minus its energy.
    product_message(sender, table, weights, sums, k)
    if lowest(sums, k) < safe_sum():
        repair(sender, table, costs, weights, sums)


cdef inline void to_energies(f64_out sums, double temperature, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t a
    cdef double energy
    for a in range(n):
        energy = -temperature * vector_log(sums[a])
        sums[a] = energy if sums[a] > 0 else -sums[a]


cdef double send(Sender* sender, Py_ssize_t arc, const double* costs, double low, double* out) noexcept nogil
