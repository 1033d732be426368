"""Gibbs and ICM sweeps, a tile of 64 nodes at a time (see _core/fast/tiles.pyx).

Why this is fast. Every part of an update is a loop across the tile's nodes with no branch in it: the fields, their
minimum, the running totals, the draw. Labels are held as doubles, so that each loop has one element width. A Potts
table needs a comparison where another table needs a look-up, and four arcs go into each sum before it is stored.
The energy and the counts are taken while the tile is still in cache, and each edge is counted by its later end.
"""

import numpy as np

from libc.math cimport exp, fabs, fabsf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from mrfteach._core.fast.lanes cimport LANES, clear, fetch, lane_sum, lowest_of, scale_into
from mrfteach._core.fast.tiles cimport Tiles, Visit, neighbor_of, table_of, to_rows, unary_of, weights_of
from mrfteach._runtime.fast.simd cimport f32_out, f64_in, f64_out, hot, i32_in, i32_out
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of


cdef struct Sweeps:
    int32_t* x
    int32_t* visits  # laid out like the unary costs
    const double* tables  # [table_of(arc), neighbor's label, own label]; NULL for a Potts table, which has two values:
    double same, different
    const double* temperatures  # NULL for ICM
    Py_ssize_t first, count_from
    Key key


cdef inline void _labels_across(const Visit* v, Py_ssize_t arc, Py_ssize_t n, i32_out theirs) noexcept nogil:
    cdef const int32_t* x = (<const Sweeps*>v.job).x
    cdef Py_ssize_t lane
    if v.layout.shifts:  # on a grid they lie side by side
        x += neighbor_of(v, arc, 0)
        for lane in range(n):
            theirs[lane] = x[lane]
    else:
        for lane in range(n):
            theirs[lane] = x[neighbor_of(v, arc, lane)]


cdef inline void _add_potts(const Visit* v, Py_ssize_t first, Py_ssize_t n, const double* source, double* field) noexcept nogil:
    # field = source + the costs of four arcs, less a constant.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef int32_t[4][LANES] theirs
    cdef double[4][LANES] penalty
    cdef Py_ssize_t d, arc, a, lane
    cdef double total, gap, cost
    for d in range(4):  # past the last arc, that one is used again at no cost
        arc = min(first + d, v.tile.degree - 1)
        gap = job.different - job.same if arc == first + d else 0
        _labels_across(v, arc, n, theirs[d])
        scale_into(gap, weights_of(v, arc), n, penalty[d])
    for a in range(v.layout.labels):
        for lane in range(n):
            total = source[a * n + lane]
            for d in range(4):
                cost = penalty[d][lane]
                total += cost if theirs[d][lane] != <int32_t>a else -0.0
            field[a * n + lane] = total


cdef inline const double* _costs(const Visit* v, Py_ssize_t arc, Py_ssize_t lane) noexcept nogil:
    # V(a, the label across the arc) for each a.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef Py_ssize_t k = v.layout.labels
    return job.tables + (table_of(v, arc, lane) * k + job.x[neighbor_of(v, arc, lane)]) * k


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


cdef inline void _fields(const Visit* v, Py_ssize_t n, double* field) noexcept nogil:
    cdef Py_ssize_t first
    if (<const Sweeps*>v.job).tables or not v.tile.degree:
        _table_fields(v, n, unary_of(v), field, field + v.layout.labels * LANES)
    else:
        _add_potts(v, 0, n, unary_of(v), field)
        for first in range(4, v.tile.degree, 4):
            _add_potts(v, first, n, field, field)


cdef inline float _rough_power_of_two(float t) noexcept nogil:
    # 2^t for t ≤ 0, to a relative 4e-6, or else tiny.
    t = max(t, <float>-100)
    cdef float shifted = t + <float>12582912  # adding 1.5·2²³ leaves the nearest integer in the low bits
    cdef float r = t - (shifted - <float>12582912)
    cdef float high = <float>0.24022349 + r * (<float>0.055921976 + r * <float>0.0096663685)
    cdef float series = <float>1 + r * (<float>0.69312105 + r * high)
    cdef uint32_t bits, exponent
    memcpy(&bits, &series, 4)
    memcpy(&exponent, &shifted, 4)
    bits += exponent << 23
    memcpy(&series, &bits, 4)
    return series


cdef inline void _draw(const Visit* v, Py_ssize_t n, f64_in field, f64_in uniforms, f32_out running, i32_out x) noexcept nogil:
    # A label is the number of running totals of the weights that u·total has passed. Single precision settles that,
    # unless u·total comes closer to one of them than their errors; then the lane is drawn again in full precision.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef double scale = 1.4426950408889634 / job.temperatures[v.step]
    cdef Py_ssize_t a, lane, k = v.layout.labels
    cdef double[LANES] lowest
    cdef float[LANES] total, mark, closest
    cdef float error = <float>(1e-5 + 2e-7 * k)
    cdef int32_t doubts = 0
    lowest_of(field, k, n, lowest)
    for lane in range(n):
        total[lane] = -0.0
    for a in range(k):
        fetch(unary_of(v) + (k + a) * n, 8 * n)
        fetch(job.visits + (v.tile.start + n) * k + a * n, 4 * n)
        for lane in range(n):
            total[lane] += _rough_power_of_two(<float>((lowest[lane] - field[a * n + lane]) * scale))
            running[a * n + lane] = total[lane]
    for lane in range(n):
        mark[lane] = <float>uniforms[lane] * total[lane]
        x[lane], closest[lane] = running[lane] <= mark[lane], fabsf(running[lane] - mark[lane])
    for a in range(1, k - 1):
        for lane in range(n):
            x[lane] += running[a * n + lane] <= mark[lane]
            closest[lane] = min(closest[lane], fabsf(running[a * n + lane] - mark[lane]))
    for lane in range(n):
        doubts |= closest[lane] < error * total[lane]
    for lane in range(n if doubts else 0):
        if closest[lane] < error * total[lane]:
            x[lane] = _draw_exactly(field + lane, k, n, lowest[lane], job.temperatures[v.step], uniforms[lane])


cdef inline int32_t _draw_exactly(
    const double* field, Py_ssize_t k, Py_ssize_t stride, double lowest, double temperature, double u
) noexcept nogil:
    cdef double total = 0, running = 0
    cdef Py_ssize_t a
    for a in range(k):
        total += exp((lowest - field[a * stride]) / temperature)
    for a in range(k - 1):
        running += exp((lowest - field[a * stride]) / temperature)
        if running > u * total:
            return <int32_t>a
    return <int32_t>k - 1


cdef inline void _first_within(f64_in field, f64_in limit, Py_ssize_t k, Py_ssize_t n, i32_out label) noexcept nogil:
    cdef Py_ssize_t a, lane
    for lane in range(n):
        label[lane] = <int32_t>k - 1
    for a in range(k - 2, -1, -1):
        for lane in range(n):
            label[lane] = <int32_t>a if field[a * n + lane] <= limit[lane] else label[lane]


cdef inline bint _take_cheapest(f64_in field, Py_ssize_t k, Py_ssize_t n, i32_out x) noexcept nogil:
    # Returns whether a label moved.
    cdef double[LANES] limit
    cdef int32_t[LANES] best
    cdef Py_ssize_t lane
    cdef bint moved = False
    lowest_of(field, k, n, limit)
    for lane in range(n):
        limit[lane] += 1e-14 * fabs(limit[lane])
    _first_within(field, limit, k, n, best)
    for lane in range(n):
        if best[lane] != x[lane] and field[x[lane] * n + lane] > limit[lane]:
            x[lane], moved = best[lane], True
    return moved


cdef inline void _count(const Visit* v, Py_ssize_t n, i32_in x, i32_out visits, f64_out energy) noexcept nogil:
    # Counts the new labels, and sets `energy` to their unary costs.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef const double* unary = unary_of(v)
    cdef Py_ssize_t a, lane
    cdef double cost
    for lane in range(n):
        energy[lane] = unary[lane]
    for a in range(1, v.layout.labels):
        for lane in range(n):
            cost = unary[a * n + lane]
            energy[lane] = cost if x[lane] == <int32_t>a else energy[lane]
    for a in range(v.layout.labels if job.first + v.step >= job.count_from else 0):
        for lane in range(n):
            visits[a * n + lane] += x[lane] == <int32_t>a


cdef inline void _add_settled_edges(const Visit* v, Py_ssize_t n, i32_in x, f64_out energy) noexcept nogil:
    # The edges to earlier colors, whose ends will not change again in this sweep.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef const double* w
    cdef const int32_t* theirs
    cdef double same = job.same, different = job.different
    cdef Py_ssize_t d, lane, j
    for d in range(v.tile.degree):
        w, j = weights_of(v, d), neighbor_of(v, d, 0)
        if v.layout.shifts and j > v.tile.start:
            continue
        if job.tables:
            for lane in range(n):
                if w[lane] != 0 and neighbor_of(v, d, lane) < v.tile.start:
                    energy[lane] += w[lane] * _costs(v, d, lane)[x[lane]]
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
    cdef Py_ssize_t k = v.layout.labels
    cdef int32_t* x = job.x + v.tile.start
    cdef double[LANES] uniforms, energy
    if job.temperatures:
        fill_uniforms(job.key, job.first + v.step, 0, v.tile.start, n, uniforms)
    _fields(v, n, v.scratch)
    if job.temperatures:
        _draw(v, n, v.scratch, uniforms, <float*>(v.scratch + k * LANES), x)
    else:
        v.tally.change = _take_cheapest(v.scratch, k, n, x)
    _count(v, n, x, job.visits + v.tile.start * k, energy)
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
        Tiles.__init__(self, model, tiling, 2 * k)
        self.job.x = <int32_t*>self.zeros(4 * self.layout.slots)
        self.job.visits = <int32_t*>self.zeros(4 * (self.layout.slots + LANES) * k)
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
                labels[self.layout.nodes[slot]] = self.job.x[slot]
        return result

    def frequencies(self, double counted):
        result = np.empty((self.n_nodes, self.layout.labels))
        cdef double[:, ::1] rows = result
        cdef Shares job = Shares(self.job.visits, counted, &rows[0, 0])
        self.run(_write_shares, &job)
        return result
