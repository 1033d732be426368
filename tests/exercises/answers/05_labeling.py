"""Answers to sheet 5 that students might give."""

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("05_labeling")


def squared_steps(image):
    return [(np.diff(image, axis=axis) ** 2).sum(axis=-1) for axis in (1, 0)]


def pooled_weights(steps):
    return [np.exp(-0.5 * d / np.concatenate(steps, axis=None).mean()) for d in steps]


@wrong("adaptive_weights", "its own mean")
def a_mean_for_each_direction(image):
    return [np.exp(-0.5 * d / d.mean()) for d in squared_steps(image)]


@wrong("adaptive_weights", "wraps round")
def subtracts_bytes(image):
    return pooled_weights(squared_steps(image))


@wrong("adaptive_weights", "constant picture")
def divides_by_zero(image):
    with np.errstate(invalid="ignore"):
        return pooled_weights(squared_steps(1.0 * image))


@right("adaptive_weights")
def adds_a_tiny_number(image):
    steps = squared_steps(image / 255)
    return [np.exp(-d / (2 * np.concatenate(steps, axis=None).mean() + 1e-30)) for d in steps]


@wrong("schedule", "Metropolis")
def forgets_to_normalize(sweeps, barrier, first, last):
    return np.geomspace(-barrier / np.log(first), -barrier / np.log(last), sweeps)


@wrong("schedule", "should be fixed")
def cools_linearly(sweeps, barrier, first, last):
    return np.linspace(*solution.schedule(2, barrier, first, last), sweeps)


@wrong("schedule", "last temperature")
def stops_one_short(sweeps, barrier, first, last):
    return solution.schedule(sweeps + 1, barrier, first, last)[:-1]


@wrong("steepest_icm", "too early")
def makes_one_change(model, labels):
    fields = np.array(
        [model.node_costs[i] + sum(t[:, labels[j]] for j, t in model.bonds(i)) for i in range(len(labels))]
    )
    i = (fields[np.arange(len(labels)), labels] - fields.min(axis=1)).argmax()
    labels[i] = fields[i].argmin()
    return labels


@wrong("steepest_icm", "not the steepest")
def takes_the_nodes_in_order(model, labels):
    for i in list(range(len(labels))) * 20:
        labels[i] = np.argmin(model.node_costs[i] + sum(table[:, labels[j]] for j, table in model.bonds(i)))
    return labels


@wrong("steepest_icm", "table's rows")
def transposes_the_tables(model, labels):
    return solution.steepest_icm(model.replace(pairwise=model.pairwise.mT), labels)


@delegated("steepest_icm")
def calls_icm(model, labels):
    return mt.labeling.icm(model, init=labels).labels


@wrong("best_row", "no other rows")
def is_greedy(model, labels, row):
    x = [model.unary[row, 0].argmin()]
    for c in range(1, model.shape[1]):
        x.append(np.argmin(model.unary[row, c] + model.weights[row, c - 1, 0] * model.pairwise[x[-1]]))
    return x


@wrong("best_row", "above and below")
def ignores_the_other_rows(model, labels, row):
    return solution.best_row(model.replace(weights=model.weights * [1, 0]), labels, row)


@wrong("best_row", "no row above")
def takes_row_minus_one(model, labels, row):
    unary = model.unary.copy()
    if row == 0 and len(labels) > 1:
        unary[0] += model.weights[-1, :, 1, None] * model.pairwise[labels[-1]]
    return solution.best_row(model.replace(unary=unary), labels, row)
