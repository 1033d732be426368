"""No package does these jobs, so the baselines are the textbook methods as numba loops."""

import numpy as np


def weak_string_numba(signal, weight, line_cost):
    """Dynamic programming with PELT's pruning. It returns only the least energy, and skips the backward pass."""
    import numba

    @numba.njit(fastmath=True)
    def run(f):
        cost, precision, mean = np.empty((3, len(f) + 1))
        count, torn = 0, 0.0
        for sample in f:
            cost[count], precision[count], mean[count] = torn, 0, 0
            best, kept = 1e300, 0
            for k in range(count + 1):
                if k == count or cost[k] < torn:
                    share, miss, held = 1 / (precision[k] + 1), sample - mean[k], precision[k] + 1
                    cost[kept] = cost[k] + precision[k] * share * miss * miss / 2
                    mean[kept], precision[kept] = mean[k] + share * miss, held * weight / (held + weight)
                    best, kept = min(best, cost[kept]), kept + 1
            count, torn = kept, best + line_cost
        return torn - line_cost

    return lambda: run(signal)


def weak_membrane_numba(image, weight, line_cost):
    """Blake and Zisserman's over-relaxed gradient steps, with our stages and tolerances."""
    import numba

    @numba.njit(fastmath=True)
    def sweep(u, f, q, r, c, rate):
        (height, width), largest = f.shape, 0.0
        for color in range(2):
            for y in range(height):
                for x in range((y + color) % 2, width, 2):
                    slope = u[y, x] - f[y, x]
                    for b, a in (
                        (y, max(x - 1, 0)),
                        (y, min(x + 1, width - 1)),
                        (max(y - 1, 0), x),
                        (min(y + 1, height - 1), x),
                    ):
                        d = u[y, x] - u[b, a]
                        slope += weight * d if abs(d) <= q else np.copysign(c * max(r - abs(d), 0), d)
                    u[y, x] -= rate * slope
                    largest = max(largest, abs(rate * slope))
        return largest

    def run():
        u, c, threshold = image.copy(), 1 / 8, np.sqrt(2 * line_cost / weight)
        rate = 2 / (1 + np.sqrt(1 - (4 * weight / (1 + 4 * weight)) ** 2)) / (1 + 4 * weight)
        while c < 2 * weight:
            r = np.sqrt(2 * line_cost * (1 / c + 1 / weight))
            while sweep(u, image, r * c / (c + weight), r, c, rate) > 1e-2 * threshold:
                pass
            c *= 2
        while sweep(u, image, threshold, threshold, 0.0, rate) > 1e-4 * threshold:
            pass
        return u

    return run


def geman_geman_numba(model, temperatures):
    """Gibbs sampling of levels and lines, with the blur's residual kept up to date. The table must be symmetric."""
    import numba

    levels, table, costs, line_cost = model.levels, model.pairwise, model.vertex_costs, model.line_cost
    height, width = model.image.shape

    @numba.njit(inline="always")
    def vertex(lines, y, x):
        inside = 0 <= y < height - 1 and 0 <= x < width - 1
        return costs[lines[y, x, 0], lines[y + 1, x, 0], lines[y, x, 1], lines[y, x + 1, 1]] if inside else 0.0

    @numba.njit(fastmath=True)
    def run(labels, residual, starts, data, weights, rng):
        lines, energies = np.zeros((height, width, 2), np.int32), np.empty(len(levels))
        for t in temperatures:
            for y, x in np.ndindex(height, width):
                i, slope, curvature, gray = y * width + x, 0.0, 0.0, levels[labels[y, x]]
                for e in range(starts[i], starts[i + 1]):
                    slope, curvature = slope + weights[e] * residual[data[e]], curvature + weights[e] ** 2
                for k in range(len(levels)):
                    energies[k] = (levels[k] - gray) * (slope + curvature * (levels[k] - gray) / 2)
                for b, a, way in (y, x - 1, 0), (y, x + 1, 0), (y - 1, x, 1), (y + 1, x, 1):
                    if 0 <= b < height and 0 <= a < width and not lines[min(y, b), min(x, a), way]:
                        for k in range(len(levels)):
                            energies[k] += table[labels[b, a], k]
                lowest, total = energies.min(), 0.0
                for k in range(len(levels)):
                    energies[k] = total = total + np.exp((lowest - energies[k]) / t)
                labels[y, x] = np.searchsorted(energies, rng.random() * total)
                shift = levels[labels[y, x]] - gray
                if shift != 0:
                    for e in range(starts[i], starts[i + 1]):
                        residual[data[e]] += weights[e] * shift
            for way in range(2):
                for y, x in np.ndindex(height - way, width - 1 + way):
                    cost = line_cost - table[labels[y, x], labels[y + way, x + 1 - way]]
                    for on in range(2):
                        lines[y, x, way] = on
                        cost += (2 * on - 1) * (vertex(lines, y, x) + vertex(lines, y - 1 + way, x - way))
                    lines[y, x, way] = rng.random() * (1 + np.exp(min(cost / t, 700))) < 1
        return labels, lines

    start, a = np.abs(model.image[..., None] - levels).argmin(axis=-1), model.operator
    return lambda: run(start.copy(), model.residual(start), a.indptr, a.indices, a.data, np.random.default_rng(0))
