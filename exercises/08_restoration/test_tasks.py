"""The checks of sheet 8. `pytest` runs them all, and `pytest -k broken_lines` those of one task."""

import functools
import itertools

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "eliminate_line": {"points": 1},
    "count_vertices": {"points": 2},
    "reweighted_step": {"points": 3},
    "broken_lines": {"points": 4},
}
tasks = student_tasks(__file__)


def free_energies(d, stiffnesses, costs, temperature):
    """−T·log Z of a model whose only node is the line."""
    models = [mt.MRF([stiffnesses * x * x / 2 + costs], [], mt.potts(len(costs))) for x in d]
    return np.array([-temperature * mt.exact.distribution(m, temperature=temperature).log_z for m in models])


def test_eliminate_line():
    rng = seeded()
    d, stiffnesses, costs = np.linspace(-4, 3, 7), np.array([4, 1, 0]), np.array([0, 1, 3]) + rng.uniform(0, 0.3, 3)
    for temperature in 0.6, 2.0:
        wanted = free_energies(d, stiffnesses, costs, temperature)
        mistakes = {
            "Above T = 0 the states are summed, not just the best one taken.": free_energies(
                d, stiffnesses, costs, 1e-12
            ),
            "The factor T in front of the logarithm seems to be missing.": wanted / temperature,
            "The ½ seems to be missing.": free_energies(d, 2 * stiffnesses, costs, temperature),
        }
        expect(tasks.eliminate_line(d, stiffnesses, costs, temperature), wanted, mistakes)


def test_eliminate_line_in_the_cold():
    case = np.linspace(-4, 3, 7), np.array([4.0, 0.0]), seeded().uniform(1, 2) * np.array([0.5, 2])
    hint = "exp seems to underflow: measure the energies at each d from the lowest."
    expect(tasks.eliminate_line(*case, 1e-4), free_energies(*case, 1e-4), hint=hint)
    expect(tasks.eliminate_line(*case, 0.0), free_energies(*case, 1e-12), hint="At T = 0, take the least energy.")


def shapes_by_their_price(lines):
    blank = np.zeros(lines.shape[:2])
    model = mt.restoration.LineProcess(blank, 1, [[0]], 0, noise=1)
    costs = [model.replace(**{shape: 1}).vertex_costs for shape in ("ending", "corner", "junction", "crossing")]
    vertices = [lines[r : r + 2, c : c + 2].astype(int) for r, c in np.ndindex(len(lines) - 1, lines.shape[1] - 1)]
    return np.array([sum(table[*block[:, 0, 0], *block[0, :, 1]] for block in vertices) for table in costs])


def test_count_vertices():
    rng = seeded()
    for shape in (12, 9), (7, 14), (2, 2), (1, 5):
        lines = rng.random((*shape, 2)) < 0.5
        wanted, got = shapes_by_their_price(lines), tasks.count_vertices(lines)
        if np.shape(got) == (4,) and np.array_equal(np.delete(got, 1), np.delete(wanted, 1)):
            assert got[1] <= wanted[1], "Two lines in a row make a straight edge, not a corner."
        mistakes = {"The two kinds of line seem to be swapped.": shapes_by_their_price(lines[..., ::-1])}
        hint = "Count the lines at each of the (H − 1)·(W − 1) inner vertices. (Adding booleans in NumPy gives `or`.)"
        expect(got, wanted, mistakes, hint=hint)


def test_reweighted_step():
    rng = seeded()
    for n in 9, 4, 1:
        (u, f), weight, scale = rng.normal(size=(2, n)), rng.uniform(2, 4), rng.uniform(0.3, 0.7)
        got = tasks.reweighted_step(u, f, weight, scale)
        assert np.shape(got) == (n,), f"Return a signal like f.\nExpected the shape {(n,)}, got {np.shape(got)}"
        # At the minimum, each spring's tension balances the data's pull on all the samples to its left.
        tensions, stretches = np.cumsum(got - f), np.diff(got)
        assert abs(tensions[-1]) < 1e-8, "The springs do not balance the data: solve the whole linear system at once."
        if n > 1:
            mistakes = {
                "The springs come from the differences of u, not of f.": springs(f, weight, scale) * stretches,
                "The springs seem to be twice too stiff: ½·b·d² has the slope b·d.": 2
                * springs(u, weight, scale)
                * stretches,
            }
            hint = "These are the tensions of your springs. Each b·d should be g′(d) at the current difference."
            expect(tensions[:-1], springs(u, weight, scale) * stretches, mistakes, hint=hint, tol=1e-6)


def springs(u, weight, scale):
    """g′(d)/d, with the derivative by a tiny imaginary step."""
    d = np.diff(u)
    return (weight * scale**2 / 2 * np.log(1 + (d + 1e-20j) ** 2 / scale**2)).imag / 1e-20 / d


def test_reweighted_step_from_a_flat_signal():
    f = seeded().normal(size=2)
    wanted = f.mean() + (f - f.mean()) / (1 + 2 * 3.0)
    expect(tasks.reweighted_step(np.zeros(2), f, 3.0, 0.5), wanted, hint="At d = 0, cancel the d in g′(d)/d first.")


def pricing(f, line_cost):
    """A function that gives the total cost of some cuts."""

    @functools.cache
    def piece(start, end):
        return np.polyfit(np.arange(start, end), f[start:end], 1, full=True)[1].sum() / 2 if end - start > 2 else 0

    def total(cuts):
        ends = [0, *(i + 1 for i, cut in enumerate(cuts) if cut), len(f)]
        return sum(itertools.starmap(piece, itertools.pairwise(ends))) + line_cost * (len(ends) - 2)

    return total


def expect_no_worse(f, line_cost, rivals, hint):
    __tracebackhide__ = True
    cuts, total = tasks.broken_lines(f, line_cost), pricing(f, line_cost)
    assert np.shape(cuts) == (len(f) - 1,), f"Return one boolean for each of the n − 1 gaps.\nGot {cuts}"
    best = min(rivals, key=total)
    found = f"Cuts at {np.flatnonzero(cuts)} cost {total(cuts):.4f}, but at {np.flatnonzero(best)} {total(best):.4f}"
    assert total(cuts) <= total(best) + 1e-8, f"{hint}\n{found}"


def test_broken_lines_of_a_ramp():
    f = seeded().uniform(2, 3) * np.arange(6.0)
    expect_no_worse(f, 0.1, [[False] * 5], "A slope is free: each piece gets a line, not a constant.")


def test_broken_lines_against_every_setting():
    rng = seeded()
    hint = "Other cuts cost less. Is the ½ there, and does every start of the last piece get tried?"
    for n in [1, 2, 3] + [9] * 20:
        expect_no_worse(rng.normal(size=n), rng.uniform(0.2, 1), itertools.product([False, True], repeat=n - 1), hint)


def test_broken_lines_of_a_long_signal():
    rng = seeded()
    f = np.concatenate([rng.normal() * np.arange(10) + 20 * (-1) ** k for k in range(4)]) + 0.1 * rng.normal(size=40)
    expect_no_worse(f, 0.5, [np.arange(1, 40) % 10 == 0], "Four straight pieces fit this signal better.")
