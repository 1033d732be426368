# Most of a maximum flow, found without searching. Each edge in turn moves excess from its fuller end to its emptier
# one, as far as its capacity allows, like water between tanks, and opposite signs cancel. Left to settle, this is
# total-variation denoising of the excess, whose signs are the minimum cut. Overshooting the level (successive
# over-relaxation) settles a region of width L in about L passes.
#
# Any flow at all is a valid start for the exact search. So the passes run on a sketch of the network in 16-bit
# integers, 32 edges to a vector, and only the flow that they find is carried back.

from libc.math cimport INFINITY, fabs, frexp, ldexp
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from mrfteach._core.fast.quads cimport lesser
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot
from mrfteach.labeling.fast.flow.layouts cimport (
    RUN, Arc, Grid, Layout, Run, add_to_ends, arc_at, degree, head_of, tail_of
)
from mrfteach.labeling.fast.flow.search_trees cimport Flow, listen


cdef enum:
    LANES = 32  # runs are rounded up to this, and the sketch has room to spare at its end
    FULL = 16_000  # larger values are clipped, so that no sum or difference of two overflows
    SAMPLES = 48
    PASSES_IN_CACHE = 24


cdef struct Sketch:
    double unit  # what 1 stands for: a power of two, so that integer costs stay exact
    double per_unit
    double full  # FULL units. Clipping to a variable is one instruction; to a constant, gcc makes it many
    int16_t* excess
    int16_t* room  # for each edge, the capacity left forward
    int16_t* width  # and that of both ways together


cdef inline double median_size(double* values) noexcept nogil:
    # Of those that are neither 0 nor infinite; inf if there are none.
    cdef Py_ssize_t i, place, count = 0
    cdef double size
    for i in range(SAMPLES):
        size, place = fabs(values[i]), count
        if 0 < size < INFINITY:
            while place and values[place - 1] > size:
                values[place], place = values[place - 1], place - 1
            values[place], count = size, count + 1
    return values[count // 2] if count else INFINITY


cdef inline double unit_for(const Layout* layout, const Flow* flow) noexcept nogil:
    # A typical edge is some thousands of units wide, unless the excess is so much smaller that it would be lost.
    cdef double[SAMPLES] widths, excess
    cdef Py_ssize_t sample, i
    cdef double width, unit
    cdef int exponent
    cdef Run run
    for sample in range(SAMPLES):
        run = flow.runs.at[sample * flow.runs.count // SAMPLES]
        i = 211 * sample % run.count
        widths[sample] = flow.residual[run.arc + i] + flow.residual[run.sister + i]
        excess[sample] = flow.excess[tail_of(layout, run, i)]
    width = min(median_size(widths), 1e200)
    unit = min(width / 8000, median_size(excess) / 256)
    frexp(max(unit, min(width, 1.0) / 2**16, 1e-300), &exponent)  # the floor leaves whole-number costs bits to spare
    return ldexp(1, exponent)


cdef inline int32_t units_of(double capacity, Sketch sketch) noexcept nogil:
    # Rounded up, so that an arc that fills in the sketch is exactly full in the network.
    return <int32_t>(lesser(capacity, sketch.full) * sketch.per_unit + 0.999)


cdef inline void draw_excess(Flow* flow, Sketch sketch) noexcept nogil:
    cdef f64_in excess = flow.excess
    cdef Py_ssize_t i
    cdef double clipped
    for i in range(flow.nodes):
        clipped = max(min(excess[i], sketch.full), -sketch.full)
        sketch.excess[i] = <int32_t>(clipped * sketch.per_unit + (FULL + 0.5)) - FULL


cdef inline void draw(f64_in residual, Sketch sketch, Run run) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t room
    for i in range(run.count):
        room = units_of(residual[run.arc + i], sketch)
        sketch.room[run.arc + i] = room
        sketch.width[run.arc + i] = room + units_of(residual[run.sister + i], sketch)


cdef inline int16_t poured(int16_t tail, int16_t head, int16_t room, int16_t width, int16_t rate) noexcept nogil:
    # The rate is a share of 2¹⁵; 2¹⁴ would leave the two ends level.
    cdef int16_t drop = tail - head, back = room - width
    cdef int16_t amount = ((drop * rate >> 14) + 1) >> 1
    amount = amount if amount < room else room
    return amount if amount > back else back


cdef inline void pour_edge(
    Sketch sketch, Py_ssize_t edge, Py_ssize_t tail, Py_ssize_t head, int16_t rate
) noexcept nogil:
    cdef int16_t amount = poured(sketch.excess[tail], sketch.excess[head], sketch.room[edge], sketch.width[edge], rate)
    sketch.room[edge] -= amount
    sketch.excess[tail] -= amount
    sketch.excess[head] += amount


cdef inline void pour_alternate(Sketch sketch, Run run, int16_t rate, int16_t mask, int16_t parity) noexcept nogil:
    # On a grid: the edges i with i & mask == parity, which share no node.
    cdef int16_t[RUN] amounts
    cdef int16_t amount, place = 0, count = run.count
    cdef Py_ssize_t i, rounded = (run.count + LANES - 1) & -LANES
    cdef int16_t* tails = sketch.excess + run.tail
    cdef int16_t* heads = sketch.excess + run.head
    cdef int16_t* room = sketch.room + run.arc
    for i in range(rounded):
        amount = poured(tails[i], heads[i], room[i], sketch.width[run.arc + i], rate)
        amounts[i] = amount if (place < count) & (place & mask == parity) else 0
        place += 1
    for i in range(rounded):
        room[i] -= amounts[i]
        tails[i] -= amounts[i]
    for i in range(rounded):
        heads[i] += amounts[i]


cdef inline void pour(const Layout* layout, Sketch sketch, Run run, int16_t rate) noexcept nogil:
    cdef Py_ssize_t i
    cdef int16_t along = run.head == run.tail + 1, parity
    if Layout is Grid:
        for parity in range(along + 1):
            pour_alternate(sketch, run, rate, along, parity)
    else:
        for parity in range(8):  # edges far apart in the list seldom share a node, so they need not wait in turn
            for i in range(parity, run.count, 8):
                pour_edge(sketch, run.arc + i, tail_of(layout, run, i), head_of(layout, run, i), rate)


cdef inline void carry_back(const Layout* layout, Flow* flow, Sketch sketch, Run run) noexcept nogil:
    cdef double[RUN] sent
    cdef f64_out forward = flow.residual + run.arc
    cdef f64_out backward = flow.residual + run.sister
    cdef Py_ssize_t i
    for i in range(run.count):
        sent[i] = sketch.unit * (units_of(forward[i], sketch) - sketch.room[run.arc + i])
        sent[i] = max(min(sent[i], forward[i]), -backward[i])
        forward[i], backward[i] = forward[i] - sent[i], backward[i] + sent[i]
    add_to_ends(layout, run, flow.excess, -1, sent, sent)


cdef inline hot level(const Layout* layout, Flow* flow, Sketch sketch, Py_ssize_t passes) except -1 nogil:
    # Each pass follows one row behind the one before, so a row goes through many while it is in the cache. The first
    # pass draws the row, and the last carries it back.
    cdef Py_ssize_t done = 0, front, behind, group, row, rows = flow.runs.rows
    cdef int16_t[PASSES_IN_CACHE] rates
    cdef Run run
    sketch.unit = unit_for(layout, flow)
    sketch.per_unit, sketch.full = 1 / sketch.unit, FULL * sketch.unit
    draw_excess(flow, sketch)
    while done < passes:
        group = min(passes - done, <Py_ssize_t>PASSES_IN_CACHE)
        for behind in range(group):  # the overshoot dies away, and the last pass has none
            rates[behind] = <int16_t>(2**15 * min(0.97, 1 - 1.5 / (passes - done - behind + 2)))
        for front in range(rows + group - 1):
            for behind in range(max(0, front - rows + 1), min(group, front + 1)):
                row = front - behind
                for run in flow.runs.at[flow.runs.row[row]:flow.runs.row[row + 1]]:
                    if done + behind == 0:
                        draw(flow.residual, sketch, run)
                    pour(layout, sketch, run, rates[behind])
                    if done + behind == passes - 1:
                        carry_back(layout, flow, sketch, run)
                    listen(flow, run.count // 8 + 1)  # these edges are cheap
        done += group
    return 0


cdef inline int order_by_distance(const Layout* layout, Flow* flow, int32_t* order) except -1 nogil:
    # Breadth-first, one component after another. It leaves `waiting` set on every node.
    cdef Py_ssize_t root, slot, done = 0, found = 0
    cdef Arc arc
    memset(flow.waiting, False, flow.nodes)
    for root in range(flow.nodes):
        if not flow.waiting[root]:
            flow.waiting[root], order[found], found = True, root, found + 1
        while done < found:
            for slot in range(degree(layout, order[done])):
                arc = arc_at(layout, order[done], slot)
                if flow.residual[arc.number] + flow.residual[arc.sister] > 0 and not flow.waiting[arc.head]:
                    flow.waiting[arc.head], order[found], found = True, arc.head, found + 1
            listen(flow, degree(layout, order[done]))
            done += 1
    return 0


cdef inline int gather(const Layout* layout, Flow* flow) except -1 nogil:
    # Where leveling is too slow: from the farthest node inward, hand on all the excess that fits, so that a few nodes
    # hold it and a few long paths will do. On a tree this is dynamic programming, and leaves nothing to search for.
    cdef int32_t* order = flow.active.nodes
    cdef Py_ssize_t place, node, slot
    cdef double sent
    cdef Arc arc
    order_by_distance(layout, flow, order)
    for place in reversed(range(flow.nodes)):
        node = order[place]
        flow.waiting[node] = False
        for slot in range(degree(layout, node)):
            arc = arc_at(layout, node, slot)
            sent = max(min(flow.excess[node], flow.residual[arc.number]), -flow.residual[arc.sister])
            if 0 < fabs(sent) < INFINITY and flow.waiting[arc.head]:
                flow.residual[arc.number] -= sent
                flow.residual[arc.sister] += sent
                flow.excess[node] -= sent
                flow.excess[arc.head] += sent
        listen(flow, degree(layout, node))
    return 0
