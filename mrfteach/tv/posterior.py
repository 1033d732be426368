"""Samples from the continuous TV posterior, for its mean and its uncertainty."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from .._runtime.interrupts import interruptible
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from .denoising import minimize
from .observation import observe
from .priors import PRIORS


class Posterior(Result):
    """`samples` (n, ...) along one chain, their `mean`, each sweep's energy, and the share of moves accepted."""

    samples: Floats
    mean: Floats
    energy: float
    energies: Floats
    acceptance: float
    history: Floats | None

    def band(self, level: float = 0.9) -> Floats:
        """(low, high): for each pixel by itself, the central interval that holds this share of the posterior.

        >>> low, high = sample([0.0], 1, 4000, rng=0).band(0.68)
        >>> low.round().tolist(), high.round().tolist()
        ([-1.0], [1.0])
        """
        level = checks.number("level", level, 0, 1)
        return interruptible(lambda u: np.quantile(u, [(1 - level) / 2, (1 + level) / 2], axis=0), self.samples)


def sample(
    image: ArrayLike,
    weight: float,
    n: int,
    *,
    temperature: float = 1.0,
    isotropic: bool = False,
    thin: int = 10,
    burn_in: int = 200,
    channel_axis: int | None = None,
    data_weights: ArrayLike | None = None,
    init: ArrayLike | None = None,
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Posterior:
    """Sample P(u) ∝ exp(−E(u)/T), where E = ½ Σ w (u − f)² + weight·TV(u), by Metropolis moves of single pixels.

    Parameters
    ----------
    image, weight, isotropic, channel_axis, data_weights
        As in `denoise`.
    n : int
        The number of samples. They are correlated, the more so the larger weight²/T is: judge them with `mt.mcmc`.
    temperature : float
        For Gaussian noise of standard deviation σ, the posterior has T = σ².
    thin, burn_in : int
        The sweeps between samples, and before them.
    init : array, optional
        The start; by default the most probable picture.
    rng, backend, keep_every, callback, progress
        As everywhere; a step is a sweep. A run that is stopped before its first sample returns its last state as one.

    Returns
    -------
    Posterior

    Examples
    --------
    The most probable signal is flat, but the mean is not:

    >>> sample([0, 1], 1, 5000, temperature=0.5, rng=0).mean.round(1).tolist()
    [0.4, 0.6]
    """
    seen, weight = observe(image, data_weights, channel_axis), checks.number("weight", weight, 0)
    n, thin, burn_in = checks.integer("n", n, 1), checks.integer("thin", thin, 1), checks.integer("burn_in", burn_in)
    temperature, isotropic = checks.positive("temperature", temperature), checks.flag("isotropic", isotropic)
    checks.size(f"{n:,} samples (take fewer, and raise thin)", n * seen.f.size, 2**28)
    sweeps = checks.integer("burn_in + n·thin", burn_in + n * thin)
    kernel, stream = load_kernel("tv.metropolis", backend), Stream.from_rng(rng, backend)
    watch, w = Watch(keep_every, callback, progress), seen.weight_array
    if weight < max(temperature, 1) / checks.LARGEST and not w.all():
        raise ValueError(f"with weight={weight:g} nothing holds a missing pixel, so there is no posterior")

    if init is None:  # with its weights as an array it stays in double precision, so both backends start alike
        init = minimize(dataclasses.replace(seen, w=w), weight, isotropic, 1e-3, backend, 100).image
    u = seen.stack("init", init).copy()
    # About three standard deviations of a pixel given its neighbors, at which nearly half of the moves are accepted.
    reach = 3 / np.hypot(np.sqrt(w / temperature), seen.dimensions * weight / temperature)
    initial = seen.misfit(u) + weight * PRIORS["isotropic" if isotropic else "anisotropic"].total(u)
    samples, tallies = np.empty((n, *u.shape)), np.empty((sweeps, 2))

    def advance(first: int, count: int) -> None:
        end = first + count
        while first < end:
            index = max(first - burn_in, 0) // thin
            stop = min(burn_in + (index + 1) * thin, end)
            kernel.sweeps(u, seen.f, w, reach, weight, isotropic, temperature, stream, first, tallies[first:stop])
            if stop > burn_in and (stop - burn_in) % thin == 0:
                samples[index] = u
            first = stop

    run = watch.drive(advance, sweeps, lambda: seen.unstack(u), unit="sweep")
    taken = (run.steps - burn_in) // thin
    kept = seen.unstack(samples[:taken] if taken > 0 else u[None])
    changes, accepted = tallies[: run.steps].T
    energies = initial + np.cumsum(changes)
    return Posterior(
        kept, kept.mean(axis=0), float(energies[-1]), energies, float(accepted.mean()) / u.size, run.history
    )
