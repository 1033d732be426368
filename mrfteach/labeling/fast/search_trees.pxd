# Maximum flow by Boykov and Kolmogorov's algorithm (2004). One forest of unsaturated arcs grows from the nodes that the
# source feeds, and one from those that feed the sink. Where they touch lies an augmenting path. The nodes that it cuts
# off, the orphans, look for new parents, so the forests are repaired and never searched for again.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from mrfteach.labeling.fast.arcs cimport Arc, Layout, arc_at, degree, leads_onward, sister_slot


cdef enum:
    SINK = -1  # the forests; each is also the sign of its roots' excess
    FREE = 0
    SOURCE = 1
    ROOT = -1  # in place of a parent
    ORPHAN = -2
    UNREACHABLE = 0x7FFFFFFF


cdef struct Link:
    int32_t parent, slot  # the parent, and which of the node's arcs leads to it
    int32_t depth, stamp  # the distance to the root, and the round in which that was last known to be right


cdef struct Queue:
    int32_t* nodes
    Py_ssize_t size, front, back


cdef struct Flow:
    double* residual  # for each arc, the capacity that is left
    double* excess  # for each node, what the source can still send it; if negative, what it can still send the sink
    int8_t* forest
    uint8_t* waiting  # whether a node is in `active`
    Link* links
    int32_t* members  # the nodes that take part
    Py_ssize_t n_members
    Queue active, orphans
    int32_t round
    int64_t work
    Py_ssize_t conflict  # a node on a path of infinite capacity, or −1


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
    flow.links[node].parent = ORPHAN
    push(&flow.orphans, node)


cdef inline void sweep(const Layout* layout, Flow* flow, bint onward) noexcept nogil:
    # Each node hands as much of its excess as fits to the nodes still to come, so that opposite signs cancel.
    # On a chain this is dynamic programming, and leaves nothing to do. No branch depends on the data.
    cdef Py_ssize_t m, node, slot
    cdef double excess, amount, forward, backward
    cdef Arc arc
    for m in range(flow.n_members):
        node = flow.members[m if onward else flow.n_members - 1 - m]
        excess = flow.excess[node]
        if fabs(excess) == INFINITY:
            continue
        for slot in range(degree(layout, node)):
            if leads_onward(layout, node, slot) == onward:
                arc = arc_at(layout, node, slot)
                forward, backward = flow.residual[arc.number], flow.residual[arc.sister]
                amount = max(min(excess, forward), -backward)
                flow.residual[arc.number], flow.residual[arc.sister] = forward - amount, backward + amount
                flow.excess[arc.head] += amount
                excess -= amount
        flow.excess[node] = excess


cdef inline void plant(const Layout* layout, Flow* flow) noexcept nogil:
    # Every node with an excess is a root, but only those that can grow start out active.
    cdef Py_ssize_t m, node, slot, waiting = 0
    cdef int side
    cdef bint grows
    cdef Arc arc
    for m in range(flow.n_members):
        node = flow.members[m]
        flow.forest[node] = (flow.excess[node] > 0) - (flow.excess[node] < 0)
        flow.links[node] = Link(ROOT, 0, 0, 0)
    for m in range(flow.n_members):
        node = flow.members[m]
        side, grows = flow.forest[node], False
        for slot in range(degree(layout, node)):
            arc = arc_at(layout, node, slot)
            grows |= (flow.forest[arc.head] != side) & (flow.residual[outward(arc, side)] > 0)
        grows &= side != FREE
        flow.waiting[node], flow.active.nodes[waiting] = grows, node
        waiting += grows
    flow.active.front, flow.active.back = 0, waiting
    flow.orphans.front = flow.orphans.back = flow.round = 0


cdef inline Py_ssize_t outward(Arc arc, int side) noexcept nogil:
    # The direction that must have capacity for the arc's head to be a child: flow runs from the source, to the sink.
    return arc.number if side == SOURCE else arc.sister


cdef inline double bottleneck(const Layout* layout, Flow* flow, Py_ssize_t node, int side) noexcept nogil:
    cdef double amount = INFINITY
    while flow.links[node].parent != ROOT:
        amount = min(amount, flow.residual[outward(arc_at(layout, node, flow.links[node].slot), -side)])
        node = flow.links[node].parent
        flow.work += 1
    return min(amount, side * flow.excess[node])


cdef inline void send(const Layout* layout, Flow* flow, Py_ssize_t node, int side, double amount) noexcept nogil:
    # Between a node and its root. The bottleneck is left with exactly 0, so no tolerance is needed.
    cdef Arc arc
    cdef Py_ssize_t parent
    while flow.links[node].parent != ROOT:
        arc, parent = arc_at(layout, node, flow.links[node].slot), flow.links[node].parent
        flow.residual[outward(arc, side)] += amount
        flow.residual[outward(arc, -side)] -= amount
        if flow.residual[outward(arc, -side)] == 0:
            orphan(flow, node)
        node = parent
    flow.excess[node] -= side * amount
    if flow.excess[node] == 0:
        orphan(flow, node)


cdef inline void augment(const Layout* layout, Flow* flow, Py_ssize_t node, Arc bridge, int side) noexcept nogil:
    cdef Py_ssize_t tail = node if side == SOURCE else bridge.head, head = bridge.head if side == SOURCE else node
    cdef double amount = min(
        flow.residual[outward(bridge, side)],
        bottleneck(layout, flow, tail, SOURCE),
        bottleneck(layout, flow, head, SINK),
    )
    if amount == INFINITY:
        flow.conflict = tail
        return
    flow.residual[outward(bridge, side)] -= amount
    flow.residual[outward(bridge, -side)] += amount
    send(layout, flow, tail, SOURCE, amount)
    send(layout, flow, head, SINK, amount)
    flow.round += 1
    while flow.orphans.front != flow.orphans.back:
        adopt(layout, flow, pop(&flow.orphans))


cdef inline int32_t depth_of(Flow* flow, Py_ssize_t start) noexcept nogil:
    # The distance to a root, if the way there has no orphan. Stamps keep a round from walking the same way twice.
    cdef Link* links = flow.links
    cdef Py_ssize_t node = start
    cdef int32_t depth = 0, remaining
    while links[node].parent >= 0 and links[node].stamp != flow.round:
        node, depth = links[node].parent, depth + 1
    flow.work += depth
    if links[node].parent == ORPHAN:
        return UNREACHABLE
    depth += links[node].depth
    for remaining in range(depth, links[node].depth, -1):
        links[start].depth, links[start].stamp = remaining, flow.round
        start = links[start].parent
    return depth


cdef inline void adopt(const Layout* layout, Flow* flow, Py_ssize_t node) noexcept nogil:
    # Give an orphan the parent nearest to a root. With none it goes free, and its children are orphans in turn.
    cdef int side = flow.forest[node]
    cdef int32_t depth
    cdef Link best = Link(ORPHAN, 0, UNREACHABLE, flow.round)
    cdef Py_ssize_t slot
    cdef Arc arc
    flow.work += degree(layout, node)
    for slot in range(degree(layout, node)):
        arc = arc_at(layout, node, slot)
        if (flow.forest[arc.head] == side) & (flow.residual[outward(arc, -side)] > 0):
            depth = depth_of(flow, arc.head)
            if depth < best.depth:
                best = Link(arc.head, slot, depth, flow.round)
    if best.parent != ORPHAN:
        best.depth += 1
        flow.links[node] = best
        return
    flow.forest[node] = FREE
    for slot in range(degree(layout, node)):
        arc = arc_at(layout, node, slot)
        if flow.forest[arc.head] == side:
            if flow.residual[outward(arc, -side)] > 0:
                activate(flow, arc.head)
            if flow.links[arc.head].parent == node:
                orphan(flow, arc.head)


cdef inline void grow(const Layout* layout, Flow* flow, Py_ssize_t node) noexcept nogil:
    # Claim a node's free neighbors, and augment through those of the other forest.
    cdef int side = flow.forest[node]
    cdef Py_ssize_t slot
    cdef Link* links = flow.links
    cdef Arc arc
    if side == FREE:
        return
    flow.work += degree(layout, node)
    for slot in range(degree(layout, node)):
        arc = arc_at(layout, node, slot)
        while (flow.forest[arc.head] == -side) & (flow.residual[outward(arc, side)] > 0):
            augment(layout, flow, node, arc, side)
            if flow.forest[node] != side or flow.conflict >= 0:
                return
        if (flow.forest[arc.head] == FREE) & (flow.residual[outward(arc, side)] > 0):
            flow.forest[arc.head] = side
            links[arc.head] = Link(node, sister_slot(layout, node, slot), links[node].depth + 1, links[node].stamp)
            activate(flow, arc.head)


cdef inline bint search(const Layout* layout, Flow* flow, int64_t budget) noexcept nogil:
    # Go on for about `budget` arcs, and say whether the flow is now the largest.
    cdef Py_ssize_t node
    flow.work = 0
    while flow.active.front != flow.active.back and flow.conflict < 0:
        if flow.work > budget:
            return False
        node = pop(&flow.active)
        flow.waiting[node] = False
        grow(layout, flow, node)
    return True
