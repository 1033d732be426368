import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mrfteach as mt
from tests.support import brute_force, follows, peer, seeds, state_numbers
from tests.trees.forests import listed, random_forest

EQUAL = np.where(np.eye(2), 0, np.inf)


def assert_exact(model, backend, temperature=1.0, **options):
    result = mt.trees.sum_product(model, temperature=temperature, backend=backend, **options)
    log_z, marginals, pairs, entropy = listed(model, temperature)
    assert result.log_z == pytest.approx(log_z, rel=1e-11, abs=1e-11)
    assert_allclose(result.marginals, marginals, atol=1e-10)
    assert_allclose(result.pair_marginals, pairs, atol=1e-10)
    assert result.entropy == pytest.approx(entropy, abs=1e-9)


@given(seeds, st.integers(1, 6), st.integers(1, 4), st.booleans(), st.sampled_from([1e-9, 1e-3, 0.02, 1, 1e9]))
def test_matches_enumeration(backend, seed, nodes, labels, awkward, temperature):
    model = random_forest(seed, nodes, labels, awkward=awkward)
    assert_exact(model, backend, temperature)
    assert_exact(model, backend, temperature, root=seed % nodes)


@pytest.mark.parametrize("labels", [2, 5, 8, 13, 37])
@pytest.mark.parametrize("temperature", [1, 0.002])
@pytest.mark.parametrize("awkward", [False, True])
def test_twins_agree(labels, temperature, awkward):
    model = random_forest(labels, 41, labels, awkward=awkward)
    fast, plain = (mt.trees.sum_product(model, temperature=temperature, backend=b) for b in ("fast", "reference"))
    assert fast.log_z == pytest.approx(plain.log_z, rel=1e-12)
    assert_allclose(fast.marginals, plain.marginals, atol=1e-9)
    assert_allclose(fast.directed().tables, plain.directed().tables, atol=1e-9)
    assert_array_equal(fast.directed().order, plain.directed().order)
    assert_array_equal(fast.sample(11, rng=1), plain.sample(11, rng=1))


def test_samples_do_not_depend_on_their_number():
    model = random_forest(0, 3)
    many = mt.trees.sum_product(model, backend="reference").sample(1025, rng=0)
    for n in 0, 1, 2, 1025:
        assert_array_equal(mt.trees.sum_product(model).sample(n, rng=0), many[:n])


def test_matches_hmmlearn():
    rng = np.random.default_rng(0)
    hmm = peer("hmmlearn.hmm").CategoricalHMM(5, n_features=4)
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = (
        rng.dirichlet(np.ones(k), n) for k, n in [(5, ()), (5, 5), (4, 5)]
    )
    seen = rng.integers(4, size=3000)
    unary = -np.log(hmm.emissionprob_.T[seen])
    unary[0] -= np.log(hmm.startprob_)
    model = mt.chain(unary, -np.log(hmm.transmat_))
    log_z, marginals = hmm.score_samples(seen[:, None])
    assert mt.trees.sum_product(model).log_z == pytest.approx(log_z)
    assert_allclose(mt.trees.sum_product(model).marginals, marginals, atol=1e-9)
    assert mt.trees.max_product(model).energy == pytest.approx(-hmm.decode(seen[:, None])[0])


@pytest.mark.parametrize("awkward", [False, True])
def test_samples_follow_the_law(backend, awkward):
    model = random_forest(3, 4, awkward=awkward)
    samples = mt.trees.sum_product(model, temperature=1.5, backend=backend).sample(3000, rng=0)
    assert samples.dtype == np.int32
    assert follows(state_numbers(samples, 3), brute_force(model, 1.5)[2])
    assert not follows(state_numbers(samples, 3), brute_force(model, 1.0)[2])


@given(seeds, st.booleans())
def test_the_directed_tree_is_the_same_distribution(backend, seed, awkward):
    model = random_forest(seed, 5, awkward=awkward)
    result = mt.trees.sum_product(model, root=3, backend=backend)
    tree, (states, _, probabilities) = result.directed(), brute_force(model)
    assert tree.order[0] == 3 and tree.parents[3] == -1
    assert_allclose(tree.tables.sum(axis=2), 1)
    assert_allclose(tree.root_marginal, result.marginals[3])
    assert_allclose(tree.marginals, result.marginals, atol=1e-12)
    assert_allclose(np.exp(tree.log_probability(states)), probabilities, atol=1e-12)


def test_grids_that_are_forests(backend):
    rng = np.random.default_rng(0)
    comb = np.ones((3, 3, 2))
    comb[1:, :, 0] = 0
    table = rng.normal(size=(2, 2))
    for model in (
        mt.GridMRF(rng.normal(size=(3, 3, 2)), table, comb),
        mt.GridMRF(rng.normal(size=(1, 5, 2)), table),
        mt.GridMRF(rng.normal(size=(2, 1, 2)), table, periodic=True),
    ):
        assert_exact(model, backend, root=(0, 0))
        assert mt.trees.sum_product(model, backend=backend).sample(2).shape == (2, *model.shape)


def test_a_repeated_factor_and_a_lone_node(backend):
    table = np.full((3, 3), np.inf)
    table[:2, :2] = -np.log([[3, 1], [1, 2]])
    model = mt.MRF([[0, 0, np.inf], [0, 0, np.inf], [0, 0, 0]], [(0, 1), (0, 1)], table)
    assert np.exp(mt.trees.sum_product(model, backend=backend).log_z) == pytest.approx(45)
    assert np.exp(mt.trees.sum_product(model.condition({0: 0, 1: 0}), backend=backend).log_z) == pytest.approx(27)


def test_no_underflow(backend):
    result = mt.trees.sum_product(mt.chain([[0, 800], [900, 0]], EQUAL), backend=backend)
    assert result.log_z == pytest.approx(-800)
    assert_array_equal(result.sample(3), 1)
    assert_allclose(result.marginals, [[0, 1], [0, 1]], atol=1e-40)


def test_a_label_that_underflows_at_a_hub_comes_back(backend):
    unary = np.array([[0, 0]] + [[50, 0]] * 31 + [[0, 50]] * 30)
    star = mt.MRF(unary, [(0, i) for i in range(1, 62)], mt.potts(2), 40)
    assert_allclose(mt.trees.sum_product(star, backend=backend).marginals[0], [np.exp(-40), 1], rtol=1e-4)


@pytest.mark.parametrize("temperature", [1e-100, 1e100])
def test_the_ends_of_the_temperature_range(backend, temperature):
    assert_exact(random_forest(5, awkward=True), backend, temperature)


def test_a_chain_of_70000(backend):
    result = mt.trees.sum_product(mt.chain(np.zeros((70_000, 2)), mt.potts(2)), backend=backend)
    assert result.log_z == pytest.approx(np.log(2) + 69_999 * np.log1p(np.exp(-1)), rel=1e-10)


def test_a_cycle_is_refused_by_name(backend):
    two_triangles = [(0, 1), (0, 4), (1, 2), (2, 3), (3, 1), (4, 5), (5, 6), (6, 4), (0, 7), (0, 7)]
    for root in None, 7:
        with pytest.raises(ValueError, match=r"edge \(1, 3\) closes a cycle.*belief_propagation"):
            mt.trees.sum_product(mt.MRF(np.zeros((8, 2)), two_triangles, mt.potts(2)), root=root, backend=backend)


@pytest.mark.parametrize("solve", [mt.trees.sum_product, mt.trees.max_product])
def test_no_mass_is_refused_by_name(backend, solve):
    with pytest.raises(ValueError, match=r"forbids every labeling.*node 1"):
        solve(mt.chain([[0, 0], [0, np.inf], [0, 0], [np.inf, 0]], EQUAL), backend=backend)
    with pytest.raises(ValueError, match="forbids every labeling"):
        solve(mt.chain(np.zeros((2, 20)), np.full((20, 20), np.inf)), backend=backend)


def test_bad_arguments():
    model = random_forest(0)
    for options in {"temperature": 0}, {"temperature": np.nan}, {"root": 6}, {"backend": "c"}:
        with pytest.raises(ValueError, match=r"temperature|node|backend"):
            mt.trees.sum_product(model, **options)
    with pytest.raises(ValueError, match="must be an MRF"):
        mt.trees.sum_product(np.zeros((3, 2)))
    for n in -1, 1.5, 2**28:
        with pytest.raises(ValueError, match=r"n must|past the limit"):
            mt.trees.sum_product(model).sample(n)
    with pytest.raises(ValueError, match="past the limit"):
        mt.trees.sum_product(mt.chain(np.zeros((300, 1000)), mt.potts(1000))).directed()
    with pytest.raises(ValueError, match="shape"):
        mt.trees.sum_product(model).directed().log_probability([0, 1])


def test_results_pickle_and_leave_the_global_generator_alone(backend):
    result = mt.trees.sum_product(random_forest(1), backend=backend)
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    copy = pickle.loads(pickle.dumps(result))
    assert_array_equal(copy.sample(5, rng=0), result.sample(5, rng=0))
    assert_array_equal(copy.marginals, result.marginals)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("parents", [[0, 1, 2, 3], [0, 0, 0, 0], [0, 0, 2, 1], [2, 0, 2, 1]])
@pytest.mark.parametrize("weights", [0.7, [1, 0, 1, 1]])
def test_edges_that_come_in_order(backend, parents, weights):
    rng = np.random.default_rng(0)
    model = mt.MRF(rng.normal(size=(5, 3)), np.c_[parents, 1:5], rng.normal(size=(3, 3)), weights)
    assert_exact(model, backend)
    assert mt.trees.max_product(model, backend=backend).labels.tolist() == mt.exact.infer(model).labels.tolist()


@pytest.mark.parametrize("labels", [3, 8, 30])
@pytest.mark.parametrize("weight", [0.5, -0.5])
def test_twins_agree_when_all_edges_share_one_table(labels, weight):
    table = np.random.default_rng(0).integers(4, size=(labels, labels))
    model = random_forest(1, 70, labels, pairwise=table, integers=True).replace(weights=weight)
    for solve in mt.trees.sum_product, mt.trees.max_product:
        fast, plain = (solve(model, backend=b) for b in ("fast", "reference"))
        assert_array_equal(fast.sample(3, rng=0), plain.sample(3, rng=0))
    assert_array_equal(fast.labels, plain.labels)


def test_a_long_chain_is_the_same_across_the_checks_for_signals():
    rng = np.random.default_rng(0)
    model = mt.chain(rng.normal(size=(450, 300)), rng.normal(size=(300, 300)))
    best = mt.trees.max_product(model)
    assert_allclose(best.max_marginals.min(axis=1), model.energy(best.labels))
    ends = [mt.trees.sum_product(model, root=root) for root in (0, 449)]
    assert ends[0].log_z == pytest.approx(ends[1].log_z)
    assert_allclose(ends[0].marginals, ends[1].marginals, atol=1e-12)


def test_an_edge_of_weight_zero_breaks_a_chain_in_two(backend):
    model = mt.chain(np.zeros((4, 2)), mt.potts(2), [1, 0, 1])
    assert mt.trees.sum_product(model, backend=backend).directed().parents.tolist() == [-1, 0, -1, 2]
