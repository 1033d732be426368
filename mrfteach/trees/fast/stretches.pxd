from libc.stdint cimport int32_t

from mrfteach._runtime.fast.threefry cimport Key


# Each returns None, or False, if it gives up. The last two take only what the first returned.
cdef object stretches_up(forest, double temperature)
cdef object stretches_down(forest, subtrees, double temperature)
# At T = 0, the best labeling; else the first sample of a key's stream.
cdef bint stretches_walk(forest, subtrees, double temperature, Key key, int32_t* labels) except -1
