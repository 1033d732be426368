"""The two passes over a tree, fast.

On a chain each message waits for the one before, so what counts is the length of that path, and an exponential and a
logarithm would be most of it. Sum-product therefore first tries to pass weights, rescaled at each node. It gives up as
soon as a number is small enough for an underflow to have mattered, and starts again in energies, which always work.
Max-product keeps no argmin: the walk down finds the one that it needs in K steps. The arithmetic of a message is in
`_core/fast/messages.pyx`. A long chain with one table is first offered to `stretches.pyx`.
"""

import numpy as np

from libc.math cimport INFINITY, log

from mrfteach._core.fast.lanes cimport fetch_line
from mrfteach._core.fast.messages cimport (
    TINY, Sender, Senders, Table, aligned_rows, first_entry, min_message, product_message, send, table_for, to_weights,
)
from mrfteach._core.fast.quads cimport QUAD, add, lesser, lower, lowest, multiply, pad, quads, splat, total, without
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport hot
from mrfteach.trees.fast.stretches cimport stretches_down, stretches_up
from mrfteach.trees.fast.view cimport Tree, fetch_row, nodes_between_signals, tree_of

from ..forest import Subtrees

cdef double SAFE = 1e-100  # the product of three such numbers has not underflowed


cdef enum:
    BLOCK = 32  # nodes whose exponentials are taken in one loop


cdef struct Pass:
    Tree tree
    Sender* sender
    const double* given  # the unary costs on the way up, the subtrees' beliefs on the way down
    double* beliefs
    double* messages
    double* rows  # scratch for a block
    Py_ssize_t filled  # on the way up in energies, the beliefs from this node on have been given their unary costs
    double energy, log_scale  # what has been taken out so far: −T·log Z = energy − T·log_scale


# Each step does the places first:last of its pass, and returns 1 to give up.
cdef enum Step:
    LIKELIHOODS, WEIGHTS_UP, WEIGHTS_DOWN, ENERGIES_UP, ENERGIES_DOWN, TO_MARGINALS


cdef inline int _likelihoods(Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k = state.sender.k, count, i
    cdef double low, energy = 0
    cdef double* rows = state.rows
    while first < last:
        count = min(last - first, BLOCK)
        for i in range(count):
            pad(rows + i * width, state.given + (first + i) * k, k, width)
        for i in range(count):
            low = lowest(rows + i * width, width)
            lower(rows + i * width, rows + i * width, low, width)
            energy += low
        to_weights(rows, 0, state.sender.temperature, state.beliefs + first * width, count * width)
        first += count
    state.energy += energy
    return 0


cdef inline int _weights_up(Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef Tree tree = state.tree
    cdef Py_ssize_t place, i
    cdef double whole, scale = 1, energy = 0
    cdef const Table* table
    cdef double* message
    cdef double* above
    for place in range(first, last):
        i = tree.order[tree.n - 1 - place]
        fetch_line(state.beliefs + max(0, i - 32) * width)
        whole = total(state.beliefs + i * width, width)
        if whole < SAFE:
            return 1
        scale *= whole
        if not SAFE < scale < 1 / SAFE:
            state.log_scale, scale = state.log_scale + log(scale), 1
        if tree.parent[i] >= 0:
            table = table_for(state.sender, tree.arc[i])
            message, above = state.messages + i * width, state.beliefs + tree.parent[i] * width
            energy += table.floor
            product_message(state.sender, table, state.beliefs + i * width, message, width)
            if table.faintest < SAFE and lowest(message, width) < SAFE * whole:
                return 1
            multiply(above, above, message, 1 / whole, width)
    state.energy, state.log_scale = state.energy + energy, state.log_scale + log(scale)
    return 0


cdef inline int _weights_down(Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    # P_i(b) = belief_i(b)·Σ_a factor(a, b)·P_parent(a) / m_i(a), which needs no rescaling.
    cdef Tree tree = state.tree
    cdef Py_ssize_t place, i, q
    cdef const double* own
    cdef const double* above
    cdef double* marginal
    for place in range(first, last):
        fetch_row(&tree, place, state.given, width)
        fetch_row(&tree, place, state.messages, width)
        i = tree.order[place]
        own, marginal = state.given + i * width, state.beliefs + i * width
        if tree.parent[i] < 0:
            _normalize(marginal, own, width)
            continue
        above = state.beliefs + tree.parent[i] * width
        for q in range(width // QUAD):  # the reciprocal does not wait for the parent
            quads(state.rows)[q] = quads(above)[q] * (splat(1.0) / quads(state.messages + i * width)[q])
        product_message(state.sender, table_for(state.sender, tree.arc[i] ^ 1), state.rows, marginal, width)
        multiply(marginal, marginal, own, 1, width)
    return 0


cdef inline void _normalize(double* out, const double* weights, Py_ssize_t width) noexcept nogil:
    cdef double whole = total(weights, width)
    cdef Py_ssize_t q
    for q in range(width // QUAD):
        quads(out)[q] = quads(weights)[q] / splat(whole)


cdef inline double _lowest_soon(const double* row, Py_ssize_t width) noexcept nogil:
    # For a short row this takes more steps than `lowest`, but none is a shuffle, so the answer comes sooner.
    cdef double low = lesser(lesser(row[0], row[1]), lesser(row[2], row[3]))
    if width == 8:
        return lesser(low, lesser(lesser(row[4], row[5]), lesser(row[6], row[7])))
    return low if width == 4 else lowest(row, width)


cdef inline int _energies_up(Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef Tree tree = state.tree
    cdef Py_ssize_t k = state.sender.k, filled = state.filled, place, i
    cdef double temperature = state.sender.temperature, low, energy = 0
    cdef const Table* table
    cdef double* belief
    cdef double* above
    cdef double[TINY] registers
    cdef double* message = &registers[0] if width <= TINY else state.rows
    for place in range(first, last):
        i = tree.order[tree.n - 1 - place]
        while filled > max(0, min(i, tree.parent[i]) - 2):  # a chain does this while it waits for its last message
            filled -= 1
            fetch_line(state.given + max(0, filled - 32) * k)
            fetch_line(state.beliefs + max(0, filled - 32) * width)
            belief = state.beliefs + filled * width
            pad(belief, state.given + filled * k, k, width)
            low = lowest(belief, width)
            lower(belief, belief, low, width)
            energy += low
        belief = state.beliefs + i * width
        low = _lowest_soon(belief, width)
        if low == INFINITY:
            state.energy = INFINITY
            return 1
        if tree.parent[i] < 0:
            energy += low
            if temperature > 0:
                to_weights(belief, low, temperature, state.rows, state.sender.width)
                state.log_scale += log(total(state.rows, width))
            continue
        above = state.beliefs + tree.parent[i] * width
        if temperature > 0:
            energy += send(state.sender, tree.arc[i], belief, state.rows)
            add(above, above, state.rows, width)
        else:
            table = table_for(state.sender, tree.arc[i])
            min_message(state.sender, table, belief, low, message, width)
            add(above, above, message, width)
            energy += low + table.floor
    state.energy, state.filled = state.energy + energy, filled
    return 0


cdef inline int _energies_down(Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef Tree tree = state.tree
    cdef Py_ssize_t place, i
    cdef double* message = state.rows
    cdef double* others = state.rows + width
    cdef double* belief
    for place in range(first, last):
        i = tree.order[place]
        belief = state.beliefs + i * width
        lower(belief, state.given + i * width, lowest(state.given + i * width, width), width)
        if tree.parent[i] >= 0:
            send(state.sender, tree.arc[i], belief, message)
            without(others, state.beliefs + tree.parent[i] * width, 1, message, width)
            send(state.sender, tree.arc[i] ^ 1, others, message)
            add(belief, belief, message, width)
            lower(belief, belief, lowest(belief, width), width)
    return 0


cdef inline int _to_marginals(Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(first, last):
        to_weights(state.beliefs + i * width, 0, state.sender.temperature, state.rows, width)
        _normalize(state.beliefs + i * width, state.rows, width)
    return 0


cdef inline int _take(Step step, Pass* state, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width) noexcept nogil:
    if step == LIKELIHOODS:
        return _likelihoods(state, first, last, width)
    if step == WEIGHTS_UP:
        return _weights_up(state, first, last, width)
    if step == WEIGHTS_DOWN:
        return _weights_down(state, first, last, width)
    if step == ENERGIES_UP:
        return _energies_up(state, first, last, width)
    if step == ENERGIES_DOWN:
        return _energies_down(state, first, last, width)
    return _to_marginals(state, first, last, width)


cdef hot _take_unrolled(Step step, Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    # With a width that the compiler knows, every loop over labels unrolls.
    if state.sender.width == 4:
        return _take(step, state, first, last, 4)
    if state.sender.width == 8:
        return _take(step, state, first, last, 8)
    return _take(step, state, first, last, state.sender.width)


cdef bint _completes(Step step, Pass* state) except -1:
    cdef Py_ssize_t n = state.tree.n, batch = nodes_between_signals(state.sender.k * state.sender.k), first = 0
    with nogil:
        while first < n:
            if _take_unrolled(step, state, first, min(first + batch, n)):
                return False
            first += batch
            check_signals()
    return True


def upward(forest, double temperature):
    return stretches_up(forest, temperature) or _node_by_node(forest, temperature)


cdef object _node_by_node(forest, double temperature):
    cdef Senders senders = Senders(forest.model, temperature)
    cdef Py_ssize_t width = senders.each.width
    cdef Pass state = Pass(tree_of(forest), senders.each, first_entry(forest.model.unary), NULL, NULL, NULL, 0, 0, 0)
    beliefs, rows = aligned_rows(state.tree.n, width), aligned_rows(BLOCK, width)
    state.beliefs, state.rows = first_entry(beliefs), first_entry(rows)
    if temperature > 0:
        messages = aligned_rows(state.tree.n, width)
        state.messages = first_entry(messages)
        if _completes(LIKELIHOODS, &state) and _completes(WEIGHTS_UP, &state):
            return Subtrees(beliefs, state.energy - temperature * state.log_scale, messages)
        state.energy = state.log_scale = 0
    state.filled = state.tree.n
    _completes(ENERGIES_UP, &state)
    return Subtrees(beliefs, state.energy - temperature * state.log_scale)


def downward(forest, subtrees, double temperature):
    if subtrees.in_stretches:
        marginals = stretches_down(forest, subtrees, temperature)
        if marginals is not None:
            return marginals
        subtrees = _node_by_node(forest, temperature)
    cdef Senders senders = Senders(forest.model, temperature)
    cdef Py_ssize_t k = senders.each.k, width = senders.each.width, i, a
    cdef Pass state = Pass(tree_of(forest), senders.each, first_entry(subtrees.beliefs), NULL, NULL, NULL, 0, 0, 0)
    beliefs, rows = aligned_rows(state.tree.n, width), aligned_rows(2, width)
    state.beliefs, state.rows = first_entry(beliefs), first_entry(rows)
    if subtrees.scaled_messages is not None:
        state.messages = first_entry(subtrees.scaled_messages)
        _completes(WEIGHTS_DOWN, &state)
    elif _completes(ENERGIES_DOWN, &state) and temperature > 0:
        _completes(TO_MARGINALS, &state)
    for i in range(state.tree.n if k < width else 0):  # close up the padding
        for a in range(k):
            state.beliefs[i * k + a] = state.beliefs[i * width + a]
    return np.ndarray((state.tree.n, k), np.float64, beliefs)
