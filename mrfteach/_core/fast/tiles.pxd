from libc.stdint cimport int32_t, int64_t

from mrfteach._core.fast.lanes cimport LANES, fetch


cdef struct Tile:
    int64_t start, lanes, degree, first_arc, first_weight


cdef struct Shift:
    int64_t to_neighbor, to_weight, side


cdef struct Layout:
    # A `Tiling` and its model. Label a of lane l of a tile is at unary[tile.start·K + a·tile.lanes + l].
    Py_ssize_t labels, slots
    const int32_t* nodes
    const double* unary
    const double* weights
    const Shift* shifts  # NULL, unless the model is an open grid
    const int32_t* neighbors
    const int32_t* tables


cdef struct Tally:
    # What a visit to a tile reports. Over the tiles the first two are summed, and the largest change is kept.
    double energy, entropy, change


cdef struct Visit:
    const void* job
    const Layout* layout
    const Tile* tile
    Py_ssize_t step
    double* scratch
    Tally* tally


ctypedef int (*Visitor)(const Visit* visit) noexcept nogil


cdef object aligned_zeros(Py_ssize_t size)


cdef class Tiles:
    cdef Layout layout
    cdef Py_ssize_t n_nodes, n_tiles
    cdef double degree, nanoseconds  # of one slot on average, and for a visit to it
    cdef list held
    cdef object costs  # the array behind layout.unary
    cdef const Tile* tiles
    cdef Tally* tallies
    cdef const int64_t[::1] colors
    cdef double[:, ::1] scratch

    cdef void* hold(self, array) except? NULL
    cdef void* zeros(self, Py_ssize_t size) except NULL
    cdef object run(self, Visitor visitor, const void* job, Py_ssize_t steps=*, bint in_turn=*)


cdef inline double forbidden() noexcept nogil:
    # Stands for a unary cost of +inf: it outweighs any sum of legal costs, and 0 times it is 0.
    return 1e300


cdef inline const double* unary_of(const Visit* v) noexcept nogil:
    return v.layout.unary + v.tile.start * v.layout.labels


cdef inline const double* weights_of(const Visit* v, Py_ssize_t arc) noexcept nogil:
    # One for each lane. It is 0 where the arc leaves an open grid.
    if v.layout.shifts:
        return v.layout.weights + v.tile.first_weight + v.layout.shifts[v.tile.first_arc + arc].to_weight
    return v.layout.weights + v.tile.first_weight + arc * v.tile.lanes


cdef inline Py_ssize_t neighbor_of(const Visit* v, Py_ssize_t arc, Py_ssize_t lane) noexcept nogil:
    if v.layout.shifts:
        return v.tile.start + lane + v.layout.shifts[v.tile.first_arc + arc].to_neighbor
    return v.layout.neighbors[v.tile.first_arc + arc * v.tile.lanes + lane]


cdef inline Py_ssize_t table_of(const Visit* v, Py_ssize_t arc, Py_ssize_t lane) noexcept nogil:
    # 2·(number of the edge's table) + side. On side 1 the lane's own label indexes the table's columns.
    if v.layout.shifts:
        return v.layout.shifts[v.tile.first_arc + arc].side
    return v.layout.tables[v.tile.first_arc + arc * v.tile.lanes + lane]


cdef inline Py_ssize_t _rows_of(
    const Visit* v, const double* rows, Py_ssize_t* lanes, Py_ssize_t* starts
) noexcept nogil:
    # Lists the lanes that are not gaps, with where their rows of an (N, K) array start, and returns how many they are.
    cdef Py_ssize_t lane, node, count = 0, k = v.layout.labels
    for lane in range(v.tile.lanes):
        node = v.layout.nodes[v.tile.start + lane]
        lanes[count], starts[count] = lane, node * k
        count += node >= 0
        fetch(rows + (node + 2 * LANES) * k, 8 * k + 56)  # on a grid, that is the next tile's
    return count


cdef inline void from_rows(const Visit* v, const double* rows, double* block, double first, double rest) noexcept nogil:
    # From an (N, K) array to the tile's (K, lanes) block. A gap gets `first` for label 0 and `rest` for the others.
    cdef Py_ssize_t[LANES] lanes, starts
    cdef Py_ssize_t a, i, n = v.tile.lanes, count = _rows_of(v, rows, lanes, starts)
    for a in range(v.layout.labels):
        for i in range(n if count < n else 0):
            block[a * n + i] = rest if a else first
        for i in range(count):
            block[a * n + lanes[i]] = rows[starts[i] + a]


cdef inline void to_rows(const Visit* v, const double* block, Py_ssize_t stride, double* rows) noexcept nogil:
    cdef Py_ssize_t[LANES] lanes, starts
    cdef Py_ssize_t a, i, count = _rows_of(v, rows, lanes, starts)
    for a in range(v.layout.labels):
        for i in range(count):
            rows[starts[i] + a] = block[a * stride + lanes[i]]
