"""Fit a product of marginals by lowering its free energy, at one temperature or along a schedule."""

from collections import deque
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._core.scale import stiffness
from .._core.tiling import TOGETHER, tiling_of
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from ..models.mrf import MRF, check_model
from .support import entropy_in_parts, starting_point, without_forbidden_pairs

type Method = Literal["cccp", "coordinate", "parallel", "gradient"]

METHODS = ("cccp", "coordinate", "parallel", "gradient")
MAX_ITER = 5000
MAX_SCHEDULE = 2**24
MARGIN = 1.1  # with the very least shift that descends, a zigzag about a fixed point would hardly die out
TILT = 2e-3  # toward the low labels, and each node by its own amount: that breaks symmetries of labels and of nodes
LARGE = 2**17  # marginals, beyond which taking steps together matters more than stopping at the very first chance


class MeanField(Result):
    """The marginals q, each node's most probable label, and F = ⟨E⟩ − T·H, at the end and after each iteration.

    `log_z_bound` is −F/T, which is at most log Z whether or not the fit converged.
    """

    marginals: Floats
    labels: Labels
    free_energy: float
    free_energies: Floats
    temperatures: Floats
    log_z_bound: float
    converged: bool
    history: Floats | None


def fit(
    model: MRF,
    *,
    method: Method = "cccp",
    max_iter: int | None = None,
    tol: float = 1e-6,
    temperature: ArrayLike = 1.0,
    init: ArrayLike | None = None,
    rng: Rng = 0,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> MeanField:
    """Solve the mean-field equations, q_i(a) ∝ exp(−[U_i(a) + Σ_j Σ_b w_ij·V(a, b)·q_j(b)]/T).

    Their solutions are the stationary points of the free energy F(q) = ⟨E⟩ − T·H ≥ −T·log Z.

    Parameters
    ----------
    model : MRF or GridMRF
    method : "cccp", "coordinate", "parallel" or "gradient"
        "parallel" applies the equations to all nodes at once, and can oscillate. The others never raise F at a fixed
        temperature. "coordinate" takes the nodes in turn. "cccp" takes all at once, and holds each back as far as its
        edges need. "gradient" moves log q against ∂F/∂q, with one step size for all nodes.
    max_iter : int, optional
        By default 5000, or the length of a schedule.
    tol : float
        Stop once no marginal has changed by more than this, and the equations hold as closely. 0 runs all `max_iter`.
    temperature : number, or one for each iteration
    init : marginals or a labeling, optional
        Mass on what the model forbids is dropped. The default is uniform, but for a tilt.
    rng : seed, Generator or None
        Draws the tilt: about 0.1% a label, given at the default start and as the temperature changes, so that q
        cannot sit on a symmetric saddle. The default seed makes the fit repeatable.
    backend : "fast" or "reference"
    keep_every, callback, progress
        Keep every k-th q in ``.history``; call ``callback(iteration, q)``, which stops the run by returning True;
        show a bar during a long run.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 1], [0, 0]], mt.potts(2))
    >>> result = fit(model)
    >>> result.converged, result.marginals[:, 0].round(2).tolist()
    (True, [0.78, 0.64])
    >>> round(result.log_z_bound, 2), round(mt.exact.infer(model).log_z, 2)
    (0.54, 0.63)
    """
    method, tol = checks.choice("method", method, METHODS), checks.number("tol", tol, 0)
    given = checks.real_array("temperature", temperature)
    if max_iter is None:
        max_iter = len(given) if given.ndim else MAX_ITER
    schedule = checks.temperatures(given, checks.integer("max_iter", max_iter))
    if given.size == 0:
        raise ValueError("temperature is an empty schedule, but the free energy needs a temperature")
    watch, stream = Watch(keep_every, callback, progress), Stream.from_rng(rng, backend)
    kernel, tiling = load_kernel("meanfield.updates", backend), tiling_of(check_model(model), backend)
    model, start = starting_point(model, tiling, init)
    q = kernel.Marginals(model, tiling, start, TILT if init is None else 0, stream)
    descent = _Descent(model, q, method, schedule, tol)

    def state() -> Floats:
        return q.read()[0].reshape(model.unary.shape)

    run = watch.drive(descent.advance, len(schedule), state, unit="it", may_converge=True, least_batch=TOGETHER)
    (marginals, labels), temperatures = q.read(), np.array(schedule[: run.steps])
    mean_energies = np.array([*descent.energies_before, q.mean_energy()])
    trace = mean_energies[1:] - temperatures * np.array(descent.entropies)
    last = float(temperatures[-1] if run.steps else given)
    free_energy = float(trace[-1] if run.steps else mean_energies[0] - last * entropy_in_parts(marginals))
    marginals, labels = marginals.reshape(model.unary.shape), labels.reshape(model.shape)
    return MeanField(
        marginals, labels, free_energy, trace, temperatures, -free_energy / last, run.converged, run.history
    )


def anneal(
    model: MRF,
    steps: int = 200,
    *,
    temperature: float = 1.0,
    method: Method = "coordinate",
    max_iter: int = MAX_ITER,
    **options: Any,
) -> MeanField:
    """Deterministic annealing: start so hot that F has a single minimum, and follow it while cooling.

    Parameters
    ----------
    model : MRF or GridMRF
    steps : int
        Iterations of geometric cooling.
    temperature : float
        Where the cooling ends. Up to `max_iter` further iterations converge there.
    method, max_iter, **options
        As for `fit`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> result = anneal(mt.ising.model((8, 8)), temperature=2.0)
    >>> result.converged, result.marginals[0, 0].round(3).tolist()
    (True, [0.979, 0.021])
    """
    steps, max_iter = checks.integer("steps", steps, 1), checks.integer("max_iter", max_iter)
    checks.size("a schedule of steps + max_iter temperatures", steps + max_iter, MAX_SCHEDULE)
    cold = checks.positive("temperature", temperature)
    convex_from = stiffness(without_forbidden_pairs(check_model(model))).max() / 2
    cooling = np.geomspace(cold, np.clip(convex_from, cold, checks.LARGEST), steps)[::-1]
    schedule = np.concatenate([cooling.clip(cold, cooling[0]), np.full(max_iter, cold)])
    return fit(model, method=method, temperature=schedule, **options)


def shift_for(method: Method, stiffnesses: Floats, temperature: float) -> Floats:
    """c_i in the step log q′ = (c·log q − field)/(T + c).

    That step changes F by −Σ_i [(T + c_i)·KL(q_i‖q′_i) + c_i·KL(q′_i‖q_i)], plus a pairwise term of at most
    Σ_i λ_i·d_i²/4, where d_i = ‖q′_i − q_i‖₁. Each KL is at least d_i²/2, so any c_i ≥ λ_i/4 − T/2 descends.

    With one c for all nodes it is the gradient step log q′ = log q − η·∂F/∂q, with η = 1/(T + c). The usual safe step
    size is one over the greatest curvature, T + max λ/2.
    """
    if method == "gradient":
        return np.full_like(stiffnesses, stiffnesses.max() / 2)
    return MARGIN * np.maximum(stiffnesses / 4 - temperature / 2, 0)


def _stage_ends(schedule: Floats) -> list[int]:
    """Where q is tilted, and the end. It is tilted at changes of temperature: a few steps apart, and at the last."""
    # A single temperature is not repeated in memory, and has no change to look for.
    changes = (np.flatnonzero(np.diff(schedule)) + 1).tolist() if schedule.strides[0] else []
    starts = [0]
    for t in changes:
        if t >= starts[-1] + TOGETHER or t == changes[-1]:
            starts.append(t)
    return [*starts[1:], len(schedule)]


class _Descent:
    """The outer loop, for either kernel: temperatures, shifts, tilts and the rule for stopping."""

    def __init__(self, model: MRF, q: Any, method: Method, schedule: Floats, tol: float) -> None:
        self.q, self.method, self.schedule, self.tol = q, method, schedule, tol
        self.steps = q.steps_in_turn if method == "coordinate" else q.steps_at_once
        self.stiffnesses = stiffness(model) if method in ("cccp", "gradient") else None
        self.stage_ends = deque(_stage_ends(schedule))
        self.test_every = checks.MAX_STEPS if tol == 0 else TOGETHER if model.unary.size > LARGE else 1
        self.energies_before: list[float] = []
        self.entropies: list[float] = []

    def advance(self, first: int, count: int) -> int | None:
        t = first
        while t < first + count:
            if tilting := t == self.stage_ends[0]:
                self.stage_ends.popleft()
                untilted = self.q.mean_energy()
                self.q.tilt(TILT)
            if self.stiffnesses is not None and (tilting or t == 0):
                coldest = self.schedule[t : min(t + TOGETHER, self.stage_ends[0])].min()
                self.q.set_shift(shift_for(self.method, self.stiffnesses, coldest))
            end = min(first + count, self.stage_ends[0])
            if len(self.stage_ends) == 1:
                end = min(end, t + self.test_every - t % self.test_every)
            energies, entropies, changes = self.steps(np.array(self.schedule[t:end])).T.tolist()
            self.energies_before += [untilted, *energies[1:]] if tilting else energies
            self.entropies += entropies
            t = end
            if self.has_converged(t, changes[-1]):
                return t - first
        return None

    def has_converged(self, done: int, change: float) -> bool:
        due = self.tol > 0 and len(self.stage_ends) == 1 and (done % self.test_every == 0 or done == len(self.schedule))
        # A shifted step can be tiny far from a solution, so a small change alone proves nothing.
        return due and change <= self.tol and self.q.residual(self.schedule[-1]) <= self.tol
