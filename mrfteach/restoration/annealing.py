"""Geman and Geman's stochastic relaxation: Gibbs sampling of gray levels and lines while the temperature falls."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from .line_process import LineProcess


class Relaxed(Result):
    """The last state: `labels`, their gray values as an `image`, and (H, W, 2) `lines` to the right and downward.

    A state in `history` or in a callback is (H, W, 3): the label, then the two lines.
    """

    image: Floats
    labels: Labels
    lines: NDArray[np.bool_]
    energy: float
    energies: Floats
    temperatures: Floats
    history: Labels | None


def geman_geman(
    model: LineProcess,
    sweeps: int,
    *,
    temperature: ArrayLike | None = None,
    init: ArrayLike | None = None,
    lines: ArrayLike | None = None,
    rng: Rng = None,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Relaxed:
    """Restore a picture by annealing. A sweep redraws each pixel's level, then each line, given everything else.

    Parameters
    ----------
    model : LineProcess
    sweeps : int
    temperature : number, or one for each sweep, optional
        By default it falls linearly, from where lines come and go freely to where nothing moves. One number
        samples P ∝ exp(−E/T) instead.
    init, lines : (H, W) labels and (H, W, 2) lines, optional
        The start; by default the level nearest to each datum, and no lines.
    rng, backend, keep_every, callback, progress
        As everywhere; a step is a sweep.

    Returns
    -------
    Relaxed

    Examples
    --------
    >>> import mrfteach as mt
    >>> data = [[0.1, 0.0, 0.9, 1.0], [0.6, 0.1, 1.1, 0.8], [0.0, -0.2, 1.0, 0.9]]
    >>> model = LineProcess(data, [0, 1], 2 * mt.potts(2), 1, noise=0.3, ending=1)
    >>> result = geman_geman(model, 200, rng=0)
    >>> result.labels[1].tolist(), result.lines[1, :, 0].tolist()
    ([0, 0, 1, 1], [False, True, False, False])
    """
    if not isinstance(model, LineProcess):
        raise ValueError(f"model must be a LineProcess, not {type(model).__name__}: for an MRF use labeling.anneal")
    sweeps, watch = checks.integer("sweeps", sweeps), Watch(keep_every, callback, progress)
    schedule = _cooling(model, sweeps) if temperature is None else checks.temperatures(temperature, sweeps)
    kernel, stream = load_kernel("restoration.relaxation", backend), Stream.from_rng(rng, backend)
    nearest = np.searchsorted((model.levels[:-1] + model.levels[1:]) / 2, model.image)
    labels = model.check_labels(nearest if init is None else init, "init")
    on = np.zeros((*labels.shape, 2), np.int32) if lines is None else model.check_lines(lines)
    residual, energies = model.residual(labels), np.empty(sweeps)

    def advance(first: int, count: int) -> None:
        batch = slice(first, first + count)
        kernel.sweeps(model, labels, on, residual, schedule[batch], stream, first, energies[batch])

    run = watch.drive(advance, sweeps, lambda: np.dstack([labels, on]), unit="sweep")
    energy = float(energies[run.steps - 1]) if run.steps else model.energy(labels, on)
    traces = energies[: run.steps], np.array(schedule[: run.steps])
    return Relaxed(model.levels[labels], labels, on.astype(bool), energy, *traces, run.history)


def _cooling(model: LineProcess, sweeps: int) -> Floats:
    """In the prior's own units, so that multiplying every term of E by a number changes nothing."""
    hot = max(abs(model.line_cost), np.abs(model.vertex_costs).max()) or np.ptp(model.pairwise) or 1.0
    return np.maximum(hot * np.linspace(0.02, 1.2, sweeps)[::-1], 1 / checks.LARGEST)
