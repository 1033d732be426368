"""Mean-field steps, a tile of 64 nodes at a time (see _core/fast/tiles.pyx).

Why this is fast. Each label's marginals have a plane of their own, so on a grid a tile's neighbors are plain runs of
memory. The neighbors are pooled first and meet the table once, not once an edge. The table is a constant plus its
entries that differ from it, so Potts and truncated tables cost O(K) a node. One visit gives the new marginals, their
entropy (without a logarithm for each label), their change, and the energy of the old ones.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from mrfteach._core.fast.elementary cimport vector_log
from mrfteach._core.fast.lanes cimport LANES, clear, fetch, lane_max, lane_sum, lowest_of, power_of_two, scale_into
from mrfteach._core.fast.tiles cimport Tiles, Visit, aligned_zeros, forbidden, from_rows, neighbor_of, to_rows, unary_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of
from mrfteach.meanfield.fast.fields cimport Table, pairwise_fields


cdef struct Steps:
    Py_ssize_t plane
    double* old[2]  # for even and for odd steps: where the marginals are,
    double* new[2]  # and where the new ones go; NULL to measure the energy alone
    const double* shift  # one a slot, or NULL
    const double* temperatures
    bint twice  # each temperature has two steps
    Py_ssize_t second_color  # its first slot, if the first color's nodes report all the edges' energy; or else 0
    Table table


cdef inline double _add_unary(const Visit* v, Py_ssize_t n, f64_in q, Py_ssize_t plane, f64_out field) noexcept nogil:
    # Returns the tile's share of ⟨E⟩, in which each end of an edge usually has half.
    cdef Py_ssize_t second_color = (<const Steps*>v.job).second_color
    cdef double share = <double>(v.tile.start < second_color) if second_color else 0.5
    cdef const double* unary = unary_of(v)
    cdef double[LANES] energy
    cdef Py_ssize_t a, lane
    clear(energy, n)
    for a in range(v.layout.labels):
        for lane in range(n):
            energy[lane] += q[a * plane + lane] * (unary[a * n + lane] + share * field[a * n + lane])
            field[a * n + lane] += unary[a * n + lane]
    return lane_sum(energy, n)


cdef inline void _add_shift(const Visit* v, Py_ssize_t n, f64_in q, f64_in shift, f64_out field) noexcept nogil:
    cdef Py_ssize_t a, lane, plane = (<const Steps*>v.job).plane
    for a in range(v.layout.labels):
        for lane in range(n):
            field[a * n + lane] -= shift[lane] * vector_log(max(q[a * plane + lane], 1e-30))


cdef inline double _exponentiate(const Visit* v, Py_ssize_t n, f64_out field, f64_out scale) noexcept nogil:
    # Turns the fields into weights 2^t, and sets `scale` to 1/Σ 2^t. Returns H = log Σ 2^t − log 2·Σ q·t.
    cdef const Steps* job = <const Steps*>v.job
    cdef double[LANES] lowest, total, moment
    cdef Py_ssize_t a, lane, k = v.layout.labels
    cdef double t, weight, temperature = job.temperatures[v.step >> job.twice]
    for lane in range(n):
        scale[lane], total[lane], moment[lane] = 1.4426950408889634 / temperature, -0.0, -0.0
    for lane in range(n if job.shift else 0):
        scale[lane] = 1.4426950408889634 / (temperature + job.shift[v.tile.start + lane])
    lowest_of(field, k, n, lowest)
    for a in range(k):
        fetch(unary_of(v) + (k + a) * n, 8 * n)
        fetch(job.new[v.step & 1] + a * job.plane + v.tile.start + n, 8 * n)
        for lane in range(n):
            t = max((lowest[lane] - field[a * n + lane]) * scale[lane], -1023.0)
            field[a * n + lane] = weight = power_of_two(t)
            total[lane] += weight
            moment[lane] += weight * t
    for lane in range(n):
        scale[lane] = 1 / total[lane]
        moment[lane] *= scale[lane]
    return _log_of_product(total, n) - 0.6931471805599453 * lane_sum(moment, n)


cdef inline double _log_of_product(double* values, Py_ssize_t n) noexcept nogil:
    # Each value is from 1 to K, so eight of them can share a logarithm.
    cdef Py_ssize_t lane
    if n == LANES:
        for lane in range(8):
            values[lane] = (
                ((values[lane] * values[lane + 8]) * (values[lane + 16] * values[lane + 24]))
                * ((values[lane + 32] * values[lane + 40]) * (values[lane + 48] * values[lane + 56]))
            )
        n = 8
    for lane in range(n):
        values[lane] = vector_log(values[lane])
    return lane_sum(values, n)


cdef inline double _store(
    const Visit* v, Py_ssize_t n, f64_in weights, f64_in scale, const double* old, double* new
) noexcept nogil:
    # Returns the largest change. The new marginals may take the place of the old.
    cdef double[LANES] change
    cdef Py_ssize_t a, lane, plane = (<const Steps*>v.job).plane
    cdef Py_ssize_t below = neighbor_of(v, v.tile.degree - 1, 0) - v.tile.start if v.layout.shifts else 0
    clear(change, n)
    for a in range(v.layout.labels):
        fetch(old + a * plane + below + n, 8 * n)
        for lane in range(n):
            change[lane] = max(change[lane], fabs(weights[a * n + lane] * scale[lane] - old[a * plane + lane]))
        for lane in range(n):
            new[a * plane + lane] = weights[a * n + lane] * scale[lane]
    return lane_max(change, n)


cdef inline void _update(const Visit* v, Py_ssize_t n) noexcept nogil:
    cdef const Steps* job = <const Steps*>v.job
    cdef const double* old = job.old[v.step & 1]
    cdef double* new = job.new[v.step & 1]
    cdef double[LANES] scale
    pairwise_fields(v, &job.table, old, job.plane, n, v.scratch)
    v.tally.energy = _add_unary(v, n, old + v.tile.start, job.plane, v.scratch)
    if new:
        if job.shift:
            _add_shift(v, n, old + v.tile.start, job.shift + v.tile.start, v.scratch)
        v.tally.entropy = _exponentiate(v, n, v.scratch, scale)
        v.tally.change = _store(v, n, v.scratch, scale, old + v.tile.start, new + v.tile.start)


cdef hot _step(const Visit* v) noexcept nogil:
    if v.tile.lanes == LANES:  # a constant width, which the compiler unrolls
        _update(v, LANES)
    else:
        _update(v, v.tile.lanes)
    return 0


cdef struct Edit:
    double* q
    Py_ssize_t plane
    double* rows  # (N, K), to load from or to write to
    int32_t* labels
    bint uniform  # start afresh from equal weights on the allowed labels
    double tilt
    const Key* key


cdef hot _load(const Visit* v) noexcept nogil:
    # Take the given, the uniform or the present marginals, tilt them, and normalize.
    cdef Edit job = (<const Edit*>v.job)[0]
    cdef Py_ssize_t a, lane, k = v.layout.labels, n = v.tile.lanes
    cdef const double* unary = unary_of(v)
    cdef double* q = job.q + v.tile.start
    cdef double* weights = v.scratch
    cdef double[LANES] uniforms, total
    if job.rows:
        from_rows(v, job.rows, weights, 1, 0)
    elif job.uniform:
        for a in range(k * n):
            weights[a] = 1.0 if unary[a] < forbidden() else 0.0
    else:
        for a in range(k):
            scale_into(1, q + a * job.plane, n, weights + a * n)
    fill_uniforms(job.key[0], 0, 0, v.tile.start, n, uniforms)
    clear(total, n)
    for a in range(k):
        for lane in range(n):
            weights[a * n + lane] /= 1 + job.tilt * a * uniforms[lane]
            total[lane] += weights[a * n + lane]
    for lane in range(n):
        total[lane] = 1 / total[lane]
    for a in range(k):
        for lane in range(n):
            q[a * job.plane + lane] = weights[a * n + lane] * total[lane]
    return 0


cdef hot _read(const Visit* v) noexcept nogil:
    cdef Edit job = (<const Edit*>v.job)[0]
    cdef const double* q = job.q + v.tile.start
    cdef double[LANES] largest, best
    cdef Py_ssize_t a, lane, n = v.tile.lanes
    clear(largest, n)
    clear(best, n)
    for a in range(v.layout.labels):
        fetch(q + a * job.plane + n, 8 * n)
        for lane in range(n):
            best[lane] = max(best[lane], <double>a if q[a * job.plane + lane] > largest[lane] else 0.0)
            largest[lane] = max(largest[lane], q[a * job.plane + lane])
    to_rows(v, q, job.plane, job.rows)
    for lane in range(n):
        if v.layout.nodes[v.tile.start + lane] >= 0:
            job.labels[v.layout.nodes[v.tile.start + lane]] = <int32_t>best[lane]
    return 0


cdef class Marginals(Tiles):
    cdef Steps job
    cdef Key key
    cdef double* q
    cdef double* spare
    cdef list arrays  # that own those two
    cdef double* shift

    def __init__(self, model, tiling, const double[:, ::1] start, double tilt, stream):
        k, self.key = model.n_labels, key_of(stream)
        Tiles.__init__(self, model, tiling, 3 * k)
        if model.pairwise.ndim == 3:
            self.job.table.per_edge = <double*>self.hold(model.pairwise if len(model.pairwise) else np.zeros(1))
            self.nanoseconds += 0.5 * self.degree * k * k
        else:
            self.set_table(model.pairwise)
        self.job.plane = (self.layout.slots + LANES | 63) + 9  # an odd number of cache lines: planes do not collide
        self.arrays = [aligned_zeros(8 * k * self.job.plane) for _ in range(2)]
        self.q, self.spare = <double*>self.hold(self.arrays[0]), <double*>self.hold(self.arrays[1])
        cdef double* rows = NULL if start is None else <double*>&start[0, 0]
        cdef Edit job = Edit(self.q, self.job.plane, rows, NULL, True, tilt, &self.key)
        self.run(_load, &job)

    cdef set_table(self, table):
        rows = table if (table == table.T).all() else np.hstack([table, table.T])
        base = table.flat[np.abs(table).argmax()]
        swamps = np.abs(table[table != 0]).min(initial=np.inf) < 1e-4 * abs(base)
        if swamps or (table == base).sum() < (table == 0).sum():
            base = 0
        labels, columns = np.nonzero(rows != base)
        self.job.table.base, self.job.table.sides = base, rows.shape[1] // len(table)
        row_starts = np.searchsorted(labels, np.arange(len(table) + 1))
        self.job.table.row_starts = <int64_t*>self.hold(row_starts.astype(np.int64))
        self.job.table.columns = <int64_t*>self.hold(columns.astype(np.int64))
        self.job.table.values = <double*>self.hold(rows[labels, columns] - base)
        is_potts = (table == base * (1 - np.eye(len(table)))).all()
        self.job.table.potts_grid = is_potts and self.layout.shifts != NULL and self.tiles[0].degree == 4
        self.nanoseconds += 0.05 * len(labels)

    def set_shift(self, const double[::1] shift):
        if not self.shift:
            self.shift = <double*>self.zeros(8 * self.layout.slots)
        cdef Py_ssize_t slot
        for slot in range(self.layout.slots):
            if self.layout.nodes[slot] >= 0:
                self.shift[slot] = shift[self.layout.nodes[slot]]

    def tilt(self, double tilt):
        cdef Edit job = Edit(self.q, self.job.plane, NULL, NULL, False, tilt, &self.key)
        self.run(_load, &job)

    cdef aim(self, double* even, double* odd, const double* temperatures):
        # Plain steps that write their marginals there. Each reads what the one before has written.
        self.job.old[0], self.job.old[1] = self.q, even if even else self.q
        self.job.new[0], self.job.new[1] = even, odd
        self.job.temperatures, self.job.shift, self.job.twice, self.job.second_color = temperatures, NULL, False, 0

    def steps_at_once(self, const double[::1] temperatures):
        self.aim(self.spare, self.q, &temperatures[0])
        self.job.shift = self.shift
        tallies = self.run(_step, &self.job, len(temperatures))
        if len(temperatures) % 2:
            self.q, self.spare = self.spare, self.q
            self.arrays.reverse()
        return tallies

    def steps_in_turn(self, const double[::1] temperatures):
        # With two colors, every edge has an end in the first, whose fields are still those of the old marginals.
        if len(self.colors) == 3:
            self.aim(self.q, self.q, &temperatures[0])
            self.job.second_color = self.tiles[self.colors[1]].start
            return self.run(_step, &self.job, len(temperatures), True)
        # With more, a pass of its own measures the energy before each sweep.
        self.aim(NULL, self.q, &temperatures[0])
        self.job.twice = True
        tallies = self.run(_step, &self.job, 2 * len(temperatures), True)
        tallies[1::2, 0] = tallies[::2, 0]
        return tallies[1::2]

    def residual(self, double temperature):
        self.aim(self.spare, NULL, &temperature)
        return self.run(_step, &self.job).item(2)

    def mean_energy(self):
        self.aim(NULL, NULL, NULL)
        return self.run(_step, &self.job).item(0)

    def read(self):
        # The spare planes take the result: fresh memory would cost as much again in page faults.
        marginals = self.arrays[1].view(np.float64)[: self.n_nodes * self.layout.labels]
        labels = np.empty(self.n_nodes, np.int32)
        cdef int32_t[::1] best = labels
        cdef Edit job = Edit(self.q, self.job.plane, self.spare, &best[0], False, 0, NULL)
        self.run(_read, &job)
        return marginals.reshape(self.n_nodes, -1), labels
