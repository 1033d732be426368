"""Markov chain samplers of the Ising model."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from .lattice import Lattice, Shape, Spins, check_lattice, check_spins
from .solutions import CRITICAL_TEMPERATURE
lazy from .measurements import Observables, observables

type Method = Literal["gibbs", "metropolis", "wolff", "swendsen-wang"]
type Scan = Literal["checkerboard", "random", "systematic"]

METHODS = ("gibbs", "metropolis", "wolff", "swendsen-wang")
SCANS = ("checkerboard", "random", "systematic")
START_CHANNEL = 3  # the kernels use the channels below it


class Sample(Result):
    """The last spins and their energy; the total E and M after each sweep; T, unless it changed during the run."""

    spins: Spins
    energy: float
    energies: Floats
    magnetizations: Floats
    temperature: float | None
    history: Spins | None

    def observables(self, *, burn_in: int = 0) -> Observables:
        """`mt.ising.observables` of this run, leaving out its first `burn_in` sweeps.

        >>> sample((8, 8), 2000, temperature=1.0, init="up", rng=0).observables(burn_in=100).energy
        -1.99... ± 0.000...
        """
        if self.temperature is None:
            raise ValueError("observables are averages at one temperature, but this run followed a schedule")
        traces = self.energies, self.magnetizations
        return observables(*traces, sites=self.spins.size, temperature=self.temperature, burn_in=burn_in)


def sample(
    shape: Shape,
    sweeps: int,
    *,
    temperature: ArrayLike,
    coupling: ArrayLike = 1.0,
    field: ArrayLike = 0.0,
    periodic: bool = True,
    method: Method = "gibbs",
    scan: Scan = "checkerboard",
    clusters: int | None = None,
    init: Literal["random", "up", "down"] | ArrayLike = "random",
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Sample:
    """Run a Markov chain whose law tends to P(s) ∝ exp(−E(s)/T), with E(s) = −Σ J_ij·s_i·s_j − Σ h_i·s_i.

    Parameters
    ----------
    shape, coupling, field, periodic
        As for `mt.ising.model`.
    sweeps : int
        A sweep is N single-spin updates, one Swendsen-Wang move, or `clusters` Wolff moves.
    temperature : number, or one for each sweep
    method : "gibbs", "metropolis", "wolff" or "swendsen-wang"
        Metropolis and Wolff propose either sign, the current one included: always proposing a flip can trap a chain.
    scan : "checkerboard", "random" or "systematic"
        The order in which Gibbs and Metropolis visit the sites. Cluster moves have none.
    clusters : int, optional
        Wolff moves in a sweep. By default, enough to flip about N spins in equilibrium, judged from N, J and T alone.
        A random start has only small clusters, so at or below Tc give Wolff ``init="up"``.
    init : "random", "up", "down", or an array of −1 and +1
    rng, backend
        The same seed gives the same spins on either backend.
    keep_every, callback, progress
        Keep the spins after every k sweeps in `.history`; call ``callback(sweep, spins)``, which stops the run by
        returning True; show a progress bar in a long run.

    Returns
    -------
    Sample
        `.spins` (int8), `.energy`, and `.energies` and `.magnetizations` after each sweep. All are totals.

    Examples
    --------
    >>> run = sample((32, 32), 100, temperature=1.5, init="up", rng=0)
    >>> run.spins.shape, run.energies.shape, bool(run.spins.mean() > 0.9)
    ((32, 32), (100,), True)
    """
    lattice, sweeps = check_lattice(shape, coupling, field, periodic), checks.integer("sweeps", sweeps)
    temperatures, watch = checks.temperatures(temperature, sweeps), Watch(keep_every, callback, progress)
    method, scan = checks.choice("method", method, METHODS), checks.choice("scan", scan, SCANS)
    if clusters is not None:
        clusters = checks.integer("clusters", clusters, 1)
        if method != "wolff":
            raise ValueError(f"clusters counts Wolff moves, so it needs method='wolff', not {method!r}")
    kernel = load_kernel("ising.sweeps" if method in ("gibbs", "metropolis") else "ising.clusters", backend)
    stream = Stream.from_rng(rng, backend)
    spins, trace = _start(lattice, init, stream), np.empty((2, sweeps))

    def advance(first: int, count: int) -> None:
        T = temperatures[first : first + count]
        if method == "wolff":
            totals = kernel.wolff(lattice, spins, stream, first, T, _wolff_moves(lattice, T, clusters))
        elif method == "swendsen-wang":
            totals = kernel.swendsen_wang(lattice, spins, stream, first, T)
        else:
            totals = kernel.run(lattice, spins, stream, first, T, str(method), str(scan))
        trace[:, first : first + count] = totals.T

    done = watch.drive(advance, sweeps, lambda: spins.reshape(lattice.shape), unit="sweep")
    energies, magnetizations = trace[:, : done.steps]
    energy = energies[-1] if done.steps else load_kernel("ising.energy", backend).totals(lattice, spins)[0]
    steady = sweeps and (np.ndim(temperature) == 0 or np.ptp(temperatures) == 0)
    constant = float(temperatures[0]) if steady else None
    return Sample(spins.reshape(lattice.shape), float(energy), energies, magnetizations, constant, done.history)


def _start(lattice: Lattice, init: str | ArrayLike, stream: Stream) -> Spins:
    if not isinstance(init, str):
        spins = check_spins("init", init)
        if spins.shape not in (lattice.shape, (lattice.size,)):
            raise ValueError(f"init must have the shape {lattice.shape}, not {spins.shape}")
        return spins.ravel()
    if checks.choice("init, unless it is an array,", init, ("random", "up", "down")) != "random":
        return np.full(lattice.size, 1 if init == "up" else -1, np.int8)
    words = stream.words(0, lattice.size // 64 + 1, START_CHANNEL)
    spins = np.unpackbits(words.view(np.uint8), count=lattice.size).view(np.int8)
    spins += spins
    spins -= 1
    return spins


def _wolff_moves(lattice: Lattice, temperatures: Floats, clusters: int | None) -> NDArray[np.int64]:
    """Moves in each sweep. They must not depend on the spins: stopping once N have flipped would bias averages.

    The default divides N by a guess at the mean cluster size. That is about exp(2J/T) on a chain; on a lattice it is
    (1 − Tc/T)^(−7/4) above Tc, and N^(7/8) at Tc. Half of the moves propose no change, hence the factor 2.
    """
    if clusters is not None:
        return np.full(len(temperatures), clusters, np.int64)
    bonds = np.abs(lattice.coupling)
    mean_coupling = bonds.sum() / (np.count_nonzero(bonds) or 1)
    n, strength = lattice.size, mean_coupling / temperatures
    if min(lattice.rows, lattice.columns) == 1:
        share = np.exp(-2 * strength)
    else:
        share = np.maximum(1 - CRITICAL_TEMPERATURE * strength, 0) ** (7 / 4)
    return 2 * np.ceil(np.maximum(n * share, n ** (1 / 8))).astype(np.int64)
