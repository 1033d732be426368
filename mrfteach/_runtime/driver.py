"""The one driver of long runs. It cuts a run into batches and sees to progress, history, callbacks and Ctrl-C."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from tqdm.auto import tqdm

from . import checks

type Callback = Callable[[int, Any], object]

BATCH_SECONDS = 0.05  # Python hears Ctrl-C between batches
PROGRESS_AFTER_SECONDS = 2.0


class Run(NamedTuple):
    """How a run ended. `converged` says that `advance` ended it, not the step limit or the callback."""

    steps: int
    converged: bool
    history: NDArray[Any] | None


@dataclass
class Watch:
    """The options with which a user follows a run. Make it among the other input checks, then call `drive`."""

    keep_every: int | None = None
    callback: Callback | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.keep_every is not None:
            self.keep_every = checks.integer("keep_every", self.keep_every, 1)
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function of (step, state), not {self.callback!r}")
        self.progress = checks.flag("progress", self.progress)

    def drive(
        self,
        advance: Callable[[int, int], int | None],
        steps: int,
        state: Callable[[], NDArray[Any]],
        *,
        unit: str = "step",
        may_converge: bool = False,
        least_batch: int = 1,
    ) -> Run:
        """Take up to `steps` steps. The result must not depend on how they are cut into batches.

        `advance(first, count)` takes steps first, ..., first + count − 1 and returns None. A solver that converges
        returns how many of them it took. `state()` gives the current state, which is copied before a user sees it.
        The callback gets the number of steps done, from 1; the history has the states after k, 2k, ... steps.
        A kernel that hears Ctrl-C itself, and gains by taking steps together, can ask for a `least_batch`.
        """
        history = _History(state(), 0 if may_converge else steps // self.keep_every) if self.keep_every else None
        done, batch, converged, bar = 0, least_batch, False, None
        started = time.perf_counter()
        try:
            while done < steps and not converged:
                count = 1 if self.callback else min(batch, steps - done)
                if self.keep_every:
                    count = min(count, self.keep_every - done % self.keep_every)
                before = time.perf_counter()
                taken = advance(done, count)
                now = time.perf_counter()
                batch = max(least_batch, min(32 * count, int(count * BATCH_SECONDS / max(now - before, 1e-9))))
                converged = taken is not None
                if taken == 0:
                    break
                done += taken or count
                if history and self.keep_every and done % self.keep_every == 0:
                    history.add(state())
                if self.callback and self.callback(done, np.array(state())):
                    break
                if bar is not None:
                    bar.update(done - bar.n)
                elif self.progress and now - started > PROGRESS_AFTER_SECONDS and _someone_is_looking():
                    bar = tqdm(total=None if may_converge else steps, initial=done, unit=unit, leave=False)
        finally:
            if bar is not None:
                bar.close()
        return Run(done, converged, history.stacked() if history else None)


class _History:
    """Copies of a state, refused once they would pass the size limit: at the start, where their number is known."""

    def __init__(self, example: NDArray[Any], expected: int) -> None:
        self.shape, self.dtype, self.size = example.shape, example.dtype, example.size
        self.states: list[NDArray[Any]] = []
        self.check(expected)

    def check(self, count: int) -> None:
        checks.size(f"a history of {count:,} states (raise keep_every)", count * self.size)

    def add(self, state: NDArray[Any]) -> None:
        self.check(len(self.states) + 1)
        self.states.append(np.array(state))

    def stacked(self) -> NDArray[Any]:
        return np.array(self.states, self.dtype).reshape(len(self.states), *self.shape)


def _someone_is_looking() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
