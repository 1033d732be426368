"""Metropolis-Hastings with your own target and proposal, on states that are numbers or arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, generator

NUMBERS = (float, int, np.floating, np.integer)


class Chain(Result):
    """The last state and its energy, the energy after each step, the share of proposals accepted, and the draws."""

    state: Any
    energy: float
    energies: Floats
    acceptance: float
    history: NDArray[Any] | None


def metropolis_hastings(
    energy: Callable[[Any], float],
    propose: Callable[[Any, np.random.Generator], Any],
    steps: int,
    *,
    init: ArrayLike,
    log_proposal: Callable[[Any, Any], float] | None = None,
    temperature: ArrayLike = 1.0,
    rng: Rng = None,
    keep_every: int | None = 1,
    callback: Callback | None = None,
    progress: bool = True,
) -> Chain:
    """Sample P(x) ∝ exp(−E(x)/T): propose y, and accept it with chance min(1, P(y)·q(y → x) / (P(x)·q(x → y))).

    Parameters
    ----------
    energy : function of x
        −log of the target, up to a constant; +inf forbids a state. `model.energy` will do.
    propose : function of (x, rng)
        Returns y, in the shape of x. It may change x, which is a copy.
    steps : int
    init : number or array
        A start of finite energy.
    log_proposal : function of (x, y), optional
        log q(x → y), up to a constant. Leave it out only if the proposal is symmetric.
    keep_every : int or None
        `history` has the state after every so many steps; a rejected step repeats the state.

    Examples
    --------
    >>> run = metropolis_hastings(lambda x: x * x / 2, lambda x, rng: x + 2 * rng.normal(), 20_000, init=0, rng=0)
    >>> print(f"{run.history.var():.1f} {run.acceptance:.1f}")
    1.0 0.5
    """
    for name, function in ("energy", energy), ("propose", propose), ("log_proposal", log_proposal):
        if not callable(function) and (function is not None or name != "log_proposal"):
            raise ValueError(f"{name} must be a function, not {function!r}")
    steps = checks.integer("steps", steps)
    schedule, watch = checks.temperatures(temperature, steps), Watch(None, callback, progress)
    every = 0 if keep_every is None else checks.integer("keep_every", keep_every, 1)
    checks.finite_array("init", init)
    start = np.array(checks.real_array("init", init))
    checks.size("the history (raise keep_every)", steps // every * start.size if every else 0)
    x, own = (start, _copy_of_shape(start.shape)) if start.ndim else (start.item(), _same_number)
    current = _checked("energy(init)", energy(own(x)))
    if current == math.inf:
        raise ValueError("init has infinite energy: start from a state that the target allows")
    # Acceptance has a generator of its own, so that drawing a batch ahead does not change what `propose` sees.
    proposals = generator(rng)
    coins, energies, accepted = generator(proposals.integers(2**63)), np.empty(steps), 0
    kept: list[NDArray[Any]] = []  # not the driver's history: a chain that starts at the integer 0 may go on in floats

    def advance(first: int, count: int) -> None:
        nonlocal x, current, accepted
        states, trace = [], []
        # An exponential variable passes a rise in E/T with the chance min(1, exp(−rise)).
        for t, coin in zip(schedule[first : first + count].tolist(), coins.standard_exponential(count).tolist()):
            y = own(propose(own(x), proposals))
            proposed = energy(y)
            if not (isinstance(proposed, float) and proposed > -math.inf):
                proposed = _checked("energy", proposed)
            if log_proposal and proposed < math.inf:
                coin -= _log_bias(log_proposal, x, y)
            if proposed - current <= t * coin:
                x, current, accepted = y, proposed, accepted + 1
            trace.append(current)
            if every and (first + len(trace)) % every == 0:
                states.append(x)
        energies[first : first + count] = trace
        if states:
            kept.append(np.array(states))

    done = watch.drive(advance, steps, lambda: x).steps
    history = np.concatenate([np.empty((0, *start.shape), start.dtype), *kept]) if every else None
    return Chain(x, float(current), energies[:done], accepted / max(done, 1), history)


def _same_number(value: Any) -> Any:
    return value if isinstance(value, NUMBERS) else _copy_of_shape(())(value).item()


def _copy_of_shape(shape: tuple[int, ...]) -> Callable[[Any], NDArray[Any]]:
    def copy(value: Any) -> NDArray[Any]:
        array = np.array(value)
        if array.shape != shape or array.dtype.kind not in "biuf":
            raise ValueError(f"propose must return numbers in the shape {shape} of init, not {value!r:.80}")
        return array

    return copy


def _checked(name: str, value: Any, impossible: float = math.inf) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not math.isfinite(number) and number != impossible:
        raise ValueError(f"{name} must give one number, finite or {impossible:+}, not {value!r:.80}")
    return number


def _log_bias(log_proposal: Callable[[Any, Any], float], x: Any, y: Any) -> float:
    """log q(x → y) − log q(y → x): how much the proposal favors this direction."""
    forward = _checked("log_proposal", log_proposal(x, y), -math.inf)
    if forward == -math.inf:
        raise ValueError("log_proposal(x, y) is −inf for a y that was proposed from x: are its arguments swapped?")
    return forward - _checked("log_proposal", log_proposal(y, x), -math.inf)
