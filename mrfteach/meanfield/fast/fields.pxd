# The pairwise part of a tile's mean fields, Σ_j Σ_b w_ij·V(a, b)·q_j(b), as a (K, lanes) block.
# The marginals are q[label·plane + slot].

from libc.stdint cimport int64_t

from mrfteach._core.fast.lanes cimport LANES, clear, scale_into
from mrfteach._core.fast.tiles cimport Visit, neighbor_of, table_of, weights_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out


cdef struct Table:
    # One table for all edges is `base` plus sparse rows. Column side·K + b stands for a neighbor at label b.
    double base
    Py_ssize_t sides  # 1 if the table is symmetric
    const int64_t* row_starts
    const int64_t* columns
    const double* values
    bint potts_grid  # a Potts table on a grid with four neighbors
    const double* per_edge  # or else (M, K, K)


cdef inline void pairwise_fields(
    const Visit* v, const Table* table, const double* q, Py_ssize_t plane, Py_ssize_t n, double* field
) noexcept nogil:
    if table.per_edge:
        _by_edge(v, table.per_edge, q, plane, field)
    elif table.potts_grid:
        _potts_grid(v, table.base, q, plane, n, field)
    else:
        _pooled(v, table, q, plane, n, field, field + v.layout.labels * LANES)


cdef inline void _potts_grid(
    const Visit* v, double base, f64_in q, Py_ssize_t plane, Py_ssize_t n, f64_out field
) noexcept nogil:
    # base·Σ_j w_ij·(1 − q_j(a)), with one store for all four arcs.
    cdef double[4][LANES] weights
    cdef Py_ssize_t[4] theirs
    cdef Py_ssize_t a, d, lane
    cdef double total
    for d in range(4):
        theirs[d] = neighbor_of(v, d, 0)
        scale_into(base, weights_of(v, d), n, weights[d])
    for a in range(v.layout.labels):
        for lane in range(n):
            total = -0.0
            for d in range(4):
                total += weights[d][lane] * (1 - q[a * plane + theirs[d] + lane])
            field[a * n + lane] = total


cdef inline void _pool(
    const Visit* v, Py_ssize_t sides, f64_in q, Py_ssize_t plane, Py_ssize_t n, f64_out pooled, f64_out total
) noexcept nogil:
    # pooled[side·K + b] = Σ_j w_ij·q_j(b) over the arcs on that side, and total = Σ_j w_ij.
    cdef Py_ssize_t d, b, lane, j, row, k = v.layout.labels
    cdef const double* w
    clear(pooled, sides * k * n)
    clear(total, n)
    for d in range(v.tile.degree):
        w = weights_of(v, d)
        for lane in range(n):
            total[lane] += w[lane]
        if v.layout.shifts:
            j, row = neighbor_of(v, d, 0), (table_of(v, d, 0) & sides - 1) * k
            for b in range(k):
                for lane in range(n):
                    pooled[(row + b) * n + lane] += w[lane] * q[b * plane + j + lane]
        else:
            for lane in range(n):
                j, row = neighbor_of(v, d, lane), (table_of(v, d, lane) & sides - 1) * k
                for b in range(k):
                    pooled[(row + b) * n + lane] += w[lane] * q[b * plane + j]


cdef inline void _pooled(
    const Visit* v, const Table* table, const double* q, Py_ssize_t plane, Py_ssize_t n, f64_out field, f64_out pooled
) noexcept nogil:
    cdef double[LANES] total, sums
    cdef Py_ssize_t a, entry, lane
    _pool(v, table.sides, q, plane, n, pooled, total)
    for a in range(v.layout.labels):
        for lane in range(n):
            sums[lane] = table.base * total[lane]
        for entry in range(table.row_starts[a], table.row_starts[a + 1]):
            for lane in range(n):
                sums[lane] += table.values[entry] * pooled[table.columns[entry] * n + lane]
        for lane in range(n):
            field[a * n + lane] = sums[lane]


cdef inline void _by_edge(const Visit* v, f64_in tables, f64_in q, Py_ssize_t plane, f64_out field) noexcept nogil:
    cdef Py_ssize_t d, lane, a, b, j, number, down, along, k = v.layout.labels, n = v.tile.lanes
    cdef double total
    clear(field, k * n)
    for d in range(v.tile.degree):
        for lane in range(n):
            number, j = table_of(v, d, lane), neighbor_of(v, d, lane)
            down, along = 1 if number & 1 else k, k if number & 1 else 1
            for a in range(k):
                total = 0
                for b in range(k):
                    total += tables[number // 2 * k * k + a * down + b * along] * q[b * plane + j]
                field[a * n + lane] += weights_of(v, d)[lane] * total
