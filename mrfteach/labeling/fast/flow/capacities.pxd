# From a model's costs to the capacities of a flow network, and to the energy of a labeling.
# Looking up tables is scalar work, so it is done first, into buffers; the arithmetic on the buffers then vectorizes.

from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from mrfteach._core.fast.lanes cimport fetch
from mrfteach._core.fast.reductions cimport sum_of
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot, i32_in
from mrfteach.labeling.fast.flow.layouts cimport (
    PIECE, RUN, Layout, Run, add_to_ends, any_in_piece, head_of, n_parts, tail_of, weight_step
)
from mrfteach.labeling.fast.flow.search_trees cimport Flow, listen, next_stop


cdef struct Costs:
    const double* unary
    const double* tables
    const double* weights
    Py_ssize_t nodes, labels
    Py_ssize_t node_step, label_step  # in `unary`
    Py_ssize_t table_step  # 0 if all edges share a table
    bint one_weight


cdef struct Move:
    const int32_t* first  # each node's two labels; NULL for 0 and 1
    const int32_t* second
    const uint8_t* free  # whether they differ
    double* kept  # the flow on each edge, to start from and to update; or NULL
    double ceiling  # a kept flow is cut down to this, so that it cannot swamp small costs


cdef struct Buffers:
    double[RUN] a, b, c, d, weight, tail, head


cdef inline double unary_at(Costs costs, Py_ssize_t node, Py_ssize_t label) noexcept nogil:
    return costs.unary[node * costs.node_step + label * costs.label_step]


cdef inline void look_up_weights(const Layout* layout, const Costs* costs, Run run, f64_out weights) noexcept nogil:
    cdef Py_ssize_t i
    cdef f64_in given = costs.weights
    if costs.one_weight:
        for i in range(run.count):
            weights[i] = given[0]
    elif weight_step(layout) == 2:  # a step that the compiler knows needs no gather
        for i in range(run.count):
            weights[i] = given[run.weight + 2 * i]
    else:
        for i in range(run.count):
            weights[i] = given[run.weight + i * weight_step(layout)]


cdef inline void look_up_tables(const Layout* layout, Costs costs, Move move, Run run, Buffers* out) noexcept nogil:
    # [[a, b], [c, d]]: the rows are the tail's two labels, and the columns the head's.
    cdef Py_ssize_t i, tail, head, top = 0, bottom = 2, left = 0, right = 1
    cdef const double* table
    for i in range(run.count):
        table = costs.tables + (run.weight + i) * costs.table_step
        if move.first:
            tail, head = tail_of(layout, run, i), head_of(layout, run, i)
            top, bottom = costs.labels * move.first[tail], costs.labels * move.second[tail]
            left, right = move.first[head], move.second[head]
        out.a[i], out.b[i] = table[top + left], table[top + right]
        out.c[i], out.d[i] = table[bottom + left], table[bottom + right]


cdef inline double weighted(double weight, double cost) noexcept nogil:
    cdef double product = weight * cost
    return product if product == product else 0  # 0·inf; a test of the weight would make the cost's load a masked one


cdef inline double minus(double cost, double amount) noexcept nogil:
    return cost - min(amount, DBL_MAX)  # so that inf stays inf


cdef inline void split(Buffers* edges, Py_ssize_t count, f64_out forward, f64_out backward) noexcept nogil:
    # As in the reference. `tail` and `head` get what the second label costs each end, over the first.
    cdef Py_ssize_t i
    cdef double a, b, c, d, lift, top, bottom, left, right
    for i in range(count):
        a, b = weighted(edges.weight[i], edges.a[i]), weighted(edges.weight[i], edges.b[i])
        c, d = weighted(edges.weight[i], edges.c[i]), weighted(edges.weight[i], edges.d[i])
        lift = (a + d - (b + c)) / 2 if a + d > b + c else 0
        b, c = b + lift, c + lift
        top, bottom = min(a, b), min(c, d)
        a, b, c, d = minus(a, top), minus(b, top), minus(c, bottom), minus(d, bottom)
        left, right = min(a, c), min(b, d)
        edges.tail[i], edges.head[i] = bottom - top, right - left
        forward[i], backward[i] = minus(b, right), minus(c, left)


cdef inline void resume(
    Buffers* edges, Py_ssize_t count, f64_out forward, f64_out backward, f64_out kept, double ceiling
) noexcept nogil:
    # Send as much of the kept flow as fits. Its place holds the capacity until `keep` takes off what is left. An edge
    # with no capacity stays as it is, for another move's sake.
    cdef Py_ssize_t i
    cdef double sent
    for i in range(count):
        sent = max(min(kept[i], min(forward[i], ceiling)), -min(backward[i], ceiling))
        kept[i] = forward[i] if forward[i] + backward[i] > 0 else kept[i]
        forward[i], backward[i] = forward[i] - sent, backward[i] + sent
        edges.tail[i], edges.head[i] = edges.tail[i] - sent, edges.head[i] + sent


cdef inline hot keep(Flow* flow, f64_out kept) except -1 nogil:
    cdef f64_in residual = flow.residual
    cdef Py_ssize_t i
    cdef double sent
    cdef Run run
    for run in flow.runs.at[:flow.runs.count]:
        for i in range(run.count):
            sent = kept[run.kept + i] - residual[run.arc + i]
            kept[run.kept + i] = sent if sent == sent else 0  # an infinite capacity does not show its flow
        listen(flow, run.count)
    return 0


cdef inline void add_unaries(Costs costs, Move move, Py_ssize_t start, Py_ssize_t stop, f64_out excess) noexcept nogil:
    cdef Py_ssize_t piece, i
    if not move.first:
        for i in range(start, stop):
            excess[i] = costs.unary[2 * i + 1] - costs.unary[2 * i]
        return
    memset(excess + start, 0, 8 * (stop - start))
    for piece in range(start // PIECE, n_parts(stop, PIECE)):
        if any_in_piece(move.free + piece * PIECE):
            for i in range(piece * PIECE, min((piece + 1) * PIECE, stop)):
                if move.free[i]:
                    excess[i] = unary_at(costs, i, move.second[i]) - unary_at(costs, i, move.first[i])


cdef inline hot change_unaries(Flow* flow, f64_in unary, f64_out before, double ceiling) except -1 nogil:
    # For two labels: move the excess by as much as the unary costs have moved, and leave the flow as it is. It returns
    # whether the network can be trusted, which it cannot if a cost above the ceiling has changed.
    cdef f64_out excess = flow.excess
    cdef Py_ssize_t i, start, stop = 0, swamped = 0
    cdef double now
    while stop < flow.nodes:
        start, stop = stop, next_stop(flow, stop)
        for i in range(start, stop):
            now = unary[2 * i + 1] - unary[2 * i]
            swamped += (now != before[i]) & (not (fabs(now) + fabs(before[i]) <= ceiling))
            excess[i] += now - before[i] if now != before[i] else 0
            before[i] = now
    return swamped == 0


cdef inline Py_ssize_t first_nan(f64_in values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, nans = 0
    for i in range(count):  # counting vectorizes, and there are seldom any
        nans += values[i] != values[i]
    for i in range(count if nans else 0):
        if values[i] != values[i]:
            return i
    return -1


cdef inline hot build(const Layout* layout, Flow* flow, Costs costs, Move move) except -1 nogil:
    cdef Py_ssize_t r, start, stop = 0
    cdef double* forward
    cdef double* backward
    cdef bint one_table = not move.first and not costs.table_step
    cdef Buffers edges
    cdef Run run
    while stop < flow.nodes:
        start, stop = stop, next_stop(flow, stop)
        add_unaries(costs, move, start, stop, flow.excess)
    if one_table:
        look_up_tables(layout, costs, move, Run(min(<Py_ssize_t>RUN, flow.runs.edges), 0, 0, 0, 0, 0, 0), &edges)
    for r in range(flow.runs.count):
        run = flow.runs.at[r]
        if move.kept and r + 2 < flow.runs.count:  # the processor cannot guess where a short run starts
            fetch(move.kept + flow.runs.at[r + 2].kept, 8 * min(flow.runs.at[r + 2].count, 128))
        if not one_table:
            look_up_tables(layout, costs, move, run, &edges)
        look_up_weights(layout, &costs, run, edges.weight)
        forward, backward = flow.residual + run.arc, flow.residual + run.sister
        split(&edges, run.count, forward, backward)
        if move.kept:
            resume(&edges, run.count, forward, backward, move.kept + run.kept, move.ceiling)
        add_to_ends(layout, run, flow.excess, 1, edges.tail, edges.head)
        listen(flow, run.count)
    flow.conflict = first_nan(flow.excess, costs.nodes)  # inf − inf: both of the node's labels are forbidden
    return 0


cdef inline void add_edge_costs(
    const Layout* layout, Costs costs, Run run, i32_in labels, f64_out sums
) noexcept nogil:
    cdef double[RUN] weights
    cdef double a, b, c, d
    cdef Py_ssize_t i, pair
    look_up_weights(layout, &costs, run, weights)
    if costs.labels == 2 and not costs.table_step:  # choosing among four numbers vectorizes, and a look-up does not
        a, b, c, d = costs.tables[0], costs.tables[1], costs.tables[2], costs.tables[3]
        for i in range(run.count):
            pair = 2 * labels[tail_of(layout, run, i)] + labels[head_of(layout, run, i)]
            sums[i] += weighted(weights[i], (d if pair & 1 else c) if pair & 2 else (b if pair & 1 else a))
    else:
        for i in range(run.count):
            pair = costs.labels * labels[tail_of(layout, run, i)] + labels[head_of(layout, run, i)]
            sums[i] += weighted(weights[i], costs.tables[(run.weight + i) * costs.table_step + pair])


cdef inline void add_node_costs(
    Costs costs, Py_ssize_t start, Py_ssize_t count, i32_in labels, f64_out sums
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double first, second
    if costs.labels == 2 and costs.node_step == 2:
        for i in range(count):
            first, second = costs.unary[2 * (start + i)], costs.unary[2 * (start + i) + 1]
            sums[i] += second if labels[start + i] else first
    else:
        for i in range(count):
            sums[i] += unary_at(costs, start + i, labels[start + i])


cdef inline hot add_up(const Layout* layout, Flow* flow, Costs costs, i32_in labels, double* energy) except -1 nogil:
    # Many running sums, so that no addition waits for the one before.
    cdef Py_ssize_t part, i, width = min(<Py_ssize_t>RUN, max(costs.nodes, layout.runs.edges))
    cdef double[RUN] sums
    cdef Run run
    for i in range(width):
        sums[i] = 0
    for part in range(n_parts(costs.nodes, RUN)):
        add_node_costs(costs, part * RUN, min(width, costs.nodes - part * RUN), labels, sums)
        listen(flow, width)
    for run in layout.runs.at[:layout.runs.count]:
        add_edge_costs(layout, costs, run, labels, sums)
        listen(flow, run.count)
    energy[0] = sum_of(sums, width)
    return 0
