"""Checks of what `Kernel` takes: a transition matrix, a law over its states, and a set of them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible

MAX_STATES = 2**13
ROW_SUM_ERROR = 1e-6  # wide enough for float32 input


def check_matrix(name: str, matrix: ArrayLike) -> Floats:
    """A copy of a square matrix whose rows are laws."""
    if hasattr(matrix, "toarray"):
        raise ValueError(f"{name} must be a dense array; pass {name}.toarray()")
    given = checks.real_array(name, matrix)
    if given.ndim != 2 or given.shape[0] != given.shape[1] or given.size == 0:
        raise ValueError(f"{name} must be square, with at least one state, not of shape {given.shape}")
    checks.size(f"each row of {name}", len(given), MAX_STATES)
    return interruptible(lambda rows: _normalized(name, checks.finite_array(name, rows)), given)


def check_law(name: str, law: ArrayLike, allowed: NDArray[np.bool_]) -> Floats:
    """A copy of a law that stays on the allowed states."""
    given = checks.finite_array(name, law)
    if given.shape != allowed.shape:
        raise ValueError(f"{name} must have one entry for each of the {len(allowed)} states, not {given.shape}")
    checks.refuse(name, given, ~allowed & (given != 0), "0, since that state is not allowed")
    return _normalized(name, given)


def check_initial(initial: ArrayLike, allowed: NDArray[np.bool_]) -> Floats:
    """The law of a start, which is given as a law or as one state's number."""
    given = checks.real_array("initial", initial)
    if given.ndim == 0:
        given = np.arange(len(allowed)) == checks.integer("initial", given.item(), 0, len(allowed) - 1)
    return check_law("initial", given, allowed)


def check_subset(name: str, states: ArrayLike, count: int) -> NDArray[np.bool_]:
    """A new mask over `count` states, from a mask or a list of their numbers."""
    given = checks.real_array(name, states)
    if given.dtype != bool:
        return np.isin(np.arange(count), checks.index_array(name, given, count))
    if given.shape != (count,):
        raise ValueError(f"{name}, as a mask, must have the shape {(count,)}, not {given.shape}")
    return given.copy()


def _normalized(name: str, laws: Floats) -> Floats:
    checks.refuse(name, laws, laws < 0, "a probability")
    sums = laws.sum(axis=-1, keepdims=True)
    wrong = np.abs(sums - 1) > ROW_SUM_ERROR
    if wrong.any() and laws.ndim == 1:
        raise ValueError(f"{name} must sum to 1, not {sums[0]:.9g}")
    if wrong.any():
        hint = "; its columns do, so pass its transpose" if np.allclose(laws.sum(axis=0), 1) else ""
        raise ValueError(f"row {wrong.argmax()} of {name} sums to {sums.flat[wrong.argmax()]:.9g}, not to 1{hint}")
    return laws / sums
