# How often each node has had each label, laid out like the unary costs.

from libc.stdint cimport int32_t, uint8_t

from mrfteach._core.fast.lanes cimport LANES
from mrfteach._core.fast.tiles cimport Visit, to_rows
from mrfteach._runtime.fast.simd cimport i32_in, u8_out


cdef enum:
    FULL = 255


cdef struct Counts:
    uint8_t* recent  # a byte each, which is a quarter of the memory to pass
    int32_t* earlier  # where those are emptied after every FULL sweeps; NULL until then


cdef inline void _add_labels(i32_in x, Py_ssize_t k, Py_ssize_t n, u8_out recent) noexcept nogil:
    cdef uint8_t[LANES] low
    cdef Py_ssize_t a, lane
    if k > 256:
        for lane in range(n):
            recent[x[lane] * n + lane] += 1
        return
    for lane in range(n):
        low[lane] = <uint8_t>x[lane]
    for a in range(k):
        for lane in range(n):
            recent[a * n + lane] += low[lane] == <uint8_t>a


cdef inline void count(const Visit* v, Counts counts, const int32_t* x, Py_ssize_t n, Py_ssize_t sweeps) noexcept nogil:
    # `sweeps` have been counted, with this one.
    cdef Py_ssize_t entry, k = v.layout.labels, first = v.tile.start * k
    _add_labels(x, k, n, counts.recent + first)
    if sweeps % FULL == 0:
        for entry in range(first, first + k * n):
            counts.earlier[entry] += counts.recent[entry]
            counts.recent[entry] = 0


cdef inline void write_shares(const Visit* v, Counts counts, double sweeps, double* rows) noexcept nogil:
    cdef Py_ssize_t entry, first = v.tile.start * v.layout.labels
    cdef int32_t earlier
    for entry in range(v.layout.labels * v.tile.lanes):
        earlier = counts.earlier[first + entry] if counts.earlier else 0
        v.scratch[entry] = (earlier + counts.recent[first + entry]) / sweeps
    to_rows(v, v.scratch, v.tile.lanes, rows)
