"""Examine a sampler of your own, given as ``step(labels, rng)``, which returns the next labeling."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import special

from .._runtime import checks
from .._runtime.checks import Labels
from .._runtime.driver import Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, generator
from ..exact import distribution
from ..models.mrf import MRF, check_model
from .kernel import Kernel
from .transitions import small_distribution, state_numbers

type Step = Callable[[Labels, np.random.Generator], ArrayLike]

DEFAULT_CALLS = 100_000
MAX_CALLS = 2**24
LIKELIEST_STATES = 64
ENERGY_CUTS = 16


class SamplerCheck(Result):
    """Whether the sampler kept the law, and why not. It is true if the sampler passed.

    `p_value` already allows for the number of tests made. `moved` is the share of runs that ended in a new state.
    """

    passed: bool
    p_value: float
    moved: float
    message: str

    def __bool__(self) -> bool:
        return self.passed


def check_sampler(
    step: Step,
    model: MRF,
    *,
    temperature: float = 1.0,
    starts: int = 10_000,
    steps: int = 1,
    false_alarm: float = 1e-4,
    rng: Rng = None,
    progress: bool = True,
) -> SamplerCheck:
    """Does a move keep the model's law? Start it from independent exact samples, and see whether they drift.

    If it does, a run is as likely to enter any set of states as to leave it. That is tested by an exact binomial test
    on many sets: low energies, each label of each node, equal labels on each edge, and the likeliest states. Keeping
    the law is not the same as reaching it: look at `estimate_kernel` for that.

    Parameters
    ----------
    step : function of (labels, rng)
        Returns the next labeling. It may change `labels`, which is a copy.
    model : MRF or GridMRF
        Small enough for `exact.distribution`.
    starts, steps : int
        The number of runs, and the moves in each. More of either finds a smaller fault.
    false_alarm : float
        A right sampler fails with at most this probability, whatever the model and the number of runs.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 1], [0, 0]], mt.potts(2))
    >>> def too_hot(x, rng):
    ...     x[0] = rng.random() < model.conditional(x, 0, temperature=2)[1]
    ...     return x
    >>> print(mt.mcmc.check_sampler(too_hot, model, starts=2000, rng=0).message)
    The sampler does not keep the law: ... runs left the states with energy at most ..., but only ... entered them. ...
    """
    starts, steps = checks.integer("starts", starts, 100, MAX_CALLS), checks.integer("steps", steps, 1)
    false_alarm, random = checks.number("false_alarm", false_alarm, 1e-100, 1), generator(rng)
    law = distribution(check_model(model), temperature=temperature)
    first = random.choice(len(law.states), starts, p=law.probabilities)
    last = _run(step, model, law.states, first, steps, random, progress)
    moved = float(np.mean(first != last))
    if fault := _forbidden_move(law.states, law.energies, first, last):
        return SamplerCheck(False, 0.0, moved, f"The sampler does not keep the law: {fault}.")

    tests = []
    ends = np.stack([first, last])[:, first != last]
    for name, (before, after) in _sets(model, law.states, law.energies, law.probabilities, ends):
        left, entered = int(np.sum(before & ~after)), int(np.sum(after & ~before))
        tests.append((2 * special.bdtr(min(left, entered), left + entered, 0.5), name, left, entered))
    smallest, name, left, entered = min(tests, key=lambda test: test[0])
    p_value = min(1.0, float(smallest) * len(tests))
    if p_value < false_alarm:
        return SamplerCheck(False, p_value, moved, _describe_drift(name, left, entered))
    if moved == 0:
        return SamplerCheck(True, p_value, moved, "The sampler never moved: it keeps the law, but cannot reach it.")
    return SamplerCheck(True, p_value, moved, f"No drift from the law in {starts:,} runs, of which {moved:.0%} moved.")


def estimate_kernel(
    step: Step, model: MRF, *, draws: int | None = None, rng: Rng = None, progress: bool = True
) -> Kernel:
    """The transition matrix of a move, by trying it `draws` times from each state that the model allows.

    Each entry has a standard error of at most 1/(2·√draws). The result's `stationary` is that of the estimate, to
    hold against `exact.distribution`. Rare moves can be missed, and noise breaks exact detailed balance.

    Parameters
    ----------
    step : function of (labels, rng)
        As for `check_sampler`.
    model : MRF or GridMRF
        With at most 8,192 states.
    draws : int, optional
        By default, 100,000 shared among the states, but at least 100 for each.

    Examples
    --------
    >>> import mrfteach as mt
    >>> flip_all = mt.mcmc.estimate_kernel(lambda x, rng: 1 - x, mt.ising.model((3,)), draws=10)
    >>> flip_all.is_irreducible(), flip_all.period()
    (False, 2)
    """
    law = small_distribution(model, 1.0)
    allowed, count = law.energies < np.inf, len(law.states)
    sources = np.flatnonzero(allowed)
    draws = max(100, DEFAULT_CALLS // len(sources)) if draws is None else checks.integer("draws", draws, 1)
    checks.size(f"trying each state {draws:,} times", draws * len(sources), MAX_CALLS)
    first = sources.repeat(draws)
    last = _run(step, model, law.states, first, 1, generator(rng), progress)
    if fault := _forbidden_move(law.states, law.energies, first, last):
        raise ValueError(f"step is wrong: {fault}")
    matrix = np.bincount(first * count + last, minlength=count * count).reshape(count, count) / draws
    matrix[~allowed, ~allowed] = 1
    return Kernel(matrix, allowed=allowed)


def _run(
    step: Step, model: MRF, states: Labels, first: NDArray[Any], steps: int, rng: np.random.Generator, progress: bool
) -> NDArray[np.intp]:
    """The number of the state in which each run ends. Labels are checked a batch at a time, which is much quicker."""
    if not callable(step):
        raise ValueError(f"step must be a function of (labels, rng), not {step!r}")
    last, shapes = np.empty(len(first), np.intp), (model.shape, (model.n_nodes,))

    def move(labels: Labels) -> NDArray[Any]:
        if (result := step(labels, rng)) is labels:
            return labels
        if result is None or np.shape(result) not in shapes:
            raise ValueError(f"step must return labels in the model's shape {model.shape}, not {result!r:.80}")
        return np.array(result).reshape(model.shape)

    def advance(done: int, count: int) -> None:
        ends = []
        for x in states[first[done : done + count]]:
            for _ in range(steps - 1):
                x = model.check_labels(move(x), "step's result").reshape(model.shape)
            ends.append(move(x))
        try:
            labels = checks.index_array("step's results", ends, model.n_labels)
        except ValueError:
            labels = np.array([model.check_labels(end.ravel(), "step's result") for end in ends])  # names the node
        last[done : done + count] = state_numbers(labels.reshape(count, -1), model.n_labels)

    Watch(progress=progress).drive(advance, len(first), lambda: last, unit="run")
    return last


def _forbidden_move(states: Labels, energies: NDArray[Any], first: NDArray[Any], last: NDArray[Any]) -> str:
    run = energies[last].argmax()
    if energies[last[run]] < np.inf:
        return ""
    return f"it went from {states[first[run]].tolist()} to {states[last[run]].tolist()}, which the model forbids"


def _sets(
    model: MRF, states: Labels, energies: NDArray[Any], law: NDArray[Any], ends: NDArray[Any]
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Sets of states, chosen from the model alone: each one's name, and which of the `ends` lie in it."""
    order = energies.argsort(kind="stable")
    quantiles = law[order].cumsum().searchsorted((np.arange(ENERGY_CUTS) + 0.5) / ENERGY_CUTS)
    for cut in np.unique(energies[order[quantiles]]):
        yield f"the states with energy at most {cut:.4g}", energies[ends] <= cut
    x = states.reshape(len(states), -1)[ends]
    for i, a in np.argwhere(model.node_costs < np.inf):
        yield f"the states with label {a} at node {i}", x[..., i] == a
    for i, j in np.unique(np.sort(model.edges), axis=0):
        yield f"the states with equal labels at nodes {i} and {j}", x[..., i] == x[..., j]
    for state in order[:LIKELIEST_STATES]:
        yield f"the states equal to {states[state].tolist()}", ends == state


def _describe_drift(name: str, left: int, entered: int) -> str:
    more, fewer = ("left", "entered") if left > entered else ("entered", "left")
    text = (
        f"The sampler does not keep the law: {max(left, entered):,} runs {more} {name}, "
        f"but only {min(left, entered):,} {fewer} them."
    )
    if "energy" not in name:
        return text
    if left > entered:
        return f"{text} It runs too hot: is a term of the energy missing, or its sign or the temperature wrong?"
    return f"{text} It runs too cold: is an edge counted twice, or the temperature wrong?"
