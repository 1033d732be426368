"""Gibbs sweeps of Geman and Geman's model, with the reference's draws.

Why it is fast: whatever the blur, the data term is a parabola in a pixel's gray, so two sums over its footprint price
all K levels. A broken bond adds a row of zeros, not a branch. Levels too dear to change the total's last bit get no
exponential. A line needs none at all: it is on if its cost is below T·log(u/(1 − u)),
and a vector loop makes those thresholds for a whole row.
"""

import numpy as np

from libc.stdint cimport int32_t

from mrfteach._core.fast.elementary cimport vector_exp, vector_log
from mrfteach._runtime.fast.machine cimport check_signals
from mrfteach._runtime.fast.simd cimport f64_in, f64_out, hot, i32_out
from mrfteach._runtime.fast.threefry cimport Key, fill_uniforms, key_of

cdef enum:
    MAX_LEVELS = 256
    NEGLIGIBLE = 37  # exp(−37) is under 2⁻⁵³
    WORK_BETWEEN_SIGNALS = 1 << 23  # levels priced and data read


cdef struct Model:
    Py_ssize_t height, width, k
    const double* levels
    const double* bonds  # V, then its transpose, then a row of zeros
    const double* vertex_costs
    const int32_t* starts  # the columns of A
    const int32_t* data
    const double* weights
    double line_cost


cdef inline Py_ssize_t draw_level(Py_ssize_t k, f64_out energies, double temperature, double u) noexcept nogil:
    cdef Py_ssize_t a, first = 0, last = k - 1, level
    cdef double lowest = energies[last], other = lowest, running = 0, cold = 1 / temperature
    for a in range(0, last, 2):  # two minima, so that neither waits for the other
        lowest, other = min(energies[a], lowest), min(energies[a + 1], other)
    lowest = min(lowest, other)
    while energies[first] - lowest > NEGLIGIBLE * temperature:
        first += 1
    while energies[last] - lowest > NEGLIGIBLE * temperature:
        last -= 1
    if first == last:
        return first
    for a in range(first, last + 1):
        energies[a] = vector_exp((lowest - energies[a]) * cold)
    for a in range(first, last + 1):
        energies[a] = running = running + energies[a]
    level = first
    for a in range(first, last):
        level += energies[a] <= u * running
    return level


cdef hot redraw_pixels(
    Model m, Py_ssize_t y, Py_ssize_t start, Py_ssize_t end, i32_out labels, i32_out lines, f64_out residual,
    double temperature, f64_in u,
) noexcept nogil:
    cdef double[MAX_LEVELS] energies
    cdef Py_ssize_t x, i, e, a, n = m.width, k = m.k, broken = 2 * k
    cdef double slope, curvature, gray, shift
    cdef f64_in left, above, right, below
    for x in range(start, end):
        i, slope, curvature = y * n + x, 0, 0
        for e in range(m.starts[i], m.starts[i + 1]):
            slope += m.weights[e] * residual[m.data[e]]
            curvature += m.weights[e] * m.weights[e]
        left = m.bonds + k * (labels[i - 1] if x > 0 and not lines[2 * i - 2] else broken)
        above = m.bonds + k * (labels[i - n] if y > 0 and not lines[2 * (i - n) + 1] else broken)
        right = m.bonds + k * (k + labels[i + 1] if x + 1 < n and not lines[2 * i] else broken)
        below = m.bonds + k * (k + labels[i + n] if y + 1 < m.height and not lines[2 * i + 1] else broken)
        gray = m.levels[labels[i]]
        for a in range(k):
            shift = m.levels[a] - gray
            energies[a] = shift * (slope + 0.5 * curvature * shift) + (left[a] + above[a]) + (right[a] + below[a])
        a = draw_level(k, energies, temperature, u[x])
        if a != labels[i]:
            labels[i], shift = a, m.levels[a] - gray
            for e in range(m.starts[i], m.starts[i + 1]):
                residual[m.data[e]] += m.weights[e] * shift
    return 0


cdef inline int arms(Model m, const int32_t* lines, Py_ssize_t i) noexcept nogil:
    # The lines at the lower right corner of pixel i, as the bits up, down, left, right.
    return lines[2 * i] << 3 | lines[2 * (i + m.width)] << 2 | lines[2 * i + 1] << 1 | lines[2 * i + 3]


cdef inline double arm_cost(Model m, int others, int arm) noexcept nogil:
    return m.vertex_costs[others | arm] - m.vertex_costs[others & ~arm]


cdef hot redraw_lines(
    Model m, Py_ssize_t y, int way, i32_out labels, i32_out lines, double temperature, f64_out u
) noexcept nogil:
    cdef Py_ssize_t x, i, n = m.width, beyond = n if way else 1, before = 1 if way else n
    cdef int ahead = 2 if way else 8, behind = 1 if way else 4  # which arm it is of the vertices at its two ends
    cdef double cost
    for x in range(n):
        u[x] = temperature * vector_log(u[x] / (1 - u[x]))
    for x in range(n - 1 + way):
        i = y * n + x
        cost = m.line_cost - m.bonds[labels[i] * m.k + labels[i + beyond]]
        if x + 1 < n and y + 1 < m.height:
            cost += arm_cost(m, arms(m, lines, i), ahead)
        if (x if way else y) > 0:
            cost += arm_cost(m, arms(m, lines, i - before), behind)
        lines[2 * i + way] = cost <= u[x]
    return 0


cdef double total_energy(Model m, const int32_t* labels, const int32_t* lines, const double* residual) noexcept nogil:
    cdef Py_ssize_t y, x, i, n = m.width
    cdef double misfit = 0, across = 0, down = 0, vertices = 0
    for y in range(m.height):
        for x in range(n):
            i = y * n + x
            misfit += residual[i] * residual[i]
            if x + 1 < n:
                across += m.line_cost if lines[2 * i] else m.bonds[labels[i] * m.k + labels[i + 1]]
            if y + 1 < m.height:
                down += m.line_cost if lines[2 * i + 1] else m.bonds[labels[i] * m.k + labels[i + n]]
            if x + 1 < n and y + 1 < m.height:
                vertices += m.vertex_costs[arms(m, lines, i)]
    return 0.5 * misfit + across + down + vertices


def sweeps(
    model, int32_t[:, ::1] labels, int32_t[:, :, ::1] lines, double[::1] residual, const double[:] temperatures, stream,
    Py_ssize_t first, double[::1] energies,
):
    """One sweep at each temperature, and the energy after it."""
    cdef const double[::1] levels = model.levels, vertex_costs = model.vertex_costs.ravel()
    cdef const double[::1] weights = model.operator.data
    cdef const int32_t[::1] starts = model.operator.indptr, data = model.operator.indices
    cdef const double[::1] bonds = np.concatenate([model.pairwise, model.pairwise.T, 0 * model.levels], axis=None)
    cdef Py_ssize_t height = labels.shape[0], n = labels.shape[1], k, y, x, end, unheard = 0
    cdef Py_ssize_t stretch = 1 + WORK_BETWEEN_SIGNALS // (len(levels) + model.blur.size)
    cdef Model m = Model(
        height, n, len(levels), &levels[0], &bonds[0], &vertex_costs[0], &starts[0], &data[0], &weights[0],
        model.line_cost,
    )
    cdef double[::1] u = np.empty(n)
    cdef Key key = key_of(stream)
    cdef int way
    with nogil:
        for k in range(temperatures.shape[0]):
            for y in range(height):
                fill_uniforms(key, first + k, 0, y * n, n, &u[0])
                x = 0
                while x < n:  # in stretches, since a long row of many levels can take seconds
                    end = min(x + stretch, n)
                    redraw_pixels(m, y, x, end, &labels[0, 0], &lines[0, 0, 0], &residual[0], temperatures[k], &u[0])
                    x, unheard = end, unheard + end - x
                    if unheard >= stretch:
                        unheard = check_signals()
            for way in range(2):
                for y in range(height - way):
                    fill_uniforms(key, first + k, 1 + way, y * n, n, &u[0])
                    redraw_lines(m, y, way, &labels[0, 0], &lines[0, 0, 0], temperatures[k], &u[0])
            energies[k] = total_energy(m, &labels[0, 0], &lines[0, 0, 0], &residual[0])
