"""Gibbs and ICM sweeps, a tile of 64 nodes at a time (see _core/fast/tiles.pyx).

Why this is fast. Every part of an update is a loop across the tile's nodes with no branch in it: the fields, their
minimum, the running totals, the draw (see choices.pxd). A Potts table needs a comparison where another table needs a
look-up, and on a grid at a steady temperature it needs no exponential (see odds.pxd). The energy and the counts are
taken while the tile is still in cache, and each edge is counted by its later end.
"""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

from mrfteach._core.fast.lanes cimport LANES, clear, fetch, lane_sum, lowest_of, scale_into
from mrfteach._core.fast.tiles cimport Tiles, Visit, neighbor_of, table_of, to_rows, unary_of, weights_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot, i32_in, i32_out, u8_out
from mrfteach._runtime.fast.threefry cimport Key, key_of
from mrfteach.labeling.fast.choices cimport Draws, draw, first_within, set_bits, settle, take_cheapest
from mrfteach.labeling.fast.odds cimport Odds, accumulate_odds, set_likelihoods


cdef struct Sweeps:
    int32_t* x
    uint8_t* recent  # counts, laid out like the unary costs: a byte each, which is a quarter of the memory to pass
    int32_t* earlier  # where those are emptied before they overflow; NULL until then
    const double* tables  # [table_of(arc), neighbor's label, own label]; NULL for a Potts table, which has two values:
    double same, different
    const double* temperatures  # NULL for ICM
    Py_ssize_t first, count_from
    Key key
    Odds odds


cdef inline const int32_t* _labels_across(const Visit* v, Py_ssize_t arc, Py_ssize_t n, i32_out room) noexcept nogil:
    cdef const int32_t* x = (<const Sweeps*>v.job).x
    cdef Py_ssize_t lane
    if v.layout.shifts:  # on a grid they lie side by side already
        return x + neighbor_of(v, arc, 0)
    for lane in range(n):
        room[lane] = x[neighbor_of(v, arc, lane)]
    return room


cdef inline void _add_potts(
    const Visit* v, Py_ssize_t first, Py_ssize_t n, const double* source, double* field
) noexcept nogil:
    # field = source + the costs of four arcs, less a constant.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef int32_t[4][LANES] room
    cdef const int32_t* theirs[4]
    cdef double[4][LANES] penalty
    cdef Py_ssize_t d, arc, a, lane
    cdef double total, gap, cost
    for d in range(4):  # past the last arc, that one is used again at no cost
        arc = min(first + d, v.tile.degree - 1)
        gap = job.different - job.same if arc == first + d else 0
        theirs[d] = _labels_across(v, arc, n, room[d])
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


cdef inline void _table_fields(const Visit* v, Py_ssize_t n, f64_in unary, f64_out field, f64_out rows) noexcept nogil:
    # Here the vectors run across the labels, since that is how the costs lie in the table.
    cdef const double* tables = (<const Sweeps*>v.job).tables
    cdef Py_ssize_t d, a, lane, k = v.layout.labels
    cdef int32_t[LANES] room
    cdef const int32_t* theirs
    cdef const double* w
    clear(rows, n * k)
    for d in range(v.tile.degree):
        w = weights_of(v, d)
        theirs = _labels_across(v, d, n, room)
        for lane in range(n):
            _add_row(w[lane], tables + (table_of(v, d, lane) * k + theirs[lane]) * k, k, rows + lane * k)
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


cdef inline void _count(const Visit* v, Py_ssize_t n, i32_in x, u8_out recent) noexcept nogil:
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef Py_ssize_t a, lane, k = v.layout.labels, counted = job.first + v.step + 1 - job.count_from
    cdef uint8_t[LANES] low
    cdef int32_t* earlier
    if counted <= 0:
        return
    if k <= 256:
        for lane in range(n):
            low[lane] = <uint8_t>x[lane]
        for a in range(k):
            for lane in range(n):
                recent[a * n + lane] += low[lane] == <uint8_t>a
    else:
        for lane in range(n):
            recent[x[lane] * n + lane] += 1
    if counted % 255 == 0:
        earlier = job.earlier + v.tile.start * k
        for a in range(k * n):
            earlier[a], recent[a] = earlier[a] + recent[a], 0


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


cdef inline void _add_settled_edges(const Visit* v, Py_ssize_t n, i32_in x, f64_out energy) noexcept nogil:
    # The edges to earlier colors, whose ends will not change again in this sweep.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef double same = job.same, different = job.different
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
        theirs = _labels_across(v, d, n, room)
        if job.tables:
            for lane in range(n):
                if w[lane] != 0:
                    energy[lane] += w[lane] * job.tables[(table_of(v, d, lane) * k + theirs[lane]) * k + x[lane]]
        else:
            for lane in range(n):
                energy[lane] += w[lane] * (same if theirs[lane] == x[lane] else different)


cdef inline bint _draw_by_odds(const Visit* v, const Draws* draws) noexcept nogil:
    # Returns whether that has settled every lane.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef float[LANES] margin
    if v.tile.degree == 4:  # a constant, so that the loop over the arcs is unrolled
        accumulate_odds(v, &job.odds, job.x, 4, draws.running)
    else:
        accumulate_odds(v, &job.odds, job.x, 8, draws.running)
    return settle(draws, v.layout.labels, LANES, job.x + v.tile.start, margin)


cdef inline void _update(const Visit* v, Py_ssize_t n) noexcept nogil:
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef Py_ssize_t k = v.layout.labels
    cdef int32_t* x = job.x + v.tile.start
    cdef uint8_t* recent = job.recent + v.tile.start * k
    cdef double[LANES] energy
    cdef Draws draws
    cdef bint drawn = False
    if job.temperatures:
        set_bits(&draws, job.key, job.first + v.step, v.tile.start, n)
        draws.temperature, draws.running = job.temperatures[v.step], <float*>(v.scratch + k * LANES)
        draws.next_costs, draws.next_counts = unary_of(v) + k * n, recent + k * n
        drawn = n == LANES and draws.temperature == job.odds.temperature and _draw_by_odds(v, &draws)
    if not drawn:
        _fields(v, n, v.scratch)
        if job.temperatures:
            draw(&draws, v.scratch, k, n, x)
        else:
            v.tally.change = take_cheapest(v.scratch, k, n, x)
    _count(v, n, x, recent)
    _unary_costs(v, n, x, energy)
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
    fetch(unary_of(v) + v.layout.labels * v.tile.lanes, 8 * v.layout.labels * v.tile.lanes)
    lowest_of(unary_of(v), v.layout.labels, v.tile.lanes, lowest)
    first_within(unary_of(v), lowest, v.layout.labels, v.tile.lanes, (<const Sweeps*>v.job).x + v.tile.start)
    return 0


cdef hot _set_likelihoods(const Visit* v) noexcept nogil:
    if v.tile.lanes == LANES:
        set_likelihoods(v, <const Odds*>v.job)
    return 0


cdef struct Shares:
    const uint8_t* recent
    const int32_t* earlier
    double counted
    double* rows


cdef hot _write_shares(const Visit* v) noexcept nogil:
    cdef Shares job = (<const Shares*>v.job)[0]
    cdef Py_ssize_t entry, first = v.tile.start * v.layout.labels
    cdef int32_t earlier
    for entry in range(v.layout.labels * v.tile.lanes):
        earlier = job.earlier[first + entry] if job.earlier else 0
        v.scratch[entry] = (earlier + job.recent[first + entry]) / job.counted
    to_rows(v, v.scratch, v.tile.lanes, job.rows)
    return 0


def _is_potts(table):
    # If equal labels cost more than different ones, leaving that cost out could round the unary costs away.
    if table.ndim == 3 or not abs(table[0, 0]) <= abs(table[0, len(table) - 1]) < np.inf:
        return False
    return (table == np.where(np.eye(len(table), dtype=bool), table[0, 0], table[0, len(table) - 1])).all()


cdef class Chain(Tiles):
    cdef Sweeps job
    cdef object weights  # of a model that could have odds, until they are made

    def __init__(self, model, tiling, const int32_t[::1] start):
        table, k = model.pairwise, model.n_labels
        Tiles.__init__(self, model, tiling, 2 * k)
        self.job.x = <int32_t*>self.zeros(4 * self.layout.slots)
        self.job.recent = <uint8_t*>self.zeros((self.layout.slots + LANES) * k)
        if _is_potts(table):
            self.job.same, self.job.different = table[0, 0], table[0, k - 1]
            self.weights = tiling.weights if self.layout.shifts != NULL and k <= 64 else None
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

    cdef set_odds(self, double temperature):
        exponents = self.weights * (self.job.different - self.job.same) / temperature
        if self.tiles[0].degree * np.abs(exponents).max() <= 30:  # or a likelihood of 2^−80 might matter
            self.job.odds.temperature = temperature
            self.job.odds.bonuses = <float*>self.hold(np.exp(exponents).astype(np.float32))
            self.job.odds.likelihoods = <float*>self.zeros(4 * self.layout.slots * self.layout.labels)
            self.run(_set_likelihoods, &self.job.odds)
        self.weights = None

    def sample(self, stream, Py_ssize_t first, temperatures, Py_ssize_t count_from):
        cdef const double[::1] schedule = np.ascontiguousarray(temperatures)
        self.job.key, self.job.first, self.job.count_from = key_of(stream), first, count_from
        self.job.temperatures = &schedule[0]
        if self.weights is not None and len(temperatures) >= 8 and np.ptp(temperatures) == 0:
            self.set_odds(schedule[0])
        if not self.job.earlier and first + len(temperatures) - count_from >= 255:
            self.job.earlier = <int32_t*>self.zeros(4 * self.layout.slots * self.layout.labels)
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
        cdef Shares job = Shares(self.job.recent, self.job.earlier, counted, &rows[0, 0])
        self.run(_write_shares, &job)
        return result
