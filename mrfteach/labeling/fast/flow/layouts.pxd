# The two ways to walk a flow network: edge by edge in runs, and from a node along its arcs.
# An arc is one direction of an edge, and its sister is the other. A function that takes a `Layout` is compiled for each
# kind. On a grid, the edges of one direction are stored like a picture, so a neighbor costs an addition and not a load
# from memory, and a loop along a run vectorizes.

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    RUN = 512  # the most edges in a run
    PIECE = 16  # edges that a move leaves out together


cdef struct Run:
    # Edges that follow each other: part of one row of a grid, in one direction; or part of a graph's list.
    Py_ssize_t count, arc, sister, tail, head
    Py_ssize_t weight  # where the first is in the model's `weights`
    Py_ssize_t kept  # and in an array of flows


cdef struct Runs:
    Run* at
    Py_ssize_t* row  # row r has the runs at[row[r]:row[r + 1]]
    Py_ssize_t count, rows, edges


cdef struct Arc:
    Py_ssize_t number, sister, head


cdef struct Grid:
    Runs runs
    Py_ssize_t half  # of the arcs, with unused ones at the sides; edge e has the arcs e and half + e
    Py_ssize_t directions
    Arc[9][8] steps  # for each of a node's arcs, what to add to the node's number; the opposite directions come second
    const uint8_t* region  # which steps are a node's: on a torus, each side and corner has its own. Otherwise NULL


cdef struct Graph:
    Runs runs
    Py_ssize_t half
    const int32_t* ends  # (edges, 2)
    const int32_t* first  # the arcs that leave node i are arcs[first[i]:first[i + 1]]
    const int32_t* arcs
    const int32_t* heads


ctypedef fused Layout:
    Grid
    Graph


cdef inline Py_ssize_t n_parts(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


cdef inline void append(Runs* runs, Run run) noexcept nogil:
    if run.count > 0:
        runs.at[runs.count] = run
        runs.count += 1
        runs.edges += run.count


cdef inline void end_row(Runs* runs) noexcept nogil:
    if runs.count > runs.row[runs.rows]:
        runs.rows += 1
        runs.row[runs.rows] = runs.count


cdef inline Py_ssize_t weight_step(const Layout* layout) noexcept nogil:
    if Layout is Grid:
        return layout.directions
    else:
        return 1


cdef inline Run part_of(const Layout* layout, Run run, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return Run(
        stop - start, run.arc + start, run.sister + start, run.tail + start, run.head + start,
        run.weight + start * weight_step(layout), run.kept + start,
    )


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
    return arc + layout.half if arc < layout.half else arc - layout.half


cdef inline Arc arc_at(const Layout* layout, Py_ssize_t node, Py_ssize_t slot) noexcept nogil:
    # An arc that leaves a grid has no capacity either way, and ends on another row or in the padding.
    cdef Py_ssize_t place
    cdef Arc step
    if Layout is Grid:
        step = layout.steps[layout.region[node] if layout.region else 0][slot]
        return Arc(node + step.number, node + step.sister, node + step.head)
    else:
        place = layout.first[node] + slot
        return Arc(layout.arcs[place], sister_of(layout, layout.arcs[place]), layout.heads[place])


cdef inline bint any_in_piece(const uint8_t* marked) noexcept nogil:
    cdef uint64_t[2] words
    memcpy(words, marked, PIECE)
    return words[0] | words[1] != 0


cdef inline bint touches(const Layout* layout, const uint8_t* marked, Run run, Py_ssize_t start) noexcept nogil:
    # Whether a piece of a run has a marked end. A grid may look past the run, which at worst keeps a piece too many.
    cdef Py_ssize_t i
    if Layout is Grid:
        return any_in_piece(marked + run.tail + start) | any_in_piece(marked + run.head + start)
    else:
        for i in range(start, min(start + PIECE, run.count)):
            if marked[tail_of(layout, run, i)] | marked[head_of(layout, run, i)]:
                return True
        return False


cdef inline void select(const Layout* layout, const uint8_t* marked, Runs* chosen) noexcept nogil:
    # Runs that hold every edge with a marked end, and few others.
    cdef Py_ssize_t row, r, piece, start
    cdef Run run
    chosen.count = chosen.rows = chosen.edges = 0
    for row in range(layout.runs.rows):
        for r in range(layout.runs.row[row], layout.runs.row[row + 1]):
            run, start = layout.runs.at[r], 0
            for piece in range(n_parts(run.count, PIECE)):
                if not touches(layout, marked, run, piece * PIECE):
                    append(chosen, part_of(layout, run, start, piece * PIECE))
                    start = (piece + 1) * PIECE
            append(chosen, part_of(layout, run, start, run.count))
        end_row(chosen)
