"""Answers to sheet 8 that students might give."""

import functools

import numpy as np

import mrfteach as mt
from tests.exercises.catalog import delegated, right, solution_of, wrong

solution = solution_of("08_restoration")


@wrong("eliminate_line", "states are summed")
def always_minimizes(d, stiffnesses, costs, temperature):
    return solution.eliminate_line(d, stiffnesses, costs, 0)


@wrong("eliminate_line", "underflow")
def as_the_formula_stands(d, stiffnesses, costs, temperature):
    return -temperature * np.log(np.exp(-(np.outer(d**2 / 2, stiffnesses) + costs) / temperature).sum(axis=1))


@wrong("count_vertices", "straight edge")
def any_two_make_a_corner(lines):
    count = np.sum([lines[:-1, :-1, 0], lines[1:, :-1, 0], lines[:-1, :-1, 1], lines[:-1, 1:, 1]], axis=0)
    return [np.sum(count == arms) for arms in (1, 2, 3, 4)]


@wrong("count_vertices", "swapped")
def mixes_up_the_kinds(lines):
    return solution.count_vertices(lines[..., ::-1])


@wrong("count_vertices", "inner vertices")
def counts_the_border_too(lines):
    return solution.count_vertices(np.pad(lines, [(1, 1), (1, 1), (0, 0)]))


@delegated("count_vertices")
def reads_the_energy(lines):
    blank = np.zeros(lines.shape[:2])
    model = mt.restoration.LineProcess(blank, 1, [[0]], 0, noise=1)
    return [model.replace(**{shape: 1}).energy(blank, lines) for shape in ("ending", "corner", "junction", "crossing")]


@wrong("reweighted_step", "not of f")
def weighs_by_the_data(u, f, weight, scale):
    return solution.reweighted_step(f, f, weight, scale)


@wrong("reweighted_step", "twice too stiff")
def drops_the_half(u, f, weight, scale):
    return solution.reweighted_step(u, f, 2 * weight, scale)


@wrong("broken_lines", "slope is free")
def cuts_at_large_differences(f, line_cost):
    return np.diff(f) ** 2 / 2 > line_cost


@wrong("broken_lines", "Other cuts cost less")
def forgets_the_half(f, line_cost):
    return solution.broken_lines(f, line_cost / 2)


@wrong("broken_lines", "Other cuts cost less")
def grows_each_piece_greedily(f, line_cost):
    cuts, start = np.zeros(len(f) - 1, bool), 0
    for end in range(2, len(f) + 1):
        if solution.misfit(f[start:end]) > line_cost:
            cuts[end - 2], start = True, end - 1
    return cuts


@right("broken_lines")
def by_recursion(f, line_cost):
    @functools.cache
    def best(start):
        options = [(solution.misfit(f[start:]), ())]
        for cut in range(start + 1, len(f)):
            options.append((solution.misfit(f[start:cut]) + line_cost + best(cut)[0], (cut, *best(cut)[1])))
        return min(options)

    return [i in best(0)[1] for i in range(1, len(f))]
