"""Independent runs of one function, in this process or on any executor."""

import os
from collections.abc import Callable
lazy from concurrent.futures import Executor

import numpy as np

from . import checks
from .streams import Rng, generator

MAX_RUNS = 2**20


def replicate[T](function: Callable[..., T], n: int, *, rng: Rng = None, executor: Executor | None = None) -> list[T]:
    """Return ``[function(rng=child), ...]`` for `n` independent generators spawned from `rng`.

    The list is the same on any `concurrent.futures` executor: threads, processes, or a Dask cluster's
    ``client.get_executor()``. For processes, `function` must pickle, as `functools.partial` of a named function does.

    >>> import mrfteach as mt
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> def roll(rng):
    ...     return rng.integers(6)
    >>> with ThreadPoolExecutor() as pool:
    ...     mt.replicate(roll, 5, rng=0, executor=pool) == mt.replicate(roll, 5, rng=0)
    True
    """
    if not callable(function):
        raise ValueError(f"function must be callable as function(rng=...), not {function!r}")
    n = checks.integer("n", n, 0, MAX_RUNS)
    # Seeding from a draw, not with Generator.spawn, leaves a SeedSequence that the caller passed unchanged.
    children = np.random.default_rng(generator(rng).integers(2**63, size=4)).spawn(n)
    if executor is None:
        return [function(rng=child) for child in children]
    if not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures executor, not {executor!r}")
    futures = [executor.submit(_run, function, child, os.urandom(16)) for child in children]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _run[T](function: Callable[..., T], rng: np.random.Generator, ticket: bytes) -> T:
    """Dask names a task by its arguments. Without a `ticket` of its own, a run that is repeated after Ctrl-C or an
    error would be taken for the one that is being cancelled, and might never end."""
    return function(rng=rng)
