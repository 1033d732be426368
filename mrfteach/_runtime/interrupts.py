"""Ctrl-C during long work in NumPy, which never looks for it by itself."""

import math
from collections.abc import Callable
from typing import Any
lazy from concurrent import futures

from numpy.typing import NDArray

LARGE = 2**18  # entries; below this no factorization lasts half a second, and a thread would only add its own cost
LARGE_COPY = 2**23  # the same for work that only passes over its entries a few times
PART = 2**16  # entries; what is worked out on the way then stays in the cache


def in_parts(rows: Callable[[slice], Any], out: NDArray[Any]) -> NDArray[Any]:
    """Set ``out[part] = rows(part)`` for a few rows at a time, and return `out`."""
    step = 1 + PART // max(1, math.prod(out.shape[1:]))
    for first in range(0, len(out), step):
        part = slice(first, min(first + step, len(out)))
        out[part] = rows(part)
    return out


def interruptible[T](function: Callable[[NDArray[Any]], T], array: NDArray[Any], large: int = LARGE) -> T:
    """``function(array)``, for work that cannot be cut into batches. It must release the GIL and change nothing.

    On a large array it runs in a thread while this one waits. Ctrl-C ends the wait at once, and the call finishes in
    the background. The thread is not a daemon: OpenBLAS crashes if the process exits in the middle of a call.
    """
    if array.size < large:
        return function(array)
    pool = futures.ThreadPoolExecutor(1)
    try:
        call = pool.submit(function, array)
    except RuntimeError:  # no thread can be started, as under a tight memory limit
        return function(array)
    finally:
        pool.shutdown(wait=False)
    while not call.done():
        futures.wait([call], timeout=0.05)  # on Windows a wait with no timeout is deaf too
    return call.result()
