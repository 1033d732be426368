# Maximum flow by Boykov and Kolmogorov's algorithm (2004). One forest of unsaturated arcs grows from the nodes that the
# source feeds, and one from those that feed the sink. Where they touch lies an augmenting path. The nodes that it cuts
# off, the orphans, look for new parents, so the forests are repaired and never searched for again.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach.labeling.fast.flow.layouts cimport Arc, Layout, Runs, arc_at, degree, sister_of


cdef enum:
    SINK = -1  # the forests; each is also the sign of its roots' excess
    FREE = 0
    SOURCE = 1

cdef enum:
    ROOT = 0  # the roles in a forest
    CHILD = 1
    ORPHAN = 2

cdef enum:
    UNREACHABLE = 0x7FFFFFFF
    HUB = 32  # arcs
    BETWEEN_SIGNALS = 1_000_000  # arcs or edges


cdef struct Link:
    # A child's way to its root. Most nodes are never more than roots, and their links are never touched.
    int32_t parent, arc  # the arc between the two that flow takes, on its way from the source to the sink
    int32_t depth, stamp  # the distance to the root, and the round in which that was last known to be right


cdef struct Queue:
    int32_t* nodes
    Py_ssize_t size, front, back


cdef struct Flow:
    Py_ssize_t nodes
    Runs runs  # the edges of this cut; no flow can reach the others
    double* residual  # for each arc, the capacity that is left
    double* excess  # for each node, what the source can still send it; if negative, what it can still send the sink
    int8_t* forest
    uint8_t* role
    uint8_t* waiting  # whether a node is in `active`
    Link* links
    Queue active, orphans
    int32_t round
    int64_t work, limit  # roughly, the arcs that the search has looked at, and when it is to pause
    Py_ssize_t conflict  # a node on a path of infinite capacity, or −1
    Py_ssize_t unheard  # the work done since `listen` last looked for a signal
    bint cancelled


cdef inline int listen(Flow* flow, Py_ssize_t work) except -1 nogil:
    # Every pass over the network reports its work here, since on a large picture even one outlasts a user's patience.
    flow.unheard += work
    if flow.unheard < BETWEEN_SIGNALS:
        return 0
    flow.unheard = 0
    if flow.cancelled:
        with gil:
            raise InterruptedError("the cut was cancelled")
    return check_signals()


cdef inline Py_ssize_t next_stop(Flow* flow, Py_ssize_t start) except -1 nogil:
    # For a pass over the nodes that fills fresh memory, which is slow: how far it may go before it listens again.
    cdef Py_ssize_t stop = min(start + BETWEEN_SIGNALS, flow.nodes)
    listen(flow, stop - start)
    return stop


cdef inline void push(Queue* queue, Py_ssize_t node) noexcept nogil:
    queue.nodes[queue.back] = node
    queue.back = queue.back + 1 if queue.back + 1 < queue.size else 0


cdef inline Py_ssize_t pop(Queue* queue) noexcept nogil:
    cdef Py_ssize_t node = queue.nodes[queue.front]
    queue.front = queue.front + 1 if queue.front + 1 < queue.size else 0
    return node


cdef inline void activate(Flow* flow, Py_ssize_t node) noexcept nogil:
    if not flow.waiting[node]:
        flow.waiting[node] = True
        push(&flow.active, node)


cdef inline void orphan(Flow* flow, Py_ssize_t node) noexcept nogil:
    flow.role[node] = ORPHAN
    push(&flow.orphans, node)


cdef inline Py_ssize_t outward(Arc arc, int side) noexcept nogil:
    # The direction that must have capacity for the arc's head to be a child in this forest.
    return arc.number if side == SOURCE else arc.sister


cdef inline double bottleneck(Flow* flow, Py_ssize_t node, int side) noexcept nogil:
    cdef double amount = INFINITY
    cdef int64_t length = 0
    while flow.role[node] == CHILD:
        amount = min(amount, flow.residual[flow.links[node].arc])
        node, length = flow.links[node].parent, length + 1
    flow.work += length
    return min(amount, side * flow.excess[node])


cdef inline bint saturates(const Layout* layout, Flow* flow, Py_ssize_t arc, double amount) noexcept nogil:
    # Send an amount along an arc. The bottleneck is left with exactly 0, so no tolerance is needed.
    flow.residual[sister_of(layout, arc)] += amount
    flow.residual[arc] -= amount
    return flow.residual[arc] == 0


cdef inline void send(const Layout* layout, Flow* flow, Py_ssize_t node, int side, double amount) noexcept nogil:
    # Between a node and its root.
    while flow.role[node] == CHILD:
        if saturates(layout, flow, flow.links[node].arc, amount):
            orphan(flow, node)
        node = flow.links[node].parent
    flow.excess[node] -= side * amount
    if flow.excess[node] == 0:
        orphan(flow, node)


cdef inline void augment(
    const Layout* layout, Flow* flow, Py_ssize_t tail, Py_ssize_t bridge, Py_ssize_t head
) noexcept nogil:
    cdef double amount = min(flow.residual[bridge], bottleneck(flow, tail, SOURCE), bottleneck(flow, head, SINK))
    if amount == INFINITY:
        flow.conflict = tail
        return
    saturates(layout, flow, bridge, amount)
    send(layout, flow, tail, SOURCE, amount)
    send(layout, flow, head, SINK, amount)
    flow.round += 1
    while flow.orphans.front != flow.orphans.back:
        adopt(layout, flow, pop(&flow.orphans))


cdef inline int32_t depth_of(Flow* flow, Py_ssize_t start) noexcept nogil:
    # The distance to a root, if the way there has no orphan. Stamps keep a round from walking the same way twice.
    cdef Link* links = flow.links
    cdef Py_ssize_t node = start
    cdef int32_t steps = 0, step, depth
    while flow.role[node] == CHILD and links[node].stamp != flow.round:
        node, steps = links[node].parent, steps + 1
    flow.work += steps // 4
    if flow.role[node] == ORPHAN:
        return UNREACHABLE
    depth = steps + (links[node].depth if flow.role[node] == CHILD else 0)
    for step in range(steps):
        links[start].depth, links[start].stamp = depth - step, flow.round
        start = links[start].parent
    return depth


cdef inline void adopt(const Layout* layout, Flow* flow, Py_ssize_t node) noexcept nogil:
    # Give an orphan the parent nearest to a root. With none it goes free, and its children are orphans in turn.
    cdef int side = flow.forest[node]
    cdef int32_t depth
    cdef Link best = Link(0, 0, UNREACHABLE, 0)
    cdef Py_ssize_t slot, arcs = degree(layout, node), start = 0
    cdef Arc arc
    if arcs > HUB:  # it may be orphaned once for each arc, so it takes the first parent that it finds, from any start
        start = flow.round * 2654435761LL % arcs
    for slot in range(start, start + arcs):
        arc = arc_at(layout, node, slot if slot < arcs else slot - arcs)
        flow.work += 2
        if (flow.forest[arc.head] == side) & (flow.residual[outward(arc, -side)] > 0):
            depth = depth_of(flow, arc.head)
            if depth < best.depth:
                best = Link(arc.head, outward(arc, -side), depth, flow.round)
                if arcs > HUB:
                    break
    if best.depth != UNREACHABLE:
        best.depth += 1
        flow.links[node], flow.role[node] = best, CHILD
        return
    flow.forest[node] = FREE
    for slot in range(arcs):
        arc = arc_at(layout, node, slot)
        if flow.forest[arc.head] == side:
            if flow.residual[outward(arc, -side)] > 0:
                activate(flow, arc.head)
            if flow.role[arc.head] == CHILD and flow.links[arc.head].parent == node:
                orphan(flow, arc.head)


cdef inline void grow(const Layout* layout, Flow* flow, Py_ssize_t node) noexcept nogil:
    # Claim a node's free neighbors, and augment through those of the other forest.
    cdef int side = flow.forest[node]
    cdef Py_ssize_t slot, way
    cdef Arc arc
    if side == FREE:
        return
    flow.work += degree(layout, node)
    for slot in range(degree(layout, node)):
        arc = arc_at(layout, node, slot)
        way = outward(arc, side)
        while (flow.forest[arc.head] == -side) & (flow.residual[way] > 0):
            augment(layout, flow, node if side == SOURCE else arc.head, way, arc.head if side == SOURCE else node)
            if flow.forest[node] != side or flow.conflict >= 0:
                return
            if flow.work > flow.limit:  # one wide arc can take thousands of paths
                activate(flow, node)
                return
        if (flow.forest[arc.head] == FREE) & (flow.residual[way] > 0):
            flow.forest[arc.head], flow.role[arc.head] = side, CHILD
            flow.links[arc.head] = Link(node, way, 0, flow.round)
            activate(flow, arc.head)


cdef inline bint search(const Layout* layout, Flow* flow, int64_t budget) noexcept nogil:
    # Do about this much more work, and say whether the flow is now the largest.
    cdef Py_ssize_t node
    flow.limit = flow.work + budget
    while flow.active.front != flow.active.back and flow.conflict < 0:
        if flow.work > flow.limit:
            return False
        node = pop(&flow.active)
        flow.waiting[node] = False
        grow(layout, flow, node)
    return True
