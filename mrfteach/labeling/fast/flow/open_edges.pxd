# An edge is open if it has an unsaturated arc from one node to another whose excess has a lower sign. Only there can
# a forest grow. Their number says how much is left to do, and the search starts from them.

from libc.stdint cimport int8_t, int64_t
from libc.string cimport memset

from mrfteach._runtime.fast.simd cimport f64_in, hot, i8_in, i8_out
from mrfteach.labeling.fast.flow.layouts cimport Layout, Run, head_of, n_parts, tail_of
from mrfteach.labeling.fast.flow.search_trees cimport ROOT, SINK, Flow, listen


cdef enum:
    STRETCH = 32  # edges


cdef inline hot is_crowded(const Layout* layout, const Flow* flow, double share) noexcept nogil:
    # Whether more than this share of the edges are open toward the sink, judging by one run in thirteen.
    cdef f64_in excess = flow.excess
    cdef f64_in residual = flow.residual
    cdef Py_ssize_t r, i
    cdef int64_t seen = 0, found = 0
    cdef double tail, head
    cdef Run run
    for r in range(min(6, flow.runs.count // 2), flow.runs.count, 13):
        run = flow.runs.at[r]
        seen += run.count
        for i in range(run.count):
            tail, head = excess[tail_of(layout, run, i)], excess[head_of(layout, run, i)]
            found += (
                (tail >= 0) & (head < 0) & (residual[run.arc + i] > 0)
                | (head >= 0) & (tail < 0) & (residual[run.sister + i] > 0)
            )
    return found > share * seen


cdef inline bint on_a_border(
    const Layout* layout, i8_in forest, Run run, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int8_t differ = 0
    for i in range(start, stop):
        differ |= forest[tail_of(layout, run, i)] ^ forest[head_of(layout, run, i)]
    return differ != 0


cdef inline void activate_open(
    const Layout* layout, Flow* flow, Run run, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    # One end of each open edge: the sink's root, or else the source's. Each list takes every entry, but grows only if
    # the entry belongs there, since a branch would go either way.
    cdef Py_ssize_t[STRETCH] border
    cdef Py_ssize_t i, upper, lower, arc, node, count = 0, back = flow.active.back
    cdef i8_in forest = flow.forest
    cdef bint joins
    for i in range(start, stop):
        border[count] = i
        count += forest[tail_of(layout, run, i)] != forest[head_of(layout, run, i)]
    for i in border[:count]:
        upper, lower, arc = tail_of(layout, run, i), head_of(layout, run, i), run.arc
        if forest[upper] < forest[lower]:
            upper, lower, arc = lower, upper, run.sister
        node = lower if forest[lower] == SINK else upper
        joins = (flow.residual[arc + i] > 0) & (not flow.waiting[node])
        flow.active.nodes[back] = node
        flow.waiting[node] |= joins
        back += joins
    flow.active.back = back


cdef inline hot plant(const Layout* layout, Flow* flow) except -1 nogil:
    # Every node with an excess is a root, but only those at open edges start out active.
    cdef Py_ssize_t nodes = flow.nodes, part, start, stop, i
    cdef f64_in excess = flow.excess
    cdef i8_out forest = flow.forest
    cdef Run run
    for i in range(nodes):
        forest[i] = (excess[i] > 0) - (excess[i] < 0)
    memset(flow.role, ROOT, nodes)
    memset(flow.waiting, False, nodes)
    flow.active.front = flow.active.back = flow.round = 0
    for run in flow.runs.at[:flow.runs.count]:
        for part in range(n_parts(run.count, STRETCH)):
            start, stop = part * STRETCH, min((part + 1) * STRETCH, run.count)
            if stop - start < STRETCH or on_a_border(layout, forest, run, start, start + STRETCH):
                activate_open(layout, flow, run, start, stop)
        listen(flow, run.count)
    return 0
