"""The two passes over a tree, fast.

On a chain each message waits for the one before, so what counts is the length of that path, and an exponential and a
logarithm would be most of it. Sum-product therefore first tries to pass weights, rescaled at each node. It gives up as
soon as a number is small enough for an underflow to have mattered, and starts again in energies, which always work.
Max-product keeps no argmin: the walk down finds the one that it needs in K steps.
"""

from libc.math cimport INFINITY, log
from libc.string cimport memcpy

from mrfteach._core.fast.elementary cimport vector_exp
from mrfteach._core.fast.messages cimport (
    Sender, Senders, Table, aligned_rows, lowest, min_message, product_message, send, table_for, to_weights, total,
    without,
)
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach.trees.fast.view cimport Tree, nodes_between_signals, tree_of

from ..forest import Subtrees

cdef double SAFE = 1e-100  # the product of three such numbers has not underflowed


cdef struct Pass:
    Tree tree
    Sender* sender
    const double* given  # the unary costs on the way up, the subtrees' beliefs on the way down
    double* beliefs
    double* messages
    double* row  # scratch for two rows
    double energy, log_scale  # what has been taken out so far: −T·log Z = energy − T·log_scale


# Each step does the places first:last of the order, and returns 1 to give up.
ctypedef int (*Step)(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil


cdef inline void _add_lowered(f64_out belief, f64_in message, double by, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(k):
        belief[a] += message[a] - by


cdef inline void _multiply(f64_out belief, f64_in message, double by, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(k):
        belief[a] *= message[a] * by


cdef hot _likelihoods(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t k = state.tree.k, block, i, a
    cdef double low, coldness = 1 / state.sender.temperature, energy = 0
    cdef double* beliefs = state.beliefs
    for block in range(first, last, 64):  # few enough rows to stay in the cache
        for i in range(block, min(block + 64, last)):
            low = lowest(state.given + i * k, k)
            energy += low
            for a in range(i * k, i * k + k):
                beliefs[a] = low - state.given[a]
        for a in range(block * k, min(block + 64, last) * k):
            beliefs[a] = vector_exp(beliefs[a] * coldness)
    state.energy += energy
    return 0


cdef hot _weights_up(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Tree tree = state.tree
    cdef Py_ssize_t k = tree.k, place, i
    cdef double whole, scale = 1, energy = 0
    cdef const Table* table
    for place in range(first, last):
        i = tree.order[tree.n - 1 - place]
        whole = total(state.beliefs + i * k, k)
        if whole < SAFE:
            return 1
        scale *= whole
        if not SAFE < scale < 1 / SAFE:
            state.log_scale, scale = state.log_scale + log(scale), 1
        if tree.parent[i] >= 0:
            table = table_for(state.sender, tree.arc[i])
            energy += table.floor
            product_message(state.sender, table, state.beliefs + i * k, state.messages + i * k, k)
            if lowest(state.messages + i * k, k) < SAFE * whole:
                return 1
            _multiply(state.beliefs + tree.parent[i] * k, state.messages + i * k, 1 / whole, k)
    state.energy, state.log_scale = state.energy + energy, state.log_scale + log(scale)
    return 0


cdef hot _weights_down(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    # P_i(b) = belief_i(b)·Σ_a factor(a, b)·P_parent(a) / m_i(a), which needs no rescaling.
    cdef Tree tree = state.tree
    cdef Py_ssize_t k = tree.k, place, i, a
    cdef double whole
    cdef double* marginal
    for place in range(first, last):
        i = tree.order[place]
        marginal = state.beliefs + i * k
        if tree.parent[i] < 0:
            whole = total(state.given + i * k, k)
            for a in range(k):
                marginal[a] = state.given[i * k + a] / whole
        else:
            _divide(state.beliefs + tree.parent[i] * k, state.messages + i * k, state.row, k)
            product_message(state.sender, table_for(state.sender, tree.arc[i] ^ 1), state.row, marginal, k)
            _multiply(marginal, state.given + i * k, 1, k)
    return 0


cdef inline void _divide(f64_in marginal, f64_in message, f64_out out, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(k):
        out[a] = marginal[a] * (1 / message[a])  # the reciprocal does not wait for the parent


cdef hot _copy_given(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t k = state.tree.k
    memcpy(state.beliefs + first * k, state.given + first * k, (last - first) * k * sizeof(double))
    return 0


cdef hot _energies_up(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Tree tree = state.tree
    cdef Py_ssize_t k = tree.k, place, i
    cdef double temperature = state.sender.temperature, low, energy = 0
    cdef double* belief
    for place in range(first, last):
        i = tree.order[tree.n - 1 - place]
        belief = state.beliefs + i * k
        low = lowest(belief, k)
        if low == INFINITY:
            state.energy = INFINITY
            return 1
        if tree.parent[i] < 0:
            energy += low
            if temperature > 0:
                to_weights(belief, low, temperature, state.row, k)
                state.log_scale += log(total(state.row, k))
        elif temperature > 0:
            energy += send(state.sender, tree.arc[i], belief, low, state.row)
            _add_lowered(state.beliefs + tree.parent[i] * k, state.row, 0, k)
        else:  # lowered after the message is made, so that it need not wait for the minimum
            energy += low
            min_message(state.sender, table_for(state.sender, tree.arc[i]), belief, low, state.row, k)
            _add_lowered(state.beliefs + tree.parent[i] * k, state.row, low, k)
    state.energy += energy
    return 0


cdef hot _energies_down(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Tree tree = state.tree
    cdef Py_ssize_t k = tree.k, place, i, a
    cdef double* others = state.row + k
    cdef double* belief
    cdef double low
    for place in range(first, last):
        i = tree.order[place]
        belief = state.beliefs + i * k
        low = lowest(state.given + i * k, k)
        for a in range(k):
            belief[a] = state.given[i * k + a] - low
        if tree.parent[i] >= 0:
            send(state.sender, tree.arc[i], belief, 0, state.row)
            for a in range(k):
                others[a] = without(state.beliefs[tree.parent[i] * k + a], state.row[a])
            send(state.sender, tree.arc[i] ^ 1, others, lowest(others, k), state.row)
            _add_lowered(belief, state.row, 0, k)
            low = lowest(belief, k)
            for a in range(k):
                belief[a] -= low
    return 0


cdef hot _to_marginals(Pass* state, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t k = state.tree.k, i, a
    cdef double whole
    for i in range(first, last):
        to_weights(state.beliefs + i * k, 0, state.sender.temperature, state.row, k)
        whole = total(state.row, k)
        for a in range(k):
            state.beliefs[i * k + a] = state.row[a] / whole
    return 0


cdef bint _completes(Step step, Pass* state) except -1:
    cdef Py_ssize_t n = state.tree.n, batch = nodes_between_signals(state.tree.k * state.tree.k), first = 0
    with nogil:
        while first < n:
            if step(state, first, min(first + batch, n)):
                return False
            first += batch
            check_signals()
    return True


cdef inline double* _start(const double[:, ::1] rows):
    return <double*>&rows[0, 0]


def upward(forest, double temperature):
    cdef Senders senders = Senders(forest.model, temperature)
    cdef Tree tree = tree_of(forest)
    beliefs, rows = aligned_rows(tree.n, tree.k), aligned_rows(2, tree.k)
    cdef Pass state = Pass(tree, senders.each, _start(forest.model.node_costs), _start(beliefs), NULL, _start(rows), 0, 0)
    if temperature > 0:
        messages = aligned_rows(tree.n, tree.k)
        state.messages = _start(messages)
        if _completes(_likelihoods, &state) and _completes(_weights_up, &state):
            return Subtrees(beliefs, state.energy - temperature * state.log_scale, messages)
        state.energy = state.log_scale = 0
    _completes(_copy_given, &state)
    _completes(_energies_up, &state)
    return Subtrees(beliefs, state.energy - temperature * state.log_scale)


def downward(forest, subtrees, double temperature):
    cdef Senders senders = Senders(forest.model, temperature)
    cdef Tree tree = tree_of(forest)
    beliefs, rows = aligned_rows(tree.n, tree.k), aligned_rows(2, tree.k)
    cdef Pass state = Pass(tree, senders.each, _start(subtrees.beliefs), _start(beliefs), NULL, _start(rows), 0, 0)
    if subtrees.scaled_messages is not None:
        state.messages = _start(subtrees.scaled_messages)
        _completes(_weights_down, &state)
    elif _completes(_energies_down, &state) and temperature > 0:
        _completes(_to_marginals, &state)
    return beliefs
