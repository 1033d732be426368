"""The samplers against their twins, against enumeration, and on awkward input."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach._runtime.streams import Stream
from mrfteach.ising.lattice import check_lattice
from mrfteach.ising.reference import clusters, sweeps
from mrfteach.ising.sampling import SCANS
from tests.support import brute_force, follows, seeds, state_numbers

TC = mt.ising.CRITICAL_TEMPERATURE
SAMPLERS = [
    *({"method": method, "scan": scan} for method in ("gibbs", "metropolis") for scan in SCANS),
    {"method": "swendsen-wang"},
    {"method": "wolff", "clusters": 12},
]
each_sampler = pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda options: "-".join(map(str, options.values())))


def terms(kind, shape, seed=0):
    """Couplings and fields of both signs, for each path through the kernels."""
    rng = np.random.default_rng(seed)
    bonds = shape if len(shape) == 1 else (*shape, 2)
    return {
        "coupling": rng.normal(0.3, 0.8, bonds) if kind in ("couplings", "both") else -0.7 if kind == "anti" else 1.0,
        "field": rng.normal(0, 0.8, shape) if kind in ("fields", "both") else 0.0 if kind == "plain" else 0.3,
    }


KINDS = ["plain", "anti", "fields", "couplings", "both"]


def assert_twins_agree(shape, count, **options):
    fast, reference = (mt.ising.sample(shape, count, backend=name, **options) for name in ("fast", "reference"))
    np.testing.assert_array_equal(fast.spins, reference.spins)
    np.testing.assert_array_equal(fast.magnetizations, reference.magnetizations)
    np.testing.assert_allclose(fast.energies, reference.energies, rtol=1e-12, atol=1e-10)
    structure = {name: options[name] for name in ("coupling", "field", "periodic") if name in options}
    model = mt.ising.model(shape, **structure)
    assert fast.energy == pytest.approx(model.energy(mt.ising.to_labels(fast.spins)), abs=1e-9)
    assert fast.magnetizations[-1] == fast.spins.sum()


@each_sampler
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("shape", "periodic"), [((5, 37), True), ((4, 70), False), ((2, 12), True), ((601,), True)])
def test_twins_make_the_same_draws(sampler, kind, shape, periodic):
    options = terms(kind, shape) | sampler
    assert_twins_agree(shape, 3, temperature=[3, 2, 2], periodic=periodic, rng=1, **options)


@each_sampler
def test_twins_follow_a_schedule_in_a_negative_field(sampler):
    assert_twins_agree((4, 5), 12, temperature=np.geomspace(8, 2, 12), field=-0.3, rng=1, **sampler)


def test_sums_of_many_equal_spins_do_not_overflow():
    run = mt.ising.sample((150, 150), 1, temperature=0.01, init="up", rng=0)
    assert (run.energy, run.magnetizations[0]) == (-2 * 150**2, 150**2)


@pytest.mark.parametrize("sampler", SAMPLERS)
@given(
    shape=st.tuples(st.integers(1, 24)) | st.tuples(st.integers(1, 5), st.integers(1, 14)),
    kind=st.sampled_from(KINDS),
    periodic=st.booleans(),
    temperature=st.sampled_from([1e-12, 0.5, 2.3, 1e12]),
    seed=seeds,
)
def test_twins_agree_on_any_small_lattice(sampler, shape, kind, periodic, temperature, seed):
    assert_twins_agree(
        shape, 2, temperature=temperature, periodic=periodic, rng=seed, **terms(kind, shape, seed), **sampler
    )


@pytest.mark.parametrize("sampler", [SAMPLERS[0], SAMPLERS[1], *SAMPLERS[-2:]])
def test_twins_agree_across_the_buffers_of_the_fast_kernels(sampler):
    assert_twins_agree((33, 1031), 1, temperature=2.6, field=1e-4, rng=2, **sampler)
    assert_twins_agree((3, 1031), 1, temperature=1.5, init="up", rng=2, **sampler)


@pytest.mark.parametrize("scan", ["checkerboard", "systematic"])
@pytest.mark.parametrize("per_site", [False, True])
def test_a_tie_in_the_leading_bits_is_settled_by_the_rest(scan, per_site):
    n, toss = 40, 7
    site = sweeps.scan_order(check_lattice(n, 0, 0, True), scan, None, 0)[toss]
    u = sweeps.coins(Stream.from_rng(3), 0, n)[toss]
    for nudge, spin in (1e-10, 1), (-1e-10, -1):
        field = np.full(n if per_site else (), np.arctanh(2 * (u + nudge) - 1))
        assert mt.ising.sample(n, 1, temperature=1, coupling=0, field=field, scan=scan, rng=3).spins[site] == spin


@pytest.mark.parametrize("scan", ["checkerboard", "systematic"])
@pytest.mark.parametrize("method", ["gibbs", "metropolis"])
def test_no_close_call_is_settled_by_a_rough_chance(method, scan):
    """With no coupling, each spin is one toss. Two million of them hold about a hundred close calls."""
    n, rng = 2_000_001, np.random.default_rng(0)
    field, start, u = rng.normal(0, 2, n), rng.choice([-1, 1], n), np.empty(n)
    u[np.r_[0:n:2, 1:n:2] if scan == "checkerboard" else slice(None)] = sweeps.coins(Stream.from_rng(1, "fast"), 0, n)
    flip = np.minimum(1, np.exp(-2 * start * field)) / 2
    chance = (1 + np.tanh(field)) / 2 if method == "gibbs" else np.where(start == 1, 1 - flip, flip)
    run = mt.ising.sample(n, 1, temperature=1, coupling=0, field=field, init=start, method=method, scan=scan, rng=1)
    np.testing.assert_array_equal(run.spins, np.where(u < chance, 1, -1))


def draws_of(shape, count, gap, **options):
    """States so many sweeps apart that they are as good as independent."""
    history = mt.ising.sample(shape, count * gap, keep_every=gap, rng=0, **options).history
    return state_numbers(mt.ising.to_labels(history), 2)


@each_sampler
@pytest.mark.parametrize(
    ("shape", "periodic", "kind"),
    [((3, 3), True, "anti"), ((2, 3), True, "both"), ((3, 2), False, "plain"), ((5,), True, "fields")],
)
def test_samples_follow_the_boltzmann_law(sampler, shape, periodic, kind):
    options = terms(kind, shape) | {"periodic": periodic}
    draws = draws_of(shape, 2000, 60, temperature=2.5, **options, **sampler)
    model = mt.ising.model(shape, **options)
    assert follows(draws, brute_force(model, 2.5)[2])
    assert not follows(draws, brute_force(model, 1.7)[2])


@each_sampler
def test_every_state_is_as_likely_at_infinite_temperature(sampler):
    assert follows(draws_of((2, 2), 1600, 10, temperature=1e12, **sampler), np.full(16, 1 / 16))


@pytest.mark.parametrize("sampler", [*SAMPLERS[:-1], {"method": "wolff"}])
def test_a_critical_torus_has_kaufmans_energy_and_specific_heat(sampler):
    """Four standard errors each: a false alarm once in 8,000 runs."""
    measured = mt.ising.sample((12, 18), 50_000, temperature=TC, rng=4, **sampler).observables(burn_in=1000)
    exact = mt.ising.exact_torus((12, 18), temperature=TC)
    assert abs(measured.energy.value - exact.energy) < 4 * measured.energy.error < 0.05
    assert abs(measured.specific_heat.value - exact.specific_heat) < 4 * measured.specific_heat.error < 0.4


def test_always_proposing_a_flip_is_wrong_under_a_fixed_scan():
    ring, rng, spins, energies = check_lattice(8, 1, 0, True), np.random.default_rng(0), np.ones(8, np.int8), []

    def always_propose(spin, b, T):
        flip = min(1, np.exp(-2 * spin * b / T))
        return 1 - flip if spin == 1 else flip

    for _ in range(5000):
        sweeps.sweep(ring, spins, always_propose, [0, 2, 4, 6, 1, 3, 5, 7], rng.random(8), 2.0)
        energies.append(-spins @ np.roll(spins, 1))
    assert np.mean(energies) == pytest.approx(-4.27, abs=0.15)
    assert 8 * mt.ising.exact_chain(8, temperature=2).energy == pytest.approx(-3.73, abs=0.005)
    for scan in "checkerboard", "systematic":
        run = mt.ising.sample(8, 200_000, temperature=2, method="metropolis", scan=scan, init="up", rng=0)
        assert run.energies.mean() == pytest.approx(-3.73, abs=0.07)


def test_stopping_wolff_once_n_spins_have_flipped_is_biased():
    torus, spins, energies = check_lattice((8, 8), 1, 0, True), np.ones(64, np.int8), []
    draws = iter(np.random.default_rng(0).random, None)
    for _ in range(1500):
        flipped = 0
        while flipped < 64:
            cluster = clusters.grow_cluster(torus, spins, int(64 * next(draws)), draws, TC)
            spins[cluster] *= -1
            flipped += len(cluster)
        energies.append(mt.ising.sample((8, 8), 0, temperature=TC, init=spins).energy / 64)
    assert np.mean(energies) == pytest.approx(-1.544, abs=0.03)
    run = mt.ising.sample((8, 8), 100_000, temperature=TC, method="wolff", rng=0)
    assert run.energies.mean() / 64 == pytest.approx(-1.492, abs=0.007)


@each_sampler
def test_watching_a_run_does_not_change_it(sampler, backend):
    options, seen = {"temperature": 2.5, "rng": 5, "backend": backend, **sampler}, []
    whole = mt.ising.sample((3, 11), 6, **options)
    watched = mt.ising.sample((3, 11), 6, keep_every=2, callback=lambda _, spins: seen.append(spins), **options)
    np.testing.assert_array_equal(watched.energies, whole.energies)
    np.testing.assert_array_equal(watched.history, seen[1::2])
    np.testing.assert_array_equal(np.sum(seen, axis=(1, 2)), whole.magnetizations)
    stopped = mt.ising.sample((3, 11), 6, callback=lambda sweep, _: sweep == 4, **options)
    np.testing.assert_array_equal(stopped.spins, seen[3])
    assert (len(stopped.energies), stopped.energy) == (4, whole.energies[3])


@pytest.mark.parametrize(
    ("shape", "periodic", "energy"),
    [((3, 3), False, -12), ((3, 3), True, -18), ((2, 2), True, -8), ((1, 4), True, -4), ((4, 1), True, -4),
     ((1, 1), True, 0), ((1,), True, 0), ((2,), True, -2), ((4,), False, -3)],
)  # fmt: skip
def test_no_sweeps_give_the_start_with_each_bond_counted_once(shape, periodic, energy, backend):
    run = mt.ising.sample(shape, 0, temperature=1, periodic=periodic, init="up", backend=backend)
    assert (run.energy, run.energies.shape, run.spins.dtype) == (energy, (0,), np.int8)
    np.testing.assert_array_equal(run.spins, np.ones(shape))
    assert mt.ising.model(shape, periodic=periodic).energy(np.ones(shape)) == energy


@each_sampler
@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_only_ratios_to_the_temperature_matter(sampler, scale, backend):
    plain = terms("both", (3, 13)) | {"temperature": 2.0}
    scaled = {name: scale * value for name, value in plain.items()}
    one, other = (mt.ising.sample((3, 13), 3, rng=0, backend=backend, **sampler, **given) for given in (plain, scaled))
    np.testing.assert_array_equal(one.spins, other.spins)


@each_sampler
def test_a_huge_field_clamps_its_site_and_leaves_the_others_alone(sampler):
    draws = draws_of((2,), 1000, 30, temperature=1, field=[1e20, -0.5], periodic=False, **sampler)
    assert follows(draws, [0, 0, 1 / (1 + np.e), np.e / (1 + np.e)])


def test_any_array_is_taken_and_left_unchanged(backend):
    start, given = mt.ising.sample((4, 11), 0, temperature=1, rng=0).spins, terms("both", (4, 11))
    expected = mt.ising.sample((4, 11), 2, temperature=2, init=start, rng=1, backend=backend, **given).spins
    for convert in (
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.broadcast_to(a, a.shape),
    ):
        options = {name: convert(value) for name, value in (given | {"init": start}).items()}
        run = mt.ising.sample(np.array([4, 11]), 2, temperature=2, rng=1, backend=backend, **options)
        np.testing.assert_array_equal(run.spins, expected)
    np.testing.assert_array_equal(start, mt.ising.sample((4, 11), 0, temperature=1, rng=0).spins)


def test_a_seed_is_all_the_state_there_is(backend):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, other, again = (mt.ising.sample((6, 6), 2, temperature=3, rng=seed, backend=backend) for seed in (0, 1, 0))
    assert np.array_equal(first.spins, again.spins) and not np.array_equal(first.spins, other.spins)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_random_start_is_fair():
    spins = mt.ising.sample((3000, 3), 0, temperature=1, rng=0).spins
    assert follows(state_numbers(mt.ising.to_labels(spins), 2), np.full(8, 1 / 8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": [1, 0, 1]}, r"init\[1\] is 0, but must be −1 or \+1"),
        ({"init": [1, -1, 7]}, r"init\[2\] is 7, but must be −1 or \+1"),
        ({"init": np.array([1, 255, 1], np.uint8)}, "is 255"),
        ({"init": [1, 1]}, r"init must have the shape \(3,\)"),
        ({"init": "hot"}, "'random', 'up', 'down'"),
        ({"shape": (0, 3)}, "each side"),
        ({"shape": (2.5,)}, "each side"),
        ({"shape": (2, 2, 2)}, "shape must be"),
        ({"shape": (10**6, 10**6)}, "past the limit"),
        ({"sweeps": -1}, "sweeps"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": np.nan}, "temperature"),
        ({"temperature": [1, 2, 3]}, "one for each of the 2 steps"),
        ({"field": [0, np.inf, 0]}, r"field\[1\] is inf"),
        ({"field": [0, 0]}, "field must be a number or have the shape"),
        ({"coupling": [1, np.nan, 1]}, r"coupling\[1\] is NaN"),
        ({"coupling": [1, 1]}, "coupling must be a number or have the shape"),
        ({"method": "glauber"}, "method must be one of"),
        ({"scan": "spiral"}, "scan must be one of"),
        ({"clusters": 3}, "needs method='wolff'"),
        ({"periodic": "no"}, "periodic"),
    ],
)
def test_bad_input_is_refused(options, message, backend):
    with pytest.raises(ValueError, match=message):
        mt.ising.sample(**{"shape": (3,), "sweeps": 2, "temperature": 1, "backend": backend} | options)
