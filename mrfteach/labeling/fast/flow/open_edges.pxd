# An edge is open if it has an unsaturated arc from one node to another whose excess has a lower sign. Only there can
# a forest grow. Their number says how much is left to do, and the search starts from them.

from libc.stdint cimport int8_t, int64_t
from libc.string cimport memset

from mrfteach._runtime.fast.simd cimport f64_in, hot, i8_in, i8_out
from mrfteach.labeling.fast.flow.layouts cimport Layout, Run, head_of, n_rows, run_at, runs_in_a_row, tail_of
from mrfteach.labeling.fast.flow.search_trees cimport ROOT, Flow, activate, listen


cdef inline int64_t falls(double tail, double head, bint to_sink) noexcept nogil:
    return (tail >= 0) & (head < 0) | (tail > 0) & (head == 0) & (not to_sink)


cdef inline int64_t count_open(
    const Layout* layout, const Flow* flow, Run run, Py_ssize_t start, Py_ssize_t stop, bint to_sink
) noexcept nogil:
    cdef f64_in excess = flow.excess
    cdef f64_in residual = flow.residual
    cdef Py_ssize_t i
    cdef double tail, head
    cdef int64_t count = 0
    for i in range(start, stop):
        tail, head = excess[tail_of(layout, run, i)], excess[head_of(layout, run, i)]
        count += (
            falls(tail, head, to_sink) & (residual[run.arc + i] > 0)
            | falls(head, tail, to_sink) & (residual[run.sister + i] > 0)
        )
    return count


cdef inline hot is_crowded(const Layout* layout, const Flow* flow, double share) noexcept nogil:
    # Whether more than this share of the edges are open toward the sink, judging by one row in thirteen.
    cdef Py_ssize_t row, part, seen = 0, found = 0
    cdef Run run
    for row in range(min(6, n_rows(layout) // 2), n_rows(layout), 13):
        for part in range(runs_in_a_row(layout)):
            run = run_at(layout, row, part)
            seen, found = seen + run.count, found + count_open(layout, flow, run, 0, run.count, True)
    return found > share * seen


cdef inline bint on_a_border(
    const Layout* layout, i8_in forest, Run run, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int8_t differ = 0
    for i in range(start, stop):
        differ |= forest[tail_of(layout, run, i)] ^ forest[head_of(layout, run, i)]
    return differ != 0


cdef inline void activate_ends(
    const Layout* layout, Flow* flow, Run run, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        if count_open(layout, flow, run, i, i + 1, False):
            activate(flow, tail_of(layout, run, i))
            activate(flow, head_of(layout, run, i))


cdef inline hot plant(const Layout* layout, Flow* flow) except -1 nogil:
    # Every node with an excess is a root, but only those at open edges start out active.
    cdef Py_ssize_t nodes = flow.nodes, row, part, start, stop, i
    cdef f64_in excess = flow.excess
    cdef i8_out forest = flow.forest
    cdef Run run
    for i in range(nodes):
        forest[i] = (excess[i] > 0) - (excess[i] < 0)
    memset(flow.role, ROOT, nodes)
    memset(flow.waiting, False, nodes)
    flow.active.front = flow.active.back = flow.round = 0
    for row in range(n_rows(layout)):
        for part in range(runs_in_a_row(layout)):
            run = run_at(layout, row, part)
            for start in range(0, run.count, 32):
                stop = min(start + 32, run.count)
                if on_a_border(layout, forest, run, start, stop) and count_open(layout, flow, run, start, stop, False):
                    activate_ends(layout, flow, run, start, stop)
            listen(flow, run.count)
    return 0
