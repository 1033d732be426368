# What labels cost in one tile of a labeling: its local fields, and its share of the energy.
# A Potts table needs a comparison where another table needs a look-up.

from libc.stdint cimport int32_t

from mrfteach._core.fast.lanes cimport LANES, clear, lane_sum, scale_into
from mrfteach._core.fast.tiles cimport Visit, neighbor_of, table_of, unary_of, weights_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, i32_in, i32_out


cdef struct State:
    int32_t* x  # the label in each slot
    const double* tables  # [table_of(arc), neighbor's label, own label]; NULL for a Potts table, which has two values:
    double same, different


cdef inline const int32_t* _labels_across(
    const Visit* v, const int32_t* x, Py_ssize_t arc, Py_ssize_t n, i32_out room
) noexcept nogil:
    cdef Py_ssize_t lane
    if v.layout.shifts:  # on a grid they lie side by side already
        return x + neighbor_of(v, arc, 0)
    for lane in range(n):
        room[lane] = x[neighbor_of(v, arc, lane)]
    return room


cdef inline void _add_potts(
    const Visit* v, const State* s, Py_ssize_t first, Py_ssize_t n, const double* source, double* field
) noexcept nogil:
    # field = source + the costs of four arcs, less a constant.
    cdef int32_t[4][LANES] room
    cdef const int32_t* theirs[4]
    cdef double[4][LANES] penalty
    cdef Py_ssize_t d, arc, a, lane
    cdef double total, gap, cost
    for d in range(4):  # past the last arc, that one is used again at no cost
        arc = min(first + d, v.tile.degree - 1)
        gap = s.different - s.same if arc == first + d else 0
        theirs[d] = _labels_across(v, s.x, arc, n, room[d])
        scale_into(gap, weights_of(v, arc), n, penalty[d])
    for a in range(v.layout.labels):
        for lane in range(n):
            total = source[a * n + lane]
            for d in range(4):
                cost = penalty[d][lane]
                total += cost if theirs[d][lane] != <int32_t>a else -0.0
            field[a * n + lane] = total


cdef inline void _add_row(double w, f64_in costs, Py_ssize_t k, f64_out row) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(k if w != 0 else 0):
        row[a] += w * costs[a]


cdef inline void _table_fields(
    const Visit* v, const State* s, Py_ssize_t n, f64_in unary, f64_out field, f64_out rows
) noexcept nogil:
    # Here the vectors run across the labels, since that is how the costs lie in the table.
    cdef Py_ssize_t d, a, lane, k = v.layout.labels
    cdef int32_t[LANES] room
    cdef const int32_t* theirs
    cdef const double* w
    clear(rows, n * k)
    for d in range(v.tile.degree):
        w = weights_of(v, d)
        theirs = _labels_across(v, s.x, d, n, room)
        for lane in range(n):
            _add_row(w[lane], s.tables + (table_of(v, d, lane) * k + theirs[lane]) * k, k, rows + lane * k)
    for a in range(k):
        for lane in range(n):
            field[a * n + lane] = unary[a * n + lane] + rows[lane * k + a]


cdef inline void local_fields(const Visit* v, const State* s, Py_ssize_t n, double* field) noexcept nogil:
    # As a (K, lanes) block. The room for a second block after it is used as scratch.
    cdef Py_ssize_t first
    if s.tables or not v.tile.degree:
        _table_fields(v, s, n, unary_of(v), field, field + v.layout.labels * LANES)
    else:
        _add_potts(v, s, 0, n, unary_of(v), field)
        for first in range(4, v.tile.degree, 4):
            _add_potts(v, s, first, n, field, field)


cdef inline void _unary_costs(const Visit* v, Py_ssize_t n, i32_in x, f64_out energy) noexcept nogil:
    cdef const double* unary = unary_of(v)
    cdef Py_ssize_t a, lane
    cdef double cost
    if v.layout.labels > 5:  # with fewer, passing over all the costs in vectors is quicker than picking them out
        for lane in range(n):
            energy[lane] = unary[x[lane] * n + lane]
        return
    for lane in range(n):
        energy[lane] = unary[lane]
    for a in range(1, v.layout.labels):
        for lane in range(n):
            cost = unary[a * n + lane]
            energy[lane] = cost if x[lane] == <int32_t>a else energy[lane]


cdef inline void _add_settled_edges(
    const Visit* v, const State* s, Py_ssize_t n, i32_in x, f64_out energy
) noexcept nogil:
    # The edges to earlier colors, whose ends will not change again in this sweep.
    cdef double same = s.same, different = s.different
    cdef Py_ssize_t d, lane, k = v.layout.labels
    cdef int32_t[LANES] room
    cdef const int32_t* theirs
    cdef double[LANES] settled
    cdef const double* w
    for d in range(v.tile.degree):
        w = weights_of(v, d)
        if not v.layout.shifts:
            for lane in range(n):
                settled[lane] = w[lane] * (neighbor_of(v, d, lane) < v.tile.start)
            w = settled
        elif neighbor_of(v, d, 0) > v.tile.start:
            continue
        theirs = _labels_across(v, s.x, d, n, room)
        if s.tables:
            for lane in range(n):
                if w[lane] != 0:
                    energy[lane] += w[lane] * s.tables[(table_of(v, d, lane) * k + theirs[lane]) * k + x[lane]]
        else:
            for lane in range(n):
                energy[lane] += w[lane] * (same if theirs[lane] == x[lane] else different)


cdef inline double energy_share(const Visit* v, const State* s, Py_ssize_t n) noexcept nogil:
    # Of a tile that has just been updated. Each edge is counted by its later end.
    cdef double[LANES] energy
    _unary_costs(v, n, s.x + v.tile.start, energy)
    _add_settled_edges(v, s, n, s.x + v.tile.start, energy)
    return lane_sum(energy, n)
