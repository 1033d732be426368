from cpython.exc cimport PyErr_CheckSignals


cdef int threads_for(double nanoseconds) noexcept nogil


cdef inline int check_signals() except -1 nogil:
    # For a single step that can outlast a tenth of a second, such as one max-flow. Shorter steps rely on the driver.
    with gil:
        return PyErr_CheckSignals()
