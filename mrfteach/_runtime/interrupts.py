"""Ctrl-C during one long call into NumPy, which never looks for it by itself."""

from collections.abc import Callable
from typing import Any
lazy from concurrent import futures

from numpy.typing import NDArray

LARGE = 2**18  # entries; below this no factorization lasts half a second, and a thread would only add its own cost


def interruptible[T](function: Callable[[NDArray[Any]], T], array: NDArray[Any]) -> T:
    """``function(array)``, for work that cannot be cut into batches. It must release the GIL and change nothing.

    On a large array it runs in a thread while this one waits. Ctrl-C ends the wait at once, and the call finishes in
    the background. The thread is not a daemon: OpenBLAS crashes if the process exits in the middle of a call.
    """
    if array.size < LARGE:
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
