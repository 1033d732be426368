import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach.mcmc import gibbs_kernel, hastings_kernel, metropolis_kernel
from tests.support import brute_force, follows, random_graph, random_grid, seeds, state_numbers

SCANS = ["random", "systematic", "checkerboard"]
BUILDERS = [gibbs_kernel, metropolis_kernel, functools.partial(metropolis_kernel, proposal="other")]


def same_outside(states, nodes):
    rest = np.delete(states, nodes, axis=1)
    return (rest[:, None] == rest).all(axis=2)


def block_update(model, nodes, temperature=1.0):
    states, _, law = brute_force(model, temperature)
    weights = same_outside(states, nodes) * law
    return weights / weights.sum(axis=1, keepdims=True)


@given(seeds, st.integers(1, 4), st.integers(1, 3))
def test_gibbs_is_its_definition(seed, nodes, labels):
    model = random_graph(seed, nodes, labels, per_edge=True)
    sites = [block_update(model, [i], 0.8) for i in range(nodes)]
    random, systematic = (gibbs_kernel(model, scan=scan, temperature=0.8) for scan in SCANS[:2])
    np.testing.assert_allclose(random.matrix, np.mean(sites, axis=0))
    np.testing.assert_allclose(systematic.matrix, functools.reduce(np.matmul, sites))
    np.testing.assert_allclose(random.stationary, brute_force(model, 0.8)[2])


def test_checkerboard_draws_one_color_and_then_the_other():
    model = random_grid(0, (2, 3), 2)
    expected = block_update(model, [0, 2, 4]) @ block_update(model, [1, 3, 5])
    np.testing.assert_allclose(gibbs_kernel(model, scan="checkerboard").matrix, expected)


def test_blocks_as_numbers_sites_or_masks():
    model = random_grid(1, (2, 2), 3)
    parts = [block_update(model, nodes) for nodes in ([0, 1, 3], [1, 2], [0])]
    blocks = [{3, 0, 1}, [(0, 1), (1, 0)], [[True, False], [False, False]]]
    kernel = gibbs_kernel(model, blocks=blocks, rho=[1, 2, 5])
    np.testing.assert_allclose(kernel.matrix, np.average(parts, axis=0, weights=[1, 2, 5]))
    assert kernel.is_reversible()
    assert gibbs_kernel(model, blocks=[range(4)]).gap() == pytest.approx(1)


@pytest.mark.parametrize("proposal, options", [("any", 3), ("other", 2)])
def test_metropolis_is_hastings_with_a_single_site_proposal(proposal, options):
    model = random_graph(2, 3, 3)
    states, _, law = brute_force(model, 2)
    q = np.mean([same_outside(states, [i]) - (3 - options) * np.eye(27) for i in range(3)], axis=0) / options
    found = metropolis_kernel(model, proposal=proposal, temperature=2).matrix
    np.testing.assert_allclose(found, hastings_kernel(law, q).matrix, atol=1e-15)
    np.testing.assert_allclose(np.triu(found, 1), np.triu(q * np.minimum(1, law / law[:, None]), 1))


@given(seeds)
def test_hastings_balances_any_proposal(seed):
    rng = np.random.default_rng(seed)
    target = rng.random(6) * [0, 1, 1, 1, 1, 1]
    matrix = hastings_kernel(target, rng.dirichlet(np.ones(6), 6)).matrix
    np.testing.assert_allclose(target[:, None] * matrix, (target[:, None] * matrix).T)


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize(
    "model",
    [
        random_grid(3, (1, 5), 2, periodic=True),
        random_graph(4, 4, 3).condition({2: 1}),
        random_grid(5, (2, 3), pairwise=[[0, np.inf], [0, 1]]).condition({1: 0}),
    ],
)
def test_every_kernel_keeps_the_law_and_only_the_random_scan_is_reversible(build, scan, model):
    kernel, law = build(model, scan=scan), brute_force(model)[2]
    np.testing.assert_allclose(kernel.matrix.sum(axis=1), 1)
    np.testing.assert_allclose(law @ kernel.matrix, law)
    assert kernel.matrix.min() >= 0
    assert kernel.is_stationary(law)
    assert kernel.is_reversible() == (scan == "random")


def test_always_flipping_is_reducible_under_a_fixed_scan():
    ring = mt.ising.model((8,))
    energies = brute_force(ring)[1]

    def long_run_energy(proposal):
        kernel = metropolis_kernel(ring, scan="checkerboard", proposal=proposal, temperature=2)
        return np.mean([kernel.evolve(255, 10_000 + step) for step in range(8)], axis=0) @ energies

    assert long_run_energy("any") == pytest.approx(-3.73, abs=0.005)
    assert long_run_energy("other") == pytest.approx(-4.27, abs=0.005)


def test_always_flipping_is_periodic_when_everything_is_accepted():
    free = mt.MRF(np.zeros((4, 2)), [], mt.potts(2))
    assert [metropolis_kernel(free, proposal=proposal).period() for proposal in ("any", "other")] == [1, 2]


@pytest.mark.parametrize("method, build", [("gibbs", gibbs_kernel), ("metropolis", metropolis_kernel)])
@pytest.mark.parametrize("scan", SCANS)
def test_the_ising_sampler_makes_these_moves(method, build, scan):
    options, rng = {"temperature": 3, "scan": scan}, np.random.default_rng(0)
    row = build(mt.ising.model((2, 3), periodic=False), **options).per_sweep().matrix[-1]
    runs = [
        mt.ising.sample((2, 3), 1, periodic=False, method=method, init="up", rng=rng, **options) for _ in range(800)
    ]
    ends = state_numbers([run.spins > 0 for run in runs], 2)
    assert follows(ends, row)
    assert not follows(ends, brute_force(mt.ising.model((2, 3), periodic=False), 3)[2])


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_extreme_scales(build, scale):
    model = random_graph(6, 4, 2)
    scaled = model.replace(unary=scale * model.unary, weights=scale * model.weights)
    np.testing.assert_allclose(build(scaled, temperature=scale).matrix, build(model).matrix, atol=1e-12)
    np.testing.assert_allclose(build(scaled).matrix.sum(axis=1), 1)
    assert 0 <= build(scaled).gap() <= 1


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize("scan", SCANS)
def test_a_huge_cost_that_every_state_pays_changes_nothing(backend, build, scan):
    plain = random_graph(7, 3, 2, per_edge=True)
    edges, tables = [*plain.edges, (0, 2), (2, 1)], [*plain.pairwise, np.full((2, 2), 1e20), np.full((2, 2), -1e60)]
    huge = mt.MRF(plain.unary, edges, tables, [*plain.weights, 1, 1])
    np.testing.assert_allclose(build(huge, scan=scan, backend=backend).matrix, build(plain, scan=scan).matrix, 1e-12)


def test_a_huge_cost_that_a_clamped_neighbor_forces_leaves_the_gap(backend):
    unary, tables = [[0, np.inf], [0.3, 0], [0.4, 0]], np.array([np.zeros((2, 2)), mt.potts(2)])
    plain = mt.chain(unary, tables)
    tables[0, 0] = 1e20
    assert mt.mcmc.spectral_gap(mt.chain(unary, tables), backend=backend) == pytest.approx(gibbs_kernel(plain).gap())


def test_a_forbidden_state_moves_by_its_neighbors_alone_or_stays(backend):
    model = mt.MRF([[0, np.inf], [0, np.log(3)], [0, 0]], [(0, 2)], [[0, 0], [np.inf, np.inf]])
    rows = [gibbs_kernel(model, blocks=[[i]], backend=backend).matrix[4] for i in (1, 2)]
    np.testing.assert_allclose(rows, [[0, 0, 0, 0, 0.75, 0, 0.25, 0], np.eye(8)[4]])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda model: gibbs_kernel(mt.ising.model((8, 8))), "18,446,744,073,709,551,616"),
        (lambda model: metropolis_kernel(mt.ising.model((4, 4))), "spectral_gap"),
        (lambda model: gibbs_kernel(model, scan="spiral"), "scan"),
        (lambda model: gibbs_kernel(model, temperature=-1), "temperature"),
        (lambda model: gibbs_kernel(model, blocks=[]), "blocks"),
        (lambda model: gibbs_kernel(model, blocks=[0, 1]), "block 0"),
        (lambda model: gibbs_kernel(model, blocks=[[0], [3]]), r"block 1\[0\] is 3"),
        (lambda model: gibbs_kernel(model, blocks=[[0]], scan="checkerboard"), "checkerboard"),
        (lambda model: gibbs_kernel(model, rho=[1, 1]), "rho"),
        (lambda model: gibbs_kernel(model, rho=[1, -1, 1]), "rho"),
        (lambda model: gibbs_kernel(model, rho=[1, 1, 1], scan="systematic"), "random scan"),
        (lambda model: metropolis_kernel(model, proposal="flip"), "proposal"),
        (lambda model: hastings_kernel([0, 0], np.eye(2)), "target"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(mt.ising.model((3,)))
