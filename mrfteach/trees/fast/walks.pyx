"""Walks from the roots down, fast.

A walk needs one row of each node's conditional table, so a row is made only when a sample first asks for it. Samples
go down the tree a block at a time, node by node: after the first few, a draw is a search of running totals that are
already in the cache, and one sample costs K steps a node, not K².
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from mrfteach._core.fast.messages cimport (
    Sender, Senders, add_row, aligned_rows, arc_source, arc_weight, lesser, lowest, to_weights, total,
)
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport hot
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of, uniform_at
from mrfteach.trees.fast.view cimport Tree, nodes_between_signals, tree_of


cdef enum:
    BLOCK = 1024  # samples


cdef class _Walk:
    """A forest after its upward pass, and scratch for one walk."""

    cdef Tree tree
    cdef Senders senders
    cdef const double[:, ::1] beliefs
    cdef bint scaled
    cdef double[:, ::1] rows  # one of costs, and one of zeros

    def __init__(self, forest, subtrees, double temperature):
        self.tree, self.senders = tree_of(forest), Senders(forest.model, temperature)
        self.beliefs, self.scaled = subtrees.beliefs, subtrees.scaled_messages is not None
        self.rows = aligned_rows(2, self.tree.k)
        self.rows[:] = 0


cdef inline void _conditional(_Walk walk, Py_ssize_t i, Py_ssize_t a, double* weights) noexcept nogil:
    # Weights in proportion to P(x_i = b | its parent has a).
    cdef Py_ssize_t k = walk.tree.k, b
    cdef const double* belief = &walk.beliefs[i, 0]
    cdef const double* zeros = &walk.rows[1, 0]
    cdef const double* own = zeros if walk.scaled else belief
    cdef double* costs = &walk.rows[0, 0]
    cdef double low = INFINITY
    if walk.tree.parent[i] >= 0:
        add_row(walk.senders.each, walk.tree.arc[i] ^ 1, a, own, costs, k)
        low = lowest(costs, k)
    if low < INFINITY:
        to_weights(costs, low, walk.senders.each.temperature, weights, k)
    else:
        to_weights(own, lowest(own, k), walk.senders.each.temperature, weights, k)
    if walk.scaled:
        for b in range(k):
            weights[b] *= belief[b]


cdef inline Py_ssize_t _search(const double* running, Py_ssize_t k, double u) noexcept nogil:
    # How many running totals are at most the share u of the last, by halving, with no branch to mispredict.
    cdef double threshold = u * running[k - 1]
    cdef Py_ssize_t below = 0, half
    while k > 1:
        half = k >> 1
        below += half * (running[below + half - 1] <= threshold)
        k -= half
    return below


cdef hot _draw(
    _Walk walk, Key key, Py_ssize_t first, Py_ssize_t last, Py_ssize_t skipped, Py_ssize_t count,
    double* table, int64_t* made_for, int32_t* samples,
) noexcept nogil:
    # The nodes at places first:last of `count` samples. Row a of `table` belongs to the node made_for[a].
    cdef Tree tree = walk.tree
    cdef Py_ssize_t k = tree.k, place, i, parent, s, a, b
    cdef double[BLOCK] uniforms
    cdef double* running
    cdef double so_far
    for place in range(first, last):
        i = tree.order[place]
        parent = tree.parent[i]
        if count == 1:
            uniforms[0] = uniform_at(key, i, 0, skipped)
        else:
            fill_uniforms(key, i, 0, skipped, count, uniforms)
        for s in range(count):
            a = samples[s * tree.n + parent] if parent >= 0 else 0
            running = table + a * k
            if made_for[a] != i:
                made_for[a], so_far = i, 0
                _conditional(walk, i, a, running)
                for b in range(k):
                    running[b] = so_far = so_far + running[b]
            samples[s * tree.n + i] = _search(running, k, uniforms[s])
    return 0


def sample(forest, subtrees, double temperature, stream, Py_ssize_t n):
    cdef _Walk walk = _Walk(forest, subtrees, temperature)
    cdef Py_ssize_t nodes = walk.tree.n, k = walk.tree.k, batch = nodes_between_signals(min(n, BLOCK) * (k + 8))
    cdef Py_ssize_t block, part, first, skipped
    cdef Key key = key_of(stream)
    result = np.empty((n, nodes), np.int32)
    cdef int32_t[:, ::1] samples = result
    cdef double[:, ::1] table = aligned_rows(k, k)
    cdef int64_t[::1] made_for = np.full(k, -1, np.int64)
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            for part in range((nodes + batch - 1) // batch):
                first, skipped = part * batch, block * BLOCK
                _draw(
                    walk, key, first, min(first + batch, nodes), skipped, min(n - skipped, BLOCK),
                    &table[0, 0], &made_for[0], &samples[skipped, 0],
                )
                check_signals()
    return result


cdef hot _fill_table(_Walk walk, Py_ssize_t i, double* table) noexcept nogil:
    cdef Py_ssize_t k = walk.tree.k, a, b
    cdef double whole
    for a in range(k):
        _conditional(walk, i, a, table + a * k)
        whole = total(table + a * k, k)
        for b in range(k):
            table[a * k + b] /= whole
    return 0


def conditionals(forest, subtrees, double temperature, const int32_t[::1] nodes):
    cdef _Walk walk = _Walk(forest, subtrees, temperature)
    cdef Py_ssize_t k = walk.tree.k, batch = nodes_between_signals(k * k), place
    result = np.empty((nodes.shape[0], k, k))
    cdef double[:, :, ::1] tables = result
    with nogil:
        for place in range(nodes.shape[0]):
            _fill_table(walk, nodes[place], &tables[place, 0, 0])
            if place % batch == batch - 1:
                check_signals()
    return result


cdef hot _backtrack(_Walk walk, Py_ssize_t first, Py_ssize_t last, int32_t* x, double* regrets) noexcept nogil:
    cdef Tree tree = walk.tree
    cdef const Sender* sender = walk.senders.each
    cdef Py_ssize_t k = tree.k, place, i, b, best, step
    cdef const double* belief
    cdef const double* row
    cdef double weight, cost, low, second
    for place in range(first, last):
        i = tree.order[place]
        belief, row, step, weight = &walk.beliefs[i, 0], &walk.rows[1, 0], 1, 0
        if tree.parent[i] >= 0:
            step, weight = 1 if tree.arc[i] & 1 else k, arc_weight(sender, tree.arc[i])
            row = arc_source(sender, tree.arc[i]) + x[tree.parent[i]] * (k if tree.arc[i] & 1 else 1)
        best, low, second = 0, INFINITY, INFINITY
        for b in range(k):
            cost = belief[b] + weight * row[b * step]
            best = b if cost < low else best
            if regrets:
                second = lesser(second, max(cost, low))
            low = lesser(cost, low)
        x[i] = best
        if regrets:
            regrets[place] = second - low
    return 0


def backtrack(forest, subtrees, int32_t[::1] x, Py_ssize_t start, double[::1] regrets):
    cdef _Walk walk = _Walk(forest, subtrees, 0)
    cdef Py_ssize_t batch = nodes_between_signals(walk.tree.k)
    cdef double* noted = NULL if regrets is None else &regrets[0]
    with nogil:
        while start < walk.tree.n:
            _backtrack(walk, start, min(start + batch, walk.tree.n), &x[0], noted)
            start += batch
            check_signals()
