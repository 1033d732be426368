"""Notice when a task hands its work to mrfteach.

Calls are watched as they happen, so it does not matter how a function was imported or what it was renamed to.
Each place in the code that cannot call the library is looked at once and then runs at full speed.
"""

import atexit
import os
import sys
from collections.abc import Callable
from functools import cached_property
from types import CodeType, FrameType
from typing import Any

from .._runtime.results import Result
from .sheets import HIDDEN_TESTS, PACKAGE, TESTS, Task

# Building a model and reading its data is never the point of a task.
ALWAYS_ALLOWED = frozenset({
    "MRF", "GridMRF", "FactorGraph", "BayesNet", "chain", "potts", "truncated_linear", "truncated_quadratic", "replace",
    "shape", "n_nodes", "n_labels", "node_costs", "edges", "edge_weights", "edge_table", "edge_mask", "adjacency",
    "bonds", "neighbors", "node_number", "check_labels", "model", "to_labels", "to_spins",
})  # fmt: skip

TOOL = 4  # sys.monitoring keeps 0, 1, 2 and 5 for debuggers, coverage, profilers and optimizers
EVENTS = sys.monitoring.events
NOT_LIBRARY = tuple(f"{PACKAGE / folder}{os.sep}" for folder in ("grading", "_course"))


def _in_library(code: CodeType) -> bool:
    return code.co_filename.startswith(f"{PACKAGE}{os.sep}") and not code.co_filename.startswith(NOT_LIBRARY)


class Guard:
    """Runs a student's function, and fails it if it made a library call that its task does not allow."""

    def __init__(self) -> None:
        self.task: Task | None = None
        self.complaint = ""

    def run(self, task: Task, call: Callable[[], Any]) -> Any:
        __tracebackhide__ = True
        if sys.monitoring.get_tool(TOOL) is None:
            sys.monitoring.use_tool_id(TOOL, "mrfteach")
            sys.monitoring.register_callback(TOOL, EVENTS.PY_START, self._on_start)
            sys.monitoring.register_callback(TOOL, EVENTS.CALL, self._on_call)
            sys.monitoring.set_events(TOOL, EVENTS.PY_START | EVENTS.CALL)
        outer, self.task, self.complaint = self.task, task, ""
        try:
            return call()
        finally:
            self.task = outer
            if self.complaint:  # raised again here, in case the task caught it
                raise AssertionError(self.complaint) from None

    def stop(self) -> None:
        """Stop watching, until the next `run`."""
        if sys.monitoring.get_tool(TOOL) == "mrfteach":
            sys.monitoring.free_tool_id(TOOL)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        name = code.co_qualname.removesuffix(".__init__").rpartition(".")[2]
        if not _in_library(code) or name.startswith(("<", "__")):
            return sys.monitoring.DISABLE
        owner = sys._getframe(1).f_locals.get("self")
        if isinstance(owner, Result) and isinstance(getattr(type(owner), name, None), property | cached_property):
            return sys.monitoring.DISABLE  # reading a result, even a part that is computed on demand
        return self._judge(name, sys._getframe(2))

    def _on_call(self, code: CodeType, offset: int, callee: Any, argument: Any) -> Any:
        """Compiled kernels start no Python frame, so they are caught where they are called."""
        module = getattr(callee, "__module__", None)
        if _in_library(code) or not (isinstance(module, str) and module.startswith("mrfteach.") and ".fast." in module):
            return sys.monitoring.DISABLE
        return self._judge(callee.__name__, sys._getframe(1))

    def _judge(self, name: str, caller: FrameType | None) -> None:
        __tracebackhide__ = True
        task = self.task
        if task is None or name in ALWAYS_ALLOWED or any(call.rpartition(".")[2] == name for call in task.allows):
            return
        while caller and caller.f_code is not Guard.run.__code__:
            if _in_library(caller.f_code) or os.path.basename(caller.f_code.co_filename) in (TESTS, HIDDEN_TESTS):
                return  # the library's own doing, or that of a function which the test handed in
            caller = caller.f_back
        allowed = f"only {', '.join(task.allows)}" if task.allows else "nothing"
        self.complaint = (
            f"{task.name} hands its work to the library: it calls mrfteach's `{name}`, so it earns nothing.\n"
            f"Apart from building and reading a model, this task may call {allowed} from mrfteach."
        )
        raise AssertionError(self.complaint)


GUARD = Guard()
atexit.register(GUARD.stop)  # the callbacks must not outlive their module
