"""The checks of sheet 4. `pytest` runs them all, and `pytest -k symmetrize` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "symmetrize": {"points": 1},
    "swap_kernel": {"points": 2, "allows": ["model.energy", "mt.exact.distribution"]},
    "steps_needed": {"points": 3},
    "bottleneck": {"points": 4},
}
tasks = student_tasks(__file__)


def random_flows(rng, size, spread=1.0):
    flows = np.exp(spread * rng.normal(size=(size, size)))
    return flows + flows.T


def chain_of(flows):
    totals = flows.sum(axis=1)
    return mt.mcmc.Kernel(flows / totals[:, None], stationary=totals / totals.sum())


def test_symmetrize():
    rng = seeded()
    for size in 4, 2, 7:
        flows = random_flows(rng, size)
        kernel = chain_of(flows)
        mistakes = {
            "This is K itself, which is not symmetric.": kernel.matrix,
            "Averaging K with its transpose changes the eigenvalues.": (kernel.matrix + kernel.matrix.T) / 2,
            "The square roots seem to be on the wrong sides.": kernel.matrix**2 / kernel.symmetric(),
            "The square roots seem to be missing.": kernel.matrix.T,
        }
        expect(tasks.symmetrize(flows), kernel.symmetric(), mistakes, hint="A row of the flows sums to P(x).")


def exchanging(model, temperature):
    law = mt.exact.distribution(model, temperature=temperature)
    numbers = np.arange(len(law.states)).reshape((model.n_labels,) * model.n_nodes)
    proposal = np.mean([np.eye(numbers.size)[numbers.swapaxes(i, j).ravel()] for i, j in model.edges], axis=0)
    return mt.mcmc.hastings_kernel(law.probabilities, proposal).matrix


def test_swap_kernel():
    rng = seeded()
    for labels, edges in (2, [(0, 1), (2, 1), (2, 3)]), (3, [(0, 1), (1, 2), (2, 0), (3, 1), (1, 0)]):
        model = mt.MRF(rng.normal(size=(4, labels)), edges, rng.normal(size=(labels, labels)))
        got, wanted = tasks.swap_kernel(model, 1.7), exchanging(model, 1.7)
        if np.shape(got) == wanted.shape and not np.allclose(got, wanted.T):
            hint = "Each row must sum to 1: a rejected exchange stays put, and several edges may lead to one state."
            expect(np.sum(got, axis=1), np.ones(len(wanted)), hint=hint)
        mistakes = {
            "The temperature seems to be ignored.": exchanging(model, 1),
            "The sign of ΔE seems to be reversed.": exchanging(model.replace(unary=-model.unary, weights=-1), 1.7),
            "An exchange changes the pairwise costs too.": exchanging(model.replace(weights=0), 1.7),
        }
        expect(got, wanted, mistakes, hint="Each edge adds min(1, exp(−ΔE/T)) over the number of edges to an entry.")


def expect_steps(flows, start, epsilon, hint):
    __tracebackhide__ = True
    kernel = chain_of(flows)
    steps = tasks.steps_needed(kernel.matrix, kernel.stationary, start, epsilon)
    assert steps is not None, "The answer is None: is a `return` missing?"
    assert steps >= 0 and steps % 1 == 0, f"The answer must be a whole number, 0 or more.\nGot {steps}"

    def bound(t):
        return np.sqrt(1 / kernel.stationary[start] - 1) / 2 * abs(kernel.eigenvalues()[1]) ** t

    slack = 1e-4 * epsilon  # for rounding in an eigenvalue very near 1
    detail = f"After your {steps} steps the bound is {bound(steps):.4g}, for ε = {epsilon:.4g}"
    if bound(steps) > epsilon + slack >= bound(steps + 1):
        hint = "This is one step too few: round up."
    assert bound(steps) <= epsilon + slack, f"{hint}\n{detail}"
    assert steps == 0 or bound(steps - 1) > epsilon - slack, f"Fewer steps are enough. {hint}\n{detail}"


def test_steps_needed():
    rng = seeded()
    for start in range(5):
        flows = random_flows(rng, 5) + np.diag(rng.permutation([20, 50, 100, 400, 2000]))
        hint = "Take the eigenvalues of Q, or use a general solver: eigvalsh is wrong on K, which is not symmetric."
        expect_steps(flows, start, 10 ** rng.uniform(-6, -2), hint)


def test_steps_needed_by_a_chain_that_nearly_alternates():
    across = np.add.outer(range(6), range(6)) % 2
    hint = "An eigenvalue near −1 decays as slowly as one near +1: order them by size."
    expect_steps(random_flows(seeded(), 6, 0.3) * (across + 0.02), 2, 0.01, hint)


def test_steps_needed_at_the_extremes():
    expect_steps(random_flows(seeded(), 3) + np.diag([1e4, 100, 100]), 0, 0.4, "This start is close enough already.")
    expect_steps(random_flows(seeded(), 3) + 1e7 * np.eye(3), 0, 1e-3, "Solve for t with logarithms.")


def lowest_conductance(kernel, values):
    order = np.argsort(values)
    return min(kernel.conductance(order[:cut]) for cut in range(1, len(order)))


def winding_chain(rng, size=16):
    """States along a path, in shuffled order, with uneven links and very uneven probabilities."""
    place, weight = rng.permutation(size), np.where(np.arange(size) < 5, 0.01, 1)
    links = random_flows(rng, size) * np.outer(weight, weight) * np.exp(-np.abs(place[:, None] - place))
    return chain_of(links + np.diag(links.sum(axis=1) * (1 + np.exp(rng.normal(size=size)))))


def test_bottleneck():
    rng = seeded()
    for _ in range(40):
        kernel = winding_chain(rng)
        side = np.asarray(tasks.bottleneck(kernel.matrix, kernel.stationary))
        assert side.shape == (16,) and np.isin(side, [0, 1]).all(), "Return one boolean for each state."
        side, (mode,) = side.astype(bool), kernel.slow_modes()
        assert 0 < kernel.stationary @ side <= 0.5 + 1e-9, "Return the less probable side, which must not be empty."
        found, best = kernel.conductance(side), lowest_conductance(kernel, mode)
        hint = "This is no cut of the slow mode's order."
        if mode[side].min() > mode[~side].max() or mode[side].max() < mode[~side].min():
            hint = "Try every cut, and divide each one's flow by the probability of its less probable side."
        hint += " Sort by f, which is Q's second eigenvector divided by √P."
        assert found <= best * (1 + 1e-9), f"{hint}\nYour set has the conductance {found:.4g}; the best cut {best:.4g}"
