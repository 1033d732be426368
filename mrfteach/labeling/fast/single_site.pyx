"""Gibbs and ICM sweeps, a tile of 64 nodes at a time (see _core/tiling.py).

Why this is fast. Every step of an update is a loop across the tile's nodes with no branch in it: the fields, their
minimum, the running totals, the draw. Labels are held as doubles, so that each loop has one element width. A Potts
table needs a comparison where another table needs a look-up. The exponential is only as exact as a draw can tell.
The energy and the counts are taken while the tile is still in cache, and each edge is counted by its later end.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint64_t

from mrfteach._core.fast.elementary cimport bits_of, from_bits
from mrfteach._core.fast.tiles cimport (
    LANES,
    Layout,
    Tally,
    Tile,
    Tiles,
    across,
    arc_weights,
    fill,
    lane_sum,
    neighbor_of,
    table_of,
)
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot, i32_out
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of


cdef struct Sweep:
    const Layout* layout
    double* x
    int32_t* visits  # laid out like the unary costs
    const double* tables  # [table_of(arc), neighbor's label, own label]; NULL for a Potts table, which has two values:
    double same, different
    double temperature  # 0 for ICM
    bint counting
    Key key
    uint64_t step


cdef inline double _power_of_two(double t) noexcept nogil:
    # 2^t for t ≤ 0, to a relative 6e-11, so under one draw in 10¹⁰ can differ. Its floor is too small ever to be drawn.
    t = t if t > -1000 else -1000
    cdef double shifted = t + 6755399441055744.0  # adding 1.5·2⁵² leaves the nearest integer in the low bits
    cdef double r = t - (shifted - 6755399441055744.0)
    cdef double high = 0.009618025613598 + r * (0.001333347848089 + r * (0.000154697291407 + r * 1.530369900138e-05))
    cdef double series = 0.9999999999596 + r * (0.6931471805568 + r * (0.240226512135 + r * (0.05550410906318 + r * high)))
    return from_bits(bits_of(series) + (bits_of(shifted) << 52))


cdef inline void _potts_fields(const Sweep* sweep, const Tile* tile, Py_ssize_t n, f64_out field) noexcept nogil:
    cdef double[LANES] spare
    cdef double same = sweep.same, different = sweep.different
    cdef const double* w
    cdef const double* theirs
    cdef Py_ssize_t d, a, lane
    for d in range(tile.degree):
        w, theirs = arc_weights(sweep.layout, tile, d), across(sweep.layout, tile, d, sweep.x, spare)
        for a in range(sweep.layout.labels):
            for lane in range(n):
                field[a * n + lane] += w[lane] * (same if theirs[lane] == a else different)


cdef inline const double* _costs(const Sweep* sweep, const Tile* tile, Py_ssize_t d, Py_ssize_t lane) noexcept nogil:
    # V(a, the label across arc d) for each a.
    cdef Py_ssize_t k = sweep.layout.labels, theirs = <Py_ssize_t>sweep.x[neighbor_of(sweep.layout, tile, d, lane)]
    return sweep.tables + (table_of(sweep.layout, tile, d, lane) * k + theirs) * k


cdef inline void _table_fields(const Sweep* sweep, const Tile* tile, f64_out field, f64_out row) noexcept nogil:
    # Node by node, since a node's costs lie side by side in the table.
    cdef Py_ssize_t d, a, lane, k = sweep.layout.labels, n = tile.lanes
    cdef const double* costs
    cdef double w
    for lane in range(n):
        fill(row, k, 0)
        for d in range(tile.degree):
            w, costs = arc_weights(sweep.layout, tile, d)[lane], _costs(sweep, tile, d, lane)
            if w != 0:
                for a in range(k):
                    row[a] += w * costs[a]
        for a in range(k):
            field[a * n + lane] += row[a]


cdef inline void _draw(
    const Sweep* sweep, const Tile* tile, Py_ssize_t n, f64_out field, f64_in lowest, f64_out x
) noexcept nogil:
    # The fields become running totals of the weights, and a label is the number of totals that u·total has passed.
    cdef double[LANES] total, mark
    cdef double scale = 1.4426950408889634 / sweep.temperature
    cdef Py_ssize_t a, lane, k = sweep.layout.labels
    fill_uniforms(sweep.key, sweep.step, 0, tile.start, n, mark)
    fill(total, n, 0)
    for a in range(k):
        for lane in range(n):
            total[lane] += _power_of_two((lowest[lane] - field[a * n + lane]) * scale)
            field[a * n + lane] = total[lane]
    for lane in range(n):
        mark[lane] *= total[lane]
        x[lane] = 0
    for a in range(k - 1):
        for lane in range(n):
            x[lane] += 1.0 if field[a * n + lane] <= mark[lane] else 0.0


cdef inline double _take_cheapest(Py_ssize_t k, Py_ssize_t n, f64_in field, f64_in lowest, f64_out x) noexcept nogil:
    # Returns how many labels moved.
    cdef double[LANES] limit, best, moved
    cdef Py_ssize_t a, lane
    for lane in range(n):
        limit[lane], best[lane], moved[lane] = lowest[lane] + 1e-14 * fabs(lowest[lane]), 0, 1
    for a in range(k - 1, -1, -1):
        for lane in range(n):
            best[lane] = <double>a if field[a * n + lane] <= limit[lane] else best[lane]
            moved[lane] = 0.0 if (field[a * n + lane] <= limit[lane]) & (x[lane] == a) else moved[lane]
    for lane in range(n):
        x[lane] += moved[lane] * (best[lane] - x[lane])
    return lane_sum(moved, n)


cdef inline void _count(const Sweep* sweep, f64_in unary, f64_in x, Py_ssize_t n, i32_out visits, f64_out energy) noexcept nogil:
    cdef Py_ssize_t a, lane
    fill(energy, n, 0)
    for a in range(sweep.layout.labels):
        for lane in range(n):
            energy[lane] += unary[a * n + lane] * (1.0 if x[lane] == a else 0.0)
        if sweep.counting:
            for lane in range(n):
                visits[a * n + lane] += x[lane] == a


cdef inline void _add_settled_edges(const Sweep* sweep, const Tile* tile, Py_ssize_t n, f64_out energy) noexcept nogil:
    # The edges to earlier colors, whose ends will not change again in this sweep.
    cdef const Layout* layout = sweep.layout
    cdef const double* x = sweep.x + tile.start
    cdef const double* w
    cdef const double* theirs
    cdef double same = sweep.same, different = sweep.different
    cdef Py_ssize_t d, lane, j
    for d in range(tile.degree):
        w = arc_weights(layout, tile, d)
        if layout.shifts and neighbor_of(layout, tile, d, 0) > tile.start:
            continue
        if sweep.tables:
            for lane in range(n):
                if w[lane] != 0 and neighbor_of(layout, tile, d, lane) < tile.start:
                    energy[lane] += w[lane] * _costs(sweep, tile, d, lane)[<Py_ssize_t>x[lane]]
        elif layout.shifts:
            theirs = sweep.x + neighbor_of(layout, tile, d, 0)
            for lane in range(n):
                energy[lane] += w[lane] * (same if theirs[lane] == x[lane] else different)
        else:
            for lane in range(n):
                j = neighbor_of(layout, tile, d, lane)
                energy[lane] += (j < tile.start) * w[lane] * (same if sweep.x[j] == x[lane] else different)


cdef inline void _update(const Sweep* sweep, const Tile* tile, Py_ssize_t n, double* field, Tally* tally) noexcept nogil:
    cdef Py_ssize_t a, lane, k = sweep.layout.labels
    cdef const double* unary = sweep.layout.unary + tile.start * k
    cdef double* x = sweep.x + tile.start
    cdef double[LANES] lowest, energy
    for a in range(k * n):
        field[a] = unary[a]
    if sweep.tables:
        _table_fields(sweep, tile, field, field + k * LANES)
    else:
        _potts_fields(sweep, tile, n, field)
    for lane in range(n):
        lowest[lane] = field[lane]
    for a in range(1, k):
        for lane in range(n):
            lowest[lane] = min(lowest[lane], field[a * n + lane])
    if sweep.temperature:
        _draw(sweep, tile, n, field, lowest, x)
    else:
        tally.change = _take_cheapest(k, n, field, lowest, x)
    _count(sweep, unary, x, n, sweep.visits + tile.start * k, energy)
    _add_settled_edges(sweep, tile, n, energy)
    tally.energy = lane_sum(energy, n)


cdef hot _visit(const void* sweep, const Tile* tile, double* scratch, Tally* tally) noexcept nogil:
    if tile.lanes == LANES:  # with a constant width the compiler unrolls the loops and keeps the lanes in registers
        _update(<const Sweep*>sweep, tile, LANES, scratch, tally)
    else:
        _update(<const Sweep*>sweep, tile, tile.lanes, scratch, tally)
    return 0


cdef class Chain(Tiles):
    cdef Sweep sweep

    def __init__(self, model, tiling, const int32_t[::1] start):
        table, k = model.pairwise, model.n_labels
        is_potts = table.ndim == 2 and not model.forbids_pairs
        is_potts = is_potts and (table == np.where(np.eye(k, dtype=bool), table[0, 0], table[0, k - 1])).all()
        arcs = 2 * len(tiling.weights) / len(tiling.nodes)
        Tiles.__init__(self, model, tiling, k + k // LANES + 1, 1 + k * (0.3 + 0.1 * arcs) + (0 if is_potts else 2 * arcs))
        self.sweep.layout = &self.layout
        self.sweep.x = <double*>self.zeros(8 * self.layout.slots)
        self.sweep.visits = <int32_t*>self.zeros(4 * self.layout.slots * k)
        if is_potts:
            self.sweep.same, self.sweep.different = table[0, 0], table[0, k - 1]
        else:
            self.sweep.tables = <double*>self.hold(np.stack([table.mT, table], axis=table.ndim - 2))
        cdef Py_ssize_t slot
        for slot in range(self.layout.slots):
            if self.layout.nodes[slot] >= 0:
                self.sweep.x[slot] = start[self.layout.nodes[slot]]

    def sample(self, stream, Py_ssize_t first, const double[:] temperatures, Py_ssize_t count_from, double[::1] energies):
        cdef Py_ssize_t t
        self.sweep.key = key_of(stream)
        with nogil:
            for t in range(temperatures.shape[0]):
                self.sweep.step, self.sweep.temperature = first + t, temperatures[t]
                self.sweep.counting = first + t >= count_from
                self.by_color(_visit, &self.sweep)
                energies[t] = self.tally.energy

    def descend(self):
        self.sweep.temperature, self.sweep.counting = 0, False
        with nogil:
            self.by_color(_visit, &self.sweep)
        return self.tally.change > 0, self.tally.energy

    def labels(self):
        result = np.empty(self.n_nodes, np.int32)
        cdef int32_t[::1] labels = result
        cdef Py_ssize_t slot
        for slot in range(self.layout.slots):
            if self.layout.nodes[slot] >= 0:
                labels[self.layout.nodes[slot]] = <int32_t>self.sweep.x[slot]
        return result

    def frequencies(self, double counted):
        result = np.empty((self.n_nodes, self.layout.labels))
        cdef double[:, ::1] shares = result
        cdef Py_ssize_t t, lane, a, node, start, n, k = self.layout.labels
        with nogil:
            for t in range(self.tiles.shape[0]):
                start, n = self.tiles[t, 0], self.tiles[t, 1]
                for lane in range(n):
                    node = self.layout.nodes[start + lane]
                    for a in range(k if node >= 0 else 0):
                        shares[node, a] = self.sweep.visits[start * k + a * n + lane] / counted
        return result
