# The vector loops of variable elimination. block[a, s] holds k labels of a node for n states of its separator.

from libc.string cimport memcpy, memset

from mrfteach._core.fast.elementary cimport vector_exp, vector_log
from mrfteach._core.fast.reductions cimport sum_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot


cdef enum Pattern:  # how a table's entries lie along a block
    CONSTANT
    CONTIGUOUS
    SCATTERED


cdef struct Table:
    Py_ssize_t start, size  # in the array of all entries
    Py_ssize_t first_axis, end_axis  # in the arrays of all axes
    Py_ssize_t next  # the next table of its bucket, or −1
    Py_ssize_t label_stride  # of its bucket's node
    Py_ssize_t block_start  # where the current block begins in it
    Pattern pattern
    double lowest


cdef inline hot gather(
    Table* table, f64_in source, const Py_ssize_t* places, Py_ssize_t n, f64_out row
) noexcept nogil:
    cdef Py_ssize_t s
    cdef double lowest = table.lowest
    if table.pattern == CONSTANT:
        for s in range(n):
            row[s] += source[0] - lowest
    elif table.pattern == CONTIGUOUS:
        for s in range(n):
            row[s] += source[s] - lowest
    else:
        for s in range(n):
            row[s] += source[places[s]] - lowest
    return 0


cdef inline hot scatter(
    Table* table, f64_in row, const Py_ssize_t* places, Py_ssize_t n, f64_out target
) noexcept nogil:
    cdef Py_ssize_t s
    if table.pattern == CONSTANT:
        target[0] += sum_of(row, n)
    elif table.pattern == CONTIGUOUS:
        for s in range(n):
            target[s] += row[s]
    else:
        for s in range(n):
            target[places[s]] += row[s]
    return 0


cdef inline hot minimum(f64_in block, Py_ssize_t k, Py_ssize_t n, f64_out lowest) noexcept nogil:
    cdef Py_ssize_t a, s
    memcpy(lowest, block, n * sizeof(double))
    for a in range(1, k):
        for s in range(n):
            lowest[s] = min(lowest[s], block[a * n + s])
    return 0


cdef inline hot to_weights(
    f64_out block, Py_ssize_t k, Py_ssize_t n, f64_in lowest, double temperature, f64_out totals
) noexcept nogil:
    # Where every label is forbidden each gets the weight 1, which keeps NaN out and changes nothing.
    cdef Py_ssize_t a, s
    cdef double coldness = 1 / temperature, energy
    memset(totals, 0, n * sizeof(double))
    for a in range(k):
        for s in range(n):
            energy = block[a * n + s]
            block[a * n + s] = vector_exp(0.0 if energy == lowest[s] else (lowest[s] - energy) * coldness)
            totals[s] += block[a * n + s]
    return 0


cdef inline hot soften(f64_in totals, Py_ssize_t n, double temperature, f64_out message) noexcept nogil:
    cdef Py_ssize_t s
    for s in range(n):
        message[s] -= temperature * vector_log(totals[s])
    return 0


cdef inline hot to_joint(f64_out block, Py_ssize_t k, Py_ssize_t n, f64_in separator, f64_out totals) noexcept nogil:
    cdef Py_ssize_t a, s
    for s in range(n):
        totals[s] = separator[s] / totals[s]
    for a in range(k):
        for s in range(n):
            block[a * n + s] *= totals[s]
    return 0
