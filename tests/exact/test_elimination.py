import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach.exact import ordering
from tests.support import brute_force, random_graph, random_grid, seeds

inf = np.inf


def random_factors(seed, nodes, forbidden=0.15):
    """Factors of order 0 to 4 on 1 to 4 labels. The state of all zeros is never forbidden."""
    rng = np.random.default_rng(seed)
    sizes, factors = rng.integers(1, 5, nodes), []
    for _ in range(rng.integers(2 * nodes)):
        variables = rng.permutation(nodes)[: rng.integers(5)]
        table = np.where(rng.random(sizes[variables]) < forbidden, inf, rng.normal(size=sizes[variables]))
        table.flat[0] = rng.normal()
        factors.append((variables, table))
    return mt.FactorGraph(sizes, factors)


def law_of(states, probabilities, variables, shape):
    table = np.zeros(shape)
    np.add.at(table[None], (np.zeros(len(states), int), *states[:, list(variables)].T), probabilities)
    return table


def from_probabilities(sizes, factors):
    with np.errstate(divide="ignore"):
        return mt.FactorGraph(sizes, [(variables, -np.log(table)) for variables, table in factors])


@given(seed=seeds, nodes=st.integers(1, 7), temperature=st.sampled_from([0.3, 1, 7]), observe=st.booleans())
def test_factor_graphs_match_a_sum_over_all_states(backend, seed, nodes, temperature, observe):
    model, evidence = random_factors(seed, nodes), {nodes // 2: 0} if observe else None
    states = np.array(list(itertools.product(*map(range, model.cardinalities))))
    energies = np.where(observe & (states[:, nodes // 2] != 0), inf, model.energy(states))
    weights = np.exp(-energies / temperature)
    p, k = weights / weights.sum(), model.n_labels

    result = mt.exact.infer(model, evidence=evidence, temperature=temperature, backend=backend)
    assert result.log_z == pytest.approx(np.log(weights.sum()), abs=1e-10)
    assert np.allclose(result.marginals, [law_of(states, p, [i], k) for i in range(nodes)], atol=1e-12)
    assert result.labels.tolist() == states[energies.argmin()].tolist()
    assert result.energy == pytest.approx(energies.min())
    for (variables, table), joint in zip(model.factors, result.factor_marginals, strict=True):
        assert np.allclose(joint, law_of(states, p, variables, table.shape), atol=1e-12)
    for edge, pair in zip(model.edges, result.pair_marginals, strict=True):
        assert np.allclose(pair, law_of(states, p, edge, (k, k)), atol=1e-12)

    law = mt.exact.distribution(model, evidence=evidence, temperature=temperature)
    assert np.array_equal(law.states, states)
    assert np.allclose(law.probabilities, p) and law.log_z == pytest.approx(result.log_z, abs=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        random_graph(0, per_edge=True),
        random_graph(1).replace(weights=[1, 0, 0, 1, -1, 0, 2]),
        random_graph(2, nodes=1),
        random_graph(3, nodes=2, labels=300, edges=1),
        random_graph(4, labels=1),
        random_graph(5, nodes=7, labels=5, edges=40),
        random_grid(6, (2, 3), periodic=True),
        random_grid(7, (3, 4), labels=2, connectivity=8),
    ],
)
def test_pairwise_models_match_a_sum_over_all_states(backend, model):
    states, energies, p = brute_force(model, 0.8)
    result, k = mt.exact.infer(model, temperature=0.8, backend=backend), model.n_labels
    assert result.marginals.shape == model.unary.shape and result.labels.dtype == np.int32
    assert np.allclose(result.marginals.reshape(-1, k), [law_of(states, p, [i], k) for i in range(model.n_nodes)])
    pairs = np.reshape([law_of(states, p, edge, (k, k)) for edge in model.edges], (-1, k, k))
    assert np.allclose(pickle.loads(pickle.dumps(result)).pair_marginals, pairs)
    assert np.array_equal(result.labels, states[energies.argmin()].reshape(model.shape))
    assert np.allclose(mt.exact.distribution(model, temperature=0.8).probabilities, p)


def test_twins_agree_where_the_order_matters_and_tables_span_many_blocks():
    for model in random_grid(0, (8, 9), labels=3), random_graph(1, nodes=60, labels=3, edges=100):
        fast, reference = (mt.exact.infer(model, backend=backend) for backend in ("fast", "reference"))
        assert fast.log_z == pytest.approx(reference.log_z, abs=1e-10)
        assert np.allclose(fast.pair_marginals, reference.pair_marginals, atol=1e-12)
        assert np.array_equal(fast.labels, reference.labels)


@given(seed=seeds)
def test_ties_go_to_the_first_state(backend, seed):
    model = random_graph(seed, nodes=6, per_edge=True)
    model = model.replace(unary=np.zeros((6, 3)), pairwise=model.pairwise > 0.5, weights=1)
    states, energies, _ = brute_force(model)
    assert mt.exact.infer(model, backend=backend).labels.tolist() == states[energies.argmin()].tolist()


@given(seed=seeds)
def test_min_fill_always_takes_a_node_of_least_fill(seed):
    edges = random_graph(seed, nodes=14, edges=28).edges
    neighbors = dict(enumerate(ordering.neighbor_sets(14, edges)))
    steps = list(ordering.min_fill(14, edges))
    assert steps == list(ordering.in_order([node for node, _ in steps], edges))
    for node, separator in steps:
        fill = {i: sum(b not in neighbors[a] for a in near for b in near if a < b) for i, near in neighbors.items()}
        assert fill[node] == min(fill.values()) and separator == neighbors.pop(node)
        for i in separator:
            neighbors[i] = (neighbors[i] | separator) - {i, node}


def test_table_axes_follow_the_listed_variables(backend):
    model = from_probabilities([2, 3], [((1, 0), [[1, 2], [3, 4], [5, 6]])])
    assert np.allclose(mt.exact.infer(model, backend=backend).marginals[0], [9 / 21, 12 / 21, 0])


def test_a_repeated_factor_and_a_lone_node(backend):
    model = from_probabilities([2, 2, 3], 2 * [((0, 1), [[3, 1], [1, 2]])])
    assert np.exp(mt.exact.infer(model, backend=backend).log_z) == pytest.approx(45)
    assert np.exp(mt.exact.infer(model, evidence={0: 0, 1: 0}, backend=backend).log_z) == pytest.approx(27)
    assert np.exp(mt.exact.infer(model, evidence={0: 0, 1: 1, 2: 2}, backend=backend).log_z) == pytest.approx(1)


def test_the_map_is_joint_not_marginal(backend):
    result = mt.exact.infer(from_probabilities([2, 3], [((0, 1), [[5, 0, 0], [0, 4, 3]])]), backend=backend)
    assert result.labels.tolist() == [0, 0] and result.marginals[0].argmax() == 1


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_does_not_change_the_answer(backend, scale):
    model = random_grid(0, (3, 3))
    scaled = model.replace(unary=scale * model.unary, weights=scale * model.weights)
    plain = mt.exact.infer(model)
    assert np.array_equal(mt.exact.infer(scaled, backend=backend).labels, plain.labels)
    assert np.allclose(mt.exact.infer(scaled, temperature=scale, backend=backend).marginals, plain.marginals)


@pytest.mark.parametrize("huge", [inf, 1e20])
def test_a_huge_cost_does_not_swamp_small_ones(backend, huge):
    result = mt.exact.infer(mt.chain([[0, huge], [0.3, 0], [0.4, 0]], 0.5 * mt.potts(2)), backend=backend)
    assert result.labels.tolist() == [0, 1, 1] and result.energy == 0.5


def test_a_huge_constant_does_not_swamp_small_costs(backend):
    model = mt.FactorGraph([2, 2], [((0, 1), np.full((2, 2), 1e20)), ((0,), [1, 0]), ((1,), [1, 0])])
    assert np.allclose(mt.exact.infer(model, backend=backend).marginals[:, 0], 1 / (1 + np.e))


@pytest.mark.parametrize("huge", [1e9, 1e20, -1e100 / 3])
def test_the_list_of_states_survives_huge_costs_that_each_state_pays_somewhere(huge):
    # Two labels cannot all differ on a triangle: six states pay for one edge. All of them pay the constant.
    small, clash = np.random.default_rng(0).normal(size=(3, 2)), abs(huge) * np.eye(2)
    edges = [((0, 1), clash), ((1, 2), clash), ((2, 0), clash), ((1,), [huge * 1e-7] * 2), ((), huge)]
    law = mt.exact.distribution(mt.FactorGraph([2, 2, 2], [*enumerate(small), *edges]))
    weights = np.exp(-small[np.arange(3), law.states].sum(axis=1)) * (np.ptp(law.states, axis=1) > 0)
    np.testing.assert_allclose(law.probabilities, weights / weights.sum(), rtol=1e-12)
    assert law.energies[0] == pytest.approx(3 * abs(huge) + huge * (1 + 1e-7))


def test_ties_follow_the_list_of_states_even_where_that_order_is_dear(backend):
    # A star with its hub last, whose leaves alternate between liking and disliking it: two optima.
    model = mt.MRF(np.zeros((18, 2)), [(i, 17) for i in range(17)], mt.potts(2), -((-1) ** np.arange(17)))
    assert mt.exact.infer(model, backend=backend).labels.tolist() == [0, 1] * 9


def test_no_underflow(backend):
    assert mt.exact.infer(mt.chain([[0, 800], [900, 0]], [[0, inf], [inf, 0]]), backend=backend).log_z == -800


def test_a_long_chain_and_a_large_star():
    n = 70_000
    chain = mt.exact.infer(mt.chain(np.zeros((n, 2)), mt.potts(2)))
    assert chain.log_z == pytest.approx(np.log(2) + (n - 1) * np.log1p(np.exp(-1)), rel=1e-12)
    n = 5000
    star = mt.exact.infer(mt.MRF(np.zeros((n, 2)), [(i, n - 1) for i in range(n - 1)], mt.potts(2)))
    assert star.log_z == pytest.approx(np.log(2) + (n - 1) * np.log1p(np.exp(-1)), rel=1e-12)


def test_no_mass_is_an_error_with_the_place(backend):
    unequal = np.where(np.eye(2), inf, 0)
    with pytest.raises(ValueError, match=r"forbids every state.*node \d"):
        mt.exact.infer(mt.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (2, 0)], unequal), backend=backend)
    with pytest.raises(ValueError, match=r"probability 0.*node [12]"):
        mt.exact.infer(mt.chain(np.zeros((4, 2)), unequal), evidence={0: 0, 3: 0}, backend=backend)
    with pytest.raises(ValueError, match=r"probability 0.*node 0 and node 1"):
        mt.exact.infer(mt.FactorGraph([2, 2], [((0, 1), unequal)]), evidence={0: 0, 1: 0}, backend=backend)
    for factor in ((1,), [inf, inf]), ((0, 1), np.full((2, 2), inf)), ((), inf):
        with pytest.raises(ValueError, match="forbids every state: no label is left at"):
            mt.exact.infer(mt.FactorGraph([2, 2], [factor]), backend=backend)
        with pytest.raises(ValueError, match="forbids every state"):
            mt.exact.distribution(mt.FactorGraph([2, 2], [factor]))


def test_forbidden_labels_and_removed_edges_cost_nothing(backend):
    unary = np.full((7, 7, 30), inf)
    unary[..., [4, 9]] = 0
    assert mt.exact.infer(mt.GridMRF(unary, np.zeros((30, 30))), backend=backend).log_z == pytest.approx(49 * np.log(2))
    loose = mt.GridMRF(np.zeros((15, 15, 8)), mt.potts(8), 0)
    assert mt.exact.infer(loose, backend=backend).log_z == pytest.approx(225 * np.log(8))


def test_runaway_allocation_is_refused_first(backend):
    with pytest.raises(ValueError, match="18,446,744,073,709,551,616"):
        mt.exact.distribution(random_grid(0, (8, 8), labels=2))
    with pytest.raises(ValueError, match="past the limit of 10,000"):
        mt.exact.infer(random_grid(0, (8, 8), labels=2), max_bytes=10_000, backend=backend)
    with pytest.raises(ValueError, match="bytes, which is past the limit"):
        mt.exact.infer(random_grid(0, (128, 128), labels=2), backend=backend)


def test_the_byte_limit_holds(backend):
    model, limit = random_grid(0, (7, 7), labels=5), 30_000_000
    mt.exact.infer(random_grid(0, (7, 7), labels=4), backend=backend)  # so that imports are not counted
    tracemalloc.start()
    mt.exact.infer(model, max_bytes=limit, backend=backend)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert limit / 10 < peak < limit


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evidence": {9: 0}}, "node"),
        ({"evidence": {0: 5}}, "label of node 0"),
        ({"evidence": [0, 1]}, "dict"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": np.nan}, "temperature"),
    ],
)
def test_bad_options(options, message):
    for function in mt.exact.infer, mt.exact.distribution:
        for model in random_graph(0), random_factors(0, 3):
            with pytest.raises(ValueError, match=message):
                function(model, **options)
        with pytest.raises(ValueError, match="model must be"):
            function(np.zeros((2, 2)))


def test_a_dense_graph_is_refused_without_looking_for_an_order(monkeypatch):
    monkeypatch.setattr("mrfteach.exact.ordering.min_fill", pytest.fail)
    with pytest.raises(ValueError, match="past the limit"):
        mt.exact.infer(mt.MRF(np.zeros((200, 2)), np.transpose(np.triu_indices(200, 1)), mt.potts(2)))


def test_repeated_edges_do_not_make_a_graph_dense():
    spokes = [(leaf, 20) for leaf in range(20)]  # the hub is last, so the plain order is no good
    once, often = (mt.MRF(np.zeros((21, 2)), spokes * times, mt.potts(2), 1 / times) for times in (1, 100))
    assert mt.exact.infer(often).log_z == pytest.approx(mt.exact.infer(once).log_z)
