# A model's graph as pointers, and what belief propagation and TRW-S both do at a node.

from libc.stdint cimport int32_t, uint8_t

from mrfteach._core.fast.messages cimport Sender, add_row, aligned_rows, arc_source, arc_weight, first_entry
from mrfteach._core.fast.quads cimport add, cheapest, lower, lowest, pad, padded
from mrfteach._runtime.fast.machine cimport check_signals


cdef enum:
    ROWS_BETWEEN_SIGNALS = 65_536


cdef struct Graph:
    Py_ssize_t n
    double* costs  # the unary costs in padded rows, each lowered to 0
    double floor  # the sum of what was taken off
    const int32_t* first  # node i has the slots first[i]:first[i + 1] of the next three
    const int32_t* neighbor
    const int32_t* edge
    const uint8_t* side


cdef inline Graph graph_of(model, list held) except *:
    # `held` gets the arrays pointed into. The model's cache would not do: two threads may both fill it, and one loses.
    cdef Py_ssize_t k = model.n_labels, width = padded(k), i
    cdef const double* unary = first_entry(model.unary)
    cdef double low
    cdef Graph graph
    room, (first, neighbor, edge, side) = aligned_rows(model.n_nodes, width), model.adjacency
    held.extend((room, first, neighbor, edge, side))
    graph.n, graph.costs, graph.floor = model.n_nodes, first_entry(room), 0
    graph.first, graph.neighbor = <int32_t*>first_entry(first), <int32_t*>first_entry(neighbor)
    graph.edge, graph.side = <int32_t*>first_entry(edge), <uint8_t*>first_entry(side)
    for i in range(graph.n):
        pad(graph.costs + i * width, unary + i * k, k, width)
        low = lowest(graph.costs + i * width, width)
        lower(graph.costs + i * width, graph.costs + i * width, low, width)
        graph.floor += low
        if (i + 1) % ROWS_BETWEEN_SIGNALS == 0:
            check_signals()
    return graph


cdef inline object flat_messages(Py_ssize_t count, Py_ssize_t width):
    # Cleared in parts, since the first touch of a large picture's messages takes long enough to delay Ctrl-C.
    messages = aligned_rows(count, width)
    for first in range(0, count, ROWS_BETWEEN_SIGNALS):
        messages[first : first + ROWS_BETWEEN_SIGNALS] = 0
        check_signals()
    return messages


cdef inline Py_ssize_t inward(const Graph* graph, Py_ssize_t slot) noexcept nogil:
    # The arc from a slot's neighbor to its node.
    return 2 * <Py_ssize_t>graph.edge[slot] + 1 - graph.side[slot]


cdef inline double energy_so_far(
    const Graph* graph, const Sender* sender, const int32_t* x, Py_ssize_t i, Py_ssize_t width
) noexcept nogil:
    # The terms of the energy whose last node is i, but for its share of `floor`.
    cdef Py_ssize_t slot, arc, other
    cdef double energy = graph.costs[i * width + x[i]]
    for slot in range(graph.first[i], graph.first[i + 1]):
        if graph.neighbor[slot] < i:
            arc, other = inward(graph, slot), x[graph.neighbor[slot]]
            energy += arc_weight(sender, arc) * arc_source(sender, arc)[
                x[i] * sender.k + other if arc & 1 else other * sender.k + x[i]
            ]
    return energy


cdef inline Py_ssize_t decode(
    const Graph* graph, Sender* sender, const double* messages, bint one_an_edge, const int32_t* x, Py_ssize_t i,
    double* costs, Py_ssize_t width,
) noexcept nogil:
    # The label for node i, by the labels of its earlier neighbors and the messages of its later ones.
    cdef Py_ssize_t slot
    cdef const double* so_far = graph.costs + i * width
    for slot in range(graph.first[i], graph.first[i + 1]):
        if graph.neighbor[slot] < i:
            add_row(sender, inward(graph, slot), x[graph.neighbor[slot]], so_far, costs, width)
        else:
            add(costs, so_far, messages + (inward(graph, slot) >> one_an_edge) * width, width)
        so_far = costs
    return cheapest(so_far, width)
