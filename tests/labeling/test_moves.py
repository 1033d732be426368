import itertools

import numpy as np
import pytest
from hypothesis import given
from PIL import Image

import mrfteach as mt
from mrfteach.labeling.cuts import Cutter
from tests.support import brute_force, random_graph, random_grid, seeds, shared_data

INF = np.inf
expansion, swap = mt.labeling.alpha_expansion, mt.labeling.alpha_beta_swap
both = pytest.mark.parametrize("solve", [expansion, swap])


def one_move_away(solve, states, x, k):
    """For each move of a cycle, which of all the states it can reach from x."""
    if solve is expansion:
        return [((states == x) | (states == alpha)).all(axis=1) for alpha in range(k)]
    pairs = sorted(itertools.combinations(range(k), 2), key=lambda pair: pair[0] - pair[1])
    return [((states == x) | (np.isin(x, pair) & np.isin(states, pair))).all(axis=1) for pair in pairs]


def one_way_metric(seed, k):
    """Shortest paths in a directed graph satisfy the triangle inequality without being symmetric."""
    table = np.random.default_rng(seed).uniform(0.2, 2, (k, k)) * mt.potts(k)
    for via in range(k):
        table = np.minimum(table, table[:, [via]] + table[[via]])
    return table


@both
@given(seeds)
def test_each_move_is_the_best_of_its_kind_and_the_end_is_a_local_optimum(backend, solve, seed):
    if seed % 2:
        model = random_grid(seed, (2, 3), 4, one_way_metric(seed, 4), connectivity=4 + 4 * (seed % 4 == 1))
    else:
        model = random_graph(seed, 6, 4, 8).replace(pairwise=[one_way_metric(seed + e, 4) for e in range(8)], weights=1)
    states, energies, _ = brute_force(model)
    x = np.random.default_rng(seed).integers(4, size=6)
    result = solve(model, init=x, keep_every=1, backend=backend)
    for step, (after, energy) in enumerate(zip(result.history, result.energies, strict=True)):
        moves = one_move_away(solve, states, x, 4)
        assert energy == pytest.approx(energies[moves[step % len(moves)]].min()) == model.energy(after)
        x = after.ravel()
    assert result.converged and result.energy == result.energies[-1] and np.array_equal(result.labels.ravel(), x)
    assert result.energy == pytest.approx(energies[np.any(one_move_away(solve, states, x, 4), axis=0)].min())


@both
@pytest.mark.parametrize(("connectivity", "periodic"), [(4, False), (8, False), (4, True)])
def test_twins_make_the_same_moves(solve, connectivity, periodic):
    rng = np.random.default_rng(0)
    unary, weights = rng.integers(12, size=(11, 13, 5)), rng.integers(3, size=(11, 13, connectivity // 2))
    model = mt.GridMRF(unary, mt.truncated_linear(5, 2), weights, connectivity=connectivity, periodic=periodic)
    fast, reference = (solve(model, keep_every=1, backend=backend) for backend in ("fast", "reference"))
    assert np.array_equal(fast.history, reference.history) and np.array_equal(fast.energies, reference.energies)


@both
@pytest.mark.parametrize("layout", ["open", "diagonals", "torus", "graph"])
@pytest.mark.parametrize("far", [3, INF])
def test_moves_that_leave_most_nodes_alone_match_a_cut_of_the_whole(solve, layout, far):
    # Patches of one label each, so that a move skips long stretches. `far` is the cost of labels 4 apart.
    rng, k, shape = np.random.default_rng(1), 5, (21, 150)
    patches = np.kron(rng.integers(1, k - 1, size=(7, 6)), np.ones((3, 25), int))
    unary = rng.integers(9, size=(*shape, k)) + 3 * (patches[..., None] != np.arange(k))
    table = mt.truncated_linear(k, 3)
    table[0, -1] = far if solve is swap else 3
    options = {"connectivity": 4 if layout == "open" else 8, "periodic": layout == "torus"}
    model = mt.GridMRF(unary, table, rng.integers(3, size=(*shape, options["connectivity"] // 2)), **options)
    if layout == "graph":
        model = mt.MRF(model.node_costs, model.edges, table, model.edge_weights)
    x, nodes = patches.ravel(), np.arange(model.n_nodes)[:, None]
    moves = sorted(itertools.combinations(range(k), 2), key=lambda p: p[0] - p[1]) if solve is swap else range(k)
    for move, after in zip(itertools.cycle(moves), solve(model, init=x, keep_every=1).history):
        if solve is swap:
            choices = np.where(np.isin(x, move)[:, None], move, x[:, None])
        else:
            choices = np.c_[x, np.full_like(x, move)]
        tables = table[choices[model.edges[:, 0], :, None], choices[model.edges[:, 1], None, :]]
        whole = mt.MRF(model.node_costs[nodes, choices], model.edges, tables, model.edge_weights)
        x = choices[nodes[:, 0], mt.labeling.graph_cut(whole).labels]
        assert np.array_equal(after.ravel(), x)


def test_over_a_million_nodes_are_taken_in_parts():
    stripes = np.arange(1100 * 1001).reshape(1100, 1001) // 7007 % 2
    model = mt.GridMRF(9 * (stripes[..., None] != [0, 1]), mt.potts(2))
    assert np.array_equal(expansion(model, init=1 - stripes, max_iter=2).labels, stripes)
    cutter = Cutter(model)
    for flipped in 0, 1:
        assert np.array_equal(cutter.cut(np.roll(model.unary, flipped, axis=2)).labels, stripes ^ flipped)


def test_tsukuba():
    left, right = (np.asarray(Image.open(shared_data(f"stereo/tsukuba/{side}.png"))) for side in ("left", "right"))
    model = mt.labeling.stereo_model(left, right, 16)
    result = expansion(model)
    assert result.energy <= 1_128_500
    assert result.energy == pytest.approx(model.energy(result.labels))


def test_quadratic_costs_are_for_swaps(backend):
    model = mt.chain([[0, 9, 9], [0, 1, 0], [9, 9, 0]], mt.truncated_quadratic(3, INF))
    with pytest.raises(ValueError, match=r"edge \(0, 1\).*V\(0, 2\) \+ V\(1, 1\).*swap.*TRW-S"):
        expansion(model, backend=backend)
    assert swap(model, backend=backend).labels.tolist() == [0, 1, 2]


@both
def test_edges_that_prefer_disagreement_are_refused(backend, solve):
    for pairwise in mt.potts(3), [mt.potts(3)] * 2:
        with pytest.raises(ValueError, match=r"edge \(1, 2\).*trws"):
            solve(mt.chain(np.zeros((3, 3)), pairwise, [1, -1]), backend=backend)


@both
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_no_absolute_tolerance(backend, solve, scale):
    model = random_grid(1, (5, 7), 4, 0.37 * mt.truncated_linear(4, 2))
    scaled = model.replace(unary=scale * model.unary, weights=scale * model.weights)
    assert np.array_equal(solve(scaled, backend=backend).labels, solve(model).labels)


@both
@pytest.mark.parametrize("huge", [INF, 1e20])
def test_huge_and_forbidden_costs(backend, solve, huge):
    model = mt.chain([[0, huge], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5)
    for init in None, [int(huge < INF), 0, 0]:
        result = solve(model, init=init, backend=backend)
        assert (result.labels.tolist(), result.energy) == ([0, 1, 1], 0.5)


def test_huge_weights_act_as_constraints(backend):
    for seed in range(10):
        model = random_grid(seed, (2, 3), 3, mt.potts(3))
        tied = model.replace(weights=np.where(model.weights > 0.7, 1e20, model.weights))
        states, energies, _ = brute_force(tied)
        result = expansion(tied, backend=backend)
        reachable = np.any(one_move_away(expansion, states, result.labels.ravel(), 3), axis=0)
        assert result.energy == pytest.approx(energies[reachable].min())


@both
def test_a_forbidden_labeling_is_never_the_answer(backend, solve):
    equal = np.where(np.eye(3), 0, INF)
    assert solve(mt.chain([[0, 1, 5], [3, 0, 5]], equal), backend=backend).labels.tolist() == [1, 1]
    with pytest.raises(ValueError, match="forbids every labeling"):
        solve(mt.chain([[0, INF, INF], [INF, 0, 0]], equal), backend=backend)
    with pytest.raises(ValueError, match="init has infinite energy"):
        solve(mt.chain(np.zeros((2, 3)), equal), init=[0, 1], backend=backend)


@both
def test_degenerate_models(backend, solve):
    assert solve(mt.MRF([[2, 1, 1], [0, 1, 2]], [], mt.potts(3)), backend=backend).labels.tolist() == [1, 0]
    result = solve(mt.GridMRF(np.ones((2, 2, 1)), [[0]]), backend=backend)
    assert result.converged and result.energy == 4


def test_300_labels(backend):
    unary = np.ones((3, 300))
    unary[[0, 1, 2], [299, 3, 299]] = 0
    assert expansion(mt.chain(unary, mt.potts(300), 0.75), backend=backend).labels.tolist() == [299] * 3


@both
def test_a_run_can_be_limited_and_stopped(backend, solve):
    model, init = random_grid(0, (3, 4), 4, mt.potts(4)), np.zeros((3, 4), np.uint8)
    idle = solve(model, init=init, max_iter=0, backend=backend)
    assert not idle.converged and not idle.labels.any() and idle.energies.shape == (0,)
    limited = solve(model, init=init, max_iter=2, backend=backend)
    stopped = solve(model, init=init, callback=lambda step, _: step == 2, backend=backend)
    assert len(limited.energies) == 2 and np.array_equal(limited.energies, stopped.energies)
    assert not limited.converged and not stopped.converged and not init.any()
    for options in {"init": init + 4}, {"init": init.T}, {"max_iter": -1}, {"backend": "c"}:
        with pytest.raises(ValueError, match=next(iter(options))):
            solve(model, **options)
