from libc.stdint cimport int8_t

from mrfteach.ising.fast.grid cimport Grid


# The grid points into `lattice` and `spins`, which must outlive it.
cdef Grid grid_of(object lattice, int8_t[::1] spins) except *

# Writes E to out[0] and M to out[1].
cdef void measure(const Grid* grid, int threads, double* out) noexcept nogil
