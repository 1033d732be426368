"""Show a reference kernel's source, and time it against its twin."""

import importlib
import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.results import Result


@dataclass(frozen=True, repr=False)
class Source:
    """Code that prints as it is, and is highlighted in a notebook."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return f"````python\n{self.text}\n````"


def source(kernel: str, *functions: str) -> Source:
    """The real source of some functions of a reference kernel, or of all of it.

    ``source("labeling.maxflow")`` reads ``mrfteach/labeling/reference/maxflow.py``.

    >>> source("_core.draws", "draw").text.splitlines()[0]
    'def draw(weights: Floats, u: float) -> int:'
    """
    package, _, name = kernel.rpartition(".")
    module = importlib.import_module(f"mrfteach.{package}.reference.{name}")
    parts = [getattr(module, function) for function in functions] or [module]
    return Source("\n\n".join(inspect.getsource(part) for part in parts).rstrip())


class Race(Result):
    """Seconds on each backend, and the largest difference between their answers."""

    reference: float
    fast: float
    difference: float

    @property
    def agreement(self) -> str:
        """The difference in words."""
        return f"differ by {self.difference:.1e}" if self.difference else "identical"

    def _summary(self) -> dict[str, Any]:
        times = {"reference": f"{1e3 * self.reference:,.1f} ms", "fast": f"{1e3 * self.fast:,.3f} ms"}
        return times | {"speed-up": f"{self.reference / self.fast:,.0f}x", "answers": self.agreement}


def race(run: Callable[[Any], Any]) -> Race:
    """Time ``run(backend)``, which returns an array or a number: once on the reference, best of three on the fast one.

    >>> import mrfteach as mt
    >>> race(lambda backend: mt.ising.sample((4, 4), 5, temperature=2, rng=0, backend=backend).spins).agreement
    'identical'
    """

    def timed(backend: str) -> tuple[float, Any]:
        start = time.perf_counter()
        answer = run(backend)
        return time.perf_counter() - start, np.asarray(answer, float)

    fast_time, fast = min((timed("fast") for _ in range(3)), key=lambda pair: pair[0])
    reference_time, reference = timed("reference")
    if fast.shape != reference.shape:
        raise ValueError(f"the backends gave answers of different shapes, {fast.shape} and {reference.shape}")
    unequal = fast != reference
    return Race(reference_time, fast_time, float(np.abs(fast[unequal] - reference[unequal]).max(initial=0)))
