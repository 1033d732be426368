"""Minimize ½ Σ w (u − f)² + λ Σ |∇u| by Chambolle and Pock's primal-dual method.

λ|∇u| is the largest p·∇u over |p| ≤ λ, so the minimum is a saddle point: u descends while the dual field p climbs.
Pictures are (channels, rows, columns). A field has one more axis in front: to the right, then downward.
"""

import numpy as np

from ..._runtime.checks import Floats


def gradient(u: Floats) -> Floats:
    """∇u: forward differences, zero past the last column and row."""
    field = np.zeros((2, *u.shape))
    field[0, ..., :-1] = u[..., 1:] - u[..., :-1]
    field[1, ..., :-1, :] = u[..., 1:, :] - u[..., :-1, :]
    return field


def divergence(p: Floats) -> Floats:
    """div p: backward differences, such that Σ p·∇u = −Σ u div p for every u."""
    right, down, result = p[0, ..., :-1], p[1, ..., :-1, :], np.zeros(p.shape[1:])
    result[..., :-1] += right
    result[..., 1:] -= right
    result[..., :-1, :] += down
    result[..., 1:, :] -= down
    return result


def magnitude(field: Floats, isotropic: bool) -> Floats:
    """|∇u| at each pixel: √(dx² + dy²), or |dx| + |dy|."""
    return np.hypot(*field) if isotropic else np.abs(field).sum(axis=0)


def project(p: Floats, weight: float, isotropic: bool) -> Floats:
    """The nearest field that stays, at each pixel, in the disc of radius λ, or in the square of half-side λ."""
    return p * (weight / np.maximum(weight, np.hypot(*p))) if isotropic else p.clip(-weight, weight)


def iterate(slopes: Floats, w: Floats | float, weight: float, isotropic: bool, state: Floats, steps: Floats) -> None:
    """For each step size τ and over-relaxation ρ, update the field p and the change r = u − f. `slopes` is ∇f.

    r′ = (r + τ div p) / (1 + τw),    p′ = project(p + ∇(f + 2r′ − r) / 8τ)
    """
    p, r, ahead = state[:2], state[2], state[3]
    for tau, rho in steps:
        new_r = (r + tau * divergence(p)) / (1 + tau * w)
        ahead[:] = 2 * new_r - r
        new_p = project(p + (slopes + gradient(ahead)) / (8 * tau), weight, isotropic)
        r += rho * (new_r - r)
        p += rho * (new_p - p)


def differentiate(f: Floats, slopes: Floats) -> None:
    """Set slopes = ∇f."""
    slopes[:] = gradient(f)


def compose(f: Floats, r: Floats, bounds: Floats, u: Floats) -> None:
    """Set u = f + r, clipped to each channel's range of data. Clipping can only lower the energy."""
    u[:] = np.clip(f + r, *bounds[..., None, None])


def certify(
    f: Floats, w: Floats | float, weight: float, isotropic: bool, u: Floats, p: Floats, bounds: Floats
) -> tuple[float, float]:
    """The energy of u, and its duality gap with a feasible p: no picture's energy is lower by more than that.

    The dual value is the least ½ Σ w s² − Σ (f + s) div p over changes s that keep f + s in the data's range.
    The gap is summed as terms that are never negative, since primal minus dual would lose its digits.
    """
    low, high = bounds[..., None, None]
    slopes, flow, r = gradient(u), divergence(p), u - f
    variation = weight * magnitude(slopes, isotropic)
    s = np.clip(flow, w * (low - f), w * (high - f)) / np.where(w > 0, w, 1)
    s = np.where(w > 0, s, np.where(flow > 0, high, low) - f)  # a missing pixel goes to an end of the range
    gap = (variation - (p * slopes).sum(axis=0)) + (r - s) * (w * (r + s) / 2 - flow)
    return float(np.sum(w * r**2 / 2 + variation)), float(gap.sum())
