"""Sheet 7: total variation and its dual. Solutions."""

import numpy as np


def periodic_divergence(right, down):
    return right - np.roll(right, 1, axis=1) + down - np.roll(down, 1, axis=0)


def divergence(p):
    padded = np.zeros((len(p) + 2, *p.shape[1:]))
    padded[1:-1] = p
    return padded[1:] - padded[:-1]


def duality_gap(u, p, f, weights):
    flow = divergence(np.clip(p, -weights, weights))
    energy = np.sum((u - f) ** 2) / 2 + weights @ np.abs(np.diff(u))
    return energy + f @ flow + flow @ flow / 2


def color_dual_step(p, f, weight, step):
    # The least is at v = f + div p, and the gradient of D is the differences of that v.
    moved = p + step * np.diff(f + divergence(p), axis=0)
    return moved * weight / np.maximum(weight, np.linalg.norm(moved, axis=1, keepdims=True))


def denoise_with_edge_weights(f, weights):
    p, u = np.zeros(len(weights)), f
    while duality_gap(u, p, f, weights) > 0.001**2 / 2:
        for _ in range(50):
            p = np.clip(p + 0.49 * np.diff(u), -weights, weights)  # D curves by less than 4, so steps under ½ climb
            u = f + divergence(p)
    return u
