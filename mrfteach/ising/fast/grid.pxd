# What the Ising kernels share: the lattice as C sees it, a site's neighbors, and the two update rules.

from libc.stdint cimport int8_t, int32_t

from mrfteach._core.fast.elementary cimport vector_exp


cdef struct Grid:
    int8_t* spins
    Py_ssize_t rows, columns
    bint wraps_across, wraps_down  # a periodic side of 1 does not: no site is bonded to itself
    double coupling, field  # they hold everywhere if the array below is NULL
    const double* couplings  # each site's bond to the right, then each site's downward; 0 where there is no bond
    const double* fields


cdef struct Neighbors:  # to the left, to the right, upward and downward; at an open side, wrapped but not bonded
    int32_t[4] site
    int32_t[4] bond
    int[4] bonded


cdef inline Neighbors neighbors_of(const Grid* grid, int32_t row, int32_t column) noexcept nogil:
    cdef Neighbors near
    cdef int32_t rows = grid.rows, width = grid.columns, sites = rows * width, i = row * width + column
    near.site[0] = i - 1 if column > 0 else i + width - 1
    near.site[1] = i + 1 if column + 1 < width else i - column
    near.site[2] = i - width if row > 0 else i + sites - width
    near.site[3] = i + width if row + 1 < rows else column
    near.bond[0], near.bond[1], near.bond[2], near.bond[3] = near.site[0], i, sites + near.site[2], sites + i
    near.bonded[0], near.bonded[1] = grid.wraps_across | (column > 0), grid.wraps_across | (column + 1 < width)
    near.bonded[2], near.bonded[3] = grid.wraps_down | (row > 0), grid.wraps_down | (row + 1 < rows)
    return near


cdef inline Py_ssize_t chunks_in(Py_ssize_t count, Py_ssize_t chunk) noexcept nogil:
    return (count + chunk - 1) // chunk


cdef inline double field_at(const Grid* grid, Py_ssize_t i) noexcept nogil:
    return grid.fields[i] if grid.fields else grid.field


cdef inline double gibbs_chance(double x) noexcept nogil:
    # The chance of +1, where x is the local field over T.
    return 1 / (1 + vector_exp(min(-2 * x, 700.0)))


cdef inline double metropolis_chance(double spin, double x) noexcept nogil:
    cdef double flip = 0.5 * vector_exp(min(-2 * spin * x, 0.0))
    return 1 - flip if spin > 0 else flip


cdef inline double freezing_chance(double x) noexcept nogil:
    # Of a satisfied bond, where x is |J| over T.
    return 1 - vector_exp(-2 * x)
