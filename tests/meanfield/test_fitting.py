import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import mrfteach as mt
from mrfteach._core.scale import stiffness
from mrfteach.meanfield import anneal, fit, fitting, free_energy, kl_divergence, magnetization
from tests.support import brute_force, random_graph, random_grid, seeds

DESCENTS = ["cccp", "coordinate", "gradient"]
METHODS = [*DESCENTS, "parallel"]
WALLS = np.where(mt.truncated_linear(4, 2) > 1, np.inf, mt.potts(4))
MODELS = {
    "one site": random_grid(0, (1, 1)),
    "row": random_grid(1, (1, 131), pairwise=mt.potts(2)),
    "Potts grid": random_grid(2, (13, 12), pairwise=mt.potts(5)).replace(weights=0.7).condition({7: 2}),
    "truncated": random_grid(3, (9, 30), pairwise=mt.truncated_quadratic(7, 5), connectivity=8),
    "asymmetric grid": random_grid(4, (11, 13)),
    "forbidden pairs": random_grid(5, (4, 5), pairwise=WALLS),
    "odd torus": random_grid(6, (3, 5), periodic=True),
    "graph": random_graph(7, 200, 3, 100),
    "a table an edge": random_graph(8, 12, 4, 30, per_edge=True),
    "no edges": mt.MRF([[0, 1]], [], np.zeros((0, 2, 2))),
    "300 labels": random_grid(9, (2, 2), pairwise=mt.potts(300)),
    "one label": random_grid(10, (3, 3), labels=1),
}


def product_law(model, q):
    """Every state, its energy, and its probability under the product of the marginals."""
    states, energies, _ = brute_force(model)
    return states, energies, np.reshape(q, (model.n_nodes, -1))[np.arange(model.n_nodes), states].prod(axis=1)


def enumerated_free_energy(model, q, temperature=1.0):
    _, energies, law = product_law(model, q)
    return law[law > 0] @ (energies[law > 0] + temperature * np.log(law[law > 0]))


def expected_log_conditional(model, q, temperature=1.0):
    """exp ⟨log P(x_i = a | the rest)⟩, normalized, by enumeration."""
    states, _, law = product_law(model, q)
    logs = [[np.log(model.conditional(x, i, temperature=temperature)) for i in range(model.n_nodes)] for x in states]
    return special.softmax(np.tensordot(law, logs, 1), axis=1).reshape(model.unary.shape)


def random_marginals(model, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(model.n_labels), model.shape)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", MODELS)
def test_the_twins_take_the_same_steps(name, method):
    model, options = MODELS[name], {"method": method, "temperature": [0.9, 0.9, 0.4], "tol": 0}
    fast, reference = (fit(model, keep_every=1, backend=backend, **options) for backend in ("fast", "reference"))
    np.testing.assert_allclose(fast.history, reference.history, rtol=0, atol=1e-11)
    assert fast.free_energies == pytest.approx(reference.free_energies, rel=1e-11)
    assert np.array_equal(fast.labels, reference.labels) and np.array_equal(fast.labels, fast.marginals.argmax(-1))
    assert np.array_equal(fast.marginals, fit(model, **options).marginals)


@pytest.mark.parametrize("method", METHODS)
def test_steps_that_travel_together_equal_single_ones(method):
    model = random_grid(0, (401, 90), pairwise=mt.potts(4), connectivity=8 if method == "cccp" else 4)
    together, single = (
        fit(model, method=method, max_iter=41, tol=0.05, callback=c) for c in (None, lambda t, q: False)
    )
    assert np.array_equal(together.marginals, single.marginals)
    assert np.array_equal(together.free_energies, single.free_energies)


@pytest.mark.parametrize("method", METHODS)
def test_the_trace_is_the_free_energy_after_each_step(method, backend):
    model, schedule = random_graph(0, per_edge=True), [2, 1, 1, 0.5]
    result = fit(model, method=method, temperature=schedule, keep_every=1, backend=backend)
    wanted = [enumerated_free_energy(model, q, temperature) for q, temperature in zip(result.history, schedule)]
    assert result.free_energies == pytest.approx(wanted, rel=1e-11)
    assert result.free_energy == result.free_energies[-1] == -0.5 * result.log_z_bound


def test_an_update_is_the_expected_log_of_the_gibbs_conditional(backend):
    model = random_graph(1, nodes=4)
    q = random_marginals(model)
    step = fit(model, method="parallel", init=q, max_iter=1, temperature=0.7, backend=backend)
    assert step.marginals == pytest.approx(expected_log_conditional(model, q, 0.7), abs=1e-12)


@pytest.mark.parametrize("method", DESCENTS)
@given(seeds, st.booleans(), st.sampled_from([0.05, 0.3, 2]))
def test_descents_never_raise_the_free_energy_and_stay_above_the_bound(method, seed, per_edge, temperature):
    model = random_graph(seed, 6, 3, 14, per_edge)
    q = random_marginals(model, seed)
    result = fit(model, method=method, init=q, temperature=temperature, max_iter=100)
    assert (np.diff([free_energy(model, q, temperature=temperature), *result.free_energies]) < 1e-12).all()
    assert result.log_z_bound <= mt.exact.infer(model, temperature=temperature).log_z + 1e-10


@pytest.mark.parametrize("method", DESCENTS)
@pytest.mark.parametrize("init", [None, [0, 1, 2, 0]])
def test_descents_end_at_true_fixed_points(method, init, backend):
    model = random_graph(2, nodes=4)
    result = fit(model, method=method, init=init, temperature=0.4, tol=1e-8, backend=backend)
    assert result.converged
    assert result.marginals == pytest.approx(expected_log_conditional(model, result.marginals, 0.4), abs=1.1e-8)


def test_all_methods_find_the_one_minimum_of_a_convex_free_energy():
    model = random_graph(3, nodes=3, edges=3)
    best = optimize.minimize(
        lambda z: enumerated_free_energy(model, special.softmax(z.reshape(3, 3), 1), 3), np.zeros(9)
    )
    for method in METHODS:
        assert fit(model, method=method, temperature=3).free_energy == pytest.approx(best.fun, abs=1e-7)


def test_parallel_updates_oscillate_where_cccp_settles(backend):
    model, q = mt.chain(np.zeros((2, 2)), mt.potts(2), 6), [[0.9, 0.1], [0.1, 0.9]]
    parallel = fit(model, method="parallel", init=q, max_iter=50, backend=backend)
    assert not parallel.converged and len(parallel.free_energies) == 50
    assert fit(model, init=q, max_iter=200, backend=backend).converged


def test_cccp_has_no_shift_where_none_is_needed_and_little_to_spare_elsewhere(monkeypatch):
    weak = random_grid(0, (4, 4), pairwise=0.5 * mt.potts(3))
    assert np.array_equal(fit(weak).free_energies, fit(weak, method="parallel").free_energies)
    model, q = mt.chain(np.zeros((2, 2)), mt.potts(2), 6), [[0.51, 0.49], [0.49, 0.51]]
    assert fitting.shift_for("cccp", stiffness(model), 1) == pytest.approx([1.1, 1.1])
    monkeypatch.setattr(fitting, "MARGIN", 0.95)
    assert np.diff(fit(model, init=q, max_iter=5).free_energies).min() > 0


@pytest.mark.parametrize("temperature", [1, 3, 3.8, 4.5])
@pytest.mark.parametrize("method", METHODS)
def test_a_magnet_follows_the_closed_form(method, temperature):
    result = fit(mt.ising.model((6, 6)), method=method, temperature=temperature, tol=1e-9)
    assert np.abs(result.marginals @ [-1, 1]) == pytest.approx(np.full((6, 6), magnetization(temperature)), abs=1e-6)


@pytest.mark.parametrize("coupling", [1, -1])
@pytest.mark.parametrize("method", DESCENTS)
def test_cooling_breaks_the_symmetry(method, coupling):
    model = mt.ising.model((4, 4), coupling=coupling)
    schedule = np.r_[np.full(300, 50), np.geomspace(50, 1, 300)]  # so long and hot that any first tilt is forgotten
    for result in fit(model, method=method, temperature=schedule), anneal(model, method=method):
        assert model.energy(result.labels) == -32 and result.marginals.max(axis=-1).min() > 0.99


def test_annealing_breaks_a_symmetry_among_some_of_the_labels(backend):
    model = mt.GridMRF(np.tile([3.0, 0, 0], (2, 2, 1)), mt.potts(3))
    result = anneal(model, 30, temperature=0.2, backend=backend)
    assert result.converged and result.temperatures[-1] == 0.2 and result.marginals.max(axis=-1).min() > 0.99


def test_annealing_finds_a_lower_minimum_of_a_spin_glass():
    for seed in range(10):
        model = mt.ising.model((16, 16), coupling=np.random.default_rng(seed).normal(size=(16, 16, 2)))
        quenched = fit(model, method="coordinate", temperature=0.2)
        assert anneal(model, temperature=0.2).free_energy < quenched.free_energy - 1


@pytest.mark.parametrize("method", METHODS)
def test_without_edges_it_is_exact(method, backend):
    model = mt.MRF([[0, 800, np.inf], [900, 0, 1]], [], mt.potts(3))
    result, exact = fit(model, method=method, backend=backend), mt.exact.infer(model)
    assert result.converged and result.marginals == pytest.approx(exact.marginals, abs=1e-13)
    assert result.log_z_bound == pytest.approx(exact.log_z) and result.marginals[0, 2] == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("table", [WALLS, np.where(np.eye(4), np.inf, 0), np.where(np.tri(4), 0, np.inf)])
def test_forbidden_pairs_get_no_mass_and_nothing_else_is_given_up(table, method, backend):
    model = random_grid(1, (2, 2), pairwise=table)
    result = fit(model, method=method, backend=backend)
    assert result.converged and result.free_energy == pytest.approx(enumerated_free_energy(model, result.marginals))
    for place in np.argwhere(result.marginals == 0):
        opened = result.marginals.copy()
        opened[*place] = 1e-9
        assert free_energy(model, opened, backend=backend) == np.inf
    again = fit(model, method=method, init=result.marginals, backend=backend)
    assert again.marginals == pytest.approx(result.marginals, abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_costs_and_temperature_scale_together(scale, method, backend):
    model = random_grid(0)
    scaled = model.replace(unary=scale * model.unary, weights=scale * model.weights)
    options = {"method": method, "max_iter": 5, "backend": backend}
    assert fit(scaled, temperature=scale, **options).marginals == pytest.approx(fit(model, **options).marginals)
    for temperature in 1e-100, 1, 1e100:
        result = fit(scaled, temperature=temperature, **options)
        assert np.isfinite(result.free_energies).all() and result.marginals.sum(axis=-1) == pytest.approx(
            np.ones((2, 3))
        )


@pytest.mark.parametrize("huge", [np.inf, 1e20])
def test_a_huge_cost_does_not_swamp_small_ones(huge, backend):
    model = mt.chain([[0, huge], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5)
    result = fit(model, init=[0, 1, 1], temperature=0.01, backend=backend)
    assert result.labels.tolist() == [0, 1, 1] and result.free_energy == pytest.approx(0.5)
    table = np.array([[0, 0.3, huge], [0.3, 0, huge], [huge, huge, 0]])
    model = mt.chain([[0, np.inf, np.inf], [0, 0, np.inf]], table)
    assert fit(model, method="coordinate", backend=backend).marginals == pytest.approx(mt.exact.infer(model).marginals)


def test_limits_and_watching(backend):
    model = random_grid(0)
    q = np.asfortranarray(random_marginals(model), np.float32)
    q.flags.writeable = False
    none = fit(model, init=q, max_iter=0, backend=backend)
    assert none.marginals == pytest.approx(q, abs=1e-6) and not none.converged
    assert none.free_energy == pytest.approx(enumerated_free_energy(model, none.marginals))
    assert len(fit(MODELS["no edges"], max_iter=7, tol=0, backend=backend).free_energies) == 7
    stopped = pickle.loads(pickle.dumps(fit(model, callback=lambda t, q: t == 2, backend=backend)))
    assert (
        np.array_equal(stopped.marginals, fit(model, max_iter=2, backend=backend).marginals) and not stopped.converged
    )


@given(seeds, st.sampled_from([0.5, 1, 4]))
def test_the_kl_divergence_is_its_definition(seed, temperature):
    model = random_graph(seed, nodes=4)
    q = random_marginals(model, seed)
    wanted = special.rel_entr(product_law(model, q)[2], brute_force(model, temperature)[2]).sum()
    assert kl_divergence(model, q, temperature=temperature) == pytest.approx(wanted)


def test_the_free_energy_of_a_labeling_is_its_energy(backend):
    model = random_grid(0).condition({0: 1})
    for x in [[1, 0, 2], [2, 2, 0]], [[0, 0, 0], [0, 0, 0]]:
        assert free_energy(model, x, backend=backend) == pytest.approx(model.energy(x))


def test_the_false_critical_temperature():
    assert mt.meanfield.critical_temperature() == 4 > mt.ising.CRITICAL_TEMPERATURE
    assert magnetization(4) == magnetization(1e100) == 0 and magnetization(1e-100) == pytest.approx(1)
    assert magnetization(4 - 4e-6) == pytest.approx(np.sqrt(3e-6), rel=1e-4)
    with pytest.raises(ValueError, match="positive"):
        magnetization([1, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "newton"}, "method"),
        ({"tol": -1}, "tol"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": []}, "empty"),
        ({"temperature": [2, 1], "max_iter": 3}, "3 steps"),
        ({"init": [[0.5, 0.5], [0.5, 0.6]]}, r"sum of init\[1\]"),
        ({"init": [[1.5, -0.5], [1, 0]]}, "probability"),
        ({"init": [[np.nan, 1], [1, 0]]}, "NaN"),
        ({"init": [1, 0]}, "node 0 only forbidden"),
        ({"init": np.ones((3, 2))}, "marginals"),
        ({"model": mt.chain([[0, np.inf], [np.inf, 0]], [[0, np.inf], [np.inf, 0]])}, "forbids every labeling"),
        ({"model": "grid"}, "MRF"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"model": mt.chain([[0, np.inf], [0, 0]], mt.potts(2))} | options)


def test_a_schedule_too_long_to_hold_is_refused_at_once():
    with pytest.raises(ValueError, match="a schedule of steps"):
        anneal(random_grid(0), 2**28, max_iter=2**28)


@pytest.mark.parametrize("method", METHODS)
def test_the_twins_follow_a_schedule_from_a_labeling_and_stop_together(method):
    model, schedule = random_grid(0, (2, 3)), np.r_[np.geomspace(4, 1.5, 20), np.full(200, 1.5)]
    options = {"method": method, "temperature": schedule, "init": [[0, 1, 2], [2, 2, 0]], "tol": 1e-4}
    fast, reference = (fit(model, backend=backend, **options) for backend in ("fast", "reference"))
    assert fast.converged and fast.free_energies == pytest.approx(reference.free_energies, rel=1e-11)


def test_convergence_waits_for_the_slowest_node_anywhere():
    weights = np.zeros((20, 20, 2))
    weights[3, 3, 0] = 1.9
    model = mt.GridMRF(np.tile([0, 0.01], (20, 20, 1)), mt.potts(2), weights)
    pair = fit(mt.chain([[0, 0.01]] * 2, mt.potts(2), 1.9), tol=1e-10)
    assert fit(model, tol=1e-10).marginals[3, 3:5] == pytest.approx(pair.marginals, abs=1e-7)
