"""The spectrum of random-site Gibbs without its matrix.

A vector over all states is an array with one axis for each site. `terms[i]` lists the parts of E/T that involve
site i, each an array that broadcasts to that shape.
"""

from collections.abc import Iterator

import numpy as np

from ..._runtime.checks import Floats


def root_conditional(terms: list[Floats], i: int) -> Floats:
    """r_i(x) = √P(x_i | the other sites). It is 0 where the other sites forbid every label."""
    energy = np.asarray(sum(terms))
    lowest = np.nan_to_num(energy.min(axis=i, keepdims=True))
    weights = np.exp(lowest - energy)
    return np.sqrt(weights / np.maximum(weights.sum(axis=i, keepdims=True), 1))


def apply_generator(roots: list[Floats], v: Floats) -> Floats:
    """L v = Σ_i (v − Q_i v), where Q_i v = r_i · Σ_(x_i) r_i v is the symmetric form of redrawing site i."""
    return np.asarray(sum(v - r * np.sum(r * v, axis=i, keepdims=True) for i, r in enumerate(roots)))


def lanczos(terms: list[list[Floats]], root: Floats, v: Floats) -> Iterator[tuple[float, float]]:
    """Yield α and β of L v_m = β_(m−1) v_(m−1) + α_m v_m + β_m v_(m+1), from a unit vector v orthogonal to √P.

    They are the diagonals of a small tridiagonal matrix, whose lowest eigenvalue falls to L's lowest after the 0
    that belongs to `root` = √P.
    """
    roots = [root_conditional(terms[i], i) for i in range(v.ndim)]
    previous, beta = np.zeros_like(v), 0.0
    while True:
        w = apply_generator(roots, v) - beta * previous
        alpha = float(np.vdot(w, v))
        w -= alpha * v
        w -= np.vdot(w, root) * root  # rounding would let √P back in
        beta = float(np.linalg.norm(w))
        yield alpha, beta
        previous, v = v, w / beta
