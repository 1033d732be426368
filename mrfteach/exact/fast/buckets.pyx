"""Variable elimination that never stores the sum of a bucket.

That sum is the largest table there is, so it is made a block at a time, in cache, and reduced at once by vector loops.
All factors and messages lie in one array. The second pass writes each one's marginal over it when it is done with
its energies. A whole pass is one call, so a small bucket costs well under a microsecond.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from mrfteach._core.fast.reductions cimport lowest_of
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach.exact.fast.blocks cimport (
    CONSTANT, CONTIGUOUS, SCATTERED, Table, gather, minimum, scatter, soften, to_joint, to_weights
)


cdef enum:
    BLOCK = 256  # separator states in a block, unless one node has more labels
    ENTRIES_BETWEEN_SIGNALS = 1 << 22


cdef class Buckets:
    cdef Py_ssize_t n_nodes, n_factors  # table f is factor f, and table n_factors + i is the message of node i
    cdef Py_ssize_t[::1] sizes, first_table, axis_node, axis_stride
    cdef Table* tables
    cdef double[::1] entries
    cdef object table_memory, shapes
    # The open bucket: its node has k labels, and a block has n states of the separator's axes from `inner_axis` on.
    cdef Py_ssize_t k, n, inner_axis, unchecked_entries
    cdef Py_ssize_t[::1] label, stride_of, places
    cdef double[::1] block, lowest, totals, sums

    def __init__(self, factors, separators):
        cdef Py_ssize_t t, axis, start = 0, first_axis = 0
        cdef Table* table
        scopes = [factor[0] for factor in factors] + list(separators)
        self.shapes = [factor[1].shape for factor in factors]
        self.n_nodes, self.n_factors = len(separators), len(factors)
        self.axis_node = np.array([node for scope in scopes for node in scope], np.intp)
        self.axis_stride = np.empty(len(self.axis_node), np.intp)
        self.sizes, self.label, self.stride_of, self.first_table = np.zeros((4, self.n_nodes), np.intp)
        for axis, size in enumerate([size for shape in self.shapes for size in shape]):
            self.sizes[self.axis_node[axis]] = size
        cdef unsigned char[::1] memory = np.zeros((len(scopes) + 1) * sizeof(Table), np.uint8)
        self.table_memory, self.tables = memory, <Table*>&memory[0]
        for t in range(len(scopes)):
            table = &self.tables[t]
            table.start, table.size, table.first_axis = start, 1, first_axis
            table.end_axis = first_axis = first_axis + len(scopes[t])
            for axis in reversed(range(table.first_axis, table.end_axis)):
                self.axis_stride[axis] = table.size
                table.size *= self.sizes[self.axis_node[axis]]
            start += table.size
        self.entries = entries = np.empty(start)
        if factors:
            start = self.tables[self.n_factors].start
            np.concatenate([factor[1] for factor in factors], axis=None, out=entries[:start])
        self._sort_into_buckets()
        self._allocate_scratch()

    cdef void _sort_into_buckets(self) noexcept:
        cdef Py_ssize_t t, axis, i
        self.first_table[:] = -1
        for t in reversed(range(self.n_factors + self.n_nodes)):
            i = self.n_nodes
            for axis in range(self.tables[t].first_axis, self.tables[t].end_axis):
                if self.axis_node[axis] < i:
                    i, self.tables[t].label_stride = self.axis_node[axis], self.axis_stride[axis]
            if i < self.n_nodes:
                self.tables[t].next, self.first_table[i] = self.first_table[i], t

    cdef _allocate_scratch(self):
        cdef Py_ssize_t i, t, count, size, widest = 1, block = 1, places = 1, sums = 1
        for i in range(self.n_nodes):
            self._choose_block(i)
            count, size, t = 0, 0, self.first_table[i]
            while t >= 0:
                count, size, t = count + 1, size + self.tables[t].size, self.tables[t].next
            widest, block = max(widest, self.n), max(block, self.k * self.n)
            places, sums = max(places, count * self.n), max(sums, size)
        self.lowest, self.totals = np.empty((2, widest))
        self.block, self.sums, self.places = np.empty(block), np.empty(sums), np.empty(places, np.intp)

    cdef Table* _choose_block(self, Py_ssize_t i) noexcept nogil:
        cdef Table* message = &self.tables[self.n_factors + i]
        self.k, self.n, self.inner_axis = self.sizes[i], 1, message.end_axis
        while self.inner_axis > message.first_axis:
            if self.n > 1 and self.n * self.sizes[self.axis_node[self.inner_axis - 1]] > BLOCK:
                break
            self.inner_axis -= 1
            self.n *= self.sizes[self.axis_node[self.inner_axis]]
        return message

    cdef Table* _open(self, Py_ssize_t i) noexcept nogil:
        # Find where each table of bucket i keeps the states of a block, and return the bucket's message.
        cdef Table* message = self._choose_block(i)
        cdef Py_ssize_t* places = &self.places[0]
        cdef Py_ssize_t axis, t = self.first_table[i]
        for axis in range(message.first_axis, message.end_axis):
            self.label[self.axis_node[axis]] = 0
        self.label[i] = 0
        while t >= 0:
            self._find_places(&self.tables[t], message, places)
            places, t = places + self.n, self.tables[t].next
        return message

    cdef void _find_places(self, Table* table, Table* message, Py_ssize_t* places) noexcept nogil:
        cdef Py_ssize_t axis, s, node, filled = 1
        cdef bint contiguous = True
        for axis in range(self.inner_axis, message.end_axis):
            self.stride_of[self.axis_node[axis]] = 0
        for axis in range(table.first_axis, table.end_axis):
            self.stride_of[self.axis_node[axis]] = self.axis_stride[axis]
        places[0] = 0
        for axis in reversed(range(self.inner_axis, message.end_axis)):
            node = self.axis_node[axis]
            contiguous &= self.stride_of[node] == filled
            for s in range(filled, filled * self.sizes[node]):
                places[s] = places[s - filled] + self.stride_of[node]
            filled *= self.sizes[node]
        table.pattern = CONTIGUOUS if contiguous else SCATTERED if places[filled - 1] else CONSTANT

    cdef inline Py_ssize_t _place_of_labels(self, Table* table) noexcept nogil:
        cdef Py_ssize_t axis, place = 0
        for axis in range(table.first_axis, table.end_axis):
            place += self.label[self.axis_node[axis]] * self.axis_stride[axis]
        return place

    cdef void _add_up_block(self, Py_ssize_t i) noexcept nogil:
        # block[a, s] is the bucket's energy with its node at a, and the outer axes as in `label`.
        cdef Py_ssize_t a, t = self.first_table[i]
        cdef Py_ssize_t* places = &self.places[0]
        cdef Table* table
        cdef double* source
        memset(&self.block[0], 0, self.k * self.n * sizeof(double))
        while t >= 0:
            table = &self.tables[t]
            table.block_start = self._place_of_labels(table)
            source = &self.entries[table.start + table.block_start]
            for a in range(self.k):
                gather(table, source + a * table.label_stride, places, self.n, &self.block[a * self.n])
            places, t = places + self.n, table.next

    cdef void _share_out_block(self, Py_ssize_t i) noexcept nogil:
        # Add a block of probabilities to the marginal of each table of the bucket. They lie side by side in `sums`.
        cdef Py_ssize_t a, t = self.first_table[i]
        cdef Py_ssize_t* places = &self.places[0]
        cdef double* sums = &self.sums[0]
        cdef Table* table
        while t >= 0:
            table = &self.tables[t]
            for a in range(self.k):
                scatter(
                    table, &self.block[a * self.n], places, self.n, sums + table.block_start + a * table.label_stride
                )
            places, sums, t = places + self.n, sums + table.size, table.next

    cdef int _next_block(self, Table* message) except -1 nogil:
        cdef Py_ssize_t axis, node
        for axis in reversed(range(message.first_axis, self.inner_axis)):
            node = self.axis_node[axis]
            self.label[node] += 1
            if self.label[node] < self.sizes[node]:
                break
            self.label[node] = 0
        self.unchecked_entries += self.k * self.n
        if self.unchecked_entries > ENTRIES_BETWEEN_SIGNALS:
            self.unchecked_entries = 0
            check_signals()
        return 0

    cdef double _send_message(self, Py_ssize_t i, double temperature) except? -1 nogil:
        # Returns the constant that comes out of the bucket.
        cdef Py_ssize_t b, t = self.first_table[i]
        cdef double constant = 0
        cdef double* out
        while 0 <= t < self.n_factors:
            self.tables[t].lowest = lowest_of(&self.entries[self.tables[t].start], self.tables[t].size)
            constant, t = constant + self.tables[t].lowest, self.tables[t].next
        if constant == INFINITY:
            return constant
        cdef Table* message = self._open(i)
        message.lowest = INFINITY
        for b in range(message.size // self.n):
            out = &self.entries[message.start + b * self.n]
            self._add_up_block(i)
            minimum(&self.block[0], self.k, self.n, out)
            if temperature:
                to_weights(&self.block[0], self.k, self.n, out, temperature, &self.totals[0])
                soften(&self.totals[0], self.n, temperature, out)
            message.lowest = min(message.lowest, lowest_of(out, self.n))
            self._next_block(message)
        return constant + message.lowest

    cdef int _replace_by_marginals(self, Py_ssize_t i, double temperature) except -1 nogil:
        cdef Table* message = self._open(i)
        cdef Py_ssize_t b, used = 0, t = self.first_table[i]
        if message.first_axis == message.end_axis:
            self.entries[message.start] = 1
        while t >= 0:
            memset(&self.sums[used], 0, self.tables[t].size * sizeof(double))
            used, t = used + self.tables[t].size, self.tables[t].next
        for b in range(message.size // self.n):
            self._add_up_block(i)
            minimum(&self.block[0], self.k, self.n, &self.lowest[0])
            to_weights(&self.block[0], self.k, self.n, &self.lowest[0], temperature, &self.totals[0])
            to_joint(&self.block[0], self.k, self.n, &self.entries[message.start + b * self.n], &self.totals[0])
            self._share_out_block(i)
            self._next_block(message)
        used, t = 0, self.first_table[i]
        while t >= 0:
            memcpy(&self.entries[self.tables[t].start], &self.sums[used], self.tables[t].size * sizeof(double))
            used, t = used + self.tables[t].size, self.tables[t].next
        return 0

    cdef Py_ssize_t _best_label(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t a, t, best = 0
        cdef double energy, least = INFINITY
        cdef Table* table
        for a in range(self.sizes[i]):
            self.label[i], energy, t = a, 0, self.first_table[i]
            while t >= 0:
                table = &self.tables[t]
                energy += self.entries[table.start + self._place_of_labels(table)] - table.lowest
                t = table.next
            if energy < least:
                best, least = a, energy
        return best

    def eliminate(self, double temperature):
        result = np.zeros(self.n_nodes)
        cdef double[::1] constants = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n_nodes):
                constants[i] = self._send_message(i, temperature)
                if constants[i] == INFINITY:
                    break
        return result

    def backtrack(self):
        cdef Py_ssize_t i
        for i in reversed(range(self.n_nodes)):
            self.label[i] = self._best_label(i)
        return [self.label[i] for i in range(self.n_nodes)]

    def marginals(self, double temperature):
        cdef Py_ssize_t i, t
        with nogil:
            for i in reversed(range(self.n_nodes)):
                self._replace_by_marginals(i, temperature)
        kept = np.array(self.entries[: self.tables[self.n_factors].start])  # a copy, which lets the messages go
        return [
            kept[self.tables[t].start : self.tables[t + 1].start].reshape(self.shapes[t]) for t in range(self.n_factors)
        ]
