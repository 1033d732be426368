"""One sweep of descent on the weak membrane's energy, under a softened penalty g."""

import numpy as np

from ..._runtime.checks import Floats


def stiffness(d: Floats, weight: float, q: float, r: float, c: float) -> Floats:
    """g′(d)/d: λ for a difference up to q, falling as c·(r/|d| − 1) to nothing at r.

    A spring of this stiffness has g's slope at d, and lies above g elsewhere. So what lowers its energy lowers g.
    """
    return np.where(np.abs(d) <= q, weight, c * np.maximum(r / np.maximum(np.abs(d), q) - 1, 0))


def sweep(u: Floats, f: Floats, w: Floats, weight: float, q: float, r: float, c: float, omega: float) -> float:
    """Move each pixel ω times the way to where its datum and its springs balance. Return the largest move.

    The two colors of a checkerboard take turns, so that no pixel moves together with a neighbor.
    """
    before = u.copy()
    for color in 0, 1:
        force, hold = w * (f - u), w.copy()
        for here, there in (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:]):
            d = u[there] - u[here]
            spring = stiffness(d, weight, q, r, c)
            force[here] += spring * d
            force[there] -= spring * d
            hold[here] += spring
            hold[there] += spring
        moving = (np.indices(u.shape).sum(axis=0) % 2 == color) & (hold > 0)
        u[moving] += omega * force[moving] / hold[moving]
    return float(np.abs(u - before).max())
