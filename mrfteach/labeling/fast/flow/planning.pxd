# From a model's edges to a layout: its runs, and the arcs of each node.

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from mrfteach.labeling.fast.flow.layouts cimport RUN, Arc, Graph, Grid, Run, append, end_row, n_parts, part_of
from mrfteach.labeling.fast.flow.search_trees cimport Flow, listen


cdef struct Lattice:
    Py_ssize_t rows, columns, directions
    Py_ssize_t plane  # the room for the arcs of one direction
    bint periodic
    Py_ssize_t[4] down, right


cdef inline Py_ssize_t wrapped(Py_ssize_t place, Py_ssize_t side) noexcept:
    return place + side * ((place < 0) - (place >= side))


cdef inline Py_ssize_t node_at(Lattice* lattice, Py_ssize_t row, Py_ssize_t column) noexcept:
    if lattice.periodic:
        row, column = wrapped(row, lattice.rows), wrapped(column, lattice.columns)
    return row * lattice.columns + column


cdef inline void add_runs(
    Grid* grid, Lattice* lattice, Py_ssize_t way, Py_ssize_t row, Py_ssize_t start, Py_ssize_t stop
) noexcept:
    # The edges that leave these columns of a row in one direction.
    cdef Py_ssize_t part, tail = node_at(lattice, row, start), arc = way * lattice.plane + tail
    cdef Py_ssize_t head = node_at(lattice, row + lattice.down[way], start + lattice.right[way])
    cdef Run run = Run(stop - start, arc, grid.half + arc, tail, head, tail * grid.directions + way, grid.runs.edges)
    for part in range(n_parts(run.count, RUN)):
        append(&grid.runs, part_of(<const Grid*>grid, run, part * RUN, min((part + 1) * RUN, run.count)))


cdef inline void set_steps(Grid* grid, Lattice* lattice, Arc* steps, Py_ssize_t row, Py_ssize_t column) noexcept:
    # An edge is stored at its tail, which for the opposite directions is the neighbor.
    cdef Py_ssize_t way, arc, ahead, behind, node = node_at(lattice, row, column)
    for way in range(grid.directions):
        arc = way * lattice.plane
        ahead = node_at(lattice, row + lattice.down[way], column + lattice.right[way]) - node
        behind = node_at(lattice, row - lattice.down[way], column - lattice.right[way]) - node
        steps[way] = Arc(arc, grid.half + arc, ahead)
        steps[grid.directions + way] = Arc(grid.half + arc + behind, arc + behind, behind)


cdef inline void plan_grid(Grid* grid, Lattice* lattice) noexcept:
    cdef Py_ssize_t row, way, start, stop, columns = lattice.columns
    grid.half, grid.directions = lattice.directions * lattice.plane, lattice.directions
    set_steps(grid, lattice, grid.steps[0], 1, 1)
    for row in range(lattice.rows):
        for way in range(lattice.directions):
            start, stop = lattice.right[way] < 0, columns - (lattice.right[way] > 0)
            if lattice.periodic or row + lattice.down[way] < lattice.rows:
                add_runs(grid, lattice, way, row, start, stop)
            if lattice.periodic:  # the edge that wraps round a side, if this direction has one
                add_runs(grid, lattice, way, row, 0, start)
                add_runs(grid, lattice, way, row, stop, columns)
        end_row(&grid.runs)


cdef inline void wrap_round(Grid* grid, Lattice* lattice, uint8_t* region) noexcept:
    # A row or column is of the kind 0 inside, 1 at the start and 2 at the end. Region 3·(row's) + (column's) has both.
    cdef Py_ssize_t[3] rows = [1, 0, lattice.rows - 1], columns = [1, 0, lattice.columns - 1]
    cdef Py_ssize_t kind, row
    for kind in range(9):
        set_steps(grid, lattice, grid.steps[kind], rows[kind // 3], columns[kind % 3])
    grid.region = region
    for row in range(lattice.rows):
        memset(region, 3 * (row == rows[1]) + 6 * (row == rows[2]), lattice.columns)
        region[columns[1]] += 1
        region[columns[2]] += 2
        region += lattice.columns


cdef inline int plan_graph(Graph* graph, Flow* flow, const int32_t* ends, Py_ssize_t edges, int32_t* first) except -1:
    # A counting sort of the arcs by their tail. `first` is all zeros, and has room for the arcs and heads after it.
    cdef int32_t* arcs = first + flow.nodes + 1
    cdef int32_t* heads = arcs + 2 * edges
    cdef Py_ssize_t start, end, node, place
    while graph.runs.edges < edges:
        start = graph.runs.edges
        append(&graph.runs, Run(min(<Py_ssize_t>RUN, edges - start), start, edges + start, 0, 0, start, start))
        end_row(&graph.runs)
        for end in range(2 * start, 2 * graph.runs.edges):
            first[ends[end]] += 1
        listen(flow, 2 * RUN)
    for node in range(flow.nodes):
        first[node + 1] += first[node]
    for end in reversed(range(2 * edges)):
        place = first[ends[end]] = first[ends[end]] - 1
        arcs[place], heads[place] = (end >> 1) + (end & 1) * edges, ends[end ^ 1]
        if end % RUN == 0:
            listen(flow, RUN)
    graph.half, graph.ends, graph.first, graph.arcs, graph.heads = edges, ends, first, arcs, heads
    return 0
