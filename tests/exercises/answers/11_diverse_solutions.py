"""Answers to sheet 11 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("11_diverse_solutions")


@wrong("runner_up", "best energy")
def second_entry_overall(max_marginals):
    return np.sort(max_marginals, axis=None)[1]


@wrong("runner_up", "tie")
def next_distinct_value(max_marginals):
    return max_marginals[max_marginals > max_marginals.min() + 1e-9].min()


@right("runner_up")
def skips_one_entry_a_node(max_marginals):
    return sorted(max_marginals.flat)[len(max_marginals)]


@wrong("cone_transform", "cap seems to be ignored")
def never_breaks(costs, slope, cap):
    return solution.cone_transform(costs, slope, np.inf)


def sweep_right(costs, slope, cap):
    ramp = slope * np.arange(len(costs))
    return np.minimum(np.minimum.accumulate(costs - ramp) + ramp, costs.min() + cap)


@wrong("cone_transform", "right only")
def one_pass(costs, slope, cap):
    return sweep_right(costs, slope, cap)


@wrong("cone_transform", "not the message")
def caps_the_message(costs, slope, cap):
    return np.minimum(solution.cone_transform(costs, slope, np.inf), cap)


@right("cone_transform")
def running_minima(costs, slope, cap):
    return np.minimum(sweep_right(costs, slope, cap), sweep_right(costs[::-1], slope, cap)[::-1])


@wrong("angle_mode", "one step")
def stops_at_once(angles, start, bandwidth):
    differences = (angles - start + 180) % 360 - 180
    return (start + differences[abs(differences) <= bandwidth].mean()) % 360


def climb(angles, start, bandwidth):
    for _ in range(100):
        start = angles[abs(angles - start) <= bandwidth].mean()
    return start


@wrong("angle_mode", "either side of 0")
def on_a_line(angles, start, bandwidth):
    return climb(angles, start, bandwidth)


@wrong("angle_mode", "brought back")
def leaves_the_range(angles, start, bandwidth):
    return climb(np.r_[angles - 360, angles, angles + 360], start, bandwidth)


@right("angle_mode")
def unrolls_the_circle(angles, start, bandwidth):
    return climb(np.r_[angles - 360, angles, angles + 360], start, bandwidth) % 360


@delegated("angle_mode")
def calls_mean_shift(angles, start, bandwidth):
    unrolled = np.r_[angles - 360, angles, angles + 360]
    return mt.modes.mean_shift(unrolled, bandwidth, starts=[start], tol=1e-11, backend="reference").modes[0] % 360


def by_count(unary, pairwise, labels):
    """{(last label, changes): (energy, labeling)}, the best of each."""
    paths = {(a, int(a != labels[0])): (cost, [a]) for a, cost in enumerate(unary[0])}
    for costs, label in zip(unary[1:], labels[1:]):
        longer = {}
        for (a, changes), (energy, x) in paths.items():
            for b, cost in enumerate(costs):
                key, path = (b, changes + int(b != label)), (energy + pairwise[a, b] + cost, [*x, b])
                longer[key] = min(longer.get(key, path), path)
        paths = longer
    return paths


@right("best_apart")
def keeps_whole_paths(unary, pairwise, labels, distance):
    return min(path for (_, changes), path in by_count(unary, pairwise, labels).items() if changes >= distance)[1]


@wrong("best_apart", "More than")
def exactly_so_far(unary, pairwise, labels, distance):
    return min(path for (_, changes), path in by_count(unary, pairwise, labels).items() if changes == distance)[1]


@wrong("best_apart", "Too few")
def off_by_one(unary, pairwise, labels, distance):
    return solution.best_apart(unary, pairwise, labels, max(distance - 1, 0))


@wrong("best_apart", "lower energy")
def raises_a_penalty(unary, pairwise, labels, distance):
    for penalty in 0, *np.geomspace(0.05, 100, 12):
        x = solution.best_apart(unary + penalty * np.eye(unary.shape[1])[labels], pairwise, labels, 0)
        if np.sum(x != labels) >= distance:
            return x
