# The arithmetic of both algorithms on eight nodes at once. Sum-product (`soft`) multiplies and adds weights where
# max-product adds and compares energies. A row holds one label's value in each lane.

from libc.math cimport INFINITY

from mrfteach._core.fast.quads cimport lesser


cdef extern from *:
    """
    #if defined(__GNUC__) && !defined(__clang__)
    #define AS_ONE_VECTOR _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
    #else
    #define AS_ONE_VECTOR
    #endif
    #define set_row(row, value) AS_ONE_VECTOR for (Py_ssize_t lane = 0; lane < 8; lane++) (row)[lane] = (value)
    """
    # row[lane] = value, an expression in `lane`. Left alone, gcc unrolls so short a loop and misses the vector.
    void set_row(void* row, double value) noexcept nogil
    Py_ssize_t lane


cdef enum:
    LANES = 8


ctypedef double[LANES] Row


cdef inline double join(bint soft, double x, double y) noexcept nogil:
    return x * y if soft else x + y


cdef inline double pool(bint soft, double x, double y) noexcept nogil:
    return x + y if soft else lesser(x, y)


cdef inline double inverse(bint soft, double x) noexcept nogil:
    return 1 / x if soft else -x


cdef inline double never(bint soft) noexcept nogil:
    return -0.0 if soft else INFINITY  # a row of plain zeros would be a call to memset


cdef inline void pool_labels(bint soft, Row* values, Py_ssize_t k, double* pooled) noexcept nogil:
    cdef Py_ssize_t a
    set_row(pooled, values[0][lane])
    for a in range(1, k):
        set_row(pooled, pool(soft, pooled[lane], values[a][lane]))


cdef inline void normalize(bint soft, Row* values, Py_ssize_t k, double* pooled) noexcept nogil:
    # Make weights sum to 1, or the lowest energy 0, and leave in `pooled` what that was before.
    cdef Row by
    cdef Py_ssize_t a
    pool_labels(soft, values, k, pooled)
    set_row(by, inverse(soft, pooled[lane]))
    for a in range(k):
        set_row(values[a], join(soft, values[a][lane], by[lane]))


cdef inline double with_edge(bint soft, double belief, double strength, double entry) noexcept nogil:
    # A factor has |w| in it already. An energy has not: as a multiply-add, it leaves the adders free for the minima.
    return belief * entry if soft else belief + strength * entry


cdef inline double _four_terms(bint soft, Row* belief, double w, const double* table, Py_ssize_t at) noexcept nogil:
    return pool(
        soft,
        pool(soft, with_edge(soft, belief[0][at], w, table[0]), with_edge(soft, belief[1][at], w, table[1])),
        pool(soft, with_edge(soft, belief[2][at], w, table[2]), with_edge(soft, belief[3][at], w, table[3])),
    )


cdef inline void send_all(
    bint soft, Row* belief, const double* pooled, const double* w, const double* table, Py_ssize_t width, Row* out
) noexcept nogil:
    # The messages of the normalized beliefs, four labels by four. An entry of table[receiver, sender] serves all lanes.
    cdef Row[4] sums
    cdef Row by
    cdef Py_ssize_t a, b, c
    cdef const double* entries
    set_row(by, inverse(soft, pooled[lane]))
    for a in range(0, width, 4):
        for c in range(4):
            set_row(sums[c], _four_terms(soft, belief, w[lane], table + (a + c) * width, lane))
        for b in range(4, width, 4):
            for c in range(4):
                entries = table + (a + c) * width + b
                set_row(sums[c], pool(soft, sums[c][lane], _four_terms(soft, belief + b, w[lane], entries, lane)))
        for c in range(4):
            set_row(out[a + c], join(soft, sums[c][lane], by[lane]))
