"""Checks for a sheet's tests. Each accepts any right answer, and tries to name the mistake behind a wrong one."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .._runtime.checks import Floats
from .sheets import SEED_VARIABLE

# A normal variable passes this with probability 1e-6: the chance that a right sampler fails one statistical check.
ALARM = 4.753
FEWEST_EXPECTED = 20  # rarer states are pooled, so that the χ² law holds that far into its tail

type Mistakes = Mapping[str, ArrayLike]


def seeded(stream: int = 0) -> np.random.Generator:
    """A generator for a test's cases. It gives the same ones each time, until ``mrfteach grade --seed`` changes them.

    >>> seeded().random() == seeded().random() != seeded(1).random()
    True
    """
    return np.random.default_rng([int(os.environ.get(SEED_VARIABLE) or 0), stream])


def _fail(hint: str, detail: str = "") -> NoReturn:
    __tracebackhide__ = True
    raise AssertionError(f"{hint}\n{detail}".strip())


def _brief(array: ArrayLike) -> str:
    text = np.array2string(
        np.asarray(array), threshold=12, edgeitems=2, separator=", ", formatter={"all": "{:.8g}".format}
    )
    return " ".join(text.split())


def _numbers(value: Any, what: str) -> Floats:
    __tracebackhide__ = True
    if value is None:
        _fail(f"{what} is None: is a `return` missing?")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "c" and np.allclose(array.imag, 0):  # as from np.linalg.eig
            array = np.asarray(array.real)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64)
    except TypeError, ValueError:
        pass
    _fail(f"{what} should be a real number or a rectangular array of them.", f"It is {value!r:.200}")


def expect(got: Any, wanted: ArrayLike, mistakes: Mistakes | None = None, *, hint: str = "", tol: float = 1e-8) -> None:
    """Fail unless `got` has the shape of `wanted`, and its values to within tol·(1 + |wanted|).

    Parameters
    ----------
    got
        The student's answer: a number or an array, as a Python or a NumPy type.
    wanted : array
    mistakes : {message: what that mistake would give}
        The first that matches a wrong answer is the message.
    hint : str
        The message when none matches.

    Examples
    --------
    >>> expect(6, 3, {"Each edge seems to be counted twice.": 6})
    Traceback (most recent call last):
    AssertionError: Each edge seems to be counted twice.
    Expected 3, got 6
    """
    __tracebackhide__ = True
    answer, truth = _numbers(got, "The answer"), np.asarray(wanted, np.float64)

    def matches(value: ArrayLike) -> bool:
        return np.shape(value) == answer.shape and np.allclose(answer, value, rtol=tol, atol=tol)

    if matches(truth):
        return
    detail = f"Expected {_brief(truth)}, got {_brief(answer)}"
    for message, value in (mistakes or {}).items():
        if matches(value):
            _fail(message, detail)
    if answer.shape != truth.shape:
        shape = f"have the shape {truth.shape}" if truth.ndim else "be one number"
        _fail(f"The answer should {shape}, but has the shape {answer.shape}. {hint}".strip(), detail)
    usual = {"The sign seems to be reversed.": -truth, "Rows and columns seem to be swapped.": truth.T}
    for message, value in usual.items():
        if matches(value):
            _fail(message, detail)
    if np.isnan(answer).any():
        _fail(f"The answer holds NaN, which comes from 0/0, inf − inf or 0·inf. {hint}".strip(), detail)
    _fail(hint or "The answer is not the expected one.", detail)


def _state_numbers(samples: Iterable[Any], states: Floats) -> list[int]:
    __tracebackhide__ = True
    places = {state.tobytes(): place for place, state in enumerate(states + 0.0)}  # adding 0 turns −0 into 0
    numbers = []
    for sample in samples:
        state = _numbers(sample, "A sample") + 0.0
        if state.shape != states.shape[1:]:
            _fail(f"A sample should have the shape {states.shape[1:]}, not {state.shape}.")
        if state.tobytes() not in places:
            _fail("A sample is not one of the possible states.", f"It is {_brief(state)}")
        numbers.append(places[state.tobytes()])
    return numbers


def _fits(counts: np.ndarray, probabilities: ArrayLike) -> bool:
    """The likelihood-ratio χ² test. Its threshold is Wilson and Hilferty's, which spares each run importing SciPy."""
    law = np.asarray(probabilities, np.float64).ravel()
    expected = counts.sum() * law / law.sum()
    if counts[expected == 0].any():
        return False
    order = np.argsort(expected)[np.sum(expected == 0) :]
    if len(order) == 1:
        return True
    pooled = max(np.sum(expected[order] < FEWEST_EXPECTED), np.sum(expected[order].cumsum() < FEWEST_EXPECTED) + 1)
    # The likeliest state always has a cell of its own. With two cells the threshold holds however rare the other is.
    cells = np.r_[0, min(pooled, len(order) - 1) : len(order)]
    seen, expected = np.add.reduceat(counts[order], cells), np.add.reduceat(expected[order], cells)
    statistic, freedom = 2 * np.sum(seen * np.log(np.maximum(seen, 1) / expected)), len(cells) - 1
    spread = 2 / (9 * freedom)
    return bool(statistic <= freedom * (1 - spread + ALARM * spread**0.5) ** 3)


def expect_law(
    samples: Iterable[Any],
    probabilities: ArrayLike,
    mistakes: Mistakes | None = None,
    *,
    states: ArrayLike | None = None,
    hint: str = "",
) -> None:
    """Fail unless *independent* samples follow a law. A right sampler fails about once in a million.

    Parameters
    ----------
    samples
        Each is one of `states`. Never pass the steps of one chain: they are not independent.
    probabilities : (S,) array
        They need not sum to 1.
    mistakes : {message: the probabilities that the mistake would give}
        Of those that fit wrong samples, the nearest is the message.
    states : (S, ...) array
        By default 0, 1, ..., S − 1.

    Examples
    --------
    >>> expect_law(seeded().choice([-1, 1], 2000), [0.2, 0.8], {"The field is ignored.": [1, 1]}, states=[-1, 1])
    Traceback (most recent call last):
    AssertionError: The field is ignored.
    ...
    """
    __tracebackhide__ = True
    law = np.asarray(probabilities, np.float64).ravel()
    known = np.asarray(np.arange(len(law)) if states is None else states, np.float64)
    numbers = _state_numbers(samples, known) if isinstance(samples, Iterable) else []
    if not numbers:
        _fail("There are no samples: is a `return` missing?")
    counts = np.bincount(numbers, minlength=len(law))
    if len(numbers) * law.max() < FEWEST_EXPECTED * law.sum() and np.count_nonzero(law) > 1:
        raise ValueError("too few samples to test this law")
    if _fits(counts, law):
        return
    shares, law = counts / counts.sum(), law / law.sum()
    worst = np.argmax(np.abs(shares - law) / np.sqrt(law + 1e-12))
    detail = (
        f"State {_brief(known[worst])} has probability {law[worst]:.3g}, but came up in {shares[worst]:.3g} of draws."
    )
    distances = {
        message: np.abs(np.ravel(other) / np.ravel(other).sum() - shares).sum()
        for message, other in (mistakes or {}).items()
        if _fits(counts, other)
    }
    usual = hint or "The samples do not follow the right distribution."
    _fail(min(distances, key=distances.__getitem__, default=usual), detail)


def expect_keeps_law(
    step: Callable[[Any, np.random.Generator], Any],
    states: ArrayLike,
    probabilities: ArrayLike,
    mistakes: Mistakes | None = None,
    *,
    starts: int = 2000,
    steps: int = 1,
    hint: str = "",
) -> None:
    """Fail unless a Markov chain moves, and keeps a law: run from independent exact starts, its ends follow it too.

    ``step(state, rng)`` returns the next state. `mistakes` gives the law of the ends under each mistake, which is
    ``probabilities @ K`` for one step of a wrong kernel K. Many kernels keep a law; to pin down one of them, also
    call `expect_law` on many steps from one fixed start.

    >>> expect_keeps_law(lambda state, rng: rng.permutation(state), [[0, 1], [1, 0]], [0.5, 0.5])
    >>> expect_keeps_law(lambda state, rng: state, [[0, 1], [1, 0]], [0.5, 0.5])
    Traceback (most recent call last):
    AssertionError: The chain never moves: is the new state returned?
    """
    __tracebackhide__ = True
    rng, known, law = seeded(), np.asarray(states), np.asarray(probabilities, np.float64)
    first = known[rng.choice(len(known), starts, p=law / law.sum())]
    ends = list(first.copy())
    for _ in range(steps):
        ends = [step(state, rng) for state in ends]
    hint = hint or "Started from the right distribution, the chain drifts away from it."
    expect_law(ends, law, mistakes, states=known, hint=hint)
    if np.array_equal(ends, first):
        _fail("The chain never moves: is the new state returned?")
