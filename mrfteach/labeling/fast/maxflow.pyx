"""Minimum cuts."""

import numpy as np

from ...models.grid import DIRECTIONS, GridMRF
from ..submodular import NoLabelingError

from libc.float cimport DBL_MAX
from libc.math cimport isnan
from libc.stdint cimport int8_t, int32_t, uint8_t
from libc.string cimport memcpy, memset

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach.labeling.fast.arcs cimport (
    Arc, Graph, Grid4, Grid8, Layout, arc_at, degree, edge_at, is_edge, is_first_end
)
from mrfteach.labeling.fast.search_trees cimport FREE, SINK, Flow, Link, Queue, plant, search, sweep


cdef enum:
    WORK_BETWEEN_SIGNALS = 2_000_000


cdef struct Costs:
    const double* unary
    const double* tables
    const double* weights
    Py_ssize_t nodes, labels
    Py_ssize_t table_stride, weight_stride  # 0 where all edges share one


cdef struct Move:
    const int32_t* first
    const int32_t* second
    double* edge_flow  # or NULL
    int32_t* chosen


cdef struct Split:
    double tail, head  # what the second label costs each end, over the first
    double forward, backward


cdef inline Split split(double a, double b, double c, double d) noexcept nogil:
    # As in the reference. Capping what is taken off keeps inf − inf from making a NaN.
    cdef double lift, top, bottom, left, right
    if a + d > b + c:
        lift = (a + d - (b + c)) / 2
        b, c = b + lift, c + lift
    top, bottom = min(a, b), min(c, d)
    a, b, c, d = a - min(top, DBL_MAX), b - min(top, DBL_MAX), c - min(bottom, DBL_MAX), d - min(bottom, DBL_MAX)
    left, right = min(a, c), min(b, d)
    return Split(bottom - top, right - left, b - min(right, DBL_MAX), c - min(left, DBL_MAX))


cdef inline void add_edge(
    const Layout* layout, Flow* flow, const Costs* costs, const Move* move, Py_ssize_t node, Py_ssize_t slot
) noexcept nogil:
    cdef Arc arc = arc_at(layout, node, slot)
    cdef Py_ssize_t k = costs.labels, edge = edge_at(layout, node, slot)
    cdef Py_ssize_t a = move.first[node], b = move.second[node], c = move.first[arc.head], d = move.second[arc.head]
    cdef bint first_end = is_first_end(layout, node, slot)
    if c != d and not first_end:
        return
    cdef const double* table = costs.tables + edge * costs.table_stride
    cdef double w = costs.weights[edge * costs.weight_stride], sent = 0
    cdef Split parts = Split(0, 0, 0, 0)
    if w == 0:
        pass
    elif c != d:
        parts = split(w * table[k * a + c], w * table[k * a + d], w * table[k * b + c], w * table[k * b + d])
    elif first_end:
        parts.tail = w * table[k * b + c] - w * table[k * a + c]
    else:
        parts.tail = w * table[k * c + b] - w * table[k * c + a]
    if move.edge_flow:
        sent = max(min(move.edge_flow[edge], parts.forward), -parts.backward)
        move.edge_flow[edge] = parts.forward
    flow.residual[arc.number], flow.residual[arc.sister] = parts.forward - sent, parts.backward + sent
    flow.excess[node] += parts.tail - sent
    flow.excess[arc.head] += parts.head + sent


cdef inline void build(const Layout* layout, Flow* flow, Costs costs, Move move) noexcept nogil:
    cdef Py_ssize_t m = 0, node, slot
    cdef const double* unary
    for node in range(costs.nodes):
        flow.members[m] = node
        m += move.first[node] != move.second[node]
    flow.n_members, flow.conflict = m, -1
    for m in range(flow.n_members):
        node = flow.members[m]
        unary = costs.unary + node * costs.labels
        flow.excess[node] = unary[move.second[node]] - unary[move.first[node]]
    for m in range(flow.n_members):
        node = flow.members[m]
        for slot in range(degree(layout, node)):
            if is_edge(layout, node, slot):
                add_edge(layout, flow, &costs, &move, node, slot)
    for m in range(flow.n_members):
        if isnan(flow.excess[flow.members[m]]):  # inf − inf: both of its labels are forbidden
            flow.conflict = flow.members[m]
            return


cdef inline void read_cut(const Layout* layout, Flow* flow, Move move) noexcept nogil:
    cdef Py_ssize_t m, node, slot, edge
    cdef double sent
    for m in range(flow.n_members):
        node = flow.members[m]
        move.chosen[node] += (flow.forest[node] == SINK) * (move.second[node] - move.first[node])
        for slot in range(degree(layout, node) if move.edge_flow else 0):
            if is_first_end(layout, node, slot):
                edge = edge_at(layout, node, slot)
                sent = move.edge_flow[edge] - flow.residual[arc_at(layout, node, slot).number]
                move.edge_flow[edge] = 0 if isnan(sent) else sent


cdef int cut(const Layout* layout, Flow* flow, Costs costs, Move move, const bint* cancelled) except -1 nogil:
    memcpy(move.chosen, move.first, costs.nodes * sizeof(int32_t))
    memset(flow.forest, FREE, costs.nodes)
    build(layout, flow, costs, move)
    if flow.conflict < 0:
        sweep(layout, flow, True)
        sweep(layout, flow, False)
        plant(layout, flow)
        while not search(layout, flow, WORK_BETWEEN_SIGNALS) and not cancelled[0]:
            check_signals()
    read_cut(layout, flow, move)
    return 0


cdef double energy_of(const Layout* layout, Costs costs, const int32_t* labels) noexcept nogil:
    cdef Py_ssize_t node, slot, edge, pair
    cdef double total = 0, local, w
    for node in range(costs.nodes):
        local = costs.unary[node * costs.labels + labels[node]]
        for slot in range(degree(layout, node)):
            if is_first_end(layout, node, slot) and is_edge(layout, node, slot):
                edge = edge_at(layout, node, slot)
                w = costs.weights[edge * costs.weight_stride]
                pair = labels[node] * costs.labels + labels[arc_at(layout, node, slot).head]
                local += w * costs.tables[edge * costs.table_stride + pair] if w else 0
        total += local
    return total


cdef double* pointer_to(double[::1] flow):
    return &flow[0] if flow is not None and flow.shape[0] else NULL


cdef class Network:
    """The flow network of a model's edges, and the memory that every cut on it reuses."""

    cdef public bint cancelled
    cdef Py_ssize_t connectivity  # 0 for a graph
    cdef Grid4 grid4
    cdef Grid8 grid8
    cdef Graph graph
    cdef Costs costs
    cdef Flow flow
    cdef list arrays  # keeps alive what the structs point into

    def __init__(self, model):
        cdef Py_ssize_t n = model.n_nodes, k = model.n_labels, padding = 0, arcs
        self.arrays = []
        if isinstance(model, GridMRF) and not model.periodic:
            self.lay_out_grid(model)
            weights, padding, arcs = model.weights, model.shape[1] + 1, self.connectivity * n
        else:
            self.lay_out_graph(n, model.edges.ravel())
            weights, arcs = model.edge_weights, 2 * len(model.edges)
        shared = model.uniform_weight is not None
        self.costs.tables = <double*>self.hold(model.pairwise)
        self.costs.weights = <double*>self.hold(np.array(model.uniform_weight) if shared else weights)
        self.costs.nodes, self.costs.labels = n, k
        self.costs.table_stride, self.costs.weight_stride = k * k * (model.pairwise.ndim == 3), not shared
        self.flow.residual = <double*>self.zeros(arcs, sizeof(double), self.connectivity * padding)
        self.flow.excess = <double*>self.zeros(n, sizeof(double), padding)
        self.flow.forest = <int8_t*>self.zeros(n, sizeof(int8_t), padding)
        self.flow.waiting = <uint8_t*>self.zeros(n, sizeof(uint8_t), 0)
        self.flow.links = <Link*>self.zeros(n, sizeof(Link), 0)
        self.flow.members = <int32_t*>self.zeros(n, sizeof(int32_t), 0)
        self.flow.active = Queue(<int32_t*>self.zeros(n + 1, sizeof(int32_t), 0), n + 1, 0, 0)
        self.flow.orphans = Queue(<int32_t*>self.zeros(n + 1, sizeof(int32_t), 0), n + 1, 0, 0)

    cdef void* hold(self, array) except? NULL:
        cdef const uint8_t[::1] raw = np.ravel(array).view(np.uint8)
        self.arrays.append(raw)
        return <void*>&raw[0] if raw.shape[0] else NULL

    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t size, Py_ssize_t padding) except NULL:
        return <char*>self.hold(np.zeros((count + 2 * padding + 1) * size, np.uint8)) + padding * size

    cdef lay_out_grid(self, model):
        self.connectivity = model.connectivity
        steps = DIRECTIONS[: self.connectivity // 2]
        inside = np.full(model.shape, 255, np.uint8)
        for slot, (down, right) in enumerate([*steps, *[(-down, -right) for down, right in steps]]):
            self.grid4.step[slot] = self.grid8.step[slot] = down * model.shape[1] + right
            for sides, step in (inside, down), (inside.T, right):
                if step:
                    sides[len(sides) - 1 if step > 0 else 0] &= 255 - 2**slot
        self.grid4.inside = self.grid8.inside = <uint8_t*>self.hold(inside)

    cdef lay_out_graph(self, Py_ssize_t nodes, const int32_t[::1] ends):
        # A counting sort of the arcs by their tail.
        cdef Py_ssize_t arcs = ends.shape[0], e, node, forward, backward
        cdef int32_t* first = <int32_t*>self.zeros(nodes + 1, sizeof(int32_t), 0)
        cdef int32_t* head = <int32_t*>self.zeros(arcs, sizeof(int32_t), 0)
        cdef int32_t* sister = <int32_t*>self.zeros(arcs, sizeof(int32_t), 0)
        cdef int32_t* end = <int32_t*>self.zeros(arcs, sizeof(int32_t), 0)
        for e in range(arcs):
            first[ends[e]] += 1
        for node in range(nodes):
            first[node + 1] += first[node]
        for e in range(arcs - 2, -1, -2):
            first[ends[e]] -= 1
            first[ends[e + 1]] -= 1
            forward, backward = first[ends[e]], first[ends[e + 1]]
            head[forward], sister[forward], end[forward] = ends[e + 1], backward, e
            head[backward], sister[backward], end[backward] = ends[e], forward, e + 1
        self.graph = Graph(first, head, sister, end)

    cdef int solve(self, const double* unary, Move move) except -1 nogil:
        self.costs.unary = unary
        if self.connectivity == 4:
            cut(&self.grid4, &self.flow, self.costs, move, &self.cancelled)
        elif self.connectivity == 8:
            cut(&self.grid8, &self.flow, self.costs, move, &self.cancelled)
        else:
            cut(&self.graph, &self.flow, self.costs, move, &self.cancelled)
        if self.flow.conflict >= 0:
            with gil:
                raise NoLabelingError(self.flow.conflict)
        return 0

    cdef double total(self, const double* unary, const int32_t* labels) noexcept nogil:
        self.costs.unary = unary
        if self.connectivity == 4:
            return energy_of(&self.grid4, self.costs, labels)
        if self.connectivity == 8:
            return energy_of(&self.grid8, self.costs, labels)
        return energy_of(&self.graph, self.costs, labels)

    def fuse(self, const double[:, ::1] unary, const int32_t[::1] first, const int32_t[::1] second, double[::1] flow):
        result = np.empty(self.costs.nodes, np.int32)
        cdef int32_t[::1] labels = result
        cdef double* edge_flow = pointer_to(flow)
        with nogil:
            self.solve(&unary[0, 0], Move(&first[0], &second[0], edge_flow, &labels[0]))
        return result

    def energy(self, const double[:, ::1] unary, const int32_t[::1] labels):
        cdef double energy
        with nogil:
            energy = self.total(&unary[0, 0], &labels[0])
        return energy

    def cut_each(self, const double[:, :, ::1] unaries, double[::1] flow):
        cdef Py_ssize_t n = self.costs.nodes, count = unaries.shape[0], i
        result = np.empty((count, n), np.int32), np.empty(count)
        cdef int32_t[:, ::1] labels = result[0]
        cdef double[::1] energies = result[1]
        cdef const int32_t[::1] zeros = np.zeros(n, np.int32), ones = np.ones(n, np.int32)
        cdef double* edge_flow = pointer_to(flow)
        with nogil:
            for i in range(count):
                self.solve(&unaries[i, 0, 0], Move(&zeros[0], &ones[0], edge_flow, &labels[i, 0]))
                energies[i] = self.total(&unaries[i, 0, 0], &labels[i, 0])
        return result
