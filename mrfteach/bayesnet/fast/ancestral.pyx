"""Ancestral sampling, one node at a time for a thousand samples at once.

Samples are independent, so every loop runs across them, in vector lanes, while their parents' states are still in
cache. Each row of a table becomes 32-bit thresholds, so a draw is a bisection of the raw random bits with no branch
and no floating point: one comparison for two states, two for up to four.
"""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport ceil
from libc.stdint cimport UINT32_MAX, int8_t, int16_t, int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport threads_for
from mrfteach._runtime.fast.simd cimport hot, u32_in, u32_out
from mrfteach._runtime.fast.threefry cimport Key, fill_words, key_of

ctypedef fused state_t:
    int8_t
    int16_t
    int32_t


cdef enum:
    BLOCK = 1024
    BLOCK_WORDS = 512  # a 64-bit word serves two samples


cdef struct Family:
    Py_ssize_t n_states, n_parents
    Py_ssize_t width  # of a row of thresholds: a power of two
    Py_ssize_t clamped  # the state, or −1
    const Py_ssize_t* parents
    const uint32_t* thresholds


cdef void _set_thresholds(const double* row, Py_ssize_t k, uint32_t* thresholds) noexcept nogil:
    # The least 32 bits whose uniform passes each running total. UINT32_MAX stands for "never".
    cdef Py_ssize_t a
    cdef double total = 0, running = 0
    for a in range(k):
        total += row[a]
    for a in range(k):
        running += row[a]
        thresholds[a] = <uint32_t>min(ceil(running / total * 4294967296.0 - 0.5), <double>UINT32_MAX)


cdef inline void _bisect(u32_in thresholds, uint32_t step, u32_in bits, Py_ssize_t n, u32_out place) noexcept nogil:
    cdef Py_ssize_t s
    for s in range(n):
        place[s] += step if bits[s] >= thresholds[<int32_t>place[s]] else 0


cdef hot _draw_node(
    const Family* families, Py_ssize_t i, const uint64_t* words, Py_ssize_t n, state_t* columns, Py_ssize_t stride
) noexcept nogil:
    cdef uint32_t[BLOCK] bits, place
    cdef const state_t* parent
    cdef state_t* out = columns + i * stride
    cdef Py_ssize_t p, s
    cdef uint32_t k, width = families[i].width, step = width // 2
    for s in range(n):
        memcpy(&k, <const char*>words + 4 * s, 4)
        bits[s], place[s] = min(k, <uint32_t>UINT32_MAX - 1), 0
    for p in range(families[i].n_parents):
        parent, k = columns + families[i].parents[p] * stride, families[families[i].parents[p]].n_states
        for s in range(n):
            place[s] = place[s] * k + <uint32_t>parent[s] * width
    while step:
        _bisect(families[i].thresholds + step - 1, step, bits, n, place)
        step //= 2
    for s in range(n):
        out[s] = <state_t>(place[s] & (width - 1))
    return 0


cdef void _draw_block(
    const Family* families, const Py_ssize_t[::1] order, Key key, Py_ssize_t first, Py_ssize_t n,
    state_t[:, ::1] columns,
) noexcept nogil:
    cdef uint64_t[BLOCK_WORDS] words
    cdef Py_ssize_t rank, i, s
    for rank in range(order.shape[0]):
        i = order[rank]
        if families[i].clamped >= 0:
            for s in range(first, first + n):
                columns[i, s] = <state_t>families[i].clamped
        else:
            fill_words(key, i, 0, first // 2, (n + 1) // 2, words)
            _draw_node(families, i, words, n, &columns[0, first], columns.shape[1])


cdef class Sampler:
    cdef unsigned char[::1] family_memory
    cdef const Py_ssize_t[::1] order, parents
    cdef uint32_t[::1] thresholds

    def __init__(self, net, dict clamped):
        cdef const double[::1] rows = np.concatenate(net.tables, axis=None)
        cdef Py_ssize_t i, _, read = 0, written = 0, listed = 0
        self.order = np.array(net.order, np.intp)
        self.parents = np.array([j for parents in net.parents for j in parents] + [0], np.intp)  # never empty
        self.thresholds = np.full(2 * rows.shape[0], UINT32_MAX, np.uint32)
        self.family_memory = np.empty(net.n_nodes * sizeof(Family), np.uint8)
        cdef Family* family = <Family*>&self.family_memory[0]
        for i, (k, parents, table) in enumerate(zip(net.cardinalities.tolist(), net.parents, net.tables)):
            family[i].n_states, family[i].n_parents, family[i].clamped = k, len(parents), clamped.get(i, -1)
            family[i].width = 1 << (k - 1).bit_length()
            family[i].parents, family[i].thresholds = &self.parents[listed], &self.thresholds[written]
            listed += family[i].n_parents
            for _ in range(<Py_ssize_t>(table.size // k)):
                _set_thresholds(&rows[read], family[i].n_states, &self.thresholds[written])
                read, written = read + family[i].n_states, written + family[i].width

    def fill(self, state_t[:, ::1] columns, Py_ssize_t first, Py_ssize_t end, stream):
        # `first` is even, so a block starts at a whole random word.
        cdef const Family* families = <Family*>&self.family_memory[0]
        cdef const Py_ssize_t[::1] order = self.order
        cdef Key key = key_of(stream)
        cdef Py_ssize_t start
        cdef Team team
        assemble(&team, threads_for((end - first) * order.shape[0]))
        for start in prange(first, end, BLOCK, nogil=True, num_threads=team.threads):
            _draw_block(families, order, key, start, min(<Py_ssize_t>BLOCK, end - start), columns)
            check_in(&team)
        dismiss(&team)
