"""Single-site methods: Gibbs sampling, simulated annealing and iterated conditional modes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.start import start_labels
from .._core.tiling import TOGETHER, tiling_of
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from ..models.mrf import MRF, check_model
from .cooling import cooling_schedule


class GibbsRun(Result):
    """The last labeling, the energy after each sweep, and how often each node had each label after the burn-in."""

    labels: Labels
    energy: float
    energies: Floats
    marginals: Floats
    history: Labels | None


class Annealing(Result):
    """The last labeling, and the energy and temperature of each sweep."""

    labels: Labels
    energy: float
    energies: Floats
    temperatures: Floats
    history: Labels | None


class Descent(Result):
    """The last labeling and the energy after each sweep. If it converged, no change of one label lowers the energy."""

    labels: Labels
    energy: float
    energies: Floats
    converged: bool
    history: Labels | None


def gibbs(
    model: MRF,
    sweeps: int,
    *,
    burn_in: int = 0,
    temperature: ArrayLike = 1.0,
    init: ArrayLike | None = None,
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> GibbsRun:
    """Sample from P(x) ∝ exp(−E(x)/T) by redrawing each label from its conditional, given its neighbors.

    Parameters
    ----------
    model : MRF or GridMRF
    sweeps : int
        Each visits every node once, color by color (on a grid, as on a checkerboard). The burn-in is part of them.
    burn_in : int
        The first sweeps, which the marginals leave out. If no sweep is counted, they show the last labeling.
    temperature : number, or one for each sweep
    init : labeling, optional
        It must have finite energy. The default is each node's cheapest label, as far as forbidden pairs allow.
    rng : seed, Generator or None
    backend : "fast" or "reference"
        Both make the same draws.
    keep_every, callback, progress
        Keep every k-th labeling in ``.history``; call ``callback(sweep, labels)``, which stops the run by returning
        True; show a bar during a long run.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 1], [0, 0]], mt.potts(2))
    >>> run = gibbs(model, 20_000, burn_in=100, rng=0)
    >>> run.marginals[:, 0].round(1).tolist(), mt.exact.infer(model).marginals[:, 0].round(1).tolist()
    ([0.7, 0.6], [0.7, 0.6])
    """
    sweeps = checks.integer("sweeps", sweeps)
    burn_in = checks.integer("burn_in, which is part of the sweeps,", burn_in, 0, max(sweeps - 1, 0))
    schedule, watch = checks.temperatures(temperature, sweeps), Watch(keep_every, callback, progress)
    chain = _chain(model, init, backend)
    energies, history = _sample(model, chain, schedule, burn_in, Stream.from_rng(rng, backend), watch)
    labels, counted = chain.labels(), len(energies) - burn_in
    marginals = chain.frequencies(counted) if counted > 0 else 1.0 * (labels[:, None] == np.arange(model.n_labels))
    energy = _last(energies, model, labels)
    return GibbsRun(labels.reshape(model.shape), energy, energies, marginals.reshape(model.unary.shape), history)


def anneal(
    model: MRF,
    sweeps: int,
    *,
    temperature: ArrayLike | None = None,
    init: ArrayLike | None = None,
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Annealing:
    """Look for the labeling of lowest energy by Gibbs sampling at a falling temperature.

    Parameters
    ----------
    model : MRF or GridMRF
    sweeps : int
    temperature : number, or one for each sweep, optional
        The default cools from where the edges barely hold to where nothing moves, measured in the model's own
        costs, so that multiplying all of them by a number does not change the answer.
    init, rng, backend, keep_every, callback, progress
        As for `gibbs`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 3], [1, 0], [1, 0], [0, 3]], mt.potts(2), weights=1.5)
    >>> anneal(model, 200, rng=0).labels.tolist(), icm(model).labels.tolist()
    ([0, 0, 0, 0], [0, 1, 1, 0])
    """
    sweeps, watch = checks.integer("sweeps", sweeps), Watch(keep_every, callback, progress)
    if temperature is None:
        schedule = cooling_schedule(check_model(model), sweeps)
    else:
        schedule = checks.temperatures(temperature, sweeps)
    chain = _chain(model, init, backend)
    energies, history = _sample(model, chain, schedule, sweeps, Stream.from_rng(rng, backend), watch)
    labels = chain.labels().reshape(model.shape)
    return Annealing(labels, _last(energies, model, labels), energies, np.array(schedule[: len(energies)]), history)


def icm(
    model: MRF,
    *,
    max_iter: int = 10_000,
    init: ArrayLike | None = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Descent:
    """Iterated conditional modes: give each node its cheapest label, given its neighbors, until none moves.

    The energy never rises. The end is a local minimum, which can be far above the lowest energy.

    Parameters
    ----------
    model : MRF or GridMRF
    max_iter : int
        The most sweeps to take.
    init, backend, keep_every, callback, progress
        As for `gibbs`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> result = icm(mt.chain([[0, 3], [1, 0], [0, 3]], mt.potts(2)))
    >>> result.labels.tolist(), result.energy, result.converged
    ([0, 0, 0], 1.0, True)
    """
    max_iter, watch = checks.integer("max_iter", max_iter), Watch(keep_every, callback, progress)
    chain, energies = _chain(model, init, backend), []

    def advance(first: int, count: int) -> int | None:
        for taken in range(1, count + 1):
            moved, energy = chain.descend()
            energies.append(energy)
            if not moved:
                return taken
        return None

    run = watch.drive(advance, max_iter, lambda: chain.labels().reshape(model.shape), unit="sweep", may_converge=True)
    labels, trace = chain.labels().reshape(model.shape), np.array(energies)
    return Descent(labels, _last(trace, model, labels), trace, run.converged, run.history)


def _chain(model: MRF, init: ArrayLike | None, backend: Backend) -> Any:
    kernel = load_kernel("labeling.single_site", backend)
    start = start_labels(model, init) if check_model(model).forbids_pairs or init is not None else None
    return kernel.Chain(model, tiling_of(model, backend), start)


def _sample(
    model: MRF, chain: Any, schedule: Floats, count_from: int, stream: Stream, watch: Watch
) -> tuple[Floats, Labels | None]:
    """Run one sweep at each temperature; return the energies and the history."""
    energies = np.empty(len(schedule))

    def advance(first: int, count: int) -> None:
        energies[first : first + count] = chain.sample(stream, first, schedule[first : first + count], count_from)

    run = watch.drive(
        advance, len(schedule), lambda: chain.labels().reshape(model.shape), unit="sweep", least_batch=TOGETHER
    )
    return energies[: run.steps], run.history


def _last(energies: Floats, model: MRF, labels: Labels) -> float:
    return float(energies[-1]) if len(energies) else model.energy(labels)
