# At a steady temperature, a Potts grid needs no exponential in its sweeps. A label's weight is its likelihood,
# exp(−U/T), times a bonus for each neighbor that has it, and both can be worked out once, in single precision.

from libc.stdint cimport int32_t

from mrfteach._core.fast.lanes cimport LANES, fetch, lowest_of
from mrfteach._core.fast.tiles cimport Visit, neighbor_of, unary_of, weights_of
from mrfteach._runtime.fast.simd cimport f32_in, f32_out, f64_in, i32_in
from mrfteach.labeling.fast.choices cimport rough_power_of_two


cdef struct Odds:
    double temperature  # at which they hold; 0 if there are none
    float* likelihoods  # laid out like the unary costs
    const float* bonuses  # and like the weights


cdef inline void set_likelihoods(const Visit* v, const Odds* odds) noexcept nogil:
    cdef Py_ssize_t a, lane, k = v.layout.labels
    cdef f64_in unary = unary_of(v)
    cdef f32_out likelihoods = odds.likelihoods + v.tile.start * k
    cdef double scale = 1.4426950408889634 / odds.temperature
    cdef double[LANES] lowest
    lowest_of(unary, k, LANES, lowest)
    for a in range(k):
        for lane in range(LANES):
            likelihoods[a * LANES + lane] = rough_power_of_two((lowest[lane] - unary[a * LANES + lane]) * scale)


cdef inline void accumulate_odds(
    const Visit* v, const Odds* odds, i32_in x, Py_ssize_t degree, f32_out running
) noexcept nogil:
    # The running totals of a full tile's weights.
    cdef f32_in likelihoods = odds.likelihoods + v.tile.start * v.layout.labels
    cdef const int32_t* theirs[8]
    cdef const float* bonuses[8]
    cdef float[LANES] total
    cdef float weight, favored
    cdef Py_ssize_t a, d, lane
    for d in range(degree):
        theirs[d], bonuses[d] = x + neighbor_of(v, d, 0), odds.bonuses + (weights_of(v, d) - v.layout.weights)
    for lane in range(LANES):
        total[lane] = -0.0
    for a in range(v.layout.labels):
        fetch(likelihoods + (v.layout.labels + a) * LANES, 4 * LANES)  # the next tile's
        fetch(unary_of(v) + a * LANES, 8 * LANES)  # for this one's energy
        for lane in range(LANES):
            weight = likelihoods[a * LANES + lane]
            for d in range(degree):
                favored = weight * bonuses[d][lane]
                weight = favored if theirs[d][lane] == <int32_t>a else weight
            total[lane] += weight
            running[a * LANES + lane] = total[lane]
