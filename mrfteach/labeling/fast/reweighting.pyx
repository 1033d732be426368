"""TRW-S, fast.

A large model waits for memory, so a sweep reads as little as it can, and asks for it a few nodes early. A message is
never needed again once its receiver has answered it, so an edge keeps one, which the answer overwrites. The labels are
read off during the sweep up, while a node's messages are in the cache. `_core/fast/messages.pyx` has the arithmetic.
"""

import numpy as np

from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t

from mrfteach._core.fast.lanes cimport fetch
from mrfteach._core.fast.messages cimport Sender, Senders, Table, aligned_rows, first_entry, min_message, table_for
from mrfteach._core.fast.quads cimport add, cheapest, lesser, lower, lowest, padded, without
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport hot
from mrfteach.labeling.fast.arcs cimport Graph, decode, energy_so_far, flat_messages, graph_of, inward


cdef enum:
    LOOKAHEAD = 128  # entries of a node's row, summed over the nodes between asking for memory and using it


cdef struct Sweep:
    Graph graph
    Sender* sender
    double* messages
    double* rows  # scratch for two
    int32_t* labels
    Py_ssize_t way
    double bound, energy


cdef inline double _visit(Sweep* sweep, Py_ssize_t i, Py_ssize_t width) noexcept nogil:
    # Answer the messages from the neighbors ahead, and return what that adds to the bound.
    cdef const Graph* graph = &sweep.graph
    cdef Py_ssize_t first = graph.first[i], last = graph.first[i + 1], turn, slot, ahead = 0, chains
    cdef double[2 * 16] registers
    cdef double* belief = &registers[0] if width <= 16 else sweep.rows
    cdef double* costs = belief + width
    cdef double* message
    cdef const Table* table
    cdef double bound = 0, low
    lower(belief, graph.costs + i * width, 0, width)
    for slot in range(first, last):
        add(belief, belief, sweep.messages + graph.edge[slot] * width, width)
        ahead += (graph.neighbor[slot] - i) * sweep.way > 0
    chains = max(1, ahead, last - first - ahead)
    for turn in range(last - first):
        slot = first + turn if sweep.way > 0 else last - 1 - turn  # on a grid, the next node hears first
        if (graph.neighbor[slot] - i) * sweep.way > 0:
            table, message = table_for(sweep.sender, inward(graph, slot) ^ 1), sweep.messages + graph.edge[slot] * width
            without(costs, belief, 1.0 / chains, message, width)
            low = lowest(costs, width)
            min_message(sweep.sender, table, costs, lesser(low, DBL_MAX), message, width)
            bound += low + table.floor
    return bound + (chains - ahead) * lowest(belief, width) / chains if ahead < chains else bound


cdef inline int _visit_all_of(Sweep* sweep, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef const Graph* graph = &sweep.graph
    cdef Py_ssize_t i, soon, slot
    cdef double bound = 0, energy = 0
    for i in range(first, last):
        soon = min(i + 1 + LOOKAHEAD // width, graph.n - 1)
        soon = soon if sweep.way > 0 else graph.n - 1 - soon
        fetch(graph.costs + soon * width, 8 * width)
        for slot in range(graph.first[soon], graph.first[soon + 1]):
            fetch(sweep.messages + graph.edge[slot] * width, 8 * width)
        if sweep.way > 0:
            sweep.labels[i] = decode(graph, sweep.sender, sweep.messages, True, sweep.labels, i, sweep.rows, width)
            energy += energy_so_far(graph, sweep.sender, sweep.labels, i, width)
        bound += _visit(sweep, i if sweep.way > 0 else graph.n - 1 - i, width)
    sweep.bound, sweep.energy = sweep.bound + bound, sweep.energy + energy
    return 0


cdef hot _visit_all(Sweep* sweep, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    # With a width that the compiler knows, every loop over labels unrolls.
    if sweep.sender.width == 4:
        return _visit_all_of(sweep, first, last, 4)
    if sweep.sender.width == 8:
        return _visit_all_of(sweep, first, last, 8)
    if sweep.sender.width == 16:
        return _visit_all_of(sweep, first, last, 16)
    return _visit_all_of(sweep, first, last, sweep.sender.width)


cdef class Reweighting:
    cdef readonly object labels
    cdef readonly double energy
    cdef list held
    cdef Senders senders
    cdef Sweep sweep

    def __init__(self, model):
        cdef Py_ssize_t n = model.n_nodes, width = padded(model.n_labels), i
        messages, rows = flat_messages(len(model.edges), width), aligned_rows(2, width)
        self.held, self.senders, self.labels = [messages, rows], Senders(model, 0), np.empty(n, np.int32)
        self.sweep.graph, self.sweep.sender = graph_of(model, self.held), self.senders.each
        self.sweep.messages, self.sweep.rows = first_entry(messages), first_entry(rows)
        self.sweep.labels = <int32_t*>first_entry(self.labels)
        for i in range(n):
            self.sweep.labels[i] = cheapest(self.sweep.graph.costs + i * width, width)

    def step(self):
        cdef Py_ssize_t n = self.sweep.graph.n, k = self.sweep.sender.k, first, way
        cdef Py_ssize_t batch = 1 + 5_000_000 // (k * k + 50)
        with nogil:
            for way in range(-1, 2, 2):
                first, self.sweep.way, self.sweep.bound, self.sweep.energy = 0, way, self.sweep.graph.floor, 0
                while first < n:
                    _visit_all(&self.sweep, first, min(first + batch, n))
                    first += batch
                    check_signals()
        self.energy = self.sweep.graph.floor + self.sweep.energy
        return self.sweep.bound
