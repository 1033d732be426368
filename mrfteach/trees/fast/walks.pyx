"""Walks from the roots down, fast.

A walk needs one row of each node's conditional table, so a row is made only when a sample first asks for it. Samples
go down the tree a block at a time, node by node: after the first few, a draw is a search of running totals that are
already in the cache, and one sample costs K steps a node, not K².
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from mrfteach._core.fast.messages cimport (
    DENSE, FEW_LABELS, TINY, Sender, Senders, Table, add_row, aligned_rows, first_entry, table_for, to_weights,
)
from mrfteach._core.fast.quads cimport (
    QUAD, cheapest, if_less, lower, lowest, multiply, quad, quad_min, quads, splat, total,
)
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport hot
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of, uniform_at
from mrfteach.trees.fast.stretches cimport stretches_walk
from mrfteach.trees.fast.view cimport Tree, fetch_row, nodes_between_signals, tree_of


cdef enum:
    BLOCK = 1024  # samples


cdef class _Walk:
    """A forest after its upward pass, and scratch for one walk."""

    cdef Tree tree
    cdef Senders senders
    cdef Sender* sender
    cdef bint scaled, one_table
    cdef object rows
    cdef const double* beliefs
    cdef double* zeros
    cdef double* costs
    cdef double* weights

    def __init__(self, forest, subtrees, double temperature):
        self.tree, self.senders = tree_of(forest), Senders(forest.model, temperature)
        self.sender, self.beliefs = self.senders.each, first_entry(subtrees.beliefs)
        self.scaled = subtrees.scaled_messages is not None
        self.one_table = self.sender.table_step == self.sender.weight_step == 0 and self.sender.form == DENSE
        self.rows = aligned_rows(3, self.sender.width)
        self.zeros = first_entry(self.rows)
        self.costs, self.weights = self.zeros + self.sender.width, self.zeros + 2 * self.sender.width
        memset(self.zeros, 0, 8 * self.sender.width)


cdef inline void _conditional(_Walk walk, Py_ssize_t i, Py_ssize_t a, Py_ssize_t width) noexcept nogil:
    # Leave in walk.weights numbers in proportion to P(x_i = b | its parent has a).
    cdef const double* belief = walk.beliefs + i * width
    cdef const double* own = <const double*>walk.zeros if walk.scaled else belief
    cdef Py_ssize_t arc = walk.tree.arc[i]
    cdef double low = INFINITY
    if arc >= 0 and walk.scaled and walk.one_table:
        multiply(walk.weights, belief, table_for(walk.sender, arc ^ 1).factors + a * width, 1, width)
        return
    if arc >= 0:
        add_row(walk.sender, arc ^ 1, a, own, walk.costs, width)
        low = lowest(walk.costs, width)
    if low == INFINITY:
        lower(walk.costs, own, 0, width)
        low = lowest(own, width)
    to_weights(walk.costs, low, walk.sender.temperature, walk.weights, walk.sender.width)
    if walk.scaled:
        multiply(walk.weights, walk.weights, belief, 1, width)


cdef inline Py_ssize_t _search(const double* running, Py_ssize_t width, double u) noexcept nogil:
    # How many running totals are at most the share u of the last: halve a long row, and count in a short one.
    cdef double threshold = u * running[width - 1]
    cdef Py_ssize_t below = 0, half, b, passed = 0
    while width > 8:
        half = width >> 1
        below += half * (running[below + half - 1] <= threshold)
        width -= half
    for b in range(width - 1):
        passed += running[below + b] <= threshold
    return below + passed


cdef struct Draws:
    Key key
    Py_ssize_t skipped, count  # which samples
    int32_t* samples
    double* table  # running totals; row a belongs to the node made_for[a]
    int64_t* made_for


cdef inline int _draw_of(_Walk walk, Draws draws, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef Tree tree = walk.tree
    cdef Py_ssize_t place, i, parent, s, a, b
    cdef double[BLOCK] uniforms
    cdef double* running
    cdef double so_far
    for place in range(first, last):
        fetch_row(&tree, place, walk.beliefs, width)
        i = tree.order[place]
        parent = tree.parent[i]
        if draws.count == 1:
            uniforms[0] = uniform_at(draws.key, i, 0, draws.skipped)
        else:
            fill_uniforms(draws.key, i, 0, draws.skipped, draws.count, uniforms)
        for s in range(draws.count):
            a = draws.samples[s * tree.n + parent] if parent >= 0 else 0
            running = draws.table + a * width
            if draws.made_for[a] != i:
                draws.made_for[a], so_far = i, 0
                _conditional(walk, i, a, width)
                for b in range(width):
                    running[b] = so_far = so_far + walk.weights[b]
            draws.samples[s * tree.n + i] = _search(running, width, uniforms[s])
    return 0


cdef hot _draw(_Walk walk, Draws draws, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    if walk.sender.width == 4:
        return _draw_of(walk, draws, first, last, 4)
    if walk.sender.width == 8:
        return _draw_of(walk, draws, first, last, 8)
    return _draw_of(walk, draws, first, last, walk.sender.width)


def sample(forest, subtrees, double temperature, stream, Py_ssize_t n):
    if subtrees.in_stretches and subtrees.scaled_messages is not None and n == 1:
        x = np.empty((1, forest.model.n_nodes), np.int32)
        if stretches_walk(forest, subtrees, temperature, key_of(stream), <int32_t*>first_entry(x)):
            return x
    cdef _Walk walk = _Walk(forest, subtrees, temperature)
    cdef Py_ssize_t nodes = walk.tree.n, width = walk.sender.width, first
    cdef Py_ssize_t batch = nodes_between_signals(min(n, BLOCK) * (width + 8))
    samples, table, made_for = np.empty((n, nodes), np.int32), aligned_rows(width, width), np.full(width, -1, np.int64)
    cdef Draws draws
    draws.key, draws.skipped, draws.samples = key_of(stream), 0, <int32_t*>first_entry(samples)
    draws.table, draws.made_for = first_entry(table), <int64_t*>first_entry(made_for)
    with nogil:
        while draws.skipped < n:
            first, draws.count = 0, min(n - draws.skipped, BLOCK)
            while first < nodes:
                _draw(walk, draws, first, min(first + batch, nodes))
                first += batch
                check_signals()
            draws.skipped, draws.samples = draws.skipped + draws.count, draws.samples + draws.count * nodes
    return samples


cdef hot _fill_table(_Walk walk, Py_ssize_t i, double* table) noexcept nogil:
    cdef Py_ssize_t k = walk.sender.k, a, b
    cdef double whole
    for a in range(k):
        _conditional(walk, i, a, walk.sender.width)
        whole = total(walk.weights, walk.sender.width)
        for b in range(k):
            table[a * k + b] = walk.weights[b] / whole
    return 0


def conditionals(forest, subtrees, double temperature, const int32_t[::1] nodes):
    cdef _Walk walk = _Walk(forest, subtrees, temperature)
    cdef Py_ssize_t k = walk.sender.k, batch = nodes_between_signals(k * k), place
    result = np.empty((nodes.shape[0], k, k))
    cdef double[:, :, ::1] tables = result
    with nogil:
        for place in range(nodes.shape[0]):
            _fill_table(walk, nodes[place], &tables[place, 0, 0])
            if place % batch == batch - 1:
                check_signals()
    return result


cdef inline Py_ssize_t _cheapest_given(
    const Table* table, const double* belief, Py_ssize_t a, Py_ssize_t width
) noexcept nogil:
    # With few labels it is quicker to choose for every label of the parent, one to a lane, than to wait for its own.
    cdef double[TINY] choices
    cdef quad low, cost, best
    cdef Py_ssize_t q, b
    for q in range(width // QUAD):
        low, best = splat(belief[0]) + splat(table.strength) * quads(table.costs)[q], splat(0.0)
        for b in range(1, width):
            cost = splat(belief[b]) + splat(table.strength) * quads(table.costs + b * width)[q]
            best = if_less(cost, low, splat(<double>b), best)
            low = quad_min(cost, low)
        quads(choices)[q] = best
    return <Py_ssize_t>choices[a]


cdef inline int _choose_of(
    _Walk walk, Py_ssize_t first, Py_ssize_t last, int32_t* x, double* regrets, Py_ssize_t width
) noexcept nogil:
    cdef Tree tree = walk.tree
    cdef Py_ssize_t place, i
    cdef const double* belief
    for place in range(first, last):
        fetch_row(&tree, place, walk.beliefs, width)
        i = tree.order[place]
        belief = walk.beliefs + i * width
        if tree.parent[i] < 0:
            lower(walk.costs, belief, 0, width)
        elif width <= TINY and walk.one_table and not regrets:
            x[i] = _cheapest_given(table_for(walk.sender, tree.arc[i]), belief, x[tree.parent[i]], width)
            continue
        else:
            if width <= FEW_LABELS and walk.sender.table_step == 0:
                table_for(walk.sender, tree.arc[i] ^ 1)  # `add_row` is quicker from a table that is loaded
            add_row(walk.sender, tree.arc[i] ^ 1, x[tree.parent[i]], belief, walk.costs, width)
        x[i] = cheapest(walk.costs, width)
        if regrets:
            regrets[place], walk.costs[x[i]] = -walk.costs[x[i]], INFINITY
            regrets[place] += lowest(walk.costs, width)
    return 0


cdef hot _choose(_Walk walk, Py_ssize_t first, Py_ssize_t last, int32_t* x, double* regrets) noexcept nogil:
    if walk.sender.width == 4:
        return _choose_of(walk, first, last, x, regrets, 4)
    if walk.sender.width == 8:
        return _choose_of(walk, first, last, x, regrets, 8)
    return _choose_of(walk, first, last, x, regrets, walk.sender.width)


def backtrack(forest, subtrees, x, Py_ssize_t start, regrets):
    if subtrees.in_stretches and start == 0 and regrets is None:
        if stretches_walk(forest, subtrees, 0, Key(0, 0), <int32_t*>first_entry(x)):
            return
    cdef _Walk walk = _Walk(forest, subtrees, 0)
    cdef Py_ssize_t batch = nodes_between_signals(walk.sender.k)
    cdef int32_t* labels = <int32_t*>first_entry(x)
    cdef double* noted = NULL if regrets is None else first_entry(regrets)
    with nogil:
        while start < walk.tree.n:
            _choose(walk, start, min(start + batch, walk.tree.n), labels, noted)
            start += batch
            check_signals()
