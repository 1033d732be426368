ctypedef int (*Task)(const void* job, Py_ssize_t number) noexcept nogil


# Calls task(job, 0), ..., task(job, count − 1), in any order and on up to `threads` threads.
cdef void share_out(Task task, const void* job, Py_ssize_t count, int threads) noexcept nogil
