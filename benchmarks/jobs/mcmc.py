"""Spectral gaps, exact kernels, diagnostics and the general samplers."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import mcmc as peers

TC = 2 / np.log(1 + np.sqrt(2))


def within(tolerance):
    def compare(ours, theirs):
        difference = np.max(np.abs(ours - theirs)) / np.max(np.abs(theirs))
        return difference <= tolerance, f"relative difference {difference:.0e}"

    return compare


def gap(shape):
    def ours():
        return mt.mcmc.spectral_gap(mt.ising.model(shape), temperature=TC)

    return Race(ours, {"SciPy sparse + eigsh": peers.arpack_gap(*shape, TC)}, within(1e-8))


def sweep_kernel(shape):
    def ours():
        return mt.mcmc.gibbs_kernel(mt.ising.model(shape), scan="systematic", temperature=TC).matrix

    return Race(ours, {"dense NumPy products": peers.dense_sweep(*shape, TC)}, within(1e-12))


def stationary(states):
    matrix = np.random.default_rng(0).dirichlet(np.ones(states), states)
    baseline = {"numpy.linalg.eig": peers.left_eigenvector(matrix)}
    return Race(lambda: mt.mcmc.Kernel(matrix).stationary, baseline, within(1e-9))


def mixing_time(shape):
    kernel = mt.mcmc.gibbs_kernel(mt.ising.model(shape), temperature=4)
    baseline = {"NumPy, step by step": peers.stepwise_mixing_time(kernel.matrix, kernel.stationary)}
    return Race(kernel.mixing_time, baseline, within(0))


def spectrum(shape):
    matrix = mt.mcmc.gibbs_kernel(mt.ising.model(shape), temperature=TC).matrix
    baseline = {"numpy.linalg.eigvals": lambda: np.sort(np.linalg.eigvals(matrix).real)}
    return Race(lambda: np.sort(mt.mcmc.Kernel(matrix).eigenvalues()), baseline, within(1e-9))


def diagnostic(function, name, options, length):
    from scipy.signal import lfilter

    draws = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(4, length)))
    return Race(partial(function, draws), {"ArviZ": peers.arviz(name, draws, **options)}, within(1e-9))


def hastings(steps):
    energy, propose = (lambda x: x * x / 2), (lambda x, rng: x + 2 * rng.normal())

    def ours():
        return mt.mcmc.metropolis_hastings(energy, propose, steps, init=0.0, rng=0).history

    def compare(ours, theirs):
        return abs(ours.var() - 1) < 20 / np.sqrt(steps), f"variance {ours.var():.3f} and {theirs.var():.3f}, for 1"

    return Race(ours, {"bare Python loop": peers.metropolis_loop(energy, propose, steps)}, compare)


def row_blocks(side):
    unary, table = np.random.default_rng(0).normal(size=(side, side, 4)), 0.7 * mt.potts(4)
    model, rows = mt.GridMRF(unary, table), np.arange(side * side).reshape(side, side)

    def ours():
        return mt.mcmc.block_gibbs(mt.GridMRF(unary, table), rows, 5, scan="systematic", rng=0).labels

    def compare(ours, theirs):
        first, second = model.energy([ours, theirs]) / side**2
        return abs(first - second) < 5 / side, f"energy a site {first:.3f} and {second:.3f}"

    return Race(ours, {"NumPy forward-backward": peers.row_gibbs_loop(unary, table, 5)}, compare)


def estimate(draws):
    model = mt.ising.model((4,))

    def step(x, rng):
        x[rng.integers(4)] ^= 1
        return x

    def ours():
        return mt.mcmc.estimate_kernel(step, model, draws=draws, rng=0).matrix

    baseline = {"bare Python loop": peers.counting_loop(step, mt.exact.distribution(model).states, draws)}
    return Race(ours, baseline, within(1e-12))


def check(starts):
    model = mt.ising.model((8,))

    def step(x, rng):
        i = rng.integers(8)
        x[i] = rng.logistic() < 4 * (x[i - 1] + x[i - 7] - 1)
        return x

    def ours():
        return mt.mcmc.check_sampler(step, model, starts=starts, rng=0).passed

    law = mt.exact.distribution(model)
    baseline = {"bare Python loop + t-test": peers.energy_drift(step, law.states, law.probabilities, starts)}
    return Race(ours, baseline, lambda ours, theirs: (ours == theirs, f"passed: {ours} and {theirs}"))


add("Spectral gap", "9 spins", partial(gap, (3, 3)))
add("Spectral gap", "16 spins", partial(gap, (4, 4)))
add("Spectral gap", "20 spins", partial(gap, (4, 5)), target=10, threaded=True)
for shape in (2, 3), (3, 3), (2, 5):
    add("Kernel of a sweep", f"{shape[0] * shape[1]} spins", partial(sweep_kernel, shape))
for shape in (2, 3), (2, 4), (3, 3):
    add("Spectrum of a kernel", f"{shape[0] * shape[1]} spins", partial(spectrum, shape))
for shape in (2, 2), (2, 3), (3, 3):
    add("Mixing time", f"{shape[0] * shape[1]} spins", partial(mixing_time, shape))
for states in 16, 256, 800:
    add("Stationary law", f"{states} states", partial(stationary, states))
for length in 1000, 20_000, 200_000:
    case = f"4 × {length:,} draws"
    ess = partial(diagnostic, mt.mcmc.effective_sample_size, "ess", {"method": "mean"}, length)
    add("Effective sample size", case, ess)
    add("R-hat", case, partial(diagnostic, mt.mcmc.r_hat, "rhat", {}, length))
for steps in 100, 10_000, 100_000:
    add("Metropolis-Hastings", f"{steps:,} steps", partial(hastings, steps))
for side in 16, 64, 200:
    add("Block Gibbs by rows", f"{side}², K = 4", partial(row_blocks, side))
for draws in 10, 200, 2000:
    add("Estimated kernel", f"16 states × {draws:,} draws", partial(estimate, draws))
for starts in 1000, 10_000, 100_000:
    add("Check of a sampler", f"8 spins, {starts:,} runs", partial(check, starts))
