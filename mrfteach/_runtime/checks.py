"""Input checks. Each returns the value in the form that kernels take, or raises a ValueError that names the cause."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .interrupts import LARGE_COPY, interruptible

type Floats = NDArray[np.float64]
type Labels = NDArray[np.int32]

# A cost times a weight over a temperature, each within this bound, cannot overflow a float64.
LARGEST = 1e100
MAX_ENTRIES = 2**30
MAX_PIXELS = 2**27
MAX_STEPS = 2**28


def choice[T](name: str, value: T, options: Collection[Any]) -> T:
    """One of a few strings or integers."""
    if not isinstance(value, str | numbers.Integral) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    """True or False. A string is refused, since "no" would count as true."""
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def integer(name: str, value: Any, low: int = 0, high: int = MAX_STEPS) -> int:
    """A whole number from `low` to `high`, both included. 1e4 counts as one."""
    whole = isinstance(value, numbers.Integral) or (
        isinstance(value, float | np.floating) and float(value).is_integer()
    )
    if not whole or isinstance(value, bool) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float = -LARGEST, high: float = LARGEST) -> float:
    """A real number from `low` to `high`, both included."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real) or not low <= value <= high:  # type: ignore[operator]
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """A number that is safe to divide by, such as a temperature."""
    return number(f"{name}, which is positive,", value, 1 / LARGEST)


def temperatures(value: ArrayLike, steps: int) -> Floats:
    """One temperature for each step, from one number or `steps` of them. A single number is not repeated in memory."""
    given = real_array("temperature", value)
    if given.ndim == 0:
        return np.broadcast_to(positive("temperature", given), steps)
    if given.shape != (steps,):
        raise ValueError(f"temperature must be one number, or one for each of the {steps} steps, not {given.shape}")
    schedule = given.astype(np.float64)
    refuse("temperature", schedule, ~((schedule >= 1 / LARGEST) & (schedule <= LARGEST)), "from 1e-100 to 1e+100")
    return schedule


def size(what: str, entries: int, limit: int = MAX_ENTRIES) -> None:
    """Refuse a job before allocating for it. Count `entries` in Python integers, which do not wrap."""
    if entries > limit:
        count = f"{entries:,}" if entries < 10**30 else f"about 10^{math.log10(entries):.0f}"
        raise ValueError(f"{what} would take {count} entries, which is past the limit of {limit:,}")


def refuse(name: str, array: NDArray[Any], wrong: NDArray[np.bool_], rule: str) -> None:
    """Name the first entry of `array` at which `wrong` holds, if there is one."""
    if wrong.any():
        place = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        where = f"{name}{list(place)}" if place else name
        raise ValueError(f"{where} is {array[place]}, but must be {rule}".replace(" is nan,", " is NaN,"))


def real_array(name: str, value: ArrayLike) -> NDArray[Any]:
    """Any array of real numbers, in its own dtype and not copied, unless it is unaligned or wider than float64."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill them first")
    try:
        array = np.asarray(value)
        if array.dtype == object and all(isinstance(entry, numbers.Real) for entry in array.flat):
            array = array.astype(np.float64)
        elif array.dtype == np.longdouble:
            with np.errstate(over="raise"):  # or a finite cost past float64's range would come to mean "forbidden"
                array = array.astype(np.float64, copy=False)
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype.name} values")
    size(name, array.size)
    return array if array.flags.aligned else array.copy()  # one that came through a pipe or a socket may not be


def _floats(name: str, value: ArrayLike, copy: bool) -> tuple[Floats, bool]:
    """A C-ordered float64 array, and whether it holds anything but numbers up to `LARGEST` in size."""

    def convert(given: NDArray[Any]) -> tuple[Floats, bool]:
        array = np.array(given, np.float64, order="C", copy=copy or None)
        return array, bool(array.size) and not (array.min() >= -LARGEST and array.max() <= LARGEST)

    return interruptible(convert, real_array(name, value), LARGE_COPY)


def finite_array(name: str, value: ArrayLike, *, copy: bool = False) -> Floats:
    """A C-ordered float64 array of finite numbers. Unless `copy` is set it may be the caller's own: only read it."""
    array, wrong = _floats(name, value, copy)
    if wrong:
        refuse(name, array, ~(np.abs(array) <= LARGEST), "finite, and at most 1e+100 in size")
    return array


def cost_array(name: str, value: ArrayLike) -> tuple[Floats, bool]:
    """A read-only float64 copy of energies, in which +inf forbids; and whether anything is forbidden."""
    array, forbids = _floats(name, value, copy=True)
    if forbids:
        legal = (np.abs(array) <= LARGEST) | (array == np.inf)
        refuse(name, array, ~legal, "at most 1e+100 in size, or +inf to forbid")
    return read_only(array), forbids


def index_array(name: str, value: ArrayLike, count: int) -> Labels:
    """An int32 copy of whole numbers from 0 to count − 1."""
    array = real_array(name, value)
    if array.size and (array.dtype.kind == "f" or int(array.min()) < 0 or int(array.max()) >= count):
        exact = array.astype(np.float64)
        legal = (exact >= 0) & (exact < count) & (exact == np.floor(exact))
        refuse(name, array, ~legal, f"a whole number from 0 to {count - 1}")
    return array.astype(np.int32, order="C")


def image(value: ArrayLike, name: str = "image") -> Floats:
    """Pixels as float64, to be read only: uint8 and uint16 are scaled to [0, 1], anything else is taken as it is."""
    array = real_array(name, value)
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    size(f"the pixels of {name}", math.prod(array.shape[:2]), MAX_PIXELS)
    if array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        top = np.iinfo(array.dtype).max
        return interruptible(lambda pixels: np.divide(pixels, top, dtype=np.float64, order="C"), array, LARGE_COPY)
    return finite_array(name, array)


def read_only[A: NDArray[Any]](array: A) -> A:
    """Lock an array that we own."""
    array.flags.writeable = False
    return array
