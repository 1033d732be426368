"""Loopy belief propagation, fast.

Each belief is summed once, and a message is made from it by taking one term back out. The two messages of an edge then
depend only on each other and on two beliefs, so they are replaced in place, and the edges can go to any thread. They
are done a few dozen at a time, which makes the exponentials one long vector loop and the logarithms another, however
few labels there are. `_core/fast/messages.pyx` has the arithmetic.
"""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int32_t
from libc.string cimport memset

from mrfteach._core.fast.messages cimport (
    Sender, Senders, aligned_rows, arc_weight, first_entry, guarded_product, min_message, send, table_for, to_energies,
    to_weights,
)
from mrfteach._core.fast.quads cimport add, cheapest, lower, lowest, padded, total, without
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach.labeling.fast.arcs cimport Graph, decode, energy_so_far, graph_of, inward


cdef enum:
    BATCH = 256  # entries of the messages that are made together
    BLOCK = 256  # nodes or arcs that a thread takes at a time


cdef struct Run:
    Graph graph
    const int32_t* origin  # the node that sends along each arc
    double* messages
    double* beliefs
    int32_t* labels
    double damping, relative, absolute


cdef struct Share:
    # One thread's block of nodes or arcs, its scratch, and a number that it adds to the total over the blocks.
    Py_ssize_t first, last
    Sender* sender
    double* rows
    double tally


# The jobs that count are compiled apart for rows of 4 and of 8, for which every loop unrolls.
ctypedef int (*Job)(const Run* run, Share* share) noexcept nogil


cdef inline void _cavity(const Run* run, Py_ssize_t arc, double* costs, Py_ssize_t width) noexcept nogil:
    # The sender's belief without what the receiver told it.
    without(costs, run.beliefs + run.origin[arc] * width, 1, run.messages + (arc ^ 1) * width, width)


cdef inline Py_ssize_t _blend(const Run* run, f64_in sent, f64_out messages, Py_ssize_t n) noexcept nogil:
    # Damp the messages toward the new ones, and count the entries that were not close. What is forbidden stays so.
    cdef double damping = run.damping, relative = run.relative, absolute = run.absolute, old, new
    cdef Py_ssize_t a, moved = 0
    for a in range(n):
        old, new = messages[a], sent[a]
        moved += (fabs(new - old) > absolute + relative * fabs(new)) | ((new == INFINITY) & (old < INFINITY))
        messages[a] = damping * old + (1 - damping) * new if new < INFINITY else new
    return moved


cdef inline Py_ssize_t _send_batch(
    const Run* run, Sender* sender, double* costs, Py_ssize_t first, Py_ssize_t count, Py_ssize_t width
) noexcept nogil:
    cdef double temperature = sender.temperature
    cdef double* weights = costs + count * width
    cdef double* sent = weights + count * width
    cdef Py_ssize_t arc, at, a
    for arc in range(count):
        at = arc * width
        _cavity(run, first + arc, costs + at, width)
        lower(costs + at, costs + at, lowest(costs + at, width), width)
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
    return _blend(run, sent, run.messages + first * width, count * width)


cdef hot _send_all(const Run* run, Share* share) noexcept nogil:
    cdef Py_ssize_t width = share.sender.width, first = share.first, count = max(2, BATCH // width & ~1)
    while first < share.last:
        count = min(count, share.last - first)
        if width == 4:
            share.tally += _send_batch(run, share.sender, share.rows, first, count, 4)
        elif width == 8:
            share.tally += _send_batch(run, share.sender, share.rows, first, count, 8)
        else:
            share.tally += _send_batch(run, share.sender, share.rows, first, count, width)
        first += count
    return 0


cdef inline int _gather_of(const Run* run, Share* share, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, slot
    cdef double* belief
    for i in range(share.first, share.last):
        belief = run.beliefs + i * width
        lower(belief, run.graph.costs + i * width, 0, width)
        for slot in range(run.graph.first[i], run.graph.first[i + 1]):
            add(belief, belief, run.messages + inward(&run.graph, slot) * width, width)
    for i in range(share.first, share.last if share.sender.temperature > 0 else 0):
        run.labels[i] = cheapest(run.beliefs + i * width, width)
    return 0


cdef hot _gather(const Run* run, Share* share) noexcept nogil:
    if share.sender.width <= 8:
        return _gather_of(run, share, 4) if share.sender.width == 4 else _gather_of(run, share, 8)
    return _gather_of(run, share, share.sender.width)


cdef hot _decode(const Run* run, Share* share) noexcept nogil:
    cdef Py_ssize_t width = share.sender.width, i
    for i in range(share.first, share.last):
        run.labels[i] = decode(&run.graph, share.sender, run.messages, False, run.labels, i, share.rows, width)
    return 0


cdef int _energy(const Run* run, Share* share) noexcept nogil:
    cdef Py_ssize_t i
    cdef double energy = 0
    for i in range(share.first, share.last):
        energy += energy_so_far(&run.graph, share.sender, run.labels, i, share.sender.width)
    share.tally = energy
    return 0


cdef inline double _soft_min(const Sender* sender, const double* costs, double* spare) noexcept nogil:
    cdef double low = lowest(costs, sender.width)
    to_weights(costs, low, sender.temperature, spare, sender.width)
    return low - sender.temperature * log(total(spare, sender.width))


cdef hot _bethe(const Run* run, Share* share) noexcept nogil:
    # An edge's soft minimum over K² pairs is one message and a soft minimum over K labels.
    cdef Py_ssize_t width = share.sender.width, i, slot, arc
    cdef double* costs = share.rows
    cdef double* spare = share.rows + width
    for i in range(share.first, share.last):
        share.tally += (1 + run.graph.first[i] - run.graph.first[i + 1]) * _soft_min(
            share.sender, run.beliefs + i * width, spare
        )
        for slot in range(run.graph.first[i], run.graph.first[i + 1]):
            arc = inward(&run.graph, slot)
            if arc & 1:
                _cavity(run, arc, costs, width)
                share.tally += send(share.sender, arc, costs, spare)
                _cavity(run, arc ^ 1, costs, width)
                add(costs, costs, spare, width)
                share.tally += _soft_min(share.sender, costs, spare)
    return 0


cdef class Propagation:
    cdef readonly object messages, beliefs, labels
    cdef readonly double energy
    cdef object held
    cdef Run run
    cdef Senders senders
    cdef int threads
    cdef Py_ssize_t arcs
    cdef double[::1] tallies
    cdef double[:, ::1] rows

    def __init__(self, model, double temperature, start):
        cdef Py_ssize_t n = model.n_nodes, k = model.n_labels, width = padded(k)
        self.arcs = 2 * len(model.edges)
        self.threads = threads_for(0.5 * self.arcs * width)
        self.senders = Senders(model, temperature, self.threads)
        self.rows = aligned_rows(self.threads, 8 * (BATCH + width))
        self.tallies = np.empty((n + self.arcs) // BLOCK + 1)
        costs, beliefs, messages = aligned_rows(n, width), aligned_rows(n, width), aligned_rows(self.arcs, width)
        self.messages, self.beliefs = messages.reshape(-1, 2, width)[..., :k], beliefs[:, :k]
        self.held, self.labels = (model, costs), np.empty(n, np.int32)
        self.run.graph, self.run.origin = graph_of(model, costs), <int32_t*>first_entry(model.edges)
        self.run.messages, self.run.beliefs = first_entry(messages), first_entry(beliefs)
        self.run.labels = <int32_t*>first_entry(self.labels)
        memset(self.run.messages, 0, messages.nbytes)
        if start is not None:
            self.messages[:], messages[:, k:] = start, start.reshape(-1, k)[:, -1:]
        self._receive()

    cdef double _total(self, Job job, Py_ssize_t count, int threads) except? -1:
        # The blocks are the same on any number of threads, and their tallies are added in order.
        cdef Py_ssize_t k = self.senders.each.k, blocks = (count + BLOCK - 1) // BLOCK, first = 0, last, block
        cdef Py_ssize_t between_signals = threads * (1 + 100_000 // (k * k + 50))
        cdef double whole = 0
        with nogil:
            while first < blocks:
                last = min(first + between_signals, blocks)
                if threads == 1:
                    for block in range(first, last):
                        self._do(job, block, count, 0)
                else:
                    for block in prange(first, last, num_threads=threads, schedule="static"):
                        self._do(job, block, count, threadid())
                first = last
                check_signals()
            for block in range(blocks):
                whole += self.tallies[block]
        return whole

    cdef void _do(self, Job job, Py_ssize_t block, Py_ssize_t count, int thread) noexcept nogil:
        cdef Share share = Share(
            block * BLOCK, min(block * BLOCK + BLOCK, count), &self.senders.each[thread], &self.rows[thread, 0], 0
        )
        job(&self.run, &share)
        self.tallies[block] = share.tally

    cdef _receive(self):
        self._total(_gather, self.run.graph.n, self.threads)
        if self.senders.each.temperature == 0:
            self._total(_decode, self.run.graph.n, 1)
        self.energy = self.run.graph.floor + self._total(_energy, self.run.graph.n, self.threads)

    def step(self, double damping, double relative, double absolute):
        self.run.damping, self.run.relative, self.run.absolute = damping, relative, absolute
        moved = self._total(_send_all, self.arcs, self.threads)
        self._receive()
        return moved == 0

    def free_energy(self):
        return self.run.graph.floor + self._total(_bethe, self.run.graph.n, self.threads)
