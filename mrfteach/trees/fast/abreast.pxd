# The passes and the walk on eight stretches of a chain side by side; stretches.pyx says why that is allowed.
# A few nodes of each stretch are turned into a tile, with a lane for each stretch, worked on there, and turned back.

from libc.stdint cimport int32_t

from mrfteach._core.fast.elementary cimport vector_exp, vector_log
from mrfteach._core.fast.lanes cimport fetch_line
from mrfteach._core.fast.quads cimport padded, transpose
from mrfteach._runtime.fast.threefry cimport Key, uniform_at
from mrfteach.trees.fast.semiring cimport (
    LANES, Row, join, lane, never, normalize, pool, pool_labels, send_all, set_row, with_edge,
)


cdef enum:
    TILE = 128  # rows that are worked on together


cdef enum Job:
    UP, DOWN, WALK


cdef struct Chain:
    Job job
    Py_ssize_t n, k
    double temperature
    const double* table  # [receiver, sender]: weights, or at T = 0 energies; after them, a row for "no sender"
    Row strength  # |w|, in each lane
    const double* unary
    const double* beliefs
    double* out
    int32_t* labels
    Key key
    Row* carried  # the message that each lane has reached; on a walk one row, its last label
    Row* tiles  # scratch for two
    double energy  # of the whole chain, after a pass up
    Row tally  # the energy that has been taken out of each lane's beliefs


cdef inline void _gather(const double* entries, Py_ssize_t apart, Py_ssize_t count, Row* tile) noexcept nogil:
    transpose(entries, apart, LANES, count, tile[0], LANES)


cdef inline void _scatter(Row* tile, Py_ssize_t apart, Py_ssize_t count, double* entries) noexcept nogil:
    transpose(tile[0], LANES, count, LANES, entries, apart)


cdef inline void _fetch_rows(const double* rows, Py_ssize_t node, Py_ssize_t apart, Py_ssize_t width) noexcept nogil:
    # Ask for a node of each stretch a tile early, while there is arithmetic to get on with.
    cdef Py_ssize_t stretch, entry
    for entry in range(-node * width & 7, width, 8):
        for stretch in range(LANES):
            fetch_line(rows + (node + stretch * apart) * width + entry)


cdef inline double _worth(bint soft, double cost, double coldness) noexcept nogil:
    return vector_exp(-coldness * cost) if soft else cost


cdef inline void _pass(bint soft, Chain* chain, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    # Take the messages past `count` nodes, from place `first` of each stretch. Places count from where the pass began.
    cdef bint up = chain.job == UP
    cdef Py_ssize_t k = chain.k, width = padded(k), place, node, a
    cdef Py_ssize_t start = chain.n - first - count if up else first, apart = chain.n // LANES * (-1 if up else 1)
    cdef Row* own = chain.tiles
    cdef Row* beliefs = own + TILE + width
    cdef Row* belief = beliefs + count * width
    cdef Row pooled, tally
    cdef double coldness = 1 / chain.temperature if soft else 0
    set_row(tally, chain.tally[lane])
    _gather(chain.unary + start * k, apart * k, count * k, own)
    for node in range(count):
        pool_labels(False, own + node * k, k, pooled)
        set_row(tally, tally[lane] + pooled[lane])
        for a in range(node * k, node * k + k):
            set_row(own[a], _worth(soft, own[a][lane] - pooled[lane], coldness))
    if not up:
        _gather(chain.beliefs + start * width, apart * width, count * width, beliefs)
    for place in range(count):
        node = count - 1 - place if up else place
        _fetch_rows(chain.unary, start + node + (-count if up else count), apart, k)
        _fetch_rows(chain.out, start + node, apart, width if up else k)
        if up:
            belief = beliefs + node * width
        else:
            _fetch_rows(chain.beliefs, start + node + count, apart, width)
        for a in range(k):
            set_row(belief[a], join(soft, own[node * k + a][lane], chain.carried[a][lane]))
        for a in range(k, width):
            set_row(belief[a], never(soft))
        if not up:
            for a in range(k):
                set_row(own[node * k + a], join(soft, beliefs[node * width + a][lane], chain.carried[a][lane]))
            normalize(soft, own + node * k, k, pooled)
        pool_labels(soft, belief, k, pooled)
        send_all(soft, belief, pooled, chain.strength, chain.table, width, chain.carried)
        if not soft:
            set_row(tally, tally[lane] + pooled[lane])
        elif up:
            set_row(tally, tally[lane] - chain.temperature * vector_log(pooled[lane]))
    set_row(chain.tally, tally[lane])
    if up:
        _scatter(beliefs, apart * width, count * width, chain.out + start * width)
    else:
        _scatter(own, apart * k, count * k, chain.out + start * k)


cdef inline double _falls_short(bint soft, double so_far, double goal) noexcept nogil:
    return 1.0 if (so_far <= goal if soft else so_far > goal) else 0.0


cdef inline void _choose(bint soft, Row* choices, Py_ssize_t k, const double* uniforms, double* labels) noexcept nogil:
    # Count the labels that come before the chosen one: at which the running total or the running least falls short.
    cdef Row goal, so_far, passed
    cdef Py_ssize_t b
    pool_labels(soft, choices, k, goal)
    if soft:
        set_row(goal, goal[lane] * uniforms[lane])
    set_row(so_far, never(soft))
    set_row(passed, -0.0)
    for b in range(k - 1):
        set_row(so_far, pool(soft, so_far[lane], choices[b][lane]))
        set_row(passed, passed[lane] + _falls_short(soft, so_far[lane], goal[lane]))
    set_row(labels, passed[lane])


cdef inline void _walk(bint soft, Chain* chain, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k = chain.k, width = padded(k), apart = chain.n // LANES, node, b, stretch, entry
    cdef Row* choices = chain.tiles
    cdef double* uniforms = choices[TILE + width]
    cdef double* labels = chain.carried[0]
    cdef Key key = chain.key
    cdef Py_ssize_t[LANES] rows
    _gather(chain.beliefs + first * width, apart * width, count * width, choices)
    for entry in range(count * LANES if soft else 0):
        uniforms[entry] = uniform_at(key, entry % LANES * apart + first + entry // LANES, 0, 0)
    for node in range(first, first + count):
        _fetch_rows(chain.beliefs, node + count, apart, width)
        for stretch in range(LANES):
            rows[stretch] = <Py_ssize_t>labels[stretch] * width
        for b in range(k):
            set_row(choices[b], with_edge(soft, choices[b][lane], chain.strength[lane], chain.table[rows[lane] + b]))
        _choose(soft, choices, k, uniforms, labels)
        for stretch in range(LANES):
            chain.labels[stretch * apart + node] = <int32_t>labels[stretch]
        choices, uniforms = choices + width, uniforms + LANES


cdef inline int advance(bint soft, Chain* chain, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t count
    while first < last:
        count = min(last - first, max(1, TILE // padded(chain.k)))
        if chain.job == WALK:
            _walk(soft, chain, first, count)
        else:
            _pass(soft, chain, first, count)
        first += count
    return 0
