"""Ising samplers, measurements and exact answers. Our times include E and M after each sweep; the peers skip them."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import ising as peers

TC = mt.ising.CRITICAL_TEMPERATURE


def same_energy(side, temperature, field=0.0):
    """Two single states agree if their energies per site do, to within their fluctuations and a short run's drift."""

    def compare(run, spins):
        other = mt.ising.sample((side, side), 0, temperature=temperature, field=field, init=spins.reshape(side, side))
        ours, theirs = run.energy / side**2, other.energy / side**2
        return abs(ours - theirs) < 0.1 + 12 / side, f"E/N {ours:.3f} and {theirs:.3f}"

    return compare


def sampler(side, sweeps, rivals, temperature=TC, **options):
    ours = partial(mt.ising.sample, (side, side), sweeps, temperature=temperature, init="up", rng=0, **options)
    return Race(ours, rivals, same_energy(side, temperature, options.get("field", 0.0)))


def checkerboard(side, sweeps, method="gibbs"):
    loops = {"NumPy loop": peers.metropolis_numpy, "numba loop": peers.metropolis_numba}
    return sampler(side, sweeps, {name: loop(side, sweeps, TC) for name, loop in loops.items()}, method=method)


def in_a_field(side, sweeps):
    rng, disc = np.random.default_rng(0), np.hypot(*np.indices((side, side)) - side / 2) < side / 3
    field = 2 * disc - 1 + rng.normal(size=disc.shape)
    return sampler(side, sweeps, {"NumPy loop": peers.gibbs_in_a_field_numpy(field, sweeps, 1.5)}, 1.5, field=field)


def in_turn(side, sweeps, scan):
    return sampler(
        side, sweeps, {"numba loop": peers.gibbs_in_turn_numba(side, sweeps, TC, scan == "random")}, scan=scan
    )


def swendsen_wang(side, sweeps):
    return sampler(side, sweeps, {"numba loop": peers.swendsen_wang_numba(side, sweeps, TC)}, method="swendsen-wang")


def wolff(side, sweeps):
    # Half of our moves propose no change, so 20 of them flip as many clusters as 10 of the peer's.
    return sampler(side, sweeps, {"numba loop": peers.wolff_numba(side, 10 * sweeps, TC)}, method="wolff", clusters=20)


def exact_sample(side):
    ours = partial(mt.ising.exact_sample, (side, side), temperature=3.0, rng=0)
    return Race(ours, {"NumPy loop": peers.coupling_from_the_past_numpy(side, 3.0)}, same_energy(side, 3.0))


def observables(sweeps):
    import arviz

    run = mt.ising.sample((8, 8), sweeps, temperature=3.0, rng=0)

    def with_arviz():
        e, m = run.energies / 64, run.magnetizations / 64
        series = e, m, abs(m), *((x - x.mean()) ** 2 for x in (e, m, abs(m))), m**4
        return [arviz.mcse(x[None]) for x in series]

    def compare(ours, errors):
        ratio = ours.energy.error / float(errors[0])
        return abs(ratio - 1) < 0.05, f"error bars in the ratio {ratio:.3f}"

    return Race(run.observables, {"ArviZ": with_arviz}, compare)


def correlations(side, draws):
    snapshots = mt.ising.sample((side, side), draws, temperature=TC, keep_every=1, rng=0).history

    def compare(ours, values):
        return np.allclose(ours.values, values), f"differ by {np.abs(ours.values - values).max():.0e}"

    rival = peers.correlations_numpy(snapshots, side // 2)
    return Race(partial(mt.ising.correlations, snapshots), {"NumPy loop": rival}, compare)


def alone(function, *arguments, **options):
    """A closed formula, which has no peer."""
    return Race(partial(function, *arguments, **options), {}, lambda ours, theirs: (True, ""))


for side, sweeps, target in (16, 5000, None), (64, 2000, 3), (512, 100, 6), (2048, 20, 6):
    case = f"{side}², {sweeps} sweeps at Tc"
    add("Ising sweeps", case, partial(checkerboard, side, sweeps), target=target, threaded=side >= 512)
add("Ising sweeps", "512², 2 sweeps at Tc", partial(checkerboard, 512, 2))
for side, sweeps in (32, 500), (512, 10), (1620, 4):
    case = f"{side}², {sweeps} sweeps"
    add("Ising Metropolis", f"{side}², {4 * sweeps} sweeps", partial(checkerboard, side, 4 * sweeps, "metropolis"))
    add("Ising in a per-site field", case, partial(in_a_field, side, sweeps), threaded=side > 512)
    for scan in "systematic", "random":
        add(f"Ising {scan} scan", case, partial(in_turn, side, sweeps, scan))
    add("Swendsen-Wang", case, partial(swendsen_wang, side, sweeps), target=2 if side == 512 else None)
for side, sweeps in (16, 1000), (128, 40), (400, 5):
    add("Wolff", f"{side}², {10 * sweeps} clusters", partial(wolff, side, sweeps))
for side in 16, 128, 400:
    add("Ising exact sample", f"{side}² at T = 3", partial(exact_sample, side))
    add("Ising correlations", f"{side}², 50 snapshots", partial(correlations, side, 50))
for sweeps in 1000, 30_000, 300_000:
    add("Ising observables", f"{sweeps:,} sweeps", partial(observables, sweeps))
for side in 8, 4096, 40_960:
    add("Ising exact log Z", f"{side}²", partial(alone, mt.ising.exact_log_z, (side, side), temperature=TC))
    add("Ising exact chain", f"{side} spins", partial(alone, mt.ising.exact_chain, side, temperature=2.0, field=0.1))
