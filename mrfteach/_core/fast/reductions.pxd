# The least and the sum of any number of values. They are taken in pairs, since each step of a running result has to
# wait for the one before.

from libc.math cimport INFINITY


cdef inline double lowest_of(const double* x, Py_ssize_t n) noexcept nogil:
    cdef double low = INFINITY
    cdef Py_ssize_t i
    for i in range(0, n - 3, 4):
        low = min(low, min(min(x[i], x[i + 1]), min(x[i + 2], x[i + 3])))
    for i in range(n & ~3, n):
        low = min(low, x[i])
    return low


cdef inline double sum_of(const double* x, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(0, n - 3, 4):
        total += (x[i] + x[i + 1]) + (x[i + 2] + x[i + 3])
    for i in range(n & ~3, n):
        total += x[i]
    return total
