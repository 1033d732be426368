cdef enum:
    MAX_THREADS = 64


cdef struct Team:
    int threads
    double started
    double[MAX_THREADS][8] finished  # when each thread last checked in, on a cache line of its own


# Round a `prange(..., num_threads=team.threads)` whose every turn ends with `check_in`.
cdef void assemble(Team* team, int wanted) noexcept nogil
cdef void check_in(Team* team) noexcept nogil
cdef void dismiss(const Team* team) noexcept nogil

ctypedef int (*Task)(const void* job, Py_ssize_t number) noexcept nogil


# Such a loop over task(job, 0), ..., task(job, count − 1), for rounds so short that one thread must not pay for OpenMP.
cdef void share_out(Task task, const void* job, Py_ssize_t count, int threads) noexcept nogil
