# Run-time SIMD dispatch. A function declared `cdef hot name(...) noexcept nogil` is compiled for plain x86-64, AVX2
# and AVX-512, with all that it calls inlined, and the loader picks one. It returns an int.
# OpenMP moves a prange body into a function of its own, so put the prange outside and call the hot function from it.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t


cdef extern from *:
    """
    #if MRFTEACH_DISPATCH && defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define MRFTEACH_CLONED 1
    #define HOT __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4"), flatten))
    #elif defined(__GNUC__) && !defined(__clang__)
    #define MRFTEACH_CLONED 0
    #define HOT __attribute__((flatten))
    #else
    #define MRFTEACH_CLONED 0
    #define HOT
    #endif
    #ifdef __clang__  /* it refuses `flatten` where Cython writes it */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline, unused))
    #endif
    """
    ctypedef int hot "HOT int"

    # Pointer arguments that promise not to overlap, so that a loop over several of them vectorizes.
    ctypedef double* f64_out "double *__restrict"
    ctypedef const double* f64_in "const double *__restrict"
    ctypedef float* f32_out "float *__restrict"
    ctypedef const float* f32_in "const float *__restrict"
    ctypedef uint64_t* u64_out "uint64_t *__restrict"
    ctypedef const uint64_t* u64_in "const uint64_t *__restrict"
    ctypedef uint32_t* u32_out "uint32_t *__restrict"
    ctypedef const uint32_t* u32_in "const uint32_t *__restrict"
    ctypedef int32_t* i32_out "int32_t *__restrict"
    ctypedef const int32_t* i32_in "const int32_t *__restrict"
    ctypedef uint8_t* u8_out "uint8_t *__restrict"
    ctypedef const uint8_t* u8_in "const uint8_t *__restrict"
    ctypedef int8_t* i8_out "int8_t *__restrict"
    ctypedef const int8_t* i8_in "const int8_t *__restrict"
