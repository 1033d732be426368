# A Forest as pointers, for the passes and the walks. The caller keeps it alive.

from libc.stdint cimport int32_t

from mrfteach._core.fast.lanes cimport fetch_line
from mrfteach._core.fast.messages cimport first_entry


cdef struct Tree:
    Py_ssize_t n
    const int32_t* order
    const int32_t* parent
    const int32_t* arc


cdef inline Tree tree_of(forest):
    _, order, parent, arc = forest
    return Tree(len(order), <int32_t*>first_entry(order), <int32_t*>first_entry(parent), <int32_t*>first_entry(arc))


cdef inline void fetch_row(const Tree* tree, Py_ssize_t place, const double* rows, Py_ssize_t width) noexcept nogil:
    # Ask for the start of a row that a walk will soon reach. The processor cannot guess which that is.
    fetch_line(rows + tree.order[min(place + 32, tree.n - 1)] * width)


cdef inline Py_ssize_t nodes_between_signals(Py_ssize_t work_per_node) noexcept nogil:
    return 1 + 10_000_000 // (work_per_node + 50)
