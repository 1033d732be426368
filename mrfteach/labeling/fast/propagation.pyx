"""Loopy belief propagation, fast.

Each belief is summed once, and a message is made from it by taking one term back out. The two messages of an edge then
depend only on each other and on two beliefs, so they are replaced in place, and the edges can go to any thread. They
are done a few dozen at a time, which makes the exponentials one long vector loop and the logarithms another, however
few labels there are. `_core/fast/messages.pyx` has the arithmetic.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from mrfteach._core.fast.messages cimport (
    Sender, Senders, aligned_rows, arc_weight, first_entry, guarded_product, min_message, table_for, to_energies,
    to_weights,
)
from mrfteach._core.fast.quads cimport add, cheapest, lower, lowest, padded, total, without
from mrfteach._core.fast.team cimport share_out
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach.labeling.fast.arcs cimport Graph, decode, energy_so_far, flat_messages, graph_of, inward

from ..._runtime.interrupts import in_parts


cdef enum:
    BATCH = 256  # entries of the rows that are worked on together
    BLOCK = 256  # nodes or arcs that have one tally


cdef struct Run:
    Graph graph
    const int32_t* origin  # the node that sends along each arc
    double* messages
    double* beliefs
    int32_t* labels
    double damping, relative, absolute
    Sender* senders  # this and the next for each thread
    double* scratch
    double* tallies  # for each block


cdef struct Batch:
    # Some nodes or arcs, one thread's scratch with a row for each, and a number to be added up over all batches.
    Py_ssize_t first, count
    Sender* sender
    double* costs
    double* weights
    double* sent
    double* lows  # what was taken off each row of costs
    double tally


cdef enum Job:
    SEND, GATHER, DECODE, ENERGY, BETHE_OF_NODES, BETHE_OF_EDGES


cdef struct Round:
    # A job on `count` nodes or arcs, of which the blocks first:last are now shared out.
    const Run* run
    Job job
    Py_ssize_t count, first, last, shares


cdef inline Py_ssize_t _blend(const Run* run, f64_in sent, f64_out messages, Py_ssize_t n) noexcept nogil:
    # Damp the messages toward the new ones, and count the entries that were not close. What is forbidden stays so.
    cdef double damping = run.damping, relative = run.relative, absolute = run.absolute, old, new
    cdef Py_ssize_t a, moved = 0
    for a in range(n):
        old, new = messages[a], sent[a]
        moved += (fabs(new - old) > absolute + relative * fabs(new)) | ((new == INFINITY) & (old < INFINITY))
        messages[a] = damping * old + (1 - damping) * new if new < INFINITY else new
    return moved


cdef inline void _compose(const Run* run, Batch* batch, Py_ssize_t width) noexcept nogil:
    # The new messages of a batch of arcs.
    cdef Sender* sender = batch.sender
    cdef double temperature = sender.temperature
    cdef double* costs = batch.costs
    cdef double* weights = batch.weights
    cdef double* sent = batch.sent
    cdef Py_ssize_t first = batch.first, count = batch.count, arc, at, a
    for arc in range(first, first + count):  # the sender's belief, without what the receiver told it
        at = (arc - first) * width
        without(costs + at, run.beliefs + run.origin[arc] * width, 1, run.messages + (arc ^ 1) * width, width)
        batch.lows[arc - first] = lowest(costs + at, width)
        lower(costs + at, costs + at, batch.lows[arc - first], width)
    if temperature > 0:
        to_weights(costs, 0, temperature, weights, count * width)
    for arc in range(first, first + count):
        at = (arc - first) * width
        if arc_weight(sender, arc) == 0:
            for a in range(width):
                sent[at + a] = temperature > 0  # a sum of 1, or an energy of 0
        elif temperature > 0:
            guarded_product(sender, table_for(sender, arc), costs + at, weights + at, sent + at, width)
        else:
            min_message(sender, table_for(sender, arc), costs + at, 0, sent + at, width)
    if temperature > 0:
        to_energies(sent, temperature, count * width)


cdef inline void _gather(const Run* run, Batch* batch, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, slot
    cdef double* belief
    for i in range(batch.first, batch.first + batch.count):
        belief = run.beliefs + i * width
        lower(belief, run.graph.costs + i * width, 0, width)
        for slot in range(run.graph.first[i], run.graph.first[i + 1]):
            add(belief, belief, run.messages + inward(&run.graph, slot) * width, width)
    if batch.sender.temperature > 0:
        for i in range(batch.first, batch.first + batch.count):
            run.labels[i] = cheapest(run.beliefs + i * width, width)


cdef inline void _decode(const Run* run, Batch* batch, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(batch.first, batch.first + batch.count):
        run.labels[i] = decode(&run.graph, batch.sender, run.messages, False, run.labels, i, batch.costs, width)


cdef inline double _energy(const Run* run, Batch* batch, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    cdef double energy = 0
    for i in range(batch.first, batch.first + batch.count):
        energy += energy_so_far(&run.graph, batch.sender, run.labels, i, width)
    return energy


cdef hot _soft_minima(Batch* batch, const double* rows, Py_ssize_t count) noexcept nogil:
    # Leave the soft minimum of each row at the start of batch.weights.
    cdef Py_ssize_t width = batch.sender.width, row
    cdef double[BATCH] lows
    for row in range(count):
        lows[row] = lowest(rows + row * width, width)
        lower(batch.costs + row * width, rows + row * width, lows[row], width)
    to_weights(batch.costs, 0, batch.sender.temperature, batch.weights, count * width)
    for row in range(count):
        batch.weights[row] = total(batch.weights + row * width, width)
    to_energies(batch.weights, batch.sender.temperature, count)
    for row in range(count):
        batch.weights[row] += lows[row]
    return 0


cdef void _bethe_of_nodes(const Run* run, Batch* batch) noexcept nogil:
    cdef const int32_t* first = run.graph.first + batch.first
    cdef Py_ssize_t row
    _soft_minima(batch, run.beliefs + batch.first * batch.sender.width, batch.count)
    for row in range(batch.count):
        batch.tally += (1 - (first[row + 1] - first[row])) * batch.weights[row]


cdef void _bethe_of_edges(Batch* batch) noexcept nogil:
    # An edge's soft minimum over K² pairs is one over K labels, of the first end's message plus the second end's costs.
    cdef Py_ssize_t width = batch.sender.width, row
    for row in range(0, batch.count, 2):
        add(batch.sent + row // 2 * width, batch.sent + row * width, batch.costs + (row + 1) * width, width)
    _soft_minima(batch, batch.sent, batch.count // 2)
    for row in range(0, batch.count, 2):
        if arc_weight(batch.sender, batch.first + row) != 0:
            batch.tally += batch.weights[row // 2] + batch.lows[row] + batch.lows[row + 1]
            batch.tally += table_for(batch.sender, batch.first + row).floor


cdef inline int _work_of(Job job, const Run* run, Batch* batch, Py_ssize_t width) noexcept nogil:
    if job == GATHER:
        _gather(run, batch, width)
    elif job == DECODE:
        _decode(run, batch, width)
    elif job == ENERGY:
        batch.tally += _energy(run, batch, width)
    elif job == BETHE_OF_NODES:
        _bethe_of_nodes(run, batch)
    else:
        _compose(run, batch, width)
        if job == SEND:
            batch.tally += _blend(run, batch.sent, run.messages + batch.first * width, batch.count * width)
        else:
            _bethe_of_edges(batch)
    return 0


cdef hot _work(Job job, const Run* run, Batch* batch) noexcept nogil:
    # With a width that the compiler knows, every loop over labels unrolls.
    if batch.sender.width == 4:
        return _work_of(job, run, batch, 4)
    if batch.sender.width == 8:
        return _work_of(job, run, batch, 8)
    return _work_of(job, run, batch, batch.sender.width)


cdef int _take_share(const void* given, Py_ssize_t share) noexcept nogil:
    cdef const Round* blocks = <const Round*>given
    cdef const Run* run = blocks.run
    cdef Py_ssize_t width = run.senders.width, rows = max(2, BATCH // width & ~1), area = rows * width, block, last
    cdef Py_ssize_t many = blocks.last - blocks.first, start = blocks.first + share * many // blocks.shares
    cdef double* room = run.scratch + share * _scratch_size(width)
    cdef Batch batch = Batch(0, 0, &run.senders[share], room, room + area, room + 2 * area, room + 3 * area, 0)
    for block in range(start, blocks.first + (share + 1) * many // blocks.shares):
        batch.first, batch.tally, last = block * BLOCK, 0, min(block * BLOCK + BLOCK, blocks.count)
        while batch.first < last:
            batch.count = min(rows, last - batch.first)
            _work(blocks.job, run, &batch)
            batch.first += batch.count
        run.tallies[block] = batch.tally
    return 0


cdef inline Py_ssize_t _scratch_size(Py_ssize_t width) noexcept nogil:
    return 8 * (BATCH + width)


cdef class Propagation:
    cdef readonly object messages, beliefs, labels
    cdef readonly double energy
    cdef list held
    cdef Run run
    cdef int threads
    cdef Py_ssize_t arcs

    def __init__(self, model, double temperature, start):
        cdef Py_ssize_t n = model.n_nodes, k = model.n_labels, width = padded(k)
        self.arcs = 2 * len(model.edges)
        self.threads = threads_for(0.5 * self.arcs * width)
        cdef Senders senders = Senders(model, temperature, self.threads)
        scratch, tallies = aligned_rows(self.threads, _scratch_size(width)), np.empty((n + self.arcs) // BLOCK + 1)
        self.run.senders, self.run.scratch, self.run.tallies = senders.each, first_entry(scratch), first_entry(tallies)
        edges, beliefs, messages = model.edges, aligned_rows(n, width), flat_messages(self.arcs, width)
        self.messages, self.beliefs = messages.reshape(-1, 2, width)[..., :k], beliefs[:, :k]
        self.held, self.labels = [edges, senders, scratch, tallies], np.empty(n, np.int32)
        self.run.graph, self.run.origin = graph_of(model, self.held), <int32_t*>first_entry(edges)
        self.run.messages, self.run.beliefs = first_entry(messages), first_entry(beliefs)
        self.run.labels = <int32_t*>first_entry(self.labels)
        if start is not None:
            in_parts(lambda part: start.reshape(-1, k)[part].take(range(width), axis=1, mode="clip"), messages)
        self._receive()

    cdef double _total(self, Job job, Py_ssize_t count, int threads) except? -1:
        # The blocks are the same on any number of threads, and their tallies are added in order.
        cdef Py_ssize_t k = self.run.senders.k, blocks = (count + BLOCK - 1) // BLOCK, block
        cdef Round blocks_now = Round(&self.run, job, count, 0, 0, threads)
        cdef double whole = 0
        with nogil:
            while blocks_now.last < blocks:
                blocks_now.first = blocks_now.last
                blocks_now.last = min(blocks_now.first + threads * (1 + 100_000 // (k * k + 50)), blocks)
                share_out(_take_share, &blocks_now, threads, threads)
                check_signals()
            for block in range(blocks):
                whole += self.run.tallies[block]
        return whole

    cdef _receive(self):
        self._total(GATHER, self.run.graph.n, self.threads)
        if self.run.senders.temperature == 0:
            self._total(DECODE, self.run.graph.n, 1)
        self.energy = self.run.graph.floor + self._total(ENERGY, self.run.graph.n, self.threads)

    def step(self, double damping, double relative, double absolute):
        self.run.damping, self.run.relative, self.run.absolute = damping, relative, absolute
        moved = self._total(SEND, self.arcs, self.threads)
        self._receive()
        return moved == 0

    def free_energy(self):
        nodes = self._total(BETHE_OF_NODES, self.run.graph.n, self.threads)
        return self.run.graph.floor + nodes + self._total(BETHE_OF_EDGES, self.arcs, self.threads)
