# How a node finds its arcs. An arc is one direction of an edge, and its sister is the other direction.
# A function that takes a `Layout` is compiled three times. On a grid the arcs of node i are degree·i + direction, so
# neighbors cost an addition in place of a load from memory, and loops over them unroll.

from libc.stdint cimport int32_t, uint8_t


cdef struct Grid4:
    Py_ssize_t[8] step  # from a node to its neighbor: the directions of the weights first, then their opposites
    const uint8_t* inside  # for each node, a bit for each direction that does not leave the grid


cdef struct Grid8:
    Py_ssize_t[8] step
    const uint8_t* inside


cdef struct Graph:
    const int32_t* first  # the arcs of node i are first[i]:first[i + 1]
    const int32_t* head
    const int32_t* sister
    const int32_t* end  # 2·edge at an edge's first node, and 2·edge + 1 at its second


ctypedef fused Layout:
    Grid4
    Grid8
    Graph


cdef struct Arc:
    Py_ssize_t number, sister, head


cdef inline Py_ssize_t degree(const Layout* layout, Py_ssize_t node) noexcept nogil:
    if Layout is Graph:
        return layout.first[node + 1] - layout.first[node]
    else:
        return 4 if Layout is Grid4 else 8


cdef inline Arc arc_at(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    # An arc that leaves a grid has no capacity either way, and ends on the next row or in the padding.
    cdef Arc arc
    cdef Py_ssize_t arcs = degree(layout, node)
    if Layout is Graph:
        arc.number = layout.first[node] + slot
        arc.head, arc.sister = layout.head[arc.number], layout.sister[arc.number]
    else:
        arc.number, arc.head = arcs * node + slot, node + layout.step[slot]
        arc.sister = arcs * arc.head + (slot ^ arcs >> 1)
    return arc


cdef inline Py_ssize_t sister_slot(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    cdef Arc arc = arc_at(layout, node, slot)
    if Layout is Graph:
        return arc.sister - layout.first[arc.head]
    else:
        return slot ^ degree(layout, node) >> 1


cdef inline bint is_edge(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    if Layout is Graph:
        return True
    else:
        return layout.inside[node] >> slot & 1


cdef inline bint is_first_end(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    # Whether the node's label indexes the rows of this edge's table.
    if Layout is Graph:
        return not layout.end[layout.first[node] + slot] & 1
    else:
        return slot < degree(layout, node) >> 1


cdef inline bint leads_onward(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    # Whether the arc ends at a node with a higher number.
    if Layout is Graph:
        return layout.head[layout.first[node] + slot] > node
    else:
        return is_first_end(layout, node, slot)


cdef inline Py_ssize_t edge_at(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    # The edge's place in the model's `weights`, flattened.
    cdef Py_ssize_t half = degree(layout, node) >> 1
    if Layout is Graph:
        return layout.end[layout.first[node] + slot] >> 1
    else:
        return half * node + slot if slot < half else half * (node + layout.step[slot]) + slot - half
