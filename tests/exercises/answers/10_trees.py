"""Answers to sheet 10 that students might give."""

import functools

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("10_trees")


@wrong("message_to_first", "wrong way round")
def sums_over_rows(costs, table, temperature):
    return solution.message_to_first(costs, table.T, temperature)


@wrong("message_to_first", "belong to the sender")
def uses_the_receivers_costs(costs, table, temperature):
    return costs + solution.message_to_first(0 * costs, table, temperature)


@wrong("message_to_first", "row's own lowest")
def one_shift_for_all_rows(costs, table, temperature):
    lowest = (table + costs).min()
    return lowest - temperature * np.log(np.exp((lowest - table - costs) / temperature).sum(axis=1))


@right("message_to_first")
def by_logaddexp(costs, table, temperature):
    return [-temperature * np.logaddexp.reduce(-(row + costs) / temperature) for row in table]


def walk(start, rows, rng):
    """`rows` has, for each step, a table of weights [state before, state after]."""
    path = [start]
    for table in rows:
        path.append(rng.choice(len(table), p=table[path[-1]] / table[path[-1]].sum()))
    return path


@wrong("sample_bridge", "pasted on")
def ignores_the_end(transition, start, end, steps, rng):
    return [*walk(start, [transition] * (steps - 1), rng), end]


@wrong("sample_bridge", "drawn apart")
def draws_from_the_marginals(transition, start, end, steps, rng):
    power = functools.partial(np.linalg.matrix_power, transition)
    laws = (power(t)[start] * power(steps - t)[:, end] for t in range(steps + 1))
    return [rng.choice(len(law), p=law / law.sum()) for law in laws]


@wrong("sample_bridge", "steps that are left")
def looks_ahead_at_the_last_moment(transition, start, end, steps, rng):
    return [*walk(start, [transition] * (steps - 2) + [transition * transition[:, end]], rng)[:steps], end]


@right("sample_bridge")
def filters_forward_and_samples_backward(transition, start, end, steps, rng):
    reached = (np.linalg.matrix_power(transition, t)[start] for t in reversed(range(steps)))
    return walk(end, [transition.T * law for law in reached], rng)[::-1]


@wrong("best_with_few_changes", "One change too few")
def counts_runs(unary, changes):
    return solution.best_with_few_changes(unary, max(changes - 1, 0))


@wrong("best_with_few_changes", "changes too often")
def allows_one_more(unary, changes):
    return solution.best_with_few_changes(unary, changes + 1)


@wrong("best_with_few_changes", "each number of changes")
def spends_the_changes_first(unary, changes):
    labels = unary.argmin(axis=1)
    late = np.flatnonzero(np.diff(labels))[changes:]
    if len(late):
        labels[late[0] :] = labels[late[0]]
    return labels


@right("best_with_few_changes")
def keeps_whole_paths(unary, changes):
    paths = {(a, 0): (cost, [a]) for a, cost in enumerate(unary[0])}
    for costs in unary[1:].tolist():
        longer = {}
        for (a, used), (so_far, path) in paths.items():
            for b, cost in enumerate(costs):
                key = b, used + (a != b)
                if key[1] <= changes and (key not in longer or so_far + cost < longer[key][0]):
                    longer[key] = so_far + cost, [*path, b]
        paths = longer
    return min(paths.values())[1]


@delegated("best_with_few_changes")
def raises_the_price(unary, changes):
    tries = (mt.trees.max_product(mt.chain(unary, mt.potts(unary.shape[1]), 2.0**n)).labels for n in range(-9, 20))
    return next(labels for labels in tries if np.count_nonzero(np.diff(labels)) <= changes)


def clamped(unary, table, a):
    """The ring as a chain from node 0 to a copy of it, both held at label a."""
    held = np.where(np.arange(len(table)) == a, 0, np.inf)
    return mt.trees.sum_product(mt.chain([unary[0] + held, *unary[1:], held], table))


@wrong("ring_marginals", "closes the ring")
def opens_the_ring(unary, table):
    return mt.trees.sum_product(mt.chain(unary, table)).marginals


@wrong("ring_marginals", "weigh each by its Z")
def averages_the_chains(unary, table):
    return np.mean([clamped(unary, table, a).marginals[:-1] for a in range(len(table))], axis=0)


@wrong("ring_marginals", "compare the logarithms")
def weighs_by_z_itself(unary, table):
    results = [clamped(unary, table, a) for a in range(len(table))]
    total = sum(np.exp(result.log_z) * result.marginals[:-1] for result in results)
    return total / total.sum(axis=1, keepdims=True)


@right("ring_marginals")
def by_transfer_matrices(unary, table):
    steps = np.exp(-unary[:, :, None] - table)
    before, after = [np.eye(len(table))], [np.eye(len(table))]
    for first, last in zip(steps, steps[::-1]):
        before.append(before[-1] @ first / before[-1].max() / first.max())
        after.append(last @ after[-1] / after[-1].max() / last.max())
    weights = np.einsum("iab,iba->ia", after[:0:-1], before[:-1])
    return weights / weights.sum(axis=1, keepdims=True)


@delegated("ring_marginals")
def eliminates(unary, table):
    return mt.exact.infer(mt.MRF(unary, [(i, (i + 1) % len(unary)) for i in range(len(unary))], table)).marginals
