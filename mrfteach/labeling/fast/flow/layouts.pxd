# The two ways to walk a flow network: edge by edge in runs, and from a node along its arcs.
# An arc is one direction of an edge, and its sister is the other. A function that takes a `Layout` is compiled for each
# kind. On a grid, the edges of one direction are stored like a picture, so a neighbor costs an addition and not a load
# from memory, and a loop along a run vectorizes.

from libc.stdint cimport int32_t


cdef enum:
    RUN = 512  # the most edges in a run


cdef struct Grid:
    Py_ssize_t edges  # with unused ones at the sides; edge e has the arcs e and edges + e
    Py_ssize_t rows, columns, directions
    Py_ssize_t[4] down, right
    # For each of a node's arcs, what to add to the node's number. The opposite directions come second.
    Py_ssize_t[8] to_head, to_arc, to_sister


cdef struct Graph:
    Py_ssize_t edges
    const int32_t* ends  # (edges, 2)
    const int32_t* first  # the arcs that leave node i are arcs[first[i]:first[i + 1]]
    const int32_t* arcs
    const int32_t* heads


ctypedef fused Layout:
    Grid
    Graph


cdef struct Run:
    # Edges that follow each other: part of one row of a grid, in one direction; or part of a graph's list.
    Py_ssize_t count, arc, sister, tail, head
    Py_ssize_t weight, weight_step  # where they are in the model's `weights`
    Py_ssize_t kept  # and in an array of flows


cdef struct Arc:
    Py_ssize_t number, sister, head


cdef inline Py_ssize_t n_rows(const Layout* layout) noexcept nogil:
    if Layout is Grid:
        return layout.rows
    else:
        return (layout.edges + RUN - 1) // RUN


cdef inline Py_ssize_t runs_in_a_row(const Layout* layout) noexcept nogil:
    if Layout is Grid:
        return layout.directions * ((layout.columns + RUN - 1) // RUN)
    else:
        return 1


cdef inline Py_ssize_t longest_run(const Layout* layout) noexcept nogil:
    if Layout is Grid:
        return min(<Py_ssize_t>RUN, layout.columns)
    else:
        return min(<Py_ssize_t>RUN, layout.edges)


cdef inline Run run_at(const Layout* layout, Py_ssize_t row, Py_ssize_t part) noexcept nogil:
    cdef Py_ssize_t way, start, stop, node
    if Layout is Grid:
        way, start = part & (layout.directions - 1), (part >> layout.directions // 2) * RUN  # 2 or 4 directions
        stop = min(start + RUN, layout.columns - (layout.right[way] > 0))
        start = max(start, -layout.right[way])
        node = row * layout.columns + start
        return Run(
            stop - start if row + layout.down[way] < layout.rows else 0,
            node + layout.to_arc[way], node + layout.to_sister[way], node, node + layout.to_head[way],
            node * layout.directions + way, layout.directions, node + way * layout.rows * layout.columns,
        )
    else:
        start = row * RUN
        return Run(min(<Py_ssize_t>RUN, layout.edges - start), start, layout.edges + start, 0, 0, start, 1, start)


cdef inline Py_ssize_t tail_of(const Layout* layout, Run run, Py_ssize_t i) noexcept nogil:
    if Layout is Grid:
        return run.tail + i
    else:
        return layout.ends[2 * (run.arc + i)]


cdef inline Py_ssize_t head_of(const Layout* layout, Run run, Py_ssize_t i) noexcept nogil:
    if Layout is Grid:
        return run.head + i
    else:
        return layout.ends[2 * (run.arc + i) + 1]


cdef inline void add_to_ends(
    const Layout* layout, Run run, double* values, double sign, const double* at_tails, const double* at_heads
) noexcept nogil:
    # `sign` applies to the tails. Two loops, because along a row one edge's head is the next one's tail.
    cdef Py_ssize_t i
    for i in range(run.count):
        values[tail_of(layout, run, i)] += sign * at_tails[i]
    for i in range(run.count):
        values[head_of(layout, run, i)] += at_heads[i]


cdef inline Py_ssize_t degree(const Layout* layout, Py_ssize_t node) noexcept nogil:
    if Layout is Grid:
        return 2 * layout.directions
    else:
        return layout.first[node + 1] - layout.first[node]


cdef inline Py_ssize_t sister_of(const Layout* layout, Py_ssize_t arc) noexcept nogil:
    return arc + layout.edges if arc < layout.edges else arc - layout.edges


cdef inline Arc arc_at(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    # An arc that leaves a grid has no capacity either way, and ends on another row or in the padding.
    cdef Py_ssize_t place
    if Layout is Grid:
        return Arc(node + layout.to_arc[slot], node + layout.to_sister[slot], node + layout.to_head[slot])
    else:
        place = layout.first[node] + slot
        return Arc(layout.arcs[place], sister_of(layout, layout.arcs[place]), layout.heads[place])
