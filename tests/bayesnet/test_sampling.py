import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import mrfteach as mt
from tests.support import follows, seeds


def random_net(seed, sizes=(2, 3, 5, 1, 4), zeros=0.2):
    """Parents may be declared after their children, and some probabilities are 0."""
    rng = np.random.default_rng(seed)
    order, tables = rng.permutation(len(sizes)), {}
    for place, i in enumerate(order):
        parents = rng.permutation(order[:place])[:2]
        table = rng.random([sizes[j] for j in (*parents, i)])
        table[(rng.random(table.shape) < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables[f"v{i}"] = [f"v{j}" for j in parents], table / table.sum(axis=-1, keepdims=True)
    return mt.BayesNet({f"v{i}": k for i, k in enumerate(sizes)}, tables)


def numbers(net, samples):
    return np.ravel_multi_index(tuple(samples.T), net.cardinalities)


@given(seeds, st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(0, 70))
def test_twins_make_the_same_draws(seed, sizes, n):
    net = random_net(seed, sizes)
    fast, reference = (mt.bayesnet.sample(net, n, rng=seed, backend=b).samples for b in ("fast", "reference"))
    assert fast.shape == (n, len(sizes)) and np.array_equal(fast, reference)


@pytest.mark.parametrize("sizes", [(2, 3, 128), (3, 300, 2)])
def test_draws_do_not_depend_on_threads_batches_or_integer_width(sizes):
    net = random_net(0, sizes)
    few = mt.bayesnet.sample(net, 2051, rng=1, backend="reference").samples
    with threadpool_limits(1):
        one = mt.bayesnet.sample(net, 1_400_003, rng=1).samples
    with threadpool_limits(2):
        two = mt.bayesnet.sample(net, 1_400_003, rng=1).samples
    assert (few.itemsize, one.itemsize) == (4, 1 + (max(sizes) > 128))
    assert np.array_equal(one, two) and np.array_equal(one[:2051], few)


@pytest.mark.parametrize("evidence", [None, {"v1": 1}, {"v4": "2", 0: 1}])
def test_samples_follow_the_exact_law(evidence):
    net = random_net(3)
    law = mt.exact.distribution(net, evidence=evidence)
    result = mt.bayesnet.sample(net, 200_000, evidence=evidence, rng=0)
    assert follows(numbers(net, result.samples), law.probabilities)
    assert result.effective_sample_size == len(result.samples)
    assert result.log_evidence == pytest.approx(law.log_z, abs=5 / np.sqrt(len(result.samples)))


def test_likelihood_weights_correct_what_clamping_alone_gets_wrong(backend):
    net, n = random_net(3, zeros=0), 5000
    evidence = {net.order[-1]: 0, net.order[-2]: 0}
    law, exact = mt.exact.distribution(net, evidence=evidence), mt.exact.infer(net, evidence=evidence)
    result = mt.bayesnet.sample(net, n, evidence=evidence, method="likelihood", rng=0, backend=backend)
    assert not follows(numbers(net, result.samples), law.probabilities)
    thinned = np.random.default_rng(0).random(n) < result.weights / result.weights.max()
    assert follows(numbers(net, result.samples[thinned]), law.probabilities)
    error = 4 / np.sqrt(result.effective_sample_size)
    assert np.allclose(pickle.loads(pickle.dumps(result)).marginals, exact.marginals, atol=error / 2)
    assert result.log_evidence == pytest.approx(exact.log_z, abs=error)
    assert result.effective_sample_size == pytest.approx(1 / np.sum(result.weights**2))


def test_many_observations_do_not_underflow(backend):
    leaves = {f"leaf{i}": (["root"], [[0.01, 0.99], [0.01, 0.99]]) for i in range(400)}
    net = mt.BayesNet(dict.fromkeys(["root", *leaves], 2), leaves | {"root": ([], [0.5, 0.5])})
    result = mt.bayesnet.sample(net, 10, evidence=dict.fromkeys(leaves, 0), method="likelihood", backend=backend)
    assert result.log_evidence == pytest.approx(400 * np.log(0.01))
    assert result.effective_sample_size == pytest.approx(10)


@pytest.mark.parametrize("method", ["rejection", "likelihood"])
def test_impossible_evidence_names_the_place(backend, method):
    net = mt.BayesNet({"a": 2, "b": 2}, {"a": ([], [0.5, 0.5]), "b": (["a"], np.eye(2))})
    with pytest.raises(ValueError, match="once b is observed"):
        mt.bayesnet.sample(net, 50, evidence={"b": 1, "a": 0}, method=method, rng=0, backend=backend)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": -1}, "n must be"),
        ({"n": 2**28}, "past the limit"),
        ({"net": mt.FactorGraph([2], [])}, "must be a BayesNet"),
        ({"method": "gibbs"}, "method"),
        ({"evidence": {"v0": 2}}, "label of node v0"),
        ({"rng": -1}, "rng"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        mt.bayesnet.sample(**{"net": random_net(0), "n": 5} | options)
