"""A long chain with one table, eight stretches at a time.

On a chain each node waits for the one before, which leaves most of the processor idle. But a message soon forgets how
it began. So the chain is cut into stretches, one to a vector lane, and each starts from a flat message. Then each goes
again from what its neighbor ended with, until it meets its own first track: from there on that track was right
(Maleki, Musuvathi and Mytkowicz, 2014). Walks meet in the same way, since a node always gets the same random number.
That usually takes a few dozen nodes. If it takes most of a stretch, this gives up, and the caller goes node by node.
"""

import numpy as np

from libc.math cimport fabs
from libc.string cimport memcpy

from mrfteach._core.fast.messages cimport aligned_rows, first_entry, is_band
from mrfteach._core.fast.quads cimport padded
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport hot
from mrfteach.trees.fast.abreast cimport DOWN, TILE, UP, WALK, Chain, advance
from mrfteach.trees.fast.semiring cimport LANES, Row, set_row
from mrfteach.trees.fast.view cimport Tree, nodes_between_signals, tree_of

from ..forest import Subtrees


cdef enum:
    SHORTEST = 1024  # nodes; in a shorter chain the stretches have no time to forget
    MOST_BANDED = 32  # labels; with more, a band is quicker than a whole table
    LEGS = 40  # of a stretch; they grow by half, so these cover the longest


cdef hot _take(Chain* chain, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    if chain.temperature > 0:  # as a constant, so that each algorithm is compiled apart
        return advance(True, chain, first, last)
    return advance(False, chain, first, last)


cdef double _run(Chain* chain, Py_ssize_t first, Py_ssize_t last) except? -1 nogil:
    # Take every stretch from one place to another, and return the energy that they gave up.
    cdef Py_ssize_t batch = nodes_between_signals(LANES * chain.k * chain.k), stretch
    cdef double energy = 0
    set_row(chain.tally, 0)
    while first < last:
        _take(chain, first, min(first + batch, last))
        first += batch
        check_signals()
    for stretch in range(LANES):
        energy += chain.tally[stretch]
    return energy


cdef bint _agree(const double* x, const double* y, Py_ssize_t count, double tolerance) noexcept nogil:
    cdef Py_ssize_t entry
    for entry in range(count):
        if not fabs(x[entry] - y[entry]) <= tolerance * x[entry]:
            return False
    return True


cdef bint _cover(Chain* chain, double flat, Row* marks) except -1 nogil:
    # Do the job on the whole chain, or give up. A mark holds what the lanes carried when they first began a leg.
    cdef Py_ssize_t rows = 1 if chain.job == WALK else chain.k, length = chain.n // LANES, legs = 0, leg = 0, a
    cdef Py_ssize_t[LEGS] starts
    cdef double[LEGS] energies
    for a in range(rows):
        set_row(chain.carried[a], flat)
    starts[0] = 0
    while starts[legs] < length:
        memcpy(marks + legs * rows, chain.carried, rows * sizeof(Row))
        starts[legs + 1] = min(length, starts[legs] * 3 // 2 + 8)
        energies[legs] = _run(chain, starts[legs], starts[legs + 1])
        legs += 1
    cdef Row* ends = marks + legs * rows
    memcpy(ends, chain.carried, rows * sizeof(Row))
    for a in range(rows):  # hand each stretch's end to the next
        chain.carried[a][0] = flat
        memcpy(&chain.carried[a][1], ends[a], sizeof(Row) - sizeof(double))
    while not _agree(chain.carried[0], marks[leg * rows], rows * LANES, 1e-14 if chain.temperature > 0 else 0):
        if starts[leg] > length // 2:
            return False
        energies[leg] = _run(chain, starts[leg], starts[leg + 1])
        leg += 1
    memcpy(chain.carried, ends, rows * sizeof(Row))  # the last stretch has a few more nodes; the others repeat theirs
    _run(chain, length, length + chain.n % LANES)
    chain.energy += chain.tally[LANES - 1]
    for leg in range(legs):
        chain.energy += energies[leg]
    return True


cdef bint _solve(Chain* chain, forest, double temperature) except -1:
    model = forest.model
    cdef Py_ssize_t k = model.n_labels, width = padded(k), tile = TILE + 2 * width
    cdef double flat = temperature > 0
    cdef bint parents_index_rows = tree_of(forest).arc[1] & 1
    costs = model.pairwise.T if parents_index_rows == (chain.job == DOWN) else model.pairwise
    cdef double weight = model.uniform_weight, extreme = costs.min() if weight > 0 else costs.max()
    costs = costs - extreme if weight > 0 else extreme - costs
    table, room = np.full((width + 1, width), flat), aligned_rows(2 * tile + (LEGS + 1) * width, LANES)
    table[:k, :k] = np.exp(-fabs(weight) / temperature * costs) if temperature > 0 else costs
    set_row(chain.strength, fabs(weight))
    chain.n, chain.k, chain.temperature = model.n_nodes, k, temperature
    chain.energy = (chain.n - 1) * weight * extreme
    chain.table, chain.unary, chain.tiles = first_entry(table), first_entry(model.unary), <Row*>first_entry(room)
    chain.carried = chain.tiles + 2 * tile
    with nogil:
        return _cover(chain, width if chain.job == WALK else flat, chain.carried + width)


cdef bint _suits(forest, double temperature) except -1:
    # Whether it is a long chain in order, and its table so mild that no message can underflow or be infinite.
    model = forest.model
    cdef Tree tree = tree_of(forest)
    cdef Py_ssize_t i
    cdef int32_t odd = 0
    if tree.n < SHORTEST or model.pairwise.ndim == 3 or model.uniform_weight is None or model.forbids_pairs:
        return False
    for i in range(1, tree.n):
        odd |= (tree.parent[i] + 1 - <int32_t>i) | (tree.arc[i] ^ tree.arc[1]) & 1
    if odd or (model.n_labels > MOST_BANDED and is_band(first_entry(model.pairwise), model.n_labels)):
        return False
    return temperature == 0 or abs(model.uniform_weight) * np.ptp(model.pairwise) < 230 * temperature  # e⁻²³⁰ = 1e-100


cdef object stretches_up(forest, double temperature):
    if not _suits(forest, temperature):
        return None
    beliefs = aligned_rows(forest.model.n_nodes, padded(forest.model.n_labels))
    cdef Chain chain
    chain.job, chain.out = UP, first_entry(beliefs)
    if _solve(&chain, forest, temperature):
        return Subtrees(beliefs, chain.energy, beliefs[:0] if temperature > 0 else None, True)


cdef object stretches_down(forest, subtrees, double temperature):
    marginals = aligned_rows(forest.model.n_nodes, forest.model.n_labels)
    cdef Chain chain
    chain.job, chain.beliefs, chain.out = DOWN, first_entry(subtrees.beliefs), first_entry(marginals)
    return marginals if _solve(&chain, forest, temperature) else None


cdef bint stretches_walk(forest, subtrees, double temperature, Key key, int32_t* labels) except -1:
    cdef Chain chain
    chain.job, chain.beliefs, chain.key, chain.labels = WALK, first_entry(subtrees.beliefs), key, labels
    return _solve(&chain, forest, temperature)
