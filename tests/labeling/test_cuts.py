import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach.labeling.cuts import Cutter
from tests.support import brute_force, peer, random_graph, random_grid, seeds

INF = np.inf


def submodular(tables):
    """Swapping the columns mends a table that is not."""
    wrong = tables[..., 0, 0] + tables[..., 1, 1] > tables[..., 0, 1] + tables[..., 1, 0]
    return np.where(wrong[..., None, None], tables[..., ::-1], tables)


def assert_first_optimum(model, backend):
    states, energies, _ = brute_force(model)
    cut = mt.labeling.graph_cut(model, backend=backend)
    assert cut.labels.shape == model.shape and cut.labels.dtype == np.int32
    assert cut.labels.ravel().tolist() == states[energies.argmin()].tolist()
    assert cut.energy == pytest.approx(energies.min(), rel=1e-12)


@given(seeds, st.integers(1, 9), st.integers(0, 16))
def test_any_submodular_graph_with_weights_of_both_signs(backend, seed, nodes, edges):
    model = random_graph(seed, nodes, 2, edges, per_edge=True)
    signs = np.sign(model.weights)[:, None, None]
    assert_first_optimum(model.replace(pairwise=signs * submodular(signs * model.pairwise)), backend)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (2, 2), (2, 5), (5, 2), (3, 3)])
@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("periodic", [False, True])
def test_every_kind_of_grid(backend, shape, connectivity, periodic):
    for seed in range(4):
        table = submodular(np.random.default_rng(seed).normal(size=(2, 2)))
        assert_first_optimum(random_grid(seed, shape, 2, table, connectivity, periodic), backend)


def test_integer_costs_with_ties_and_forbidden_entries(backend):
    outcomes = set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        edges = random_graph(seed, 6, 2, 7).edges
        unary = rng.integers(3, size=(6, 2)).astype(float)
        unary[rng.integers(6, size=2), rng.integers(2)] = INF
        tables = submodular(rng.choice([0, 1, 2, INF], (7, 2, 2), p=[0.3, 0.3, 0.25, 0.15]))
        model = mt.MRF(unary, edges, tables, rng.integers(3, size=7))
        allowed = model.energy(np.indices([2] * 6).reshape(6, -1).T).min() < INF
        outcomes.add(bool(allowed))
        if allowed:
            assert_first_optimum(model, backend)
        else:
            with pytest.raises(ValueError, match=r"forbids every labeling.*node \d"):
                mt.labeling.graph_cut(model, backend=backend)
    assert outcomes == {False, True}


@pytest.mark.parametrize(("connectivity", "periodic"), [(4, False), (8, False), (4, True), (8, True)])
@pytest.mark.parametrize("weight", [1, 3])
def test_twins_break_ties_alike(connectivity, periodic, weight):
    rng = np.random.default_rng(weight)
    weights = rng.integers(weight + 1, size=(23, 37, connectivity // 2))
    unary = rng.integers(connectivity + 2, size=(23, 37, 2))
    model = mt.GridMRF(unary, mt.potts(2), weights, connectivity=connectivity, periodic=periodic)
    fast, reference = (mt.labeling.graph_cut(model, backend=backend) for backend in ("fast", "reference"))
    assert np.array_equal(fast.labels, reference.labels)
    assert fast.energy == reference.energy == model.energy(fast.labels)


@pytest.mark.parametrize("shape", [(1, 513), (2, 1025), (150, 1), (40, 3), (17, 9), (5, 33), (3, 35)])
@pytest.mark.parametrize(("connectivity", "periodic"), [(4, False), (8, False), (8, True)])
def test_twins_agree_on_hard_constraints_at_any_shape_and_scale(shape, connectivity, periodic):
    tables = [mt.potts(2), [[1, 4], [2, 0]], [[0, INF], [1, 0]], [[0, 1], [1e20, 0]], 1000 * mt.potts(2)]
    for seed, table in enumerate(tables):
        rng, scale = np.random.default_rng(seed), 2.0 ** (40 * (seed % 3 - 1))
        unary = scale * rng.integers(6, size=(*shape, 2))
        unary[rng.random(shape) < 0.01, seed % 2] = INF if seed % 3 else 1e20 * scale
        weights = scale * rng.integers(3, size=(*shape, connectivity // 2))
        model = mt.GridMRF(unary, table, weights, connectivity=connectivity, periodic=periodic)
        fast, reference = (mt.labeling.graph_cut(model, backend=backend) for backend in ("fast", "reference"))
        assert np.array_equal(fast.labels, reference.labels) and fast.energy == reference.energy


@pytest.mark.parametrize(("hubs", "nodes"), [(1, 80), (3, 80), (40, 80), (1, 300), (3, 300), (40, 104)])
def test_twins_agree_on_graphs_with_hubs(hubs, nodes):
    rng, edges = np.random.default_rng(0), [(hub, i) for hub in range(hubs) for i in range(hub + 1, nodes)]
    unary = hubs * rng.integers(9, size=(nodes, 2))
    model = mt.MRF(unary, rng.permutation(edges), [[0, 2], [1, 0]], rng.integers(4, size=len(edges)))
    fast, reference = (mt.labeling.graph_cut(model, backend=backend) for backend in ("fast", "reference"))
    assert np.array_equal(fast.labels, reference.labels)


@pytest.mark.parametrize(("seed", "connectivity", "cost"), [(1264, 4, 8), (758, 8, 1), (1245, 8, 1)])
def test_a_freed_node_is_claimed_again_along_a_one_way_arc(seed, connectivity, cost):
    # Few models depend on it: these are the three, of 9,000 tried, that went wrong when the search did not do so.
    unary = np.random.default_rng(seed).normal(size=(9, 11, 2))
    model = mt.GridMRF(unary, [[0, cost], [0, 0]], 0.5, connectivity=connectivity)
    fast, reference = (mt.labeling.graph_cut(model, backend=backend) for backend in ("fast", "reference"))
    assert np.array_equal(fast.labels, reference.labels)


def test_a_contradiction_across_a_large_grid(backend):
    unary = np.random.default_rng(0).normal(size=(15, 21, 2))
    unary[0, 0, 0] = unary[-1, -1, 1] = INF
    with pytest.raises(ValueError, match="forbids every labeling"):
        mt.labeling.graph_cut(mt.GridMRF(unary, [[0, INF], [INF, 0]]), backend=backend)


@pytest.mark.parametrize("weight", [0.3, 1, 2.5, 50])
@pytest.mark.parametrize("as_graph", [False, True])
def test_large_cut_matches_pymaxflow(weight, as_graph):
    grid = random_grid(0, (131, 157), 2, weight * mt.potts(2))
    graph = peer("maxflow").Graph[float]()
    graph.add_grid_tedges(graph.add_nodes(grid.n_nodes), grid.node_costs[:, 1], grid.node_costs[:, 0])
    graph.add_edges(*grid.edges.T, weight * grid.edge_weights, weight * grid.edge_weights)
    model = mt.MRF(grid.node_costs, grid.edges, grid.pairwise, grid.edge_weights) if as_graph else grid
    cut = mt.labeling.graph_cut(model)
    assert cut.energy == pytest.approx(graph.maxflow(), rel=1e-11)
    assert cut.energy == pytest.approx(model.energy(cut.labels), rel=1e-11)


@pytest.mark.parametrize("table", [mt.potts(2), [[0, INF], [0.4, 0]], [[0.2, 1e20], [1, 0]]])
def test_a_kept_flow_never_changes_the_answer(table):
    model = random_grid(0, (13, 17), 2, np.array(table), connectivity=8)
    cutter, rng = Cutter(model), np.random.default_rng(1)
    clamped = rng.random((2, 17)) < 0.3
    for scale, clamp in (4, INF), (4, INF), (4, 1e20), (4, 1e20), (4, 3), (4, 3), (1e18, 3), (1e18, 3), (4, 3):
        unary = scale * rng.normal(size=model.unary.shape)
        unary[:2, :, 1][clamped] = clamp
        fresh = mt.labeling.graph_cut(model.replace(unary=unary), backend="reference")
        kept = cutter.cut(unary)
        assert np.array_equal(kept.labels, fresh.labels)
        assert kept.energy == pytest.approx(fresh.energy)


def test_no_edges_and_one_label(backend):
    lone = mt.MRF([[1, 0], [0, 1], [2, 2]], [], mt.potts(2))
    assert mt.labeling.graph_cut(lone, backend=backend).labels.tolist() == [1, 0, 0]
    cut = mt.labeling.graph_cut(mt.GridMRF(np.ones((2, 2, 1)), [[0.5]]), backend=backend)
    assert (cut.labels.tolist(), cut.energy) == ([[0, 0], [0, 0]], 6)


@pytest.mark.parametrize("scale", [1e-90, 1e-12, 1e12, 1e90])
def test_no_absolute_tolerance(backend, scale):
    model = random_grid(3, (9, 11), 2, mt.potts(2))
    scaled = model.replace(unary=scale * model.unary, pairwise=scale * model.pairwise)
    assert np.array_equal(mt.labeling.graph_cut(scaled, backend=backend).labels, mt.labeling.graph_cut(model).labels)
    with pytest.raises(ValueError, match="not submodular"):
        mt.labeling.graph_cut(model.replace(pairwise=-scale * model.pairwise), backend=backend)


@pytest.mark.parametrize("huge", [INF, 1e20])
def test_a_huge_cost_does_not_swamp_small_ones(backend, huge):
    cut = mt.labeling.graph_cut(mt.chain([[0, huge], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5), backend=backend)
    assert (cut.labels.tolist(), cut.energy) == ([0, 1, 1], 0.5)
    for table in [[0, huge], [huge, 0]], [[0, huge], [0.3, 0]], [[huge, 0.3], [huge, 0.1]], [[huge, huge], [0.3, 0.1]]:
        for seed in range(10):
            model = random_graph(seed, 6, 2, 6)
            assert_first_optimum(model.replace(pairwise=[table] * 2 + [mt.potts(2)] * 4, weights=1), backend)


def test_a_long_chain_of_large_integers(backend):
    n, big = 70_000, 1_500_000_000
    unary, weights = np.zeros((n, 2), np.int32), np.full(n - 1, big, np.int32)
    unary[0, 1] = unary[-1, 0] = big
    weights[41_234] -= 1
    cut = mt.labeling.graph_cut(mt.chain(unary, mt.potts(2), weights), backend=backend)
    assert cut.energy == big - 1 and np.array_equal(cut.labels, np.arange(n) > 41_234)


def test_a_grid_and_its_transpose(backend):
    model = random_grid(5, (2, 5), 2, np.array([[0, 2.0], [0.5, 0.1]]))
    turned = mt.GridMRF(model.unary.swapaxes(0, 1), model.pairwise, model.weights.swapaxes(0, 1)[..., ::-1])
    cuts = [mt.labeling.graph_cut(each, backend=backend) for each in (model, turned)]
    assert np.array_equal(cuts[0].labels, cuts[1].labels.T)


def test_premises_are_checked(backend):
    tables = [mt.potts(2), 1 - mt.potts(2), [[INF, 0], [0, 0]]]
    for weights, edge in ([1, 1, 0], r"\(1, 2\)"), ([1, 0, 1], r"\(2, 3\)"), ([-1, -1, 0], r"\(0, 1\)"):
        with pytest.raises(ValueError, match=f"edge {edge} is not submodular.*trws"):
            mt.labeling.graph_cut(mt.chain(np.zeros((4, 2)), tables, weights), backend=backend)
    with pytest.raises(ValueError, match=r"2 labels, not 300.*alpha_expansion"):
        mt.labeling.graph_cut(mt.chain(np.zeros((2, 300)), mt.potts(300)), backend=backend)
    with pytest.raises(ValueError, match="model must be"):
        mt.labeling.graph_cut(np.zeros((2, 2, 2)), backend=backend)


def test_rounding_does_not_make_a_sum_of_unaries_non_submodular(backend):
    rng = np.random.default_rng(0)
    tables = rng.random((8, 2, 1)) + rng.random((8, 1, 2))
    assert (tables[:, 0, 0] + tables[:, 1, 1] > tables[:, 0, 1] + tables[:, 1, 0]).any()
    assert_first_optimum(mt.chain(rng.normal(size=(9, 2)), tables), backend)


def test_a_signal_is_heard_inside_one_long_cut():
    model = random_grid(0, (700, 700), 2, 4 * mt.potts(2))
    network = Cutter(model).network
    threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        network.cut_each(model.node_costs[None])
    assert any(str(entry.path).endswith("maxflow.pyx") for entry in raised.traceback)


@pytest.mark.parametrize(("side", "count"), [(700, 1), (8, 20_000)], ids=["one large", "many small"])
def test_cuts_with_no_flow_to_find_can_be_stopped_too(side, count):
    model = mt.GridMRF(np.zeros((side, side, 2)), mt.potts(2), connectivity=8)
    cutter = Cutter(model)
    cutter.network.cancel()
    with pytest.raises(InterruptedError):
        cutter.cut_each(np.zeros((count, side, side, 2)))


def test_a_cut_in_another_thread_can_be_cancelled():
    model = random_grid(0, (700, 700), 2, 4 * mt.potts(2))
    cutter = Cutter(model)
    with ThreadPoolExecutor() as pool, pytest.raises(InterruptedError):
        future = pool.submit(cutter.cut, model.unary)
        cutter.network.cancel()
        future.result()


@given(seeds)
def test_each_step_is_a_flow_and_the_last_fills_a_cut(seed):
    model = random_grid(seed, (2, 3), 2, np.array([[0, 2.0], [1, 0.5]]))
    steps = pickle.loads(pickle.dumps(mt.labeling.max_flow_steps(model)))
    assert len(steps.flows) == len(steps.paths) + 1 and not steps.flows[0].any()
    assert (steps.flows <= steps.capacity + 1e-12).all()
    assert np.allclose(steps.flows[:, :6].sum(axis=2), 0)
    assert np.allclose(steps.flows[1:, 6].sum(axis=1), steps.amounts.cumsum())
    states, energies, _ = brute_force(model)
    sink_side = np.c_[states, np.zeros(64), np.ones(64)]
    cuts = np.einsum("si,ij,sj->s", 1 - sink_side, steps.capacity, sink_side)
    assert np.allclose(cuts + steps.constant, energies)
    assert steps.value == pytest.approx(cuts.min())
    assert np.array_equal(steps.labels.ravel(), states[energies.argmin()])


def test_only_small_flows_are_recorded():
    with pytest.raises(ValueError, match="limit of 64"):
        mt.labeling.max_flow_steps(mt.GridMRF(np.zeros((9, 9, 2)), mt.potts(2)))
