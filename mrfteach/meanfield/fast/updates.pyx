"""Mean-field steps, a tile of 64 nodes at a time (see _core/tiling.py).

Why this is fast. Each label's marginals have a plane of their own, so on a grid a tile's neighbors are plain runs of
memory. The neighbors are pooled first and meet the table once, not once an edge. The table is a constant plus its
entries that differ from it, so Potts and truncated tables cost O(K) a node. One pass over memory gives the new
marginals, their entropy (without a logarithm for each label), their change, and the energy of the old ones.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from mrfteach._core.fast.elementary cimport vector_exp, vector_log
from mrfteach._core.fast.tiles cimport (
    LANES,
    Layout,
    Tally,
    Tile,
    Tiles,
    Visit,
    arc_weights,
    fill,
    forbidden,
    lane_max,
    lane_sum,
    neighbor_of,
    table_of,
)
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef struct Step:
    const Layout* layout
    double* q  # [label, slot], with `plane` entries from one label to the next
    double* new  # where the new marginals go: q itself, another array, or NULL to measure the energy alone
    Py_ssize_t plane
    const double* shift  # one a slot, or NULL
    double temperature
    # One table for all edges is `base` plus sparse rows. Column side·K + b stands for a neighbor at label b.
    Py_ssize_t sides  # 1 if the table is symmetric
    double base
    const int64_t* row_starts
    const int64_t* columns
    const double* values
    const double* tables  # or else one for each edge


cdef inline void _pool(const Step* step, const Tile* tile, Py_ssize_t n, f64_out pooled, f64_out total) noexcept nogil:
    # pooled[side·K + b] = Σ_j w_ij·q_j(b) over the arcs on that side, and total = Σ_j w_ij.
    cdef const Layout* layout = step.layout
    cdef Py_ssize_t d, b, lane, k = layout.labels
    cdef const double* w
    cdef const double* theirs
    cdef double* sums
    fill(pooled, step.sides * k * n, 0)
    fill(total, n, 0)
    for d in range(tile.degree):
        w = arc_weights(layout, tile, d)
        for lane in range(n):
            total[lane] += w[lane]
        if layout.shifts:
            theirs = step.q + neighbor_of(layout, tile, d, 0)
            sums = pooled + (table_of(layout, tile, d, 0) & step.sides - 1) * k * n
            for b in range(k):
                _add_product(w, theirs + b * step.plane, n, sums + b * n)
        else:
            for lane in range(n):
                theirs = step.q + neighbor_of(layout, tile, d, lane)
                sums = pooled + (table_of(layout, tile, d, lane) & step.sides - 1) * k * n + lane
                for b in range(k):
                    sums[b * n] += w[lane] * theirs[b * step.plane]


cdef inline void _add_product(f64_in w, f64_in q, Py_ssize_t n, f64_out sums) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(n):
        sums[lane] += w[lane] * q[lane]


cdef inline void _shared_table(const Step* step, const Tile* tile, Py_ssize_t n, f64_out field, f64_out pooled) noexcept nogil:
    cdef double[LANES] total, sums
    cdef Py_ssize_t a, entry, lane
    _pool(step, tile, n, pooled, total)
    for a in range(step.layout.labels):
        for lane in range(n):
            sums[lane] = step.base * total[lane]
        for entry in range(step.row_starts[a], step.row_starts[a + 1]):
            for lane in range(n):
                sums[lane] += step.values[entry] * pooled[step.columns[entry] * n + lane]
        for lane in range(n):
            field[a * n + lane] = sums[lane]


cdef inline void _own_tables(const Step* step, const Tile* tile, f64_out field) noexcept nogil:
    cdef Py_ssize_t d, lane, a, b, number, down, along, k = step.layout.labels, n = tile.lanes
    cdef const double* table
    cdef const double* theirs
    cdef double total
    fill(field, k * n, 0)
    for d in range(tile.degree):
        for lane in range(n):
            number, theirs = table_of(step.layout, tile, d, lane), step.q + neighbor_of(step.layout, tile, d, lane)
            table, down, along = step.tables + number // 2 * k * k, 1 if number & 1 else k, k if number & 1 else 1
            for a in range(k):
                total = 0
                for b in range(k):
                    total += table[a * down + b * along] * theirs[b * step.plane]
                field[a * n + lane] += arc_weights(step.layout, tile, d)[lane] * total


cdef inline double _add_unary(const Step* step, const Tile* tile, Py_ssize_t n, f64_out field) noexcept nogil:
    # Returns the tile's share of ⟨E⟩, in which each end of an edge has half.
    cdef Py_ssize_t a, lane, k = step.layout.labels
    cdef const double* unary = step.layout.unary + tile.start * k
    cdef const double* q = step.q + tile.start
    cdef double[LANES] energy
    fill(energy, n, 0)
    for a in range(k):
        for lane in range(n):
            energy[lane] += q[a * step.plane + lane] * (unary[a * n + lane] + 0.5 * field[a * n + lane])
            field[a * n + lane] += unary[a * n + lane]
    return lane_sum(energy, n)


cdef inline void _add_shift(const Step* step, const Tile* tile, Py_ssize_t n, f64_out field) noexcept nogil:
    cdef const double* shift = step.shift + tile.start
    cdef const double* q = step.q + tile.start
    cdef Py_ssize_t a, lane
    for a in range(step.layout.labels):
        for lane in range(n):
            field[a * n + lane] -= shift[lane] * vector_log(max(q[a * step.plane + lane], 1e-30))


cdef inline double _exponentiate(const Step* step, const Tile* tile, Py_ssize_t n, f64_out field, f64_out scale) noexcept nogil:
    # Turns the fields into weights e^z, and gives `scale` = 1/Σ e^z. Returns H = log Σ e^z − Σ q·z.
    cdef double[LANES] lowest, total, moment
    cdef Py_ssize_t a, lane, k = step.layout.labels
    cdef double z, weight
    if step.shift:
        for lane in range(n):
            scale[lane] = 1 / (step.temperature + step.shift[tile.start + lane])
    else:
        fill(scale, n, 1 / step.temperature)
    for lane in range(n):
        lowest[lane], total[lane], moment[lane] = field[lane], 0, 0
    for a in range(1, k):
        for lane in range(n):
            lowest[lane] = min(lowest[lane], field[a * n + lane])
    for a in range(k):
        for lane in range(n):
            z = max((lowest[lane] - field[a * n + lane]) * scale[lane], -750.0)
            weight = vector_exp(z)
            field[a * n + lane] = weight
            total[lane] += weight
            moment[lane] += weight * z
    for lane in range(n):
        scale[lane] = 1 / total[lane]
        moment[lane] = vector_log(total[lane]) - moment[lane] * scale[lane]
    return lane_sum(moment, n)


cdef inline double _store(const Step* step, const Tile* tile, Py_ssize_t n, f64_out weights, f64_in scale) noexcept nogil:
    # Returns the largest change.
    cdef double[LANES] change
    cdef Py_ssize_t a, lane, place
    fill(change, n, 0)
    for a in range(step.layout.labels):
        place = a * step.plane + tile.start
        for lane in range(n):
            change[lane] = max(change[lane], fabs(weights[a * n + lane] * scale[lane] - step.q[place + lane]))
        for lane in range(n):
            step.new[place + lane] = weights[a * n + lane] * scale[lane]
    return lane_max(change, n)


cdef inline void _update(const Step* step, const Tile* tile, Py_ssize_t n, double* field, Tally* tally) noexcept nogil:
    cdef double[LANES] scale
    if step.tables:
        _own_tables(step, tile, field)
    else:
        _shared_table(step, tile, n, field, field + step.layout.labels * LANES)
    tally.energy = _add_unary(step, tile, n, field)
    if step.new:
        if step.shift:
            _add_shift(step, tile, n, field)
        tally.entropy = _exponentiate(step, tile, n, field, scale)
        tally.change = _store(step, tile, n, field, scale)


cdef hot _visit(const void* step, const Tile* tile, double* scratch, Tally* tally) noexcept nogil:
    if tile.lanes == LANES:  # a constant width, which the compiler unrolls
        _update(<const Step*>step, tile, LANES, scratch, tally)
    else:
        _update(<const Step*>step, tile, tile.lanes, scratch, tally)
    return 0


cdef struct Exchange:
    # Between the planes and arrays with one row a node.
    const Step* step
    double* rows
    int32_t* labels


cdef int _load(const void* job, const Tile* tile, double* scratch, Tally* tally) noexcept nogil:
    # The given marginals; without them, and in a gap, equal weights on the allowed labels.
    cdef const Step* step = (<const Exchange*>job).step
    cdef const double* rows = (<const Exchange*>job).rows
    cdef Py_ssize_t a, lane, node, k = step.layout.labels, n = tile.lanes
    cdef const double* unary = step.layout.unary + tile.start * k
    for a in range(k * n):
        scratch[a] = 1.0 if unary[a] < forbidden() else 0.0
    for lane in range(n if rows else 0):
        node = step.layout.nodes[tile.start + lane]
        for a in range(k if node >= 0 else 0):
            scratch[a * n + lane] = rows[node * k + a]
    return _normalize(step, tile, scratch)


cdef hot _tilt(const void* job, const Tile* tile, double* scratch, Tally* tally) noexcept nogil:
    cdef const Step* step = (<const Exchange*>job).step
    cdef double[LANES] slopes
    cdef Py_ssize_t a, lane, n = tile.lanes
    for lane in range(n):
        slopes[lane] = (<const Exchange*>job).rows[max(step.layout.nodes[tile.start + lane], 0)]
    for a in range(step.layout.labels):
        for lane in range(n):
            scratch[a * n + lane] = step.q[a * step.plane + tile.start + lane] / (1 + slopes[lane] * a)
    return _normalize(step, tile, scratch)


cdef inline int _normalize(const Step* step, const Tile* tile, f64_in weights) noexcept nogil:
    cdef double[LANES] scale
    cdef Py_ssize_t a, lane, n = tile.lanes
    fill(scale, n, 0)
    for a in range(step.layout.labels):
        for lane in range(n):
            scale[lane] += weights[a * n + lane]
    for lane in range(n):
        scale[lane] = 1 / scale[lane]
    for a in range(step.layout.labels):
        for lane in range(n):
            step.q[a * step.plane + tile.start + lane] = weights[a * n + lane] * scale[lane]
    return 0


cdef int _read(const void* task, const Tile* tile, double* scratch, Tally* tally) noexcept nogil:
    cdef const Exchange* job = <const Exchange*>task
    cdef Py_ssize_t a, slot, node, best, k = job.step.layout.labels
    cdef double q, largest
    for slot in range(tile.start, tile.start + tile.lanes):
        node, best, largest = job.step.layout.nodes[slot], 0, 0
        if node >= 0:
            for a in range(k):
                q = job.rows[node * k + a] = job.step.q[a * job.step.plane + slot]
                best = a if q > largest else best
                largest = max(largest, q)
            job.labels[node] = <int32_t>best
    return 0


def _sparse_rows(table):
    # (sides, base, row starts, columns, values). A base far above the other entries would round them away.
    rows = table if (table == table.T).all() else np.hstack([table, table.T])
    base = table.flat[np.abs(table).argmax()]
    if np.abs(table[table != 0]).min(initial=np.inf) < 1e-4 * abs(base) or (table == base).sum() < (table == 0).sum():
        base = 0.0
    labels, columns = np.nonzero(rows != base)
    row_starts = np.searchsorted(labels, np.arange(len(table) + 1))
    return rows.shape[1] // len(table), base, row_starts.astype(np.int64), columns.astype(np.int64), rows[labels, columns] - base


cdef class Marginals(Tiles):
    cdef Step step
    cdef double* spare
    cdef double* shift

    def __init__(self, model, tiling, start):
        k, arcs = model.n_labels, 2 * len(tiling.weights) / len(tiling.nodes)
        Tiles.__init__(self, model, tiling, 3 * k, 1 + k * (0.6 + 0.1 * arcs))
        if model.pairwise.ndim == 3:
            self.step.tables = <double*>self.hold(model.pairwise if len(model.pairwise) else np.zeros(1))
            self.nanoseconds += 0.5 * arcs * k * k
        else:
            self.step.sides, self.step.base, row_starts, columns, values = _sparse_rows(model.pairwise)
            self.step.row_starts, self.step.columns = <int64_t*>self.hold(row_starts), <int64_t*>self.hold(columns)
            self.step.values = <double*>self.hold(values)
            self.nanoseconds += 0.05 * len(values)
        self.step.layout = &self.layout
        self.step.plane = (self.layout.slots | 63) + 9  # an odd number of cache lines, so that planes do not collide
        self.step.q = <double*>self.zeros(8 * k * self.step.plane)
        self.spare = <double*>self.zeros(8 * k * self.step.plane)
        cdef const double[:, ::1] rows = start
        self.exchange(_load, NULL if start is None else <double*>&rows[0, 0], NULL)

    cdef int exchange(self, Visit visit, double* rows, int32_t* labels) except -1:
        cdef Exchange job = Exchange(&self.step, rows, labels)
        with nogil:
            self.at_once(visit, &job)
        return 0

    cdef Tally run(self, double* new, const double* shift, double temperature) except *:
        self.step.new, self.step.shift, self.step.temperature = new, shift, temperature
        with nogil:
            if new == self.step.q:
                self.by_color(_visit, &self.step)
            else:
                self.at_once(_visit, &self.step)
        return self.tally

    def set_shift(self, const double[::1] shift):
        if not self.shift:
            self.shift = <double*>self.zeros(8 * self.layout.slots)
        cdef Py_ssize_t slot
        for slot in range(self.layout.slots):
            if self.layout.nodes[slot] >= 0:
                self.shift[slot] = shift[self.layout.nodes[slot]]

    def tilt(self, const double[::1] slopes):
        self.exchange(_tilt, <double*>&slopes[0], NULL)

    def step_at_once(self, double temperature):
        cdef Tally tally = self.run(self.spare, self.shift, temperature)
        self.step.q, self.spare = self.spare, self.step.q
        return tally.energy, tally.entropy, tally.change

    def step_in_turn(self, double temperature):
        cdef double before = self.run(NULL, NULL, 0).energy
        cdef Tally tally = self.run(self.step.q, NULL, temperature)
        return before, tally.entropy, tally.change

    def residual(self, double temperature):
        return self.run(self.spare, NULL, temperature).change

    def mean_energy(self):
        return self.run(NULL, NULL, 0).energy

    def read(self):
        marginals, labels = np.empty((self.n_nodes, self.layout.labels)), np.empty(self.n_nodes, np.int32)
        cdef double[:, ::1] rows = marginals
        cdef int32_t[::1] best = labels
        self.exchange(_read, &rows[0, 0], &best[0])
        return marginals, labels
