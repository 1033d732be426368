"""Gibbs and ICM sweeps, a tile of 64 nodes at a time (see _core/fast/tiles.pyx).

Why this is fast. Every part of an update is a loop across the tile's nodes with no branch in it: the fields
(costs.pxd), their minimum, the running totals, the draw (choices.pxd). A Potts grid at a steady temperature needs no
exponential (odds.pxd). The energy and the counts (counts.pxd) are taken while the tile is still in cache.
"""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

from mrfteach._core.fast.lanes cimport LANES, fetch, lowest_of
from mrfteach._core.fast.tiles cimport Tiles, Visit, unary_of
from mrfteach._runtime.fast.simd cimport hot
from mrfteach._runtime.fast.threefry cimport Key, key_of
from mrfteach.labeling.fast.choices cimport Draws, draw, first_within, set_bits, settle, take_cheapest
from mrfteach.labeling.fast.costs cimport State, energy_share, local_fields
from mrfteach.labeling.fast.counts cimport FULL, Counts, count, write_shares
from mrfteach.labeling.fast.odds cimport Odds, accumulate_odds, set_likelihoods


cdef struct Sweeps:
    State state
    Counts counts
    const double* temperatures  # NULL for ICM
    Py_ssize_t first, count_from
    Key key
    Odds odds


cdef inline bint _draw_by_odds(const Visit* v, const Draws* draws) noexcept nogil:
    # Returns whether that has settled every lane.
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef int32_t[LANES] at_most
    if v.tile.degree == 4:  # a constant, so that the loop over the arcs is unrolled
        accumulate_odds(v, &job.odds, job.state.x, 4, draws.running)
    else:
        accumulate_odds(v, &job.odds, job.state.x, 8, draws.running)
    return settle(draws, v.layout.labels, LANES, job.state.x + v.tile.start, at_most)


cdef inline void _update(const Visit* v, Py_ssize_t n) noexcept nogil:
    cdef const Sweeps* job = <const Sweeps*>v.job
    cdef Py_ssize_t k = v.layout.labels, counted = job.first + v.step + 1 - job.count_from
    cdef int32_t* x = job.state.x + v.tile.start
    cdef Draws draws
    cdef bint drawn = False
    if counted > 0:
        fetch(job.counts.recent + v.tile.start * k, k * n)
    if job.temperatures:
        set_bits(&draws, job.key, job.first + v.step, v.tile.start, n)
        draws.temperature, draws.running = job.temperatures[v.step], <float*>(v.scratch + k * LANES)
        draws.next_costs = unary_of(v) + k * n
        drawn = n == LANES and draws.temperature == job.odds.temperature and _draw_by_odds(v, &draws)
    if not drawn:
        local_fields(v, &job.state, n, v.scratch)
        if job.temperatures:
            draw(&draws, v.scratch, k, n, x)
        else:
            v.tally.change = take_cheapest(v.scratch, k, n, x)
    if counted > 0:
        count(v, job.counts, x, n, counted)
    v.tally.energy = energy_share(v, &job.state, n)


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
    first_within(unary_of(v), lowest, v.layout.labels, v.tile.lanes, <int32_t*>v.job + v.tile.start)
    return 0


cdef hot _set_likelihoods(const Visit* v) noexcept nogil:
    if v.tile.lanes == LANES:
        set_likelihoods(v, <const Odds*>v.job)
    return 0


cdef struct Shares:
    Counts counts
    double counted
    double* rows


cdef hot _write_shares(const Visit* v) noexcept nogil:
    cdef const Shares* job = <const Shares*>v.job
    write_shares(v, job.counts, job.counted, job.rows)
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
        self.job.state.x = <int32_t*>self.zeros(4 * self.layout.slots)
        self.job.counts.recent = <uint8_t*>self.zeros((self.layout.slots + LANES) * k)
        if _is_potts(table):
            self.job.state.same, self.job.state.different = table[0, 0], table[0, k - 1]
            self.weights = tiling.weights if self.layout.shifts != NULL and k <= 64 else None
        else:
            self.job.state.tables = <double*>self.hold(np.stack([table.mT, table], axis=table.ndim - 2))
            self.nanoseconds += 3 * self.degree
        cdef Py_ssize_t slot
        if start is None:
            self.run(_start_at_cheapest, self.job.state.x)
        else:
            for slot in range(self.layout.slots):
                if self.layout.nodes[slot] >= 0:
                    self.job.state.x[slot] = start[self.layout.nodes[slot]]

    cdef set_odds(self, double temperature):
        exponents = self.weights * (self.job.state.different - self.job.state.same) / temperature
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
        if not self.job.counts.earlier and first + len(temperatures) - count_from >= FULL:
            self.job.counts.earlier = <int32_t*>self.zeros(4 * self.layout.slots * self.layout.labels)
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
                labels[self.layout.nodes[slot]] = self.job.state.x[slot]
        return result

    def frequencies(self, double counted):
        # The costs' room takes the result: fresh memory would cost more in page faults than this does in all.
        result = self.costs[: self.n_nodes * self.layout.labels].reshape(self.n_nodes, -1)
        cdef double[:, ::1] rows = result
        cdef Shares job = Shares(self.job.counts, counted, &rows[0, 0])
        self.run(_write_shares, &job)
        return result
