"""Answers to sheet 7 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("07_total_variation")


@wrong("periodic_divergence", "backward")
def forward_differences(right, down):
    return np.roll(right, -1, axis=1) - right + np.roll(down, -1, axis=0) - down


@wrong("periodic_divergence", "swapped")
def mixes_up_the_axes(right, down):
    return solution.periodic_divergence(down, right)


@right("periodic_divergence")
def by_negative_indices(right, down):
    height, width = right.shape
    return [[right[r, c] - right[r, c - 1] + down[r, c] - down[r - 1, c] for c in range(width)] for r in range(height)]


@wrong("duality_gap", "wrong sign")
def transposes_without_the_minus(u, p, f, weights):
    return solution.duality_gap(u, -p, f, weights)


@wrong("duality_gap", "clip each one")
def trusts_the_field(u, p, f, weights):
    flow = solution.divergence(p)
    return np.sum((u - f) ** 2) / 2 + weights @ np.abs(np.diff(u)) + f @ flow + flow @ flow / 2


@right("duality_gap")
def as_two_slacks(u, p, f, weights):
    p, d = p.clip(-weights, weights), np.diff(u)
    return np.sum(weights * abs(d) - p * d) + np.sum((u - f - solution.divergence(p)) ** 2) / 2


@delegated("duality_gap")
def asks_for_the_data_term(u, p, f, weights):
    return solution.duality_gap(u, p, f, weights) - np.sum((u - f) ** 2) / 2 + mt.tv.energies(u, f, 0).likelihood


@wrong("color_dual_step", "cube")
def clips_each_channel(p, f, weight, step):
    return solution.color_dual_step(p, f, 1e9, step).clip(-weight, weight)


@wrong("color_dual_step", "goes down")
def descends(p, f, weight, step):
    return solution.color_dual_step(p, f, weight, -step)


@wrong("color_dual_step", "stays where it is")
def normalizes_every_edge(p, f, weight, step):
    moved = solution.color_dual_step(p, f, 1e9, step)
    return weight * moved / np.linalg.norm(moved, axis=1, keepdims=True)


@wrong("denoise_with_edge_weights", "its own weight")
def one_weight_for_all(f, weights):
    return solution.denoise_with_edge_weights(f, np.full_like(weights, weights.sum() / len(f)))


@wrong("denoise_with_edge_weights", "fixed few steps")
def two_hundred_steps(f, weights):
    p = np.zeros(len(weights))
    for _ in range(200):
        p = np.clip(p + np.diff(f + solution.divergence(p)) / 4, -weights, weights)
    return f + solution.divergence(p)


@right("denoise_with_edge_weights")
def one_edge_at_a_time(f, weights):
    u, p = f.tolist(), [0.0] * len(weights)
    for _ in range(1500):
        for i, weight in enumerate(weights.tolist()):
            change = min(max(p[i] + (u[i + 1] - u[i]) / 2, -weight), weight) - p[i]
            p[i], u[i], u[i + 1] = p[i] + change, u[i] + change, u[i + 1] - change
    return u
