"""TV on a line, exactly: min-sum message passing along a chain whose labels are real numbers."""

import numpy as np

from ..._runtime.checks import Floats


def minimize(f: Floats, w: Floats | float, weight: float) -> Floats:
    """The u that minimizes ½ Σ w (u − f)² + λ Σ |u[i+1] − u[i]|, for w > 0.

    The message m(x), the least energy so far with the current sample at x, is convex. Its derivative is piecewise
    linear, and is kept as values at knots. A sample adds w·(x − f) to it; an edge clips it to [−λ, λ].
    """
    origin, f, w = f[0], f - f[0], np.broadcast_to(w, f.shape)
    ends = np.array([f.min(), f.max()])
    knots, derivative = ends, np.zeros(2)
    u, low, high = np.empty((3, len(f)))
    for i in range(len(f)):
        derivative = derivative + w[i] * (knots - f[i])
        low[i], u[i], high[i] = np.interp([-weight, 0, weight], derivative, knots)
        kept = np.sort([*ends, low[i], high[i], *knots[(low[i] < knots) & (knots < high[i])]])
        knots, derivative = kept, np.interp(kept, knots, derivative).clip(-weight, weight)
    for i in reversed(range(len(f) - 1)):
        u[i] = np.clip(u[i + 1], low[i], high[i])  # follow the next sample, as far as the data's pull allows
    return origin + u


def certify(f: Floats, w: Floats | float, weight: float, u: Floats) -> tuple[float, float]:
    """The energy of u and a duality gap. The dual p adds up w·(u − f), which makes it ±λ at each jump.

    Setting it so at a clear jump keeps rounding errors from piling up. A tiny jump may itself be one of them.
    A force that p leaves unbalanced could gain excess²/2w, and no more than by moving across the whole range.
    """
    pull, jumps = w * (u - f), np.diff(u)
    p, running = np.zeros(len(f) + 1), 0.0
    for i, jump in enumerate(jumps):
        running = weight * np.sign(jump) if abs(jump) > 1e-6 * weight else running + pull[i]
        p[i + 1] = min(max(running, -weight), weight)
    energy = np.sum(pull**2 / w) / 2 + weight * np.abs(jumps).sum()
    excess, span = np.abs(pull - np.diff(p)), np.ptp([f, u])
    gap = np.sum(excess * np.minimum(excess / w / 2, span)) + np.sum(weight * np.abs(jumps) - p[1:-1] * jumps)
    return float(energy), float(gap)


def solve(f: Floats, w: Floats | float, weight: float) -> tuple[Floats, float, float]:
    """The minimum, its energy, and the gap that rounding has left."""
    u = minimize(f, w, weight)
    return u, *certify(f, w, weight, u)
