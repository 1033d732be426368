"""Gibbs and ICM sweeps, a tile of 64 nodes at a time (see _core/fast/tiles.pyx).

Why this is fast. Every part of an update is a loop across the tile's nodes with no branch in it: the fields, their
minimum, the running totals, the draw. Labels are held as doubles, so that each loop has one element width. A Potts
table needs a comparison where another table needs a look-up, and four arcs go into each sum before it is stored.
The energy and the counts are taken while the tile is still in cache, and each edge is counted by its later end.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t

from mrfteach._core.fast.lanes cimport LANES, clear, fetch, lane_sum, lowest_of, power_of_two
from mrfteach._core.fast.tiles cimport Tiles, Visit, across, neighbor_of, table_of, to_rows, unary_of, weights_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot, i32_out
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of


cdef struct Sweeps:
    double* x
    int32_t* visits  # laid out like the unary costs
    const double* tables  # [table_of(arc), neighbor's label, own label]; NULL for a Potts table, which has two values:
    double same, different
    const double* temperatures  # NULL for ICM
    Py_ssize_t first, count_from
    Key key


cdef inline void _add_potts(const Visit* v, Py_ssize_t first, Py_ssize_t n, f64_in source, f64_out field) noexcept nogil:
    # field = source + the costs of four arcs, less a constant. Two labels share each load of the arcs.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef double[4][LANES] spare
    cdef const double* theirs[4]
    cdef const double* w[4]
    cdef double[4] gap
    cdef Py_ssize_t d, a, lane
    cdef double this, following, penalty
    for d in range(4):  # past the last arc, that one is used again at no cost
        theirs[d] = across(v, min(first + d, v.tile.degree - 1), job.x, spare[d])
        w[d] = weights_of(v, min(first + d, v.tile.degree - 1))
        gap[d] = job.different - job.same if first + d < v.tile.degree else 0
    for a in range(0, v.layout.labels, 2):  # with K odd, the last pair runs into padding
        for lane in range(n):
            this, following = source[a * n + lane], source[(a + 1) * n + lane]
            for d in range(4):
                penalty = gap[d] * w[d][lane]
                this += penalty if theirs[d][lane] != a else -0.0
                following += penalty if theirs[d][lane] != a + 1 else -0.0
            field[a * n + lane], field[(a + 1) * n + lane] = this, following


cdef inline const double* _costs(const Visit* v, Py_ssize_t arc, Py_ssize_t lane) noexcept nogil:
    # V(a, the label across the arc) for each a.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef Py_ssize_t k = v.layout.labels
    return job.tables + (table_of(v, arc, lane) * k + <Py_ssize_t>job.x[neighbor_of(v, arc, lane)]) * k


cdef inline void _add_row(double w, f64_in costs, Py_ssize_t k, f64_out row) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(k if w != 0 else 0):
        row[a] += w * costs[a]


cdef inline void _table_fields(const Visit* v, Py_ssize_t n, f64_in unary, f64_out field, f64_out rows) noexcept nogil:
    # Here the vectors run across the labels, since that is how the costs lie in the table.
    cdef Py_ssize_t d, a, lane, k = v.layout.labels
    clear(rows, n * k)
    for d in range(v.tile.degree):
        for lane in range(n):
            _add_row(weights_of(v, d)[lane], _costs(v, d, lane), k, rows + lane * k)
    for a in range(k):
        for lane in range(n):
            field[a * n + lane] = unary[a * n + lane] + rows[lane * k + a]


cdef inline double* _fields(const Visit* v, Py_ssize_t n) noexcept nogil:
    cdef double* field = v.scratch
    cdef double* other = v.scratch + (v.layout.labels + 1) * LANES
    cdef Py_ssize_t first
    if (<const Sweeps*>v.job).tables or not v.tile.degree:
        _table_fields(v, n, unary_of(v), field, other)
    else:
        for first in range(0, v.tile.degree, 4):
            field, other = other, field
            _add_potts(v, first, n, <const double*>other if first else unary_of(v), field)
    return field


cdef inline void _draw(const Visit* v, Py_ssize_t n, f64_out field, f64_out mark, f64_out x) noexcept nogil:
    # The fields become running totals of the weights, and a label is the number of totals that u·total has passed.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef double[LANES] lowest, total
    cdef double scale = 1.4426950408889634 / job.temperatures[v.step]
    cdef Py_ssize_t a, lane, k = v.layout.labels
    lowest_of(field, k, n, lowest)
    clear(total, n)
    for a in range(k):
        fetch(unary_of(v) + (k + a) * n, 8 * n)
        fetch(job.visits + v.tile.start * k + a * n, 4 * n)
        for lane in range(n):
            total[lane] += power_of_two(max((lowest[lane] - field[a * n + lane]) * scale, -1023.0))
            field[a * n + lane] = total[lane]
    for lane in range(n):
        mark[lane] *= total[lane]
        x[lane] = 1.0 if field[lane] <= mark[lane] else 0.0
    for a in range(1, k - 1):
        for lane in range(n):
            x[lane] += 1.0 if field[a * n + lane] <= mark[lane] else -0.0


cdef inline void _first_within(f64_in field, f64_in limit, Py_ssize_t k, Py_ssize_t n, f64_out label) noexcept nogil:
    cdef Py_ssize_t a, lane
    clear(label, n)
    for a in range(k - 1, -1, -1):
        for lane in range(n):
            label[lane] = <double>a if field[a * n + lane] <= limit[lane] else label[lane]


cdef inline double _take_cheapest(f64_in field, Py_ssize_t k, Py_ssize_t n, f64_out x) noexcept nogil:
    # Returns how many labels moved.
    cdef double[LANES] limit, best, moved
    cdef Py_ssize_t lane
    lowest_of(field, k, n, limit)
    for lane in range(n):
        limit[lane] += 1e-14 * fabs(limit[lane])
    _first_within(field, limit, k, n, best)
    for lane in range(n):
        moved[lane] = field[<Py_ssize_t>x[lane] * n + lane] > limit[lane]
        x[lane] += moved[lane] * (best[lane] - x[lane])
    return lane_sum(moved, n)


cdef inline void _count(const Visit* v, Py_ssize_t n, f64_in x, i32_out visits, f64_out energy) noexcept nogil:
    # Counts the new labels, and sets `energy` to their unary costs.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef const double* unary = unary_of(v)
    cdef int32_t[LANES] labels
    cdef double cost
    cdef Py_ssize_t a, lane
    for lane in range(n):
        energy[lane], labels[lane] = unary[lane], <int32_t>x[lane]
    for a in range(1, v.layout.labels):
        for lane in range(n):
            cost = unary[a * n + lane]
            energy[lane] = cost if x[lane] == a else energy[lane]
    for a in range(v.layout.labels if job.first + v.step >= job.count_from else 0):
        for lane in range(n):
            visits[a * n + lane] += labels[lane] == <int32_t>a


cdef inline void _add_settled_edges(const Visit* v, Py_ssize_t n, f64_in x, f64_out energy) noexcept nogil:
    # The edges to earlier colors, whose ends will not change again in this sweep.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef const double* w
    cdef const double* theirs
    cdef double same = job.same, different = job.different
    cdef Py_ssize_t d, lane, j
    for d in range(v.tile.degree):
        w, j = weights_of(v, d), neighbor_of(v, d, 0)
        if v.layout.shifts and j > v.tile.start:
            continue
        if job.tables:
            for lane in range(n):
                if w[lane] != 0 and neighbor_of(v, d, lane) < v.tile.start:
                    energy[lane] += w[lane] * _costs(v, d, lane)[<Py_ssize_t>x[lane]]
        elif v.layout.shifts:
            theirs = job.x + j
            for lane in range(n):
                energy[lane] += w[lane] * (same if theirs[lane] == x[lane] else different)
        else:
            for lane in range(n):
                j = neighbor_of(v, d, lane)
                energy[lane] += (j < v.tile.start) * w[lane] * (same if job.x[j] == x[lane] else different)


cdef inline void _update(const Visit* v, Py_ssize_t n) noexcept nogil:
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef double* x = job.x + v.tile.start
    cdef double[LANES] uniforms, energy
    if job.temperatures:
        fill_uniforms(job.key, job.first + v.step, 0, v.tile.start, n, uniforms)
    cdef double* field = _fields(v, n)
    if job.temperatures:
        _draw(v, n, field, uniforms, x)
    else:
        v.tally.change = _take_cheapest(field, v.layout.labels, n, x)
    _count(v, n, x, job.visits + v.tile.start * v.layout.labels, energy)
    _add_settled_edges(v, n, x, energy)
    v.tally.energy = lane_sum(energy, n)


cdef hot _sweep(const Visit* v) noexcept nogil:
    if v.tile.lanes == LANES:  # with a constant width the compiler unrolls the loops and keeps the lanes in registers
        _update(v, LANES)
    else:
        _update(v, v.tile.lanes)
    return 0


cdef hot _start_at_cheapest(const Visit* v) noexcept nogil:
    cdef double[LANES] lowest
    lowest_of(unary_of(v), v.layout.labels, v.tile.lanes, lowest)
    _first_within(unary_of(v), lowest, v.layout.labels, v.tile.lanes, (<const Sweeps*>v.job).x + v.tile.start)
    return 0


cdef struct Shares:
    const int32_t* visits
    double counted
    double* rows


cdef hot _write_shares(const Visit* v) noexcept nogil:
    cdef Shares job = (<const Shares*>v.job)[0]
    cdef Py_ssize_t entry, k = v.layout.labels
    for entry in range(k * v.tile.lanes):
        v.scratch[entry] = job.visits[v.tile.start * k + entry] / job.counted
    to_rows(v, v.scratch, v.tile.lanes, job.rows)
    return 0


def _is_potts(table):
    # If equal labels cost more than different ones, leaving that cost out could round the unary costs away.
    if table.ndim == 3 or not abs(table[0, 0]) <= abs(table[0, len(table) - 1]) < np.inf:
        return False
    return (table == np.where(np.eye(len(table), dtype=bool), table[0, 0], table[0, len(table) - 1])).all()


cdef class Chain(Tiles):
    cdef Sweeps job

    def __init__(self, model, tiling, const int32_t[::1] start):
        table, k = model.pairwise, model.n_labels
        Tiles.__init__(self, model, tiling, 2 * k + 2)
        self.job.x = <double*>self.zeros(8 * self.layout.slots)
        self.job.visits = <int32_t*>self.zeros(4 * self.layout.slots * k)
        if _is_potts(table):
            self.job.same, self.job.different = table[0, 0], table[0, k - 1]
        else:
            self.job.tables = <double*>self.hold(np.stack([table.mT, table], axis=table.ndim - 2))
            self.nanoseconds += 3 * self.degree
        cdef Py_ssize_t slot
        if start is None:
            self.run(_start_at_cheapest, &self.job)
        else:
            for slot in range(self.layout.slots):
                if self.layout.nodes[slot] >= 0:
                    self.job.x[slot] = start[self.layout.nodes[slot]]

    def sample(self, stream, Py_ssize_t first, temperatures, Py_ssize_t count_from):
        cdef const double[::1] schedule = np.ascontiguousarray(temperatures)
        self.job.key, self.job.first, self.job.count_from = key_of(stream), first, count_from
        self.job.temperatures = &schedule[0]
        return self.run(_sweep, &self.job, schedule.shape[0], True)[:, 0]

    def descend(self):
        self.job.temperatures, self.job.first, self.job.count_from = NULL, 0, 1
        energy, _, moved = self.run(_sweep, &self.job, 1, True)[0].tolist()
        return moved > 0, energy

    def labels(self):
        result = np.empty(self.n_nodes, np.int32)
        cdef int32_t[::1] labels = result
        cdef Py_ssize_t slot
        for slot in range(self.layout.slots):
            if self.layout.nodes[slot] >= 0:
                labels[self.layout.nodes[slot]] = <int32_t>self.job.x[slot]
        return result

    def frequencies(self, double counted):
        result = np.empty((self.n_nodes, self.layout.labels))
        cdef double[:, ::1] rows = result
        cdef Shares job = Shares(self.job.visits, counted, &rows[0, 0])
        self.run(_write_shares, &job)
        return result
