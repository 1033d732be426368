"""Sheet 12: sampling with an optimizer. Solutions."""

import itertools

import numpy as np

import mrfteach as mt


def gumbel_max(costs, temperature, rng):
    return np.argmin(costs - temperature * rng.gumbel(size=costs.shape), axis=1)


def winning_interval(features, y, w, direction):
    # Each rival asks for margin + t·slope ≥ 0.
    margins, slopes = (features[y] - features) @ w, (features[y] - features) @ direction
    low = np.max(-margins[slopes > 0] / slopes[slopes > 0], initial=-np.inf)
    high = np.min(-margins[slopes < 0] / slopes[slopes < 0], initial=np.inf)
    return None if low > high or np.any(margins[slopes == 0] < 0) else (low, high)


def minima(model, noise):
    return np.array([mt.labeling.graph_cut(model.replace(unary=model.unary - each)).energy for each in noise])


def log_z_bound(model, uniforms, temperature):
    noise = -np.log(-np.log(uniforms)) - np.euler_gamma
    values = -minima(model, temperature * noise) / temperature
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def clamped_bound(model, nodes, noise):
    noise = noise.copy()
    noise[:, nodes] = 0
    clamped = (model.condition(dict(zip(nodes, c))) for c in itertools.product([0, 1], repeat=len(nodes)))
    return np.logaddexp.reduce([-minima(each, noise).mean() for each in clamped])
