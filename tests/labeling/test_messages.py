import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import mrfteach as mt
from mrfteach.labeling import belief_propagation, trws
from tests.support import brute_force, random_graph, random_grid, seeds, shared_data
from tests.trees.forests import listed, random_forest


def max_propagation(model, **options):
    return belief_propagation(model, method="max", **options)


optimizers = pytest.mark.parametrize("solve", [max_propagation, trws])
solvers = pytest.mark.parametrize("solve", [belief_propagation, max_propagation, trws])
NEAR = np.where(mt.truncated_linear(5, 2) < 2, mt.potts(5), np.inf)
LOOPY = {
    "graph": random_graph(0, 9, 3, 20),
    "a table for each edge": random_graph(1, 7, 9, 12, per_edge=True),
    "two arcs past a block": random_graph(2, 60, 2, 129),
    "grid": random_grid(0, (3, 5), 5),
    "eight neighbors": random_grid(1, (3, 3), 2, connectivity=8),
    "thin torus": random_grid(2, (2, 3), 3, periodic=True),
    "Potts": random_grid(3, (3, 3), pairwise=mt.potts(7)),
    "truncated linear": random_grid(4, (2, 3), pairwise=mt.truncated_linear(41, 20)),
    "300 labels": random_grid(5, (2, 2), pairwise=mt.truncated_quadratic(300, 400)),
    "forbidden pairs": random_grid(6, (3, 3), pairwise=NEAR).condition({0: 0, 8: 4}),
    "one label": random_grid(7, (2, 2), 1),
    "edges of weight 0": random_grid(8, (3, 3), pairwise=NEAR).replace(weights=np.arange(18).reshape(3, 3, 2) % 5),
}


@pytest.mark.parametrize("name", LOOPY)
@pytest.mark.parametrize("options", [{}, {"temperature": 0.001, "damping": 0}, {"method": "max"}])
def test_propagation_twins_agree(name, options):
    init = trws(LOOPY[name]).labels if "damping" in options else None
    fast, plain = (
        belief_propagation(LOOPY[name], max_iter=5, init=init, backend=b, **options) for b in ("fast", "reference")
    )
    assert_allclose(fast.marginals, plain.marginals, atol=1e-9)
    assert_allclose(fast.pair_marginals, plain.pair_marginals, atol=1e-9)
    assert_allclose(fast.energies, plain.energies)
    assert fast.log_z is plain.log_z is None or fast.log_z == pytest.approx(plain.log_z, rel=1e-9)
    assert fast.energy == fast.energies[-1] == pytest.approx(LOOPY[name].energy(fast.labels))


@pytest.mark.parametrize("name", LOOPY)
def test_trws_twins_agree(name):
    fast, plain = (trws(LOOPY[name], max_iter=4, tol=0, backend=b) for b in ("fast", "reference"))
    assert_allclose(fast.lower_bounds, plain.lower_bounds, rtol=1e-9)
    assert_allclose(fast.energies, plain.energies)
    assert fast.energy == fast.energies[-1] == pytest.approx(LOOPY[name].energy(fast.labels))


@solvers
def test_a_run_keeps_its_arrays_when_another_thread_refills_the_models_cache(solve):
    model, alive = random_grid(0), []
    watched = [weakref.ref(array) for array in model.adjacency]

    def refill(step, labels):
        del model.__dict__["adjacency"]
        alive.extend(array() is not None for array in watched)
        return True

    solve(model, callback=refill)
    assert alive == [True] * 4


@given(seeds, st.integers(1, 5), st.booleans(), st.sampled_from([0.001, 1, 50]))
def test_exact_on_forests(backend, seed, nodes, awkward, temperature):
    model = random_forest(seed, nodes, awkward=awkward)
    log_z, marginals, pairs, _ = listed(model, temperature)
    beliefs = belief_propagation(model, temperature=temperature, damping=0.1, backend=backend)
    assert beliefs.converged and beliefs.log_z == pytest.approx(log_z, abs=1e-7)
    assert_allclose(beliefs.marginals, marginals, atol=1e-6)
    assert_allclose(beliefs.pair_marginals[model.weights != 0], pairs[model.weights != 0], atol=1e-6)


@optimizers
@given(seeds, st.integers(1, 8), st.booleans())
def test_the_map_of_a_forest(solve, seed, nodes, awkward):
    model = random_forest(seed, nodes, awkward=awkward)
    result = solve(model)
    assert result.converged and result.energy == pytest.approx(mt.trees.max_product(model).energy)
    assert getattr(result, "lower_bound", result.energy) == pytest.approx(result.energy)


def test_log_z_is_the_bethe_free_energy_of_the_beliefs(backend):
    model = random_grid(0, (3, 3))
    beliefs = belief_propagation(model, temperature=0.8, backend=backend)
    nodes, pairs = beliefs.marginals.reshape(9, 3), beliefs.pair_marginals
    assert_allclose(pairs.sum(axis=2), nodes[model.edges[:, 0]], atol=1e-8)
    energy = np.vdot(nodes, model.unary) + np.einsum("e,eab,ab", model.edge_weights, pairs, model.pairwise)
    entropy = special.entr(pairs).sum() - (np.bincount(model.edges.ravel()) - 1) @ special.entr(nodes).sum(axis=1)
    assert beliefs.log_z == pytest.approx(entropy - energy / 0.8, abs=1e-7)


def test_init_picks_a_phase_of_the_bethe_lattice():
    field = optimize.brentq(lambda u: np.arctanh(np.tanh(0.5) * np.tanh(3 * u)) - u, 0.01, 1)
    torus = mt.GridMRF(np.zeros((4, 4, 2)), mt.potts(2), periodic=True)
    for label in 0, 1:
        beliefs = belief_propagation(torus, init=np.full((4, 4), label))
        assert_allclose(2 * beliefs.marginals[..., label] - 1, np.tanh(4 * field), atol=1e-7)


def test_damping_is_the_share_of_the_old_message(backend):
    model = mt.chain([[0, np.inf], [0, 0]], mt.potts(2), 3)  # the new message is (0, 3) each time, and the first (0, 0)
    p = mt.labeling.belief_propagation(model, damping=0.4, max_iter=2, backend=backend).marginals[1]
    assert np.log(p[0] / p[1]) == pytest.approx(3 * (1 - 0.4**2))


def test_one_iteration_of_trws_solves_a_chain(backend):
    model = mt.chain(np.random.default_rng(0).normal(size=(30, 3)), mt.potts(3))
    result = mt.labeling.trws(model, max_iter=1, backend=backend)
    assert result.lower_bound == pytest.approx(mt.trees.max_product(model).energy)


def test_damping_stops_an_oscillation():
    model = mt.GridMRF(np.zeros((4, 4, 2)) + np.array([0, 0.1]), -mt.potts(2), periodic=True)
    assert not belief_propagation(model, damping=0).converged
    assert belief_propagation(model.replace(weights=0.9), damping=0.5, tol=1e-6).converged


@given(seeds, st.booleans())
def test_the_bound_rises_and_is_a_bound(backend, seed, per_edge):
    model = random_graph(seed, 6, 3, 14, per_edge)
    result = trws(model, max_iter=6, tol=0, backend=backend)
    assert result.lower_bound - 1e-9 <= brute_force(model)[1].min() <= result.energy + 1e-9
    assert (np.diff(result.lower_bounds) > -1e-9).all() and (np.diff(result.energies) <= 0).all()


@given(seeds)
def test_on_two_labels_the_bound_is_that_of_the_linear_program(seed):
    model = random_grid(seed, (3, 3), pairwise=-3 * mt.potts(2), connectivity=8)
    m, picks = len(model.edges), np.kron(np.eye(9)[model.edges.T.ravel()], np.eye(2))
    sums = np.vstack([np.kron(np.eye(m), part) for part in ([[1, 1, 0, 0], [0, 0, 1, 1]], np.tile(np.eye(2), 2))])
    rules = np.block([[np.kron(np.eye(9), np.ones((1, 2))), np.zeros((9, 4 * m))], [-picks, sums]])
    costs = np.r_[model.unary.ravel(), np.outer(model.edge_weights, model.pairwise).ravel()]
    relaxed = optimize.linprog(costs, A_eq=rules, b_eq=np.r_[np.ones(9), np.zeros(4 * m)]).fun
    assert trws(model, max_iter=500, tol=0).lower_bound == pytest.approx(relaxed, abs=1e-4)


def test_tsukuba():
    left, right = (mt.io.read_image(shared_data(f"stereo/tsukuba/{view}.png")) for view in ("left", "right"))
    result = trws(mt.labeling.stereo_model(left, right, 16))
    assert result.energy <= 1_126_500 and 0.998 * result.energy <= result.lower_bound <= 1_125_640


@optimizers
@pytest.mark.parametrize("huge", [np.inf, 1e20])
def test_a_huge_cost_does_not_swamp_small_ones(backend, solve, huge):
    result = solve(mt.chain([[0, huge], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5), backend=backend)
    assert result.labels.tolist() == [0, 1, 1] and result.energy == pytest.approx(0.5)


@optimizers
def test_huge_pairs_and_labels_act_as_forbidden_ones(backend, solve):
    model = LOOPY["forbidden pairs"]
    result = solve(model.replace(unary=model.unary.clip(max=1e20), pairwise=NEAR.clip(max=1e20)), backend=backend)
    assert result.energy == pytest.approx(solve(model).energy)
    assert getattr(result, "lower_bound", result.energy) == pytest.approx(result.energy)


@optimizers
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_and_axis_order_do_not_matter(backend, solve, scale):
    model = random_grid(1, (2, 5))
    turned = mt.GridMRF(
        scale * model.unary.swapaxes(0, 1), model.pairwise, scale * model.weights.swapaxes(0, 1)[..., ::-1]
    )
    assert_array_equal(solve(turned, backend=backend).labels.T, mt.exact.infer(model).labels)


@optimizers
def test_ties_are_broken_consistently(backend, solve):
    assert solve(mt.GridMRF(np.zeros((3, 4, 2)), np.eye(2)), backend=backend).energy == 0


@optimizers
def test_never_worse_than_init(solve):
    model = random_grid(0, (4, 4), pairwise=-5 * mt.potts(2), connectivity=8)
    best = mt.exact.infer(model)
    assert solve(model, max_iter=1).energy > best.energy + 0.1
    assert solve(model, max_iter=1, init=best.labels).energy == pytest.approx(best.energy)


@solvers
def test_no_edges_and_no_iterations(backend, solve):
    model = mt.MRF([[1, 0], [0, 2]], [], mt.potts(2))
    for options in {}, {"max_iter": 0}:
        result = solve(model, backend=backend, **options)
        assert result.labels.tolist() == [1, 0] and result.labels.dtype == np.int32 and result.energy == 0


def test_no_underflow(backend):
    model = mt.chain([[0, 800], [900, 0]], np.where(np.eye(2), 0, np.inf))
    assert belief_propagation(model, backend=backend).log_z == pytest.approx(-800)


@solvers
@pytest.mark.parametrize("labels", [2, 40])
def test_no_mass_is_refused(backend, solve, labels):
    unary = np.zeros((4, labels))
    unary[0, 1:] = unary[3, :-1] = np.inf
    with pytest.raises(ValueError, match="forbids every labeling"):
        solve(mt.chain(unary, np.where(np.eye(labels), 0, np.inf)), backend=backend)
    with pytest.raises(ValueError, match="forbids every labeling"):
        solve(mt.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (2, 0)], np.where(np.eye(2), np.inf, 0)), backend=backend)


@solvers
def test_can_be_watched_and_pickled(solve):
    result = solve(LOOPY["grid"], tol=0, keep_every=2, callback=lambda step, labels: step == 6)
    assert result.history.shape == (3, 3, 5) and len(result.energies) == 6 and not result.converged
    assert_array_equal(pickle.loads(pickle.dumps(result)).labels, result.history[-1])


@solvers
def test_bad_arguments(solve):
    for name, value in ("max_iter", -1), ("tol", np.nan), ("init", [0, 1]), ("init", np.full((3, 5), 5)):
        with pytest.raises(ValueError, match=name):
            solve(LOOPY["grid"], **{name: value})
    with pytest.raises(ValueError, match="must be an MRF"):
        solve(np.zeros((2, 2, 2)))


def test_bad_options_of_propagation():
    for name, value in ("damping", 1), ("damping", -0.1), ("method", "min"), ("temperature", 0):
        with pytest.raises(ValueError, match=name):
            belief_propagation(LOOPY["grid"], **{name: value})


def test_results_do_not_depend_on_the_size_of_a_part(monkeypatch):
    rng = np.random.default_rng(0)
    edges = [(0, 1), (2, 1), (1, 0), (2, 3), (3, 0), (3, 4)]
    model = mt.MRF(rng.normal(size=(5, 3)), edges, rng.normal(size=(6, 3, 3)), [1, 2, 1, 0, 1, 1])
    whole = mt.labeling.belief_propagation(model, init=[0, 1, 2, 1, 0], max_iter=2)
    pairs = whole.pair_marginals
    monkeypatch.setattr("mrfteach._runtime.interrupts.PART", 1)
    parts = mt.labeling.belief_propagation(model, init=[0, 1, 2, 1, 0], max_iter=2)
    np.testing.assert_allclose(parts.marginals, whole.marginals)
    np.testing.assert_allclose(parts.pair_marginals, pairs)
