"""A message through one spring, along one line of states, in time linear in their number."""

import math
from typing import Any

import numpy as np

from ..._runtime.checks import Floats

NEGLIGIBLE = 40  # exp(−40) is lost in rounding beside 1


def stretch(difference: Any, period: int) -> Any:
    """A difference of positions, taken the short way round if the line is a circle."""
    return (difference + period / 2) % period - period / 2 if period else difference


def lower_envelope(f: Floats, k: float) -> tuple[list[int], list[float]]:
    """Of the parabolas f(p) + k·(x − p)², those that are lowest somewhere, and the x at which each takes over."""
    lowest: list[int] = []
    starts: list[float] = []
    for p in np.flatnonzero(f < np.inf).tolist():
        crossing = -math.inf
        while lowest:
            last = lowest[-1]
            crossing = (p + last) / 2 + (f[p] - f[last]) / (2 * k * (p - last))
            if crossing > starts[-1]:
                break
            lowest.pop()  # the new parabola hides it altogether
            starts.pop()
        lowest.append(p)
        starts.append(crossing)
    return lowest, starts


def distance_transform(f: Floats, k: float, x: Floats) -> Floats:
    """min_p f(p) + k·(x − p)² at each of the increasing positions x, read off the lower envelope."""
    lowest, starts = lower_envelope(f, k)
    out, piece = np.full(len(x), np.inf), 0
    for q in range(len(x)) if lowest else ():
        while piece + 1 < len(lowest) and starts[piece + 1] < x[q]:
            piece += 1
        out[q] = f[lowest[piece]] + k * (x[q] - lowest[piece]) ** 2
    return out


def gaussian_filter(f: Floats, k: float, x: Floats, period: int, temperature: float) -> Floats:
    """−T·log Σ_p exp(−[f(p) + k·(x − p)²]/T): the weights exp(−f/T), blurred by a Gaussian.

    Only p within `reach` of x can matter: farther off, the spring costs more than any p could save.
    """
    n = len(f)
    spread = f.max() - f.min() if f.max() < np.inf else np.inf
    reach = math.ceil(min(math.sqrt((spread + NEGLIGIBLE * temperature) / k) + 1, n))
    taps = np.arange(-reach, reach + 1) if not period or 2 * reach < n else np.arange(n)
    p = np.round(x if period else x.clip(0, n - 1)).astype(int) + taps[:, None]
    energies = f[p % n] + k * stretch(p - x, period) ** 2
    energies[(p != p % n) & (not period)] = np.inf
    return -temperature * np.logaddexp.reduce(-energies / temperature, axis=0)


def transform(costs: Floats, k: float, rests: Floats, periodic: bool, temperature: float, out: Floats) -> None:
    """Send every line costs[b, :, c] through a spring, to the positions x = 0, 1, ... plus rests[b].

    At temperature 0 it takes the minimum. On a circle the rest is at most half a turn.
    """
    n = costs.shape[1]
    for b, c in np.ndindex(costs.shape[0], costs.shape[2]):
        f, x = costs[b, :, c], np.arange(n) + rests[b]
        if temperature:
            out[b, :, c] = gaussian_filter(f, k, x, n * periodic, temperature)
        elif periodic:
            out[b, :, c] = distance_transform(np.tile(f, 3), k, x + n)  # a turn each way holds the nearest copy
        else:
            out[b, :, c] = distance_transform(f, k, x)
