"""The base of the kernels that work from local fields: it lays a model out in tiles and visits them on threads.

Why this is fast. Inside a tile the costs are stored label by label, so every loop runs across 64 independent nodes
and fills whole vectors, however few the labels. A tile's work stays in the first-level cache from its first loop to its
last. Each tile writes its own tally and the tallies are added in order, so the threads cannot change a sum.
"""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint8_t

from mrfteach._runtime.fast.machine cimport check_signals, threads_for


cdef double NANOSECONDS_BETWEEN_SIGNALS = 2e7


cdef struct Transposition:
    const Layout* layout
    const double* costs
    double* unary


cdef int _transpose(const void* task, const Tile* tile, double* scratch, Tally* tally) noexcept nogil:
    # A gap is a node that may only take label 0, at no cost, so the kernels need not tell it from the others.
    cdef const Transposition* job = <const Transposition*>task
    cdef Py_ssize_t lane, a, node, k = job.layout.labels, n = tile.lanes
    cdef double* unary = job.unary + tile.start * k
    for lane in range(n):
        node = job.layout.nodes[tile.start + lane]
        if node < 0:
            for a in range(k):
                unary[a * n + lane] = forbidden() if a else 0
        else:
            for a in range(k):
                unary[a * n + lane] = min(job.costs[node * k + a], forbidden())
    return 0


cdef class Tiles:
    def __init__(self, model, tiling, Py_ssize_t scratch_rows, double nanoseconds):
        self.held, self.nanoseconds, self.n_nodes = [], nanoseconds, model.n_nodes
        self.tiles, self.colors, self.n_colors = tiling.tiles, tiling.colors, len(tiling.colors) - 1
        self.tallies = np.zeros((len(tiling.tiles), 3))
        self.scratch = np.empty((threads_for(1e18), scratch_rows * LANES + 16))
        self.layout.labels, self.layout.slots = model.n_labels, len(tiling.nodes)
        self.layout.nodes = <int32_t*>self.hold(tiling.nodes)
        self.layout.weights = <double*>self.hold(tiling.weights)
        self.layout.shifts = <Shift*>self.hold(tiling.shifts)
        self.layout.neighbors = <int32_t*>self.hold(tiling.neighbors)
        self.layout.tables = <int32_t*>self.hold(tiling.tables)
        cdef double* unary = <double*>self.zeros(8 * self.layout.slots * self.layout.labels)
        cdef Transposition job = Transposition(&self.layout, <double*>self.hold(model.unary), unary)
        self.layout.unary = unary
        with nogil:
            self.at_once(_transpose, &job)

    cdef void* hold(self, array) except? NULL:
        # Where an array's entries lie, in C order; NULL if it has none. It lives as long as the kernel.
        cdef const uint8_t[::1] raw = array.ravel().view(np.uint8)
        self.held.append(raw)
        return <void*>&raw[0] if raw.shape[0] else NULL

    cdef void* zeros(self, Py_ssize_t size) except NULL:
        return _aligned(self.hold(np.zeros(size + 64, np.uint8)))

    cdef int visit(self, Visit visit, const void* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
        # Tiles first, ..., last − 1, in any order. A long range is cut into slabs, with a look for Ctrl-C between.
        cdef double tile_time = self.nanoseconds * LANES
        cdef Py_ssize_t t, end, slab = 2 + <Py_ssize_t>(NANOSECONDS_BETWEEN_SIGNALS / tile_time)
        cdef const Tile* tiles = <const Tile*>&self.tiles[0, 0]
        cdef Tally* tallies = <Tally*>&self.tallies[0, 0]
        cdef double* scratch = <double*>_aligned(&self.scratch[0, 0])
        cdef Py_ssize_t room = self.scratch.shape[1]
        cdef int threads
        while first < last:
            end = min(first + slab, last)
            threads = <int>min(threads_for(tile_time * (end - first)), self.scratch.shape[0])
            if threads == 1:
                for t in range(first, end):
                    visit(job, tiles + t, scratch, tallies + t)
            else:
                for t in prange(first, end, schedule="static", num_threads=threads):
                    visit(job, tiles + t, scratch + threadid() * room, tallies + t)
            if first // slab != end // slab:
                check_signals()
            first = end
        return 0

    cdef int by_color(self, Visit visit, const void* job) except -1 nogil:
        # A sweep: each color sees what the colors before it have just done.
        cdef Py_ssize_t color
        for color in range(self.n_colors):
            self.visit(visit, job, self.colors[color], self.colors[color + 1])
        return self.add_tallies()

    cdef int at_once(self, Visit visit, const void* job) except -1 nogil:
        self.visit(visit, job, 0, self.tiles.shape[0])
        return self.add_tallies()

    cdef int add_tallies(self) noexcept nogil:
        cdef Tally total = Tally(0, 0, 0)
        cdef Py_ssize_t t
        for t in range(self.tallies.shape[0]):
            total.energy += self.tallies[t, 0]
            total.entropy += self.tallies[t, 1]
            total.change = max(total.change, self.tallies[t, 2])
        self.tally = total
        return 0


cdef inline void* _aligned(void* place) noexcept nogil:
    # The next start of a cache line: a vector that straddles two lines costs two loads.
    return <char*>place + (64 - <size_t>place % 64) % 64
