"""The weak string by dynamic programming over the place of the last tear.

Given where the last piece starts, the least energy so far is a parabola in the current value x:
cost + ½·precision·(x − mean)². A sample and a spring each turn a parabola into a parabola.
"""

import itertools

import numpy as np

from ..._runtime.checks import Floats


def add_sample(parabola: Floats, f: float, w: float) -> Floats:
    """Add ½·w·(x − f)²."""
    cost, precision, mean = parabola
    share = w / (precision + w) if w else 0
    return np.array([cost + precision * share * (f - mean) ** 2 / 2, precision + w, mean + share * (f - mean)])


def cross_spring(parabola: Floats, weight: float) -> Floats:
    """The least parabola(y) + ½·λ·(x − y)² over y. It is only wider: springs in series."""
    cost, precision, mean = parabola
    return np.array([cost, precision * weight / (precision + weight), mean])


def best_starts(f: Floats, w: Floats, weight: float, line_cost: float) -> list[int]:
    """For each sample, where the last piece starts in the best string that ends there."""
    parabolas, starts, best = np.zeros((3, 1)), np.array([0]), []
    for i in range(len(f)):
        parabolas = cross_spring(add_sample(parabolas, f[i], w[i]), weight)
        best.append(int(starts[parabolas[0].argmin()]))
        torn = parabolas[0].min() + line_cost
        alive = parabolas[0] < torn  # a piece that costs more than tearing here can never catch up
        parabolas, starts = np.column_stack([parabolas[:, alive], [torn, 0, 0]]), np.append(starts[alive], i + 1)
    return best


def smooth_piece(f: Floats, w: Floats, weight: float) -> Floats:
    """The string with no tear: parabolas forward, then each value backward, given the next."""
    parabolas = list(
        itertools.accumulate(
            zip(f, w), lambda last, sample: add_sample(cross_spring(last, weight), *sample), initial=np.zeros(3)
        )
    )
    _, precision, u = np.transpose(parabolas[1:])
    for i in reversed(range(len(f) - 1)):
        u[i] += weight / (weight + precision[i]) * (u[i + 1] - u[i])
    return u


def solve(f: Floats, w: Floats, weight: float, line_cost: float) -> Floats:
    """The u that minimizes ½ Σ w (u − f)² + Σ min(½λ(u[i+1] − u[i])², α)."""
    starts, u, end = best_starts(f, w, weight, line_cost), np.empty(len(f)), len(f)
    while end > 0:
        piece = slice(starts[end - 1], end)
        u[piece], end = smooth_piece(f[piece], w[piece], weight), piece.start
    return u
