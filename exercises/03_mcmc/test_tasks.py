"""The checks of sheet 3. `pytest` runs them all, and `pytest -k net_flows` those of one task."""

import statistics

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, expect_law, seeded, student_tasks

TASKS = {
    "net_flows": {"points": 1},
    "batch_means_time": {"points": 2},
    "graph_walk_step": {"points": 3},
    "sample_from_the_past": {"points": 4},
}
tasks = student_tasks(__file__)


def imbalance(matrix, weights):
    flows = mt.mcmc.Kernel(matrix).flows(weights / weights.sum())
    return flows - flows.T


def test_net_flows():
    rng = seeded()
    for size in 4, 2, 7:
        matrix, weights = rng.dirichlet(np.ones(size), size), rng.uniform(1, 5, size)
        wanted, by_columns = imbalance(matrix, weights), matrix * weights / weights.sum()
        mistakes = {
            "The weights seem not to be normalized: P sums to 1.": wanted * weights.sum(),
            "The weights seem to be ignored.": matrix - matrix.T,
            "A flow is weighted by the state that it leaves, which is the row.": by_columns - by_columns.T,
        }
        expect(tasks.net_flows(matrix, weights), wanted, mistakes)


def spread_ratio(runs, variance=statistics.variance):
    values = [value for run in runs for value in run]
    return variance([statistics.fmean(run) for run in runs]) / variance(values)


def test_batch_means_time():
    rng = seeded()
    for batches, length, extra in (6, 20, 0), (5, 13, 4), (2, 30, 1):
        draws = np.convolve(rng.normal(size=batches * length + extra + 7), np.ones(8), "valid")
        runs, early = np.split(draws[extra:], batches), np.split(draws[: batches * length], batches)
        mistakes = {
            "The ratio of the variances must be multiplied by the length of a batch.": spread_ratio(runs),
            "Multiply by the length of a batch, not by their number.": batches * spread_ratio(runs),
            "Use sample variances: ddof=1.": length * spread_ratio(runs, statistics.pvariance),
            "Drop the draws that are left over from the start, not the end.": length * spread_ratio(early),
            "A batch holds successive draws: check the order of reshape's axes.": length
            * spread_ratio([draws[extra + first :: batches] for first in range(batches)]),
        }
        expect(tasks.batch_means_time(draws, batches), length * spread_ratio(runs), mistakes)


NEIGHBORS = [[1, 2, 3, 4], [0], [0, 3], [0, 2], [0]]
DEGREES = np.array([len(states) for states in NEIGHBORS])
PROPOSAL = np.array([np.isin(range(5), states) for states in NEIGHBORS]) / DEGREES[:, None]


def row(start, target):
    return mt.mcmc.hastings_kernel(target, PROPOSAL).matrix[start]


def walk_from(start, energies, temperature, rng):
    return [tasks.graph_walk_step(start, NEIGHBORS, energies, temperature, rng) for _ in range(1500)]


def test_graph_walk_step():
    rng, temperature = seeded(), 0.5
    energies = np.array([0, 0.8, 0.2, 0.4, 1.75]) + rng.uniform(-0.02, 0.02, 5)
    target = np.exp(-energies / temperature)
    for start in 0, 2, 3:
        wanted = row(start, target)
        mistakes = {
            "The proposal is not symmetric: the ratio q(y, x)/q(x, y) seems to be missing.": row(
                start, target * DEGREES
            ),
            "The ratio q(y, x)/q(x, y) seems to be upside down.": row(start, target * DEGREES**2),
            "The temperature seems to be ignored.": row(start, target**temperature),
            "A rejected proposal is a step too: stay, and do not try again.": wanted * (np.arange(5) != start),
        }
        hint = "Accept with the chance min(1, P(y)·q(y, x) / (P(x)·q(x, y))). T divides the energies, and nothing else."
        expect_law(walk_from(start, energies, temperature, rng), wanted, mistakes, hint=hint)


def test_graph_walk_step_at_large_energies():
    energies = np.array([0, np.inf, -1, 2, 1.5])
    hint = "exp(−E/T) underflows here: take the difference of the energies first. A forbidden state is never accepted."
    expect_law(walk_from(0, energies + 5000, 1.0, seeded()), row(0, np.exp(-energies)), hint=hint)


def expect_stationary_draws(maps, chances, hint, mistakes=None):
    """The chain applies one of `maps`, each a list of where the states go, with the given chances."""
    __tracebackhide__ = True
    rng, size, thresholds = seeded(), len(maps[0]), np.cumsum(chances)[:-1].tolist()

    def update(state, u):
        return maps[sum(u >= threshold for threshold in thresholds)][state]

    matrix = sum(chance * np.eye(size)[images] for images, chance in zip(maps, chances))
    draws = [tasks.sample_from_the_past(update, size, rng) for _ in range(1200)]
    expect_law(draws, np.linalg.matrix_power(matrix, 1024)[0], mistakes, hint=hint)


def test_sample_from_the_past():
    mistakes = {"This is where the chains first meet. Go back into the past, and return the state at time 0.": [1, 0]}
    hint = "When you go further back, keep the numbers of the times already visited: new numbers come before them."
    expect_stationary_draws([[0, 0], [1, 0]], [0.5, 0.5], hint, mistakes)


def test_sample_from_the_past_without_an_order():
    hint = "The first and the last state may meet before the others do: follow a chain from every state."
    expect_stationary_draws([[0, 1, 0], [1, 2, 1], [0, 0, 2]], [0.2, 0.6, 0.2], hint)


def test_sample_from_the_past_of_a_slow_chain():
    rng = seeded()

    def creep(state, u):
        return min(state + int(u < 0.002), 2)

    ends = [tasks.sample_from_the_past(creep, 3, rng) for _ in range(5)]
    expect(ends, [2] * 5, hint="No fixed number of steps is enough: go back until the chains agree.")
