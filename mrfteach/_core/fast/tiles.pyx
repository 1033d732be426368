"""The base of the kernels that work from local fields: it lays a model out in tiles, and takes a visitor round them.

Why this is fast. Inside a tile the costs are stored label by label, so every loop runs across 64 independent nodes
and fills whole vectors, however few the labels. That leaves memory as the limit. So on a grid, several steps travel
down the rows together, each just behind the last, and find in cache what the one ahead has fetched. Each tile writes
its own tally and the tallies are added in order, so neither this nor the threads can change a result.
"""

import numpy as np

from libc.math cimport ceil
from libc.stdint cimport int32_t, int64_t, uint8_t

from mrfteach._core.fast.lanes cimport LANES
from mrfteach._core.fast.team cimport share_out
from mrfteach._runtime.fast.machine cimport check_signals, threads_for
from mrfteach._runtime.fast.simd cimport hot


cdef enum:
    DEPTH = 8  # steps that travel together
    STRIDE = 16  # places that a stage takes before the next has its turn
    PATIENCE = 15_000_000  # nanoseconds between two looks for Ctrl-C, if memory keeps up


cdef struct Wave:
    # Stages that pass over `length` places. A place has a tile of each of `colors` colors, `length` tiles apart.
    Visitor visitor
    Visit first  # the first step's visit to the first tile
    Py_ssize_t length, colors, stages
    Py_ssize_t turns  # stages to a step: one that visits all colors, or one for each
    Py_ssize_t reach  # how many places away a tile's neighbors can be
    Py_ssize_t tallies_per_step
    double tile_time  # in nanoseconds, roughly
    double patience
    double* unheard  # the time since the last look for Ctrl-C


cdef void _stage(const Wave* wave, Py_ssize_t stage, Py_ssize_t first, Py_ssize_t last, double* scratch) noexcept nogil:
    cdef Visit visit = wave.first
    cdef Py_ssize_t place, color, step = stage // wave.turns, turn = stage % wave.turns
    cdef Tally* tallies = wave.first.tally + step * wave.tallies_per_step
    visit.step, visit.scratch = wave.first.step + step, scratch
    for place in range(max(first, 0), min(last, wave.length)):
        for color in range(turn, turn + wave.colors // wave.turns):
            visit.tile = wave.first.tile + color * wave.length + place
            visit.tally = tallies + color * wave.length + place
            wave.visitor(&visit)


cdef void _pass(const Wave* wave, Py_ssize_t low, Py_ssize_t high, Py_ssize_t slope, double* scratch) noexcept nogil:
    # Stage s visits the places from low + slope·s to high − slope·s, and keeps `reach` places behind stage s − 1.
    cdef Py_ssize_t stage, place, front = max(low, 0)
    while front < min(high, wave.length) + 2 * wave.stages * wave.reach:
        for stage in range(wave.stages):
            place = front - stage * wave.reach
            _stage(wave, stage, max(place, low + slope * stage), min(place + STRIDE, high - slope * stage), scratch)
        front += STRIDE


cdef struct Round:  # pieces of a wave that are taken side by side
    const Wave* wave
    Py_ssize_t first, pieces
    double* scratch
    Py_ssize_t scratch_each


cdef int _piece(const void* job, Py_ssize_t number) noexcept nogil:
    # A piece narrows from stage to stage, so it needs nothing from the pieces beside it. The seams are filled after.
    cdef const Round* now = <const Round*>job
    cdef const Wave* wave = now.wave
    cdef double* scratch = now.scratch + number * now.scratch_each
    cdef Py_ssize_t piece = now.first + number, pieces = now.pieces, beyond = wave.stages * wave.reach
    cdef Py_ssize_t low = piece % pieces * wave.length // pieces, high = (piece % pieces + 1) * wave.length // pieces
    if piece < pieces:
        _pass(wave, low if piece else -beyond, high if piece + 1 < pieces else high + beyond, wave.reach, scratch)
    else:
        _pass(wave, high, high, -wave.reach, scratch)
    return 0


cdef int _send(const Wave* wave, double[:, ::1] scratch) except -1 nogil:
    # Cuts the wave into pieces: one for each thread, or more if that many would keep Ctrl-C waiting.
    cdef double time = wave.tile_time * wave.length * wave.colors * wave.stages / wave.turns
    cdef Py_ssize_t threads = min(threads_for(time), scratch.shape[0]), count
    cdef Py_ssize_t pieces = threads * <Py_ssize_t>ceil(time / threads / wave.patience)
    pieces = max(min(pieces, wave.length // max(2 * (wave.stages - 1) * wave.reach, 1)), 1)
    cdef Py_ssize_t seams = pieces - 1 if wave.stages > 1 else 0
    cdef Round now = Round(wave, 0, pieces, &scratch[0, 0], scratch.shape[1])
    while now.first < pieces + seams:
        count = min(threads, (pieces if now.first < pieces else pieces + seams) - now.first)
        share_out(_piece, &now, count, <int>count)
        now.first += count
        wave.unheard[0] += time / pieces
        if wave.unheard[0] > wave.patience / 2:
            wave.unheard[0] = 0
            check_signals()
    return 0


cdef Py_ssize_t _over_grid(
    Wave* wave, const int64_t[::1] colors, Py_ssize_t depth, bint in_turn, double[:, ::1] scratch
) except -1 nogil:
    # Takes up to `depth` steps: as many as leave room for two pieces, and keep the shortest piece brief.
    wave.length, wave.colors = colors[1], colors.shape[0] - 1
    wave.turns = wave.colors if in_turn else 1
    wave.reach = (wave.first.tile.start + LANES - 1) // LANES  # the margin before the first tile is just that wide
    cdef Py_ssize_t span = 2 * wave.turns * wave.reach
    cdef double affordable = 4 * wave.patience / (span * wave.colors * wave.tile_time)
    while depth > 1 and (2 * depth * span > wave.length or depth * depth > affordable):
        depth -= 1
    wave.stages = depth * wave.turns
    _send(wave, scratch)
    return depth


cdef Py_ssize_t _over_graph(Wave wave, const int64_t[::1] colors, double[:, ::1] scratch) except -1 nogil:
    # Takes one step. Neighbors can be anywhere, so each color is a wave of its own.
    cdef Py_ssize_t color
    for color in range(colors.shape[0] - 1):
        wave.length = colors[color + 1] - colors[color]
        _send(&wave, scratch)
        wave.first.tile += wave.length
        wave.first.tally += wave.length
    return 1


cdef object aligned_zeros(Py_ssize_t size):
    # Bytes that start on a cache line: a vector that straddles two lines costs two loads.
    raw = np.zeros(size + 64, np.uint8)
    cdef uint8_t[::1] view = raw
    cdef Py_ssize_t skipped = 64 - <size_t>&view[0] % 64
    return raw[skipped : skipped + size]


cdef hot _load_costs(const Visit* v) noexcept nogil:
    # A gap is a node that may only take label 0, at no cost, so the kernels need not tell it from the others.
    cdef double* unary = <double*>unary_of(v)
    cdef Py_ssize_t entry
    from_rows(v, <const double*>v.job, v.scratch, 0, forbidden())
    for entry in range(v.layout.labels * v.tile.lanes):
        unary[entry] = min(v.scratch[entry], forbidden())
    return 0


cdef class Tiles:
    def __init__(self, model, tiling, Py_ssize_t scratch_rows):
        self.held, self.n_nodes, self.n_tiles, self.colors = [], model.n_nodes, len(tiling.tiles), tiling.colors
        self.degree = tiling.tiles[:, 1] @ tiling.tiles[:, 2] / len(tiling.nodes)
        self.nanoseconds = 2 + model.n_labels * (0.4 + 0.1 * self.degree)
        self.tiles = <Tile*>self.hold(tiling.tiles)
        self.tallies = <Tally*>self.zeros(DEPTH * self.n_tiles * sizeof(Tally))
        threads = threads_for(1e18)
        self.scratch = aligned_zeros(8 * threads * scratch_rows * LANES).view(np.float64).reshape(threads, -1)
        self.layout.labels, self.layout.slots = model.n_labels, len(tiling.nodes)
        self.layout.nodes = <int32_t*>self.hold(tiling.nodes)
        self.layout.weights = <double*>self.hold(tiling.weights)
        self.layout.shifts = <Shift*>self.hold(tiling.shifts)
        self.layout.neighbors = <int32_t*>self.hold(tiling.neighbors)
        self.layout.tables = <int32_t*>self.hold(tiling.tables)
        self.costs = aligned_zeros(8 * (self.layout.slots + LANES) * self.layout.labels).view(np.float64)
        self.layout.unary = <double*>self.hold(self.costs)
        self.run(_load_costs, self.hold(model.unary))

    cdef void* hold(self, array) except? NULL:
        # Where an array's entries lie, in C order; NULL if it has none. It lives as long as the kernel.
        cdef const uint8_t[::1] raw = array.ravel().view(np.uint8)
        self.held.append(raw)
        return <void*>&raw[0] if raw.shape[0] else NULL

    cdef void* zeros(self, Py_ssize_t size) except NULL:
        return self.hold(aligned_zeros(size))

    cdef object run(self, Visitor visitor, const void* job, Py_ssize_t steps=1, bint in_turn=False):
        # Each step visits every tile, after the step before has visited its neighbors; in turn, color by color.
        # Returns the tally of each step, as (steps, 3).
        result = np.zeros((steps, 3))
        cdef double[:, ::1] totals = result
        cdef Visit first = Visit(job, &self.layout, self.tiles, 0, NULL, self.tallies)
        cdef double unheard = 0, patience = PATIENCE // (4 if steps == 1 else 1)  # a lone pass may touch fresh memory
        cdef Wave wave = Wave(visitor, first, 0, 1, 1, 1, 0, self.n_tiles, 0, patience, &unheard)
        cdef Py_ssize_t step, taken
        wave.tile_time = self.nanoseconds * self.layout.slots / self.n_tiles
        with nogil:
            while wave.first.step < steps:
                if self.layout.shifts:
                    taken = _over_grid(&wave, self.colors, min(steps - wave.first.step, DEPTH), in_turn, self.scratch)
                else:
                    taken = _over_graph(wave, self.colors, self.scratch)
                for step in range(taken):
                    _add_up(self.tallies + step * self.n_tiles, self.n_tiles, <Tally*>&totals[wave.first.step, 0])
                    wave.first.step += 1
        return result


cdef inline void _add_up(const Tally* tallies, Py_ssize_t count, Tally* result) noexcept nogil:
    cdef Tally total = Tally(0, 0, 0)
    cdef Py_ssize_t t
    for t in range(count):
        total.energy += tallies[t].energy
        total.entropy += tallies[t].entropy
        total.change = max(total.change, tallies[t].change)
    result[0] = total
