"""Metropolis sampling of P(u) ∝ exp(−E(u)/T) for the TV energy, one real-valued pixel at a time."""

import numpy as np

from ..._runtime.checks import Floats
from ..._runtime.streams import Stream
from .primal_dual import gradient, magnitude


def local_energy(u: Floats, f: Floats, w: Floats, weight: float, isotropic: bool, y: int, x: int) -> float:
    """The terms of E that hold pixel (y, x), and some that do not, which cancel in a difference."""
    window = u[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
    return w[y, x] * (u[y, x] - f[y, x]) ** 2 / 2 + weight * magnitude(gradient(window), isotropic).sum()


def try_move(
    u: Floats, f: Floats, w: Floats, weight: float, isotropic: bool, y: int, x: int, step: float, allowance: float
) -> tuple[float, bool]:
    """Move a pixel by `step` if E rises by less than the allowance −T·log(uniform): with chance min(1, exp(−ΔE/T))."""
    old, before = u[y, x], local_energy(u, f, w, weight, isotropic, y, x)
    u[y, x] = old + step
    change = local_energy(u, f, w, weight, isotropic, y, x) - before
    if change < allowance:
        return change, True
    u[y, x] = old
    return 0.0, False


def sweeps(
    u: Floats,
    f: Floats,
    w: Floats,
    reach: Floats,
    weight: float,
    isotropic: bool,
    temperature: float,
    stream: Stream,
    first: int,
    tallies: Floats,
) -> None:
    """For each row of `tallies`, try a step of up to ±reach at every pixel, and note ΔE and the moves accepted.

    Even rows go first, and in a row its even columns: pixels that share both parities share no term of E.
    """
    sites = sorted(np.ndindex(u.shape), key=lambda site: (site[1] % 2, site[0], site[1], site[2] % 2))
    for k in range(len(tallies)):
        shifts, dice = (stream.uniforms(first + k, u.size, channel).reshape(u.shape) for channel in (0, 1))
        steps, allowances = reach * (2 * shifts - 1), -temperature * np.log(dice)
        tallies[k] = 0
        for c, y, x in sites:
            step, allowance = steps.item(c, y, x), allowances.item(c, y, x)
            tallies[k] += try_move(u[c], f[c], w[c], weight, isotropic, y, x, step, allowance)
