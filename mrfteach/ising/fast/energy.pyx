"""The energy and the magnetization, cheaply enough to take after every sweep.

It is fast because the lattice is read as one long vector: all bonds to the right are the products s[i]·s[i + 1], and
all bonds downward s[i]·s[i + columns], with a correction at the end of each row. With one coupling those are sums of
bytes. The lattice is always cut into the same bands, so rounding does not depend on the number of threads.
"""

from libc.stdint cimport int8_t, int16_t

from mrfteach._core.fast.team cimport share_out
from mrfteach._runtime.fast.simd cimport f64_in, hot, i8_in
from mrfteach.ising.fast.grid cimport Grid, chunks_in


cdef enum:
    LANES = 64  # running sums kept side by side, since a compiler may not reorder one sum of doubles
    DEPTH = 127  # spins that a byte can add up
    MAX_BANDS = 32
    BAND_SITES = 32768


cdef Grid grid_of(object lattice, int8_t[::1] spins) except *:
    cdef const double[::1] coupling = lattice.coupling.ravel(), field = lattice.field.ravel()
    cdef Grid grid
    grid.spins, grid.rows, grid.columns = &spins[0], lattice.rows, lattice.columns
    grid.wraps_across, grid.wraps_down = lattice.periodic and grid.columns > 1, lattice.periodic and grid.rows > 1
    grid.coupling, grid.couplings = coupling[0], &coupling[0] if lattice.coupling.ndim else NULL
    grid.field, grid.fields = field[0], &field[0] if lattice.field.ndim else NULL
    return grid


cdef inline Py_ssize_t _product_sum(i8_in a, i8_in b, Py_ssize_t count, bint times_b) noexcept nogil:
    # Σ a·b, or Σ a. For spins, a·b is (a xor b) or 1: bytes have no vector multiplication.
    cdef int8_t[LANES] lanes
    cdef int8_t mask = -times_b
    cdef int16_t part
    cdef Py_ssize_t total = 0, depth, j, _
    while count >= LANES:
        depth = min(count // LANES, DEPTH)
        for j in range(LANES):
            lanes[j] = 0
        for _ in range(depth):
            for j in range(LANES):
                lanes[j] += (a[j] ^ (b[j] & mask)) | 1
            a, b = a + LANES, b + LANES
        part = 0
        for j in range(LANES):
            part += lanes[j]
        total, count = total + part, count - depth * LANES
    part = 0
    for j in range(count):
        part += <int8_t>((a[j] ^ (b[j] & mask)) | 1)
    return total + part


cdef inline double _weighted_sum(f64_in weights, i8_in a, i8_in b, Py_ssize_t count, bint times_b) noexcept nogil:
    # Σ w·a·b, or Σ w·a.
    cdef double[LANES] lanes
    cdef int8_t mask = -times_b
    cdef double total = 0
    cdef Py_ssize_t whole = count - count % LANES, block, i, j
    for j in range(LANES):
        lanes[j] = 0
    for block in range(count // LANES):
        i = block * LANES
        for j in range(LANES):
            lanes[j] += weights[i + j] * <int8_t>((a[i + j] ^ (b[i + j] & mask)) | 1)
    for j in range(LANES if whole else 0):
        total += lanes[j]
    for i in range(whole, count):
        total += weights[i] * <int8_t>((a[i] ^ (b[i] & mask)) | 1)
    return total


cdef inline double _bond_sum(
    const Grid* grid, int direction, Py_ssize_t first, Py_ssize_t other, Py_ssize_t count
) noexcept nogil:
    # Over `count` bonds that join first + k to other + k; in units of J if there is just one.
    cdef const int8_t* s = grid.spins
    cdef Py_ssize_t sites = grid.rows * grid.columns
    if grid.couplings:
        return _weighted_sum(grid.couplings + direction * sites + first, s + first, s + other, count, True)
    return _product_sum(s + first, s + other, count, True)


cdef hot _measure_band(const Grid* grid, Py_ssize_t top, Py_ssize_t bottom, double* out) noexcept nogil:
    cdef const int8_t* s = grid.spins
    cdef Py_ssize_t width = grid.columns, first = top * width, count = (bottom - top) * width, row, last
    cdef Py_ssize_t inner = count - width if bottom == grid.rows else count
    cdef double bonds = _bond_sum(grid, 0, first, first + 1, count - 1)
    cdef int seam
    bonds += _bond_sum(grid, 1, first, first + width, inner)
    if bottom == grid.rows and grid.wraps_down:
        bonds += _bond_sum(grid, 1, first + inner, 0, width)
    for row in range(top, bottom):  # the long vector joined each row's last site to the next row's first
        last = row * width + width - 1
        seam = s[last] * (grid.wraps_across * s[last - width + 1] - (s[last + 1] if row + 1 < bottom else 0))
        bonds += grid.couplings[last] * seam if grid.couplings else seam
    out[0], out[1] = bonds, _product_sum(s + first, s + first, count, False)
    out[2] = _weighted_sum(grid.fields + first, s + first, s + first, count, False) if grid.fields else out[1]
    return 0


cdef struct Bands:
    const Grid* grid
    Py_ssize_t count
    double* sums  # three for each


cdef int _measure_one(const void* job, Py_ssize_t band) noexcept nogil:
    cdef const Bands* b = <const Bands*>job
    cdef Py_ssize_t rows = b.grid.rows
    return _measure_band(b.grid, band * rows // b.count, (band + 1) * rows // b.count, b.sums + 3 * band)


cdef void measure(const Grid* grid, int threads, double* out) noexcept nogil:
    cdef double[3 * MAX_BANDS] sums
    cdef Py_ssize_t count = min(grid.rows, chunks_in(grid.rows * grid.columns, BAND_SITES), MAX_BANDS), band
    cdef Bands bands = Bands(grid, count, &sums[0])
    cdef double bonds = 0, spins = 0, fields = 0
    share_out(_measure_one, &bands, count, threads)
    for band in range(count):
        bonds, spins, fields = bonds + sums[3 * band], spins + sums[3 * band + 1], fields + sums[3 * band + 2]
    out[0] = 0 - bonds * (1 if grid.couplings else grid.coupling) - fields * (1 if grid.fields else grid.field)
    out[1] = spins


def totals(lattice, int8_t[::1] spins):
    cdef Grid grid = grid_of(lattice, spins)
    cdef double[2] out
    with nogil:
        measure(&grid, 1, out)
    return out[0], out[1]
