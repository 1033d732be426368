"""Order a forest with no lists of neighbors and no heap.

Each node keeps only its degree and the xor of its arcs and of its neighbors: when one is left, the xor is that one.
And only a leaf's parent can become a leaf, so the highest leaf is either that parent or further down a single scan.
"""

import numpy as np

from libc.stdint cimport int32_t


cdef bint _is_in_order(const int32_t[:, ::1] edges, const double[:] weights, int32_t[::1] parent) noexcept nogil:
    # Whether edge e hangs node e + 1 from an earlier one, as in a chain. Peeling would only find the same.
    cdef Py_ssize_t edge
    for edge in range(edges.shape[0]):
        if edges[edge, 1] != edge + 1 or edges[edge, 0] > edge or weights[edge] == 0:
            return False
        parent[edge + 1] = edges[edge, 0]
    parent[0] = -1
    return True


def peel(model, Py_ssize_t root):
    cdef const int32_t[:, ::1] edges = model.edges
    cdef const double[:] weights = model.edge_weights
    cdef Py_ssize_t n = model.n_nodes, place = n, edge, scan, i, j
    parents = np.empty(n, np.int32)
    if root <= 0 and edges.shape[0] == n - 1 and _is_in_order(edges, weights, parents):
        return np.arange(n, dtype=np.int32), parents, np.arange(-1, 2 * n - 1, 2, dtype=np.int32)
    orders, parents, arcs = np.empty(n, np.int32), np.zeros(n, np.int32), np.zeros(n, np.int32)
    cdef int32_t[::1] order = orders, parent = parents, arc = arcs, degree = np.zeros(n, np.int32)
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
    return orders[place:], parents, arcs
