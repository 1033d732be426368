"""Answers to sheet 12 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("12_perturb_and_map")


@wrong("gumbel_max", "subtract it")
def adds_the_noise(costs, temperature, rng):
    return np.argmin(costs + temperature * rng.gumbel(size=costs.shape), axis=1)


@wrong("gumbel_max", "Use Gumbel noise")
def uses_normal_noise(costs, temperature, rng):
    return np.argmin(costs - temperature * rng.normal(size=costs.shape), axis=1)


@wrong("gumbel_max", "temperature seems to be ignored")
def forgets_the_temperature(costs, temperature, rng):
    return solution.gumbel_max(costs, 1, rng)


@wrong("gumbel_max", "noise of its own")
def shares_the_noise_between_rows(costs, temperature, rng):
    return np.argmin(costs - temperature * rng.gumbel(size=costs.shape[1]), axis=1)


@right("gumbel_max")
def races_clocks(costs, temperature, rng):
    return np.argmin(np.log(rng.exponential(size=costs.shape)) + costs / temperature, axis=1).tolist()


@delegated("gumbel_max")
def samples_a_model(costs, temperature, rng):
    return mt.perturb.sample(mt.MRF(costs, [], mt.potts(costs.shape[1])), 1, temperature=temperature, rng=rng).samples[
        0
    ]


@wrong("winning_interval", "keeps pace")
def skips_parallel_rivals(features, y, w, direction):
    crossing = (features[y] - features) @ direction != 0
    return solution.winning_interval(np.vstack([features[y], features[crossing]]), 0, w, direction)


@wrong("winning_interval", "beat every rival")
def lets_the_lowest_score_win(features, y, w, direction):
    return solution.winning_interval(-features, y, w, direction)


@right("winning_interval")
def narrows_rival_by_rival(features, y, w, direction):
    low, high = -np.inf, np.inf
    for row in features - features[y]:
        lead, gain = row @ w, row @ direction
        if gain > 0:
            high = min(high, -lead / gain)
        elif gain < 0:
            low = max(low, -lead / gain)
        elif lead > 0:
            return None
    return [low, high] if low <= high else None


@wrong("log_z_bound", "Euler's constant")
def leaves_the_mean_in(model, uniforms, temperature):
    return solution.log_z_bound(model.replace(unary=model.unary - temperature * np.euler_gamma), uniforms, temperature)


@wrong("log_z_bound", "smaller by √n")
def reports_the_spread(model, uniforms, temperature):
    mean, error = solution.log_z_bound(model, uniforms, temperature)
    return mean, error * np.sqrt(len(uniforms))


@wrong("log_z_bound", "temperature seems to be ignored")
def stays_at_one(model, uniforms, temperature):
    return solution.log_z_bound(model, uniforms, 1)


@right("log_z_bound")
def scales_the_model(model, uniforms, temperature):
    cooled = model.replace(unary=model.unary / temperature, weights=model.weights / temperature)
    values = -solution.minima(cooled, -np.log(-np.log(uniforms))) - model.n_nodes * np.euler_gamma
    return [values.mean(), np.sqrt(values.var() / (len(values) - 1))]


def parts(model, nodes, noise):
    """(clampings, samples), clamping by hand."""
    noise[:, nodes] = 0
    rows = []
    for labels in np.ndindex(*[2] * len(nodes)):
        unary = model.unary.copy()
        unary[nodes, [1 - a for a in labels]] = np.inf
        rows.append(-solution.minima(model.replace(unary=unary), noise))
    return np.array(rows)


@wrong("clamped_bound", "not only the best")
def keeps_the_best_part(model, nodes, noise):
    return parts(model, nodes, noise).mean(axis=1).max()


@wrong("clamped_bound", "Average over the samples first")
def sums_inside_each_sample(model, nodes, noise):
    return np.logaddexp.reduce(parts(model, nodes, noise)).mean()


@wrong("clamped_bound", "log domain")
def leaves_the_log_domain(model, nodes, noise):
    return np.log(np.exp(parts(model, nodes, noise).mean(axis=1)).sum())


@right("clamped_bound")
def shifts_by_the_largest(model, nodes, noise):
    bounds = parts(model, nodes, noise).mean(axis=1)
    return bounds.max() + np.log(np.exp(bounds - bounds.max()).sum())
