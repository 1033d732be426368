"""Minimum cuts.

Searching for augmenting paths is slow, because every step is a branch that the processor cannot predict. So this
kernel searches as little as it can. Its parts are in flow/:

1. capacities.pxd builds the network in vector loops, and starts from an earlier cut's flow if it is given one.
2. leveling.pxd lets neighbors even out their excess, in passes that have no branch and do 32 edges at a time.
3. open_edges.pxd finds the few places where more flow may pass.
4. search_trees.pxd finishes exactly from there, by Boykov and Kolmogorov's algorithm.

layouts.pxd lets all four be written once for grids and for graphs, as loops over a list of runs of edges, which
planning.pxd makes. A move lists only the runs near nodes that have a choice, so a swap skips most of the picture.
"""

import numpy as np

from ..._runtime import checks
from ...models.grid import DIRECTIONS, GridMRF
from ..submodular import NoLabelingError

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from mrfteach._runtime.fast.simd cimport hot, i8_in, i32_in, i32_out, u8_out
from mrfteach.labeling.fast.flow.capacities cimport Costs, Move, add_up, build, change_unaries, keep
from mrfteach.labeling.fast.flow.layouts cimport PIECE, RUN, Graph, Grid, Layout, Run, Runs, select
from mrfteach.labeling.fast.flow.leveling cimport LANES, Sketch, gather, level
from mrfteach.labeling.fast.flow.open_edges cimport is_crowded, plant
from mrfteach.labeling.fast.flow.planning cimport Lattice, plan_graph, plan_grid, wrap_round
from mrfteach.labeling.fast.flow.search_trees cimport (
    BETWEEN_SIGNALS, SINK, Flow, Link, Queue, listen, next_stop, search
)


cdef enum:
    FEWEST_LEVELED = 100  # nodes or edges
    HEADROOM = 32  # how far a kept flow may exceed the energy
    CACHE_LINE = 64
    EVERY_LABEL = -1


cdef struct Cut:
    Flow flow
    Sketch sketch
    Costs costs
    Move move
    Runs selected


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
    # as the next round would take. Time is counted in the arcs that a search could look at. A graph's passes are not
    # vectorized, so it gets fewer.
    cdef Py_ssize_t passes = 8 if Layout is Grid else 3, most = 648 if Layout is Grid else 81
    cdef Py_ssize_t edges = cut.flow.runs.edges
    cdef double one_pass = edges * (0.02 if Layout is Grid else 0.2) + 6 * cut.flow.runs.count
    cdef double share = one_pass / (8 * edges + 1)
    while min(cut.flow.nodes, edges) >= FEWEST_LEVELED:
        if not is_crowded(layout, &cut.flow, share) and finishes(layout, cut, 2 * one_pass * (passes + 8)):
            return 0
        if passes > most or layout.runs.edges < cut.flow.nodes:  # so few edges are likely to be a tree
            gather(layout, &cut.flow)
            break
        level(layout, &cut.flow, cut.sketch, passes)
        passes *= 3
    return finishes(layout, cut, INFINITY)


cdef hot offer(
    Flow* flow, i32_in labels, int32_t alpha, int32_t beta, i32_out first, i32_out second, u8_out free
) except -1 nogil:
    # Each node's two labels, in a swap or in an expansion.
    cdef Py_ssize_t i, start, stop = 0
    cdef bint swaps
    while stop < flow.nodes:
        start, stop = stop, next_stop(flow, stop)
        for i in range(start, stop):
            swaps = (beta != EVERY_LABEL) & ((labels[i] == alpha) | (labels[i] == beta))
            first[i] = alpha if swaps else labels[i]
            second[i] = beta if swaps else alpha if beta == EVERY_LABEL else labels[i]
            free[i] = first[i] != second[i]
    return 0


cdef hot narrow_down(const Layout* layout, Cut* cut) noexcept nogil:
    select(layout, cut.move.free, &cut.selected)
    cut.flow.runs = cut.selected
    return 0


cdef hot read_labels(Flow* flow, i8_in forest, Move move, i32_out labels) except -1 nogil:
    cdef Py_ssize_t i, start, stop = 0
    while stop < flow.nodes:
        start, stop = stop, next_stop(flow, stop)
        for i in range(start, stop):
            labels[i] = forest[i] == SINK
        for i in range(start, stop if move.first else start):
            labels[i] = move.first[i] + labels[i] * (move.second[i] - move.first[i])
    return 0


cdef int solve(const Layout* layout, Cut* cut, bint built, int32_t* labels) except -1 nogil:
    cut.flow.runs = layout.runs
    if cut.move.first:
        narrow_down(layout, cut)
    if not built:
        build(layout, &cut.flow, cut.costs, cut.move)
    if cut.flow.conflict < 0:
        maximize(layout, cut)
    if cut.move.kept:
        keep(&cut.flow, cut.move.kept)
    if cut.flow.conflict >= 0:
        with gil:
            raise NoLabelingError(cut.flow.conflict)
    return read_labels(&cut.flow, cut.flow.forest, cut.move, labels)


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
    cdef double weight  # if all edges have the same
    cdef int32_t* choices  # for a move, each node's first label, and then each one's second
    cdef uint8_t* free
    cdef list arrays  # keeps alive what the structs point into

    def __init__(self, model):
        cdef Py_ssize_t k = model.n_labels
        cdef bint one_weight = model.uniform_weight is not None
        self.arrays, self.cut.flow.nodes = [], model.n_nodes
        self.on_grid = isinstance(model, GridMRF) and self.lay_out_grid(model)
        if not self.on_grid:
            self.lay_out_graph(model.edges)
        cdef double* weights = &self.weight
        if one_weight:
            self.weight = model.uniform_weight
        else:
            weights = <double*>self.hold(model.weights if self.on_grid else model.edge_weights)
        self.cut.costs = Costs(
            NULL, <double*>self.hold(model.pairwise), weights,
            self.cut.flow.nodes, k, k, 1, k * k * (model.pairwise.ndim == 3), one_weight,
        )

    cdef char* hold(self, array) except? NULL:
        cdef Py_buffer view
        PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
        cdef char* start = <char*>view.buf
        PyBuffer_Release(&view)
        self.arrays.append(array)
        return start

    cdef allocate(self, Py_ssize_t arcs, Py_ssize_t padding):
        # Few blocks, since large ones get large pages: small page faults would cost as much as an easy cut.
        cdef Flow* flow = &self.cut.flow
        cdef Sketch* sketch = &self.cut.sketch
        cdef Py_ssize_t nodes = flow.nodes, padded = nodes + 2 * padding + LANES
        cdef char* free = self.hold(np.zeros(10 * (arcs + padding) + 21 * padded + 16 * CACHE_LINE, np.uint8))
        flow.residual = <double*>carve(&free, 8 * (arcs + padding)) + padding
        flow.excess, self.last_unary = <double*>carve(&free, 8 * nodes), <double*>carve(&free, 8 * nodes)
        flow.forest = <int8_t*>carve(&free, padded) + padding
        flow.role, flow.waiting = <uint8_t*>carve(&free, nodes), <uint8_t*>carve(&free, nodes)
        sketch.room, sketch.width = <int16_t*>carve(&free, arcs), <int16_t*>carve(&free, arcs)
        sketch.excess = <int16_t*>carve(&free, 2 * padded)
        flow.links = <Link*>self.hold(np.empty(4 * nodes + 2 * (nodes + 1), np.int32))
        flow.active = Queue(<int32_t*>(flow.links + nodes), nodes + 1, 0, 0)
        flow.orphans = Queue(flow.active.nodes + nodes + 1, nodes + 1, 0, 0)

    cdef Runs no_runs(self, Py_ssize_t room, Py_ssize_t rows) except *:
        cdef Run* at = <Run*>self.hold(np.empty(room * sizeof(Run) + (rows + 1) * sizeof(Py_ssize_t), np.uint8))
        cdef Py_ssize_t* row = <Py_ssize_t*>(at + room)
        row[0] = 0
        return Runs(at, row, 0, 0, 0)

    cdef allocate_for_moves(self, Runs runs):
        self.cut.selected = self.no_runs(runs.count + runs.edges // (2 * PIECE), runs.rows)  # every other piece
        self.free = <uint8_t*>self.hold(np.zeros(self.cut.flow.nodes + PIECE, np.uint8))
        self.choices = <int32_t*>self.hold(np.empty(2 * self.cut.flow.nodes, np.int32))

    cdef bint lay_out_grid(self, model) except -1:
        # It declines a grid that is too narrow for a vector, and a torus on which a node's neighbors are not distinct.
        cdef Py_ssize_t nodes = self.cut.flow.nodes, way
        cdef Lattice lattice
        lattice.rows, lattice.columns = model.shape
        lattice.directions, lattice.periodic = model.connectivity // 2, model.periodic
        if lattice.columns < 8 and nodes >= FEWEST_LEVELED or lattice.periodic and min(model.shape) < 3:
            return False
        for way in range(lattice.directions):
            lattice.down[way], lattice.right[way] = DIRECTIONS[way]
        cdef Py_ssize_t padding = (lattice.columns + 8) // 8 * 8
        cdef Py_ssize_t runs = lattice.rows * lattice.directions * (lattice.columns // RUN + 2)
        # The planes of arcs are not a multiple of 4 kB apart, or they would compete for the same places in the cache.
        lattice.plane = (nodes + padding) // 512 * 512 + 608
        self.allocate(2 * lattice.directions * lattice.plane, padding)
        self.grid.runs = self.no_runs(runs, lattice.rows)
        plan_grid(&self.grid, &lattice)
        if lattice.periodic:
            wrap_round(&self.grid, &lattice, <uint8_t*>self.hold(np.empty(nodes, np.uint8)))
        return True

    cdef lay_out_graph(self, ends):
        cdef Py_ssize_t edges = len(ends), runs = edges // RUN + 1
        checks.size("the arcs of the flow network", 2 * edges, 2**31 - 1)
        self.allocate(2 * edges, 0)
        self.graph.runs = self.no_runs(runs, runs)
        sorted_arcs = np.zeros(self.cut.flow.nodes + 1 + 4 * edges, np.int32)
        plan_graph(&self.graph, &self.cut.flow, <int32_t*>self.hold(ends), edges, <int32_t*>self.hold(sorted_arcs))

    cdef int best(self, Move move, bint built, int32_t* labels) except -1 nogil:
        self.cut.move, self.warm = move, False
        if self.on_grid:
            return solve(&self.grid, &self.cut, built, labels)
        return solve(&self.graph, &self.cut, built, labels)

    cdef int total(self, const int32_t* labels, double* energy) except -1 nogil:
        if self.on_grid:
            add_up(&self.grid, &self.cut.flow, self.cut.costs, labels, energy)
        else:
            add_up(&self.graph, &self.cut.flow, self.cut.costs, labels, energy)
        self.scale = fabs(energy[0])
        return 0

    cdef void use(self, const double* unary, Py_ssize_t node_step, Py_ssize_t label_step) noexcept nogil:
        self.cut.costs.unary, self.cut.costs.node_step, self.cut.costs.label_step = unary, node_step, label_step

    cdef int cut_again(self, const double* unary, int32_t* labels, double* energy) except -1 nogil:
        # From the last cut's flow, unless the costs are now so much smaller that its rounding errors would show.
        cdef double ceiling = HEADROOM * self.scale
        cdef bint warm = change_unaries(&self.cut.flow, unary, self.last_unary, ceiling) and self.warm
        self.use(unary, 2, 1)
        self.best(Move(NULL, NULL, NULL, NULL, 0), warm, labels)
        self.total(labels, energy)
        if warm and ceiling > HEADROOM * HEADROOM * self.scale:
            return self.cut_again(unary, labels, energy)
        self.warm = True
        return 0

    cdef move(self, const double[:, :] unary, const int32_t[::1] x, int32_t alpha, int32_t beta, double[::1] flow):
        cdef Py_ssize_t nodes = x.shape[0]
        cdef double* kept = &flow[0] if flow is not None and flow.shape[0] else NULL
        if not self.choices:
            self.allocate_for_moves(self.grid.runs if self.on_grid else self.graph.runs)
        cdef Move move = Move(self.choices, self.choices + nodes, self.free, kept, HEADROOM * self.scale)
        result = np.empty(nodes, np.int32)
        cdef int32_t[::1] labels = result
        with nogil:
            offer(&self.cut.flow, &x[0], alpha, beta, self.choices, self.choices + nodes, self.free)
            self.use(&unary[0, 0], unary.strides[0] // 8, unary.strides[1] // 8)
            self.best(move, False, &labels[0])
        return result

    def expand(self, unary, x, alpha, flow):
        return self.move(unary, x, alpha, EVERY_LABEL, flow)

    def swap(self, unary, x, alpha, beta, flow):
        return self.move(unary, x, alpha, beta, flow)

    def energy(self, const double[:, :] unary, const int32_t[::1] labels):
        cdef double energy
        with nogil:
            self.use(&unary[0, 0], unary.strides[0] // 8, unary.strides[1] // 8)
            self.total(&labels[0], &energy)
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
