"""Lanczos steps for random-site Gibbs, without the matrix.

Why it is fast. Changing site i by d labels moves a state's number by d·stride[i], so L has only a few nonzero
diagonals. Cut the states into rows of a hundred or so, in which only the last ("inner") sites vary. Along a row, the
diagonals of site i form a pattern that depends only on the labels of i and its neighbors among the other ("outer")
sites. A lattice has a few dozen patterns a site. They are kept in a small cache, so that a step takes no exp and no
division: only products of contiguous runs, summed in registers. On a dense graph the cache misses and patterns are
computed as they are needed, so the memory is four vectors on any graph.
"""

import math

import numpy as np

cimport cython
from cython.parallel cimport prange, threadid
from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, sqrt

from mrfteach._core.fast.reductions cimport sum_of
from mrfteach._core.fast.team cimport Team, assemble, check_in, dismiss
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach.mcmc.fast.patterns cimport MOST_SITES, MOST_SLOTS, Cursor, Site, cached_pattern, next_row, set_label


cdef extern from *:
    """
    #ifdef __GNUC__
    #define PREFETCH(address) __builtin_prefetch(address, 0, 2)
    #else
    #define PREFETCH(address)
    #endif
    """
    void PREFETCH(const double* address) noexcept nogil


cdef enum:
    LANES = 32  # sums that are held in registers at once
    SHORTEST_ROW = 128
    LONGEST_ROW = 1024
    CHUNK = 8192  # states in a thread's piece of work. It is fixed, so sums do not depend on the number of threads
    DISTANT = 16384  # a move this long leaves the processor's cache, so its next row is asked for ahead of time
    CACHE_ENTRIES = 131072  # for each site

cdef double LARGEST_LEAK = 1e-11  # it moves eigenvalues by its square


cdef object aligned_zeros(Py_ssize_t count):
    memory = np.zeros(count + 8)
    return memory[-memory.ctypes.data % 64 // 8:][:count]


cdef inline void add_products(
    const double** factors, const double** sources, Py_ssize_t distant, Py_ssize_t width, f64_out sums
) noexcept nogil:
    """sums = Σ factors[term]·sources[term], up to the first NULL factor."""
    cdef double total[LANES]
    cdef Py_ssize_t block, term, lane
    cdef const double* factor
    cdef const double* source
    for block in range(width // LANES):
        for lane in range(LANES):
            total[lane] = 0
        term = 0
        while factors[term] != NULL:
            factor, source = factors[term] + block * LANES, sources[term] + block * LANES
            for lane in range(LANES):
                total[lane] += factor[lane] * source[lane]
            if term < distant:
                for lane in range(0, LANES, 8):
                    PREFETCH(source + width + lane)
            term += 1
        for lane in range(LANES):
            sums[block * LANES + lane] = total[lane]


@cython.final
cdef class Generator:
    """L = diag(leaving) − the moves between states, as rows of patterns."""

    cdef Site sites[MOST_SITES]
    cdef Py_ssize_t n, outer, columns, width, rows, rows_per_chunk, chunks, chunks_per_batch, margin
    cdef Py_ssize_t distant
    cdef int threads
    cdef list tables
    cdef double[::1] leaving, totals
    cdef double[:, ::1] caches, weights, sums
    cdef Py_ssize_t[:, ::1] tags, pointers

    def __init__(self, terms, shape):
        self.n = self.outer = len(shape)
        self.columns = 1
        while self.outer and self.columns < SHORTEST_ROW and self.columns * shape[self.outer - 1] <= LONGEST_ROW:
            self.outer -= 1
            self.columns *= shape[self.outer]
        self.width = (self.columns + LANES - 1) // LANES * LANES
        self.margin = 2 * self.width  # a shifted row may read this far past either end, times a factor of 0
        self.rows = math.prod(shape[:self.outer])
        self.rows_per_chunk = max(1, CHUNK // self.columns)
        self.chunks = (self.rows + self.rows_per_chunk - 1) // self.rows_per_chunk
        labels = sum(shape)
        self.threads = min(self.chunks, threads_for(0.05 * labels * math.prod(shape)))
        self.chunks_per_batch = self.threads * max(1, 4096 // labels)
        self.tables = []
        cache = 0
        for i in range(self.n):
            cache += self.describe_site(i, terms[i], shape, cache)
            if self.sites[i].stride >= DISTANT:
                self.distant += shape[i] - 1
        self.caches = aligned_zeros(self.threads * cache).reshape(self.threads, -1)
        self.weights = np.empty((self.threads, (max(shape) + 1) * self.width))
        self.sums = aligned_zeros(self.threads * 3 * self.width).reshape(self.threads, -1)
        self.tags = np.full((self.threads, self.n * MOST_SLOTS), -1, np.intp)
        self.pointers = np.zeros((self.threads, 4 * labels), np.intp)
        self.totals = np.zeros(self.chunks)
        self.leaving = aligned_zeros(self.rows * self.columns + self.margin)

    cdef Py_ssize_t describe_site(self, Py_ssize_t i, terms, shape, Py_ssize_t cache) except -1:
        """Split a site's terms into near and far, and give it a part of the cache, whose size is returned."""
        cdef Site* site = &self.sites[i]
        cdef Py_ssize_t keys = 1, pattern = (2 * shape[i] - 1) * self.width
        near, far = np.zeros((shape[i], *shape[self.outer:])), {}
        for term in terms:
            table = np.swapaxes(term[None], 0, i + 1)  # the site's own label first
            neighbor = next((j for j in range(self.outer) if table.shape[j + 1] > 1), None)
            if neighbor is None:
                near += table.reshape(shape[i], *table.shape[self.outer + 1:])
            else:
                far[neighbor] = far.get(neighbor, 0) + table
        site.labels, site.stride, site.near = shape[i], math.prod(shape[i + 1:]), self.keep(near)
        for j in reversed(range(self.outer)):
            if j in far:
                site.far[j] = self.keep(far[j])
            if j in far or j == i:
                self.sites[j].key_stride[i] = keys
                keys *= shape[j]
        site.slots, site.cache = 1, cache
        while site.slots < min(keys, MOST_SLOTS) and 2 * site.slots * pattern <= CACHE_ENTRIES:
            site.slots *= 2
        return site.slots * pattern

    cdef const double* keep(self, table) except NULL:
        cdef const double[::1] flat = np.ravel(table)
        self.tables.append(flat)
        return &flat[0]

    cdef inline void seek(self, Cursor* at, int thread, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t j
        at.sites, at.outer, at.columns, at.width = self.sites, self.outer, self.columns, self.width
        at.tags, at.cache = &self.tags[thread, 0], &self.caches[thread, 0]
        at.weights, at.sums = &self.weights[thread, 0], &self.sums[thread, 0]
        at.factors = <const double**>&self.pointers[thread, 0]
        at.sources = at.factors + self.pointers.shape[1] // 2
        for j in range(MOST_SITES):
            at.label[j] = at.key[j] = 0
        for j in range(self.outer):
            set_label(at, j, row * self.columns // self.sites[j].stride % self.sites[j].labels)

    cdef inline void sum_moves(self, Cursor* at, const double* v, double* leaving) noexcept nogil:
        """at.sums = the moves into one row of v. The first step also adds up `leaving`; later ones pass NULL."""
        cdef Py_ssize_t i, c, d, top, count = 0
        cdef const double* pattern
        for i in range(self.n):
            pattern, top = cached_pattern(at, i), self.sites[i].labels - 1
            for d in range(-at.label[i] if i < self.outer else -top, top - at.label[i] + 1):
                if d:
                    at.factors[count], at.sources[count] = pattern + d * self.width, v + d * self.sites[i].stride
                    count += 1
            if leaving != NULL:
                for c in range(self.columns):
                    leaving[c] += pattern[c]
        at.factors[count] = NULL
        add_products(at.factors, at.sources, self.distant, self.width, at.sums)


cdef struct Step:
    # The vectors are never normalized in memory: the unit ones are scale·v and, before it, a multiple of w.
    const double* v
    double* w
    double scale, back
    bint first


cdef inline void combine_row(
    Py_ssize_t columns, Step step, f64_in leaving, f64_in moves, f64_in v, f64_out w, f64_out products
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(columns):
        w[c] = step.scale * (leaving[c] * v[c] - moves[c]) - step.back * w[c]
        products[c] += w[c] * v[c]
    for c in range(0, columns, 8):
        PREFETCH(leaving + columns + c)
        PREFETCH(w + columns + c)


cdef hot multiply_chunk(Generator L, Step step, Py_ssize_t chunk, int thread) noexcept nogil:
    """w ← scale·L v − back·w on one chunk, whose share of w·v goes to L.totals."""
    cdef Cursor at
    cdef Py_ssize_t row, x, c, first = chunk * L.rows_per_chunk
    L.seek(&at, thread, first)
    cdef double* products = at.sums + L.width
    for c in range(L.columns):
        products[c] = 0
    for row in range(first, min(first + L.rows_per_chunk, L.rows)):
        x = row * L.columns
        L.sum_moves(&at, step.v + x, &L.leaving[x] if step.first else NULL)
        combine_row(L.columns, step, &L.leaving[x], at.sums, step.v + x, step.w + x, products)
        next_row(&at)
    L.totals[chunk] = sum_of(products, L.columns)
    return 0


cdef hot subtract_chunk(Generator L, Step step, double amount, Py_ssize_t chunk, int thread) noexcept nogil:
    """w ← w − amount·v on one chunk, whose share of w·w goes to L.totals."""
    cdef Py_ssize_t row, x, c, first = chunk * L.rows_per_chunk
    cdef double* squares = &L.sums[thread, 0]
    for c in range(L.columns):
        squares[c] = 0
    for row in range(first, min(first + L.rows_per_chunk, L.rows)):
        x = row * L.columns
        for c in range(L.columns):
            step.w[x + c] -= amount * step.v[x + c]
            squares[c] += step.w[x + c] * step.w[x + c]
    L.totals[chunk] = sum_of(squares, L.columns)
    return 0


cdef double multiply(Generator L, Step step) except? -1 nogil:
    cdef Py_ssize_t chunk, first = 0, last
    cdef Team team
    while first < L.chunks:
        last = min(first + L.chunks_per_batch, L.chunks)
        assemble(&team, L.threads)
        for chunk in prange(first, last, num_threads=team.threads, schedule="static"):
            multiply_chunk(L, step, chunk, threadid())
            check_in(&team)
        dismiss(&team)
        check_signals()
        first = last
    return sum_of(&L.totals[0], L.chunks)


cdef double subtract(Generator L, Step step, double amount) noexcept nogil:
    cdef Py_ssize_t chunk
    cdef Team team
    assemble(&team, L.threads)
    for chunk in prange(L.chunks, num_threads=team.threads, schedule="static"):
        subtract_chunk(L, step, amount, chunk, threadid())
        check_in(&team)
    dismiss(&team)
    return sum_of(&L.totals[0], L.chunks)


cdef void remove_root(const double[::1] root, double* v) noexcept nogil:
    cdef Py_ssize_t x
    cdef double along = 0
    for x in range(root.shape[0]):
        along += v[x] * root[x]
    for x in range(root.shape[0]):
        v[x] -= along * root[x]


def lanczos(terms, root, v):
    """Yield the α and β of each step."""
    cdef Generator L = Generator(terms, v.shape)
    cdef const double[::1] flat_root = root.ravel()
    cdef double[::1] current = aligned_zeros(v.size + 2 * L.margin), other = aligned_zeros(v.size + 2 * L.margin)
    cdef Step step = Step(NULL, NULL, 1, 0, True)
    cdef double alpha, beta = 0, last_beta, leak = DBL_EPSILON, last_leak = 0
    np.asarray(current)[L.margin:-L.margin] = v.ravel()
    v = None
    while True:
        step.v, step.w = &current[L.margin], &other[L.margin]
        with nogil:
            alpha = step.scale * multiply(L, step)
            beta, last_beta = sqrt(subtract(L, step, alpha * step.scale)), beta
        yield alpha, beta
        # What rounding lets in of √P follows the same recurrence, with L = 0. Two passes are saved while it is small.
        leak, last_leak = (copysign(L.n * DBL_EPSILON, -leak) - alpha * leak - last_beta * last_leak) / beta, leak
        if fabs(leak) > LARGEST_LEAK:
            remove_root(flat_root, &current[L.margin])
            remove_root(flat_root, &other[L.margin])
            leak, last_leak = DBL_EPSILON, 0
        current, other = other, current
        step.scale, step.back, step.first = 1 / beta, beta * step.scale, False
