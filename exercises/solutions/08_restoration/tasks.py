"""Sheet 8: priors that let a picture break. Solutions."""

import numpy as np


def eliminate_line(d, stiffnesses, costs, temperature):
    energies = np.outer(d**2 / 2, stiffnesses) + costs
    if temperature == 0:
        return energies.min(axis=1)
    return -temperature * np.logaddexp.reduce(-energies / temperature, axis=1)


def count_vertices(lines):
    up, down, left, right = lines[:-1, :-1, 0], lines[1:, :-1, 0], lines[:-1, :-1, 1], lines[:-1, 1:, 1]
    count = np.sum([up, down, left, right], axis=0)
    return np.sum(count == 1), np.sum((count == 2) & (up != down)), np.sum(count == 3), np.sum(count == 4)


def reweighted_step(u, f, weight, scale):
    springs = weight / (1 + (np.diff(u) / scale) ** 2)  # g′(d)/d
    differences = np.diff(np.eye(len(f)), axis=0)
    return np.linalg.solve(np.eye(len(f)) + differences.T * springs @ differences, f)


def misfit(piece):
    x, y = np.arange(len(piece)) - (len(piece) - 1) / 2, piece - piece.mean()
    return (y @ y - (x @ y) ** 2 / (x @ x)) / 2 if len(piece) > 2 else 0.0


def broken_lines(f, line_cost):
    # best[end] is the least cost of f[:end] with a cut after it, and starts[end] is where its last piece begins.
    best, starts = [0.0], [0]
    for end in range(1, len(f) + 1):
        totals = [best[start] + misfit(f[start:end]) + line_cost for start in range(end)]
        best.append(min(totals))
        starts.append(int(np.argmin(totals)))
    cuts, start = np.zeros(len(f) - 1, bool), starts[-1]
    while start > 0:
        cuts[start - 1], start = True, starts[start]
    return cuts
