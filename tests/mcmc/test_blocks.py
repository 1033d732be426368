import numpy as np
import pytest

import mrfteach as mt
from mrfteach.mcmc import block_gibbs, blocks
from tests.support import follows, random_graph, random_grid, state_numbers

GRID = random_grid(0, (2, 3), 2)
ROWS = [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("by_messages", [False, True])
@pytest.mark.parametrize(
    "model, parts, options",
    [
        (GRID, [[0, 1, 3, 4], [1, 2, 5]], {"rho": [1, 3]}),
        (random_graph(1, 4, 3, per_edge=True).condition({3: 2}), [[0, 2], [1, 2]], {"scan": "systematic"}),
        (random_grid(2, (2, 3), pairwise=[[0, 1], [0, np.inf]]), ROWS, {}),
    ],
)
def test_a_sweep_follows_the_exact_kernel(model, parts, options, by_messages, monkeypatch):
    """Each of these χ² tests has a false-alarm rate of FALSE_ALARM, and tells the right temperature from another."""
    monkeypatch.setattr(blocks, "FEW_STATES", 0 if by_messages else 256)
    start, rng = mt.exact.infer(model).labels, np.random.default_rng(0)
    runs = [block_gibbs(model, parts, 1, temperature=2, init=start, rng=rng, **options) for _ in range(400)]
    ends, row = state_numbers([run.labels for run in runs], model.n_labels), state_numbers([start], model.n_labels)[0]
    right, wrong = (mt.mcmc.gibbs_kernel(model, blocks=parts, temperature=t, **options).per_sweep() for t in (2, 0.5))
    assert follows(ends, right.matrix[row])
    assert not follows(ends, wrong.matrix[row])


def test_large_trees_give_the_same_draws_on_both_backends():
    model, sites = random_grid(3, (7, 9), 3), np.arange(63).reshape(7, 9)
    fast, reference = (
        block_gibbs(model, [sites[::2].ravel(), sites[1::2].ravel()], 4, rng=0, keep_every=1, backend=backend)
        for backend in ("fast", "reference")
    )
    np.testing.assert_array_equal(fast.history, reference.history)
    np.testing.assert_allclose(fast.energies, model.energy(fast.history))


@pytest.mark.parametrize(
    "where, by_messages",
    [("node", False), ("node", True), ("across", False), ("across", True), ("inside", False), ("clamped", False)],
)
def test_a_huge_cost_that_every_label_pays_changes_no_draw(where, by_messages, backend, monkeypatch):
    monkeypatch.setattr(blocks, "FEW_STATES", 0 if by_messages else 256)
    unary, tables = np.array([[0, 0.3], [0, 0], [0.4, 0], [0, np.inf]]), np.array([mt.potts(2)] * 3)
    costs = {"node": unary[1], "inside": tables[0], "across": tables[1], "clamped": tables[2, :, 0]}[where]
    histories = []
    for shared in (0, 1e20):
        costs[:] = shared
        run = block_gibbs(mt.chain(unary, tables), [[0, 1], [2, 3]], 40, rng=0, keep_every=1, backend=backend)
        histories.append(run.history)
    np.testing.assert_array_equal(*histories)


def test_marginals_count_the_sweeps_after_the_burn_in():
    run = block_gibbs(GRID, ROWS, 99, burn_in=5, rng=0, keep_every=1, callback=lambda step, x: step == 25)
    np.testing.assert_allclose(run.marginals[..., 1], run.history[5:].mean(axis=0))
    assert (len(run.energies), run.energy) == (25, run.energies[-1])


def test_no_sweeps_give_the_start():
    run = block_gibbs(GRID, ROWS, 0, init=np.ones((2, 3)))
    assert run.labels.all()
    assert run.marginals is None


@pytest.mark.parametrize(
    "model, parts, options, message",
    [
        (mt.ising.model((5, 5)), [[0], range(25)], {}, "block 1 has a cycle"),
        (GRID, ROWS[:1], {}, "node 3 is in no block"),
        (GRID, ROWS, {"rho": [0, 1]}, "node 0 is in no block"),
        (GRID, [[], range(6)], {}, "block 0"),
        (GRID, 3, {}, "blocks"),
        (GRID.condition({0: 1}), ROWS, {"init": np.zeros((2, 3))}, "forbidden"),
    ],
)
def test_refusals(model, parts, options, message, backend):
    with pytest.raises(ValueError, match=message):
        block_gibbs(model, parts, 1, backend=backend, **options)
