from libc.stdint cimport int32_t, int64_t


cdef enum:
    LANES = 64


cdef struct Tile:
    int64_t start, lanes, degree, first_arc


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


ctypedef int (*Visit)(const void* job, const Tile* tile, double* scratch, Tally* tally) noexcept nogil


cdef class Tiles:
    cdef Layout layout
    cdef Tally tally  # of the last pass over all tiles
    cdef Py_ssize_t n_colors, n_nodes
    cdef double nanoseconds  # for a visit to one slot, roughly
    cdef list held
    cdef const int64_t[:, ::1] tiles
    cdef const int64_t[::1] colors
    cdef double[:, ::1] scratch, tallies

    cdef void* hold(self, array) except? NULL
    cdef void* zeros(self, Py_ssize_t size) except NULL
    cdef int visit(self, Visit visit, const void* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil
    cdef int by_color(self, Visit visit, const void* job) except -1 nogil
    cdef int at_once(self, Visit visit, const void* job) except -1 nogil
    cdef int add_tallies(self) noexcept nogil


cdef inline double forbidden() noexcept nogil:
    # Stands for a unary cost of +inf: it outweighs any sum of legal costs, and 0 times it is 0.
    return 1e300


cdef inline const double* arc_weights(const Layout* layout, const Tile* tile, Py_ssize_t d) noexcept nogil:
    # The weight of arc d of each lane. It is 0 where the arc leaves an open grid.
    if layout.shifts:
        return layout.weights + tile.start + layout.shifts[tile.first_arc + d].to_weight
    return layout.weights + tile.first_arc + d * tile.lanes


cdef inline Py_ssize_t neighbor_of(const Layout* layout, const Tile* tile, Py_ssize_t d, Py_ssize_t lane) noexcept nogil:
    if layout.shifts:
        return tile.start + lane + layout.shifts[tile.first_arc + d].to_neighbor
    return layout.neighbors[tile.first_arc + d * tile.lanes + lane]


cdef inline Py_ssize_t table_of(const Layout* layout, const Tile* tile, Py_ssize_t d, Py_ssize_t lane) noexcept nogil:
    # 2·(number of the edge's table) + side. On side 1 the lane's own label indexes the table's columns.
    if layout.shifts:
        return layout.shifts[tile.first_arc + d].side
    return layout.tables[tile.first_arc + d * tile.lanes + lane]


cdef inline const double* across(
    const Layout* layout, const Tile* tile, Py_ssize_t d, const double* values, double* spare
) noexcept nogil:
    # The values, one a slot, at the far ends of arc d. On a grid they already lie side by side.
    cdef Py_ssize_t lane
    if layout.shifts:
        return values + neighbor_of(layout, tile, d, 0)
    for lane in range(tile.lanes):
        spare[lane] = values[neighbor_of(layout, tile, d, lane)]
    return spare


cdef inline void fill(double* values, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(n):
        values[lane] = value


cdef inline double lane_sum(double* values, Py_ssize_t n) noexcept nogil:
    # Folds a full tile to eight lanes first: a plain running sum is a chain that may not be vectorized.
    cdef Py_ssize_t lane
    cdef double total = 0
    if n == LANES:
        for lane in range(8):
            values[lane] = (
                ((values[lane] + values[lane + 8]) + (values[lane + 16] + values[lane + 24]))
                + ((values[lane + 32] + values[lane + 40]) + (values[lane + 48] + values[lane + 56]))
            )
        n = 8
    for lane in range(n):
        total += values[lane]
    return total


cdef inline double lane_max(double* values, Py_ssize_t n) noexcept nogil:
    # The same for the largest of values that are not negative.
    cdef Py_ssize_t lane, row
    cdef double largest = 0
    if n == LANES:
        for row in range(1, 8):
            for lane in range(8):
                values[lane] = max(values[lane], values[8 * row + lane])
        n = 8
    for lane in range(n):
        largest = max(largest, values[lane])
    return largest
