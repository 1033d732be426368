"""Order a forest with no lists of neighbors and no heap.

Each node keeps only its degree and the xor of its arcs and of its neighbors: when one is left, the xor is that one.
And only a leaf's parent can become a leaf, so the highest leaf is either that parent or further down a single scan.
"""

import numpy as np

from libc.stdint cimport int32_t

from mrfteach._core.fast.messages cimport first_entry
from mrfteach._runtime.fast.simd cimport i32_out


cdef bint _is_in_order(const int32_t* ends, int32_t n, i32_out order, i32_out parent, i32_out arc) noexcept nogil:
    # Whether edge i − 1 hangs node i from an earlier one, as in a chain. Peeling would only find the same.
    cdef int32_t out_of_order = 0
    cdef Py_ssize_t i
    order[0], parent[0], arc[0] = 0, -1, -1
    for i in range(1, n):
        order[i], parent[i], arc[i] = i, ends[2 * i - 2], 2 * i - 1
        out_of_order |= (ends[2 * i - 1] != order[i]) | (parent[i] >= order[i])
    return not out_of_order


def peel(model, Py_ssize_t root):
    cdef Py_ssize_t n = model.n_nodes, place = n, edge, scan, i, j
    found = np.empty((3, n), np.int32)
    cdef int32_t* order = <int32_t*>first_entry(found)
    cdef int32_t* parent = order + n
    cdef int32_t* arc = parent + n
    if root <= 0 and len(model.edges) == n - 1 and (model.uniform_weight or model.edge_weights.all()):
        if _is_in_order(<int32_t*>first_entry(model.edges), n, order, parent, arc):
            return found[0], found[1], found[2]
    found[1:] = 0
    cdef const int32_t[:, ::1] edges = model.edges
    cdef const double[:] weights = model.edge_weights
    cdef int32_t[::1] degree = np.zeros(n, np.int32)
    with nogil:
        for edge in range(edges.shape[0]):
            if weights[edge] != 0:
                i, j = edges[edge, 0], edges[edge, 1]
                degree[i], parent[i], arc[i] = degree[i] + 1, parent[i] ^ j, arc[i] ^ 2 * edge
                degree[j], parent[j], arc[j] = degree[j] + 1, parent[j] ^ i, arc[j] ^ 2 * edge + 1
        for scan in range(n - 1, -1, -1):
            i = scan
            while i >= scan and degree[i] <= 1 and i != root:
                place -= 1
                order[place] = i
                if degree[i] == 0:
                    parent[i] = arc[i] = -1
                    break
                j = parent[i]
                degree[j], parent[j], arc[j] = degree[j] - 1, parent[j] ^ i, arc[j] ^ arc[i] ^ 1
                i = j
        if root >= 0 and degree[root] == 0:
            place -= 1
            order[place], parent[root], arc[root] = root, -1, -1
    return found[0, place:], found[1], found[2]
