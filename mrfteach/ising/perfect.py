"""Exact samples by coupling from the past (Propp and Wilson, 1996)."""

from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from .lattice import Lattice, Shape, Spins, check_lattice

NOW = checks.MAX_STEPS  # the number of time 0 in the random stream, so that no step of the past is negative
DEFAULT_SWEEPS = 2**20
DEFAULT_UPDATES = 2**35


class ExactSample(Result):
    """An exact draw, and how many sweeps into the past its two chains had to start.

    `upper` and `lower` are their magnetizations, from all up and from all down, at the times −sweeps, ..., 0.
    """

    spins: Spins
    energy: float
    sweeps: int
    upper: Floats
    lower: Floats


def exact_sample(
    shape: Shape,
    *,
    temperature: float,
    coupling: ArrayLike = 1.0,
    field: ArrayLike = 0.0,
    periodic: bool = True,
    max_sweeps: int | None = None,
    rng: Rng = None,
    backend: Backend = "fast",
    progress: bool = True,
) -> ExactSample:
    """One draw from exactly P(s) ∝ exp(−E(s)/T), for couplings of 0 or more and any field.

    Gibbs sweeps that share their random numbers keep every start between the chains from all up and all down. Those
    two are started 1, 2, 4, ... sweeps before time 0, always with the same numbers for the same sweep. Once they agree
    at time 0, so would a chain that has run for ever.

    Parameters
    ----------
    shape, coupling, field, periodic
        As for `mt.ising.model`.
    temperature : number
    max_sweeps : int, optional
        How far back to go: by default 2²⁰ sweeps, or 2³⁵ updates if that is less.
    rng, backend, progress
        As for `mt.ising.sample`.

    Raises
    ------
    RuntimeError
        If the chains have not met from `max_sweeps` back. Below Tc and with no field, the time needed grows
        exponentially with the side. Raise the limit and keep the seed: trying other seeds until one succeeds would
        favor the states that are quick to reach.

    Examples
    --------
    >>> draw = exact_sample((16, 16), temperature=3.0, rng=0)
    >>> draw.spins.shape, bool(draw.upper[-1] == draw.lower[-1] == draw.spins.sum())
    ((16, 16), True)
    """
    lattice, temperature = check_lattice(shape, coupling, field, periodic), checks.positive("temperature", temperature)
    if lattice.coupling.min() < 0:
        raise ValueError(
            f"coupling has an entry of {lattice.coupling.min():g}, but coupling from the past needs all to be 0 or "
            "more; mt.ising.sample takes any sign"
        )
    default = min(DEFAULT_SWEEPS, DEFAULT_UPDATES // lattice.size)
    limit = default if max_sweeps is None else checks.integer("max_sweeps", max_sweeps, 1)
    kernel, watch = load_kernel("ising.sweeps", backend), Watch(progress=progress)
    stream, sweeps = Stream.from_rng(rng, backend), 1
    while True:
        draw = _from_the_past(kernel, lattice, temperature, stream, sweeps, watch)
        if draw.upper[-1] == draw.lower[-1]:  # no spin of the lower chain is above the upper one's, so all are equal
            return draw
        if sweeps == limit:
            raise RuntimeError(
                f"the chains from all up and all down had not met after {limit:,} sweeps. Raise max_sweeps and keep "
                "rng (trying other seeds would bias the draw), or use mt.ising.sample with method='swendsen-wang', "
                "which is quick below Tc too"
            )
        sweeps = min(2 * sweeps, limit)


def _from_the_past(
    kernel: ModuleType, lattice: Lattice, temperature: float, stream: Stream, sweeps: int, watch: Watch
) -> ExactSample:
    """Run both chains from time −sweeps to time 0. The spins returned are the upper one's."""
    chains, traces = np.ones((2, lattice.size), np.int8), np.empty((2, sweeps + 1, 2))
    chains[1] = -1
    traces[:, 0, 1] = lattice.size, -lattice.size

    def advance(first: int, count: int) -> None:
        step, temperatures = NOW - sweeps + first, np.full(count, temperature)
        for spins, trace in zip(chains, traces[:, 1:]):
            trace[first : first + count] = kernel.run(
                lattice, spins, stream, step, temperatures, "gibbs", "checkerboard"
            )

    watch.drive(advance, sweeps, lambda: chains, unit="sweep")
    upper, lower = traces[..., 1]
    return ExactSample(chains[0].reshape(lattice.shape), float(traces[0, -1, 0]), sweeps, upper, lower)
