"""What this machine offers the kernels: a vector level and some threads."""

import os

cimport mrfteach._runtime.fast.simd


cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_max_threads() 1
    #endif
    #if MRFTEACH_CLONED
    #define VECTOR_LEVEL (!!__builtin_cpu_supports("x86-64-v3") + !!__builtin_cpu_supports("x86-64-v4"))
    #elif defined(__AVX2__) && defined(__AVX512F__)
    #define VECTOR_LEVEL 2
    #elif defined(__AVX2__)
    #define VECTOR_LEVEL 1
    #else
    #define VECTOR_LEVEL 0
    #endif
    """
    int omp_get_max_threads() noexcept nogil
    int VECTOR_LEVEL

cdef double NANOSECONDS_PER_THREAD = 20_000
cdef bint forked = False


cdef int threads_for(double nanoseconds) noexcept nogil:
    # The threads for a parallel loop that would take about this long on one. Waking a thread has to pay for itself.
    if forked or nanoseconds < 2 * NANOSECONDS_PER_THREAD:
        return 1
    return <int>min(<double>omp_get_max_threads(), nanoseconds / NANOSECONDS_PER_THREAD)


def max_threads():
    """The threads that a large job gets; OMP_NUM_THREADS sets it."""
    return threads_for(1e18)


def vector_level():
    """The instruction set that the kernels use here."""
    return ("baseline", "avx2", "avx512")[VECTOR_LEVEL]


def _stay_on_one_thread():
    # libgomp waits for ever, in a forked child, for threads that only the parent has.
    global forked
    forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stay_on_one_thread)
