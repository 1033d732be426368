"""Greedy coloring in one pass. It is fast because the set of taken colors is stamped with the node, never cleared."""

import numpy as np

from libc.stdint cimport int32_t


def greedy_colors(model):
    cdef const int32_t[::1] first = model.adjacency.first, neighbor = model.adjacency.neighbor
    cdef Py_ssize_t i, arc, nodes = model.n_nodes
    result = np.zeros(nodes, np.int32)
    cdef int32_t[::1] colors = result, taken_at = np.full(nodes, -1, np.int32)
    with nogil:
        for i in range(nodes):
            for arc in range(first[i], first[i + 1]):
                if neighbor[arc] < i:
                    taken_at[colors[neighbor[arc]]] = <int32_t>i
            while taken_at[colors[i]] == i:
                colors[i] += 1
    return result
