"""Minimum cuts.

Searching for augmenting paths is slow, because every step is a branch that the processor cannot predict. So this
kernel searches as little as it can. Its parts are in flow/:

1. capacities.pxd builds the network in vector loops, and starts from an earlier cut's flow if it is given one.
2. leveling.pxd lets neighbors even out their excess, in passes that have no branch and do 32 edges at a time.
3. open_edges.pxd finds the few places where more flow may pass.
4. search_trees.pxd finishes exactly from there, by Boykov and Kolmogorov's algorithm.

layouts.pxd lets all four be written once for grids and for graphs. A grid that is periodic, or too narrow for a
vector, is treated as a graph.
"""

import numpy as np

from ..._runtime import checks
from ...models.grid import DIRECTIONS, GridMRF
from ..submodular import NoLabelingError

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from mrfteach._runtime.fast.simd cimport hot, i8_in, i32_out
from mrfteach.labeling.fast.flow.capacities cimport Costs, Move, add_up, build, change_unaries, keep
from mrfteach.labeling.fast.flow.layouts cimport Graph, Grid, Layout, longest_run, n_rows, runs_in_a_row
from mrfteach.labeling.fast.flow.leveling cimport LANES, Sketch, carry_back, draw, gather, pour_row, unit_for
from mrfteach.labeling.fast.flow.open_edges cimport is_crowded, plant
from mrfteach.labeling.fast.flow.search_trees cimport BETWEEN_SIGNALS, SINK, Flow, Link, Queue, listen, search


cdef enum:
    FEWEST_LEVELED = 100  # nodes
    PASSES_IN_CACHE = 24
    HEADROOM = 32  # how far a kept flow may exceed the energy
    CACHE_LINE = 64


cdef struct Cut:
    Flow flow
    Sketch sketch
    Costs costs
    Move move


cdef int level(const Layout* layout, Cut* cut, Py_ssize_t passes) except -1 nogil:
    # Each pass follows one row behind the one before, so a row goes through many while it is in the cache.
    cdef Py_ssize_t front, behind, group, rows = n_rows(layout)
    cdef int16_t[PASSES_IN_CACHE] rates
    cut.sketch.unit = unit_for(layout, &cut.flow)
    draw(layout, &cut.flow, cut.sketch)
    while passes:
        group = min(passes, <Py_ssize_t>PASSES_IN_CACHE)
        for behind in range(group):  # the overshoot dies away, and the last pass has none
            rates[behind] = <int16_t>(2**15 * min(0.97, 1 - 1.5 / (passes - behind + 2)))
        for front in range(rows + group - 1):
            for behind in range(max(0, front - rows + 1), min(group, front + 1)):
                pour_row(layout, cut.sketch, front - behind, rates[behind])
                listen(&cut.flow, runs_in_a_row(layout) * longest_run(layout) // 8)  # these edges are cheap
        passes -= group
    carry_back(layout, &cut.flow, cut.sketch)
    return 0


cdef bint finishes(const Layout* layout, Cut* cut, double budget) except -1 nogil:
    # Search, looking at no more than about `budget` arcs. What flow it finds is not lost if it has to give up.
    plant(layout, &cut.flow)
    cut.flow.work = 0
    while not search(layout, &cut.flow, <int64_t>min(budget, <double>BETWEEN_SIGNALS)):
        listen(&cut.flow, BETWEEN_SIGNALS)
        if cut.flow.work >= budget:
            return False
    return True


cdef int maximize(const Layout* layout, Cut* cut) except -1 nogil:
    # Level for three times as long each round. In between, if few edges are open, give the search about as much time
    # as the next round would take. A graph's passes are not vectorized, so it gets fewer.
    cdef Py_ssize_t passes = 12 if Layout is Grid else 4, most = 324 if Layout is Grid else 108
    cdef double share = 1 / 400.0 if Layout is Grid else 1 / 120.0
    cdef double arcs_a_pass = layout.edges * (0.02 if Layout is Grid else 0.2)
    while cut.flow.nodes >= FEWEST_LEVELED:
        if not is_crowded(layout, &cut.flow, share) and finishes(layout, cut, arcs_a_pass * (passes + 12)):
            return 0
        if passes > most or layout.edges < cut.flow.nodes:  # so few edges are likely to be a tree
            gather(layout, &cut.flow)
            break
        level(layout, cut, passes)
        passes *= 3
    return finishes(layout, cut, INFINITY)


cdef hot read_labels(Py_ssize_t nodes, i8_in forest, Move move, i32_out labels) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(nodes):
        labels[i] = forest[i] == SINK
    for i in range(nodes if move.first else 0):
        labels[i] = move.first[i] + labels[i] * (move.second[i] - move.first[i])
    return 0


cdef int solve(const Layout* layout, Cut* cut, bint built, int32_t* labels) except -1 nogil:
    if not built:
        build(layout, &cut.flow, cut.costs, cut.move)
    if cut.flow.conflict < 0:
        maximize(layout, cut)
    if cut.move.kept:
        keep(layout, &cut.flow, cut.move.kept)
    if cut.flow.conflict >= 0:
        with gil:
            raise NoLabelingError(cut.flow.conflict)
    listen(&cut.flow, cut.flow.nodes)
    return read_labels(cut.flow.nodes, cut.flow.forest, cut.move, labels)


cdef char* carve(char** free, Py_ssize_t size) noexcept:
    cdef char* start = free[0] + (-<size_t>free[0]) % CACHE_LINE
    free[0] = start + size
    return start


cdef class Network:
    """The flow network of a model's edges, and the memory that every cut on it reuses."""

    cdef bint on_grid
    cdef Grid grid
    cdef Graph graph
    cdef Cut cut
    cdef double scale  # the size of the last energy: rounding errors far below it do no harm
    cdef double* last_unary  # U(1) − U(0) at the last cut of two labels
    cdef bint warm  # whether the network still holds that cut's flow
    cdef list arrays  # keeps alive what the structs point into

    def __init__(self, model):
        cdef Py_ssize_t n = model.n_nodes, k = model.n_labels
        self.arrays = []
        self.on_grid = isinstance(model, GridMRF) and not model.periodic and (model.shape[1] >= 8 or n < FEWEST_LEVELED)
        if self.on_grid:
            self.lay_out_grid(n, model.shape[1], DIRECTIONS[: model.connectivity // 2])
        else:
            self.lay_out_graph(n, model.edges.ravel())
        one_weight = model.uniform_weight is not None
        weights = model.uniform_weight if one_weight else model.weights if self.on_grid else model.edge_weights
        self.cut.costs = Costs(
            NULL, <double*>self.hold(model.pairwise), <double*>self.hold(weights),
            n, k, k, 1, k * k * (model.pairwise.ndim == 3), one_weight,
        )

    cdef char* hold(self, array) except? NULL:
        cdef const uint8_t[::1] raw = np.ravel(array).view(np.uint8)
        self.arrays.append(raw)
        return <char*>&raw[0] if raw.shape[0] else NULL

    cdef allocate(self, Py_ssize_t nodes, Py_ssize_t arcs, Py_ssize_t padding):
        # Few blocks, since large ones get large pages: small page faults would cost as much as an easy cut.
        cdef Flow* flow = &self.cut.flow
        cdef Sketch* sketch = &self.cut.sketch
        checks.size("the arcs of the flow network", arcs, 2**31 - 1)
        cdef Py_ssize_t padded = nodes + 2 * padding + LANES
        cdef char* free = self.hold(np.zeros(10 * (arcs + padding) + 21 * padded + 16 * CACHE_LINE, np.uint8))
        flow.nodes = nodes
        flow.residual = <double*>carve(&free, 8 * (arcs + padding)) + padding
        flow.excess, self.last_unary = <double*>carve(&free, 8 * nodes), <double*>carve(&free, 8 * nodes)
        flow.forest = <int8_t*>carve(&free, padded) + padding
        flow.role, flow.waiting = <uint8_t*>carve(&free, nodes), <uint8_t*>carve(&free, nodes)
        sketch.room, sketch.width = <int16_t*>carve(&free, arcs), <int16_t*>carve(&free, arcs)
        sketch.excess = <int16_t*>carve(&free, 2 * padded)
        flow.links = <Link*>self.hold(np.empty(4 * nodes + 2 * (nodes + 1), np.int32))
        flow.active = Queue(<int32_t*>(flow.links + nodes), nodes + 1, 0, 0)
        flow.orphans = Queue(flow.active.nodes + nodes + 1, nodes + 1, 0, 0)

    cdef lay_out_grid(self, Py_ssize_t nodes, Py_ssize_t columns, steps):
        # The planes of arcs are not a multiple of 4 kB apart, or they would compete for the same places in the cache.
        cdef Py_ssize_t ways = len(steps), padding = (columns + 8) // 8 * 8
        cdef Py_ssize_t plane = (nodes + padding) // 512 * 512 + 608
        cdef Grid* grid = &self.grid
        grid.edges, grid.rows, grid.columns, grid.directions = ways * plane, nodes // columns, columns, ways
        for way, (down, right) in enumerate(steps):
            step = down * columns + right
            grid.down[way], grid.right[way] = down, right
            grid.to_head[way], grid.to_head[ways + way] = step, -step
            grid.to_arc[way], grid.to_sister[ways + way] = way * plane, way * plane - step
            grid.to_sister[way], grid.to_arc[ways + way] = (ways + way) * plane, (ways + way) * plane - step
        self.allocate(nodes, 2 * ways * plane, padding)

    cdef lay_out_graph(self, Py_ssize_t nodes, const int32_t[::1] ends):
        # A counting sort of the arcs by their tail.
        cdef Py_ssize_t count = ends.shape[0], edges = count // 2, end, node, place
        cdef int32_t* first = <int32_t*>self.hold(np.zeros(nodes + 1 + 2 * count, np.int32))
        cdef int32_t* arcs = first + nodes + 1
        cdef int32_t* heads = arcs + count
        for end in range(count):
            first[ends[end]] += 1
        for node in range(nodes):
            first[node + 1] += first[node]
        for end in reversed(range(count)):
            place = first[ends[end]] = first[ends[end]] - 1
            arcs[place], heads[place] = (end >> 1) + (end & 1) * edges, ends[end ^ 1]
        self.graph = Graph(edges, <int32_t*>self.hold(ends), first, arcs, heads)
        self.allocate(nodes, count, 0)

    cdef int best(self, Move move, bint built, int32_t* labels) except -1 nogil:
        self.cut.move, self.warm = move, False
        if self.on_grid:
            return solve(&self.grid, &self.cut, built, labels)
        return solve(&self.graph, &self.cut, built, labels)

    cdef double total(self, const int32_t* labels) noexcept nogil:
        cdef double energy
        if self.on_grid:
            add_up(&self.grid, self.cut.costs, labels, &energy)
        else:
            add_up(&self.graph, self.cut.costs, labels, &energy)
        self.scale = fabs(energy)
        return energy

    cdef void use(self, const double* unary, Py_ssize_t node_step, Py_ssize_t label_step) noexcept nogil:
        self.cut.costs.unary, self.cut.costs.node_step, self.cut.costs.label_step = unary, node_step, label_step

    cdef int cut_again(self, const double* unary, int32_t* labels, double* energy) except -1 nogil:
        # From the last cut's flow, unless the costs are now so much smaller that its rounding errors would show.
        cdef double ceiling = HEADROOM * self.scale
        cdef bint warm = change_unaries(&self.cut.flow, unary, self.last_unary, ceiling) and self.warm
        self.use(unary, 2, 1)
        self.best(Move(NULL, NULL, NULL, 0), warm, labels)
        energy[0] = self.total(labels)
        if warm and ceiling > HEADROOM * HEADROOM * self.scale:
            return self.cut_again(unary, labels, energy)
        self.warm = True
        return 0

    def fuse(self, const double[:, :] unary, const int32_t[::1] first, const int32_t[::1] second, double[::1] flow):
        result = np.empty(unary.shape[0], np.int32)
        cdef int32_t[::1] labels = result
        cdef double* kept = &flow[0] if flow is not None and flow.shape[0] else NULL
        with nogil:
            self.use(&unary[0, 0], unary.strides[0] // 8, unary.strides[1] // 8)
            self.best(Move(&first[0], &second[0], kept, HEADROOM * self.scale), False, &labels[0])
        return result

    def energy(self, const double[:, :] unary, const int32_t[::1] labels):
        cdef double energy
        with nogil:
            self.use(&unary[0, 0], unary.strides[0] // 8, unary.strides[1] // 8)
            energy = self.total(&labels[0])
        return energy

    def cut_each(self, const double[:, :, ::1] unaries):
        cdef Py_ssize_t count = unaries.shape[0], i
        result = np.empty((count, unaries.shape[1]), np.int32), np.empty(count)
        cdef int32_t[:, ::1] labels = result[0]
        cdef double[::1] energies = result[1]
        with nogil:
            for i in range(count):
                self.cut_again(&unaries[i, 0, 0], &labels[i, 0], &energies[i])
        return result

    def cancel(self):
        self.cut.flow.cancelled = True
