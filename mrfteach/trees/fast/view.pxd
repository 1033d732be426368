# A Forest and its Subtrees as pointers, for the passes and the walks. The caller keeps the arrays alive.

from libc.stdint cimport int32_t


cdef struct Tree:
    Py_ssize_t n, k
    const int32_t* order
    const int32_t* parent
    const int32_t* arc


cdef inline Tree tree_of(forest):
    cdef const int32_t[::1] order = forest.order, parent = forest.parent, arc = forest.arc
    return Tree(order.shape[0], forest.model.n_labels, &order[0], &parent[0], &arc[0])


cdef inline Py_ssize_t nodes_between_signals(Py_ssize_t work_per_node) noexcept nogil:
    return 1 + 10_000_000 // (work_per_node + 50)
