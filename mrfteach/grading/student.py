"""The student's tasks.py as a sheet's tests see it, and what to tell the student when a test fails."""

import functools
import importlib.util
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .guard import GUARD
from .sheets import ANSWERS, Sheet, read_sheet

USUAL_CAUSES = {
    EOFError: "Nobody is there to answer input(): a task gets all it needs as arguments.",
    SystemExit: "A task should return its answer, not end the program.",
    MemoryError: "It asks for far more memory than the task needs.",
    RecursionError: "It keeps calling itself; a loop has no such limit.",
}


@functools.cache
def import_answers(path: Path) -> ModuleType:
    """Run a tasks.py, once. Modules beside it can be imported, but never in place of an installed one."""
    __tracebackhide__ = True
    spec = importlib.util.spec_from_file_location("tasks", path)
    assert spec and spec.loader
    sys.path.append(str(path.parent))
    sys.modules["tasks"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class StudentTasks:
    """``tasks.energy(...)`` calls the student's `energy`, on copies of its arrays, and watches its library calls."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet

    def _function(self, name: str) -> Callable[..., Any]:
        __tracebackhide__ = True
        function = getattr(import_answers(self._sheet.folder / ANSWERS), name, None)
        if not callable(function):
            raise AssertionError(f"{ANSWERS} has no function called {name}: was it renamed, or indented?")
        return function

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self._sheet.tasks:
            raise AttributeError(f"TASKS lists no task called {name}")

        def call(*arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            copies = {key: _copy(value) for key, value in options.items()}
            task = functools.partial(self._function(name), *map(_copy, arguments), **copies)
            return GUARD.run(self._sheet.tasks[name], task)

        return call


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def student_tasks(test_file: str) -> StudentTasks:
    """The functions of the tasks.py beside a test file, which says ``tasks = student_tasks(__file__)``.

    >>> from mrfteach.grading.sheets import sheet_folders
    >>> tasks = student_tasks(str(sheet_folders()["01_fields"] / "test_tasks.py"))
    >>> callable(tasks.lattice_energy)
    True
    """
    return StudentTasks(read_sheet(Path(test_file).parent))


def explain(error: BaseException, folder: Path, *, hidden: bool = False) -> str:
    """Why a test failed, for a student whose files are in `folder`. A hidden case gives none of its numbers away."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).parent == folder]
    own = [frame for frame in frames if not Path(frame.filename).name.startswith("test_")]
    if isinstance(error, NotImplementedError):
        return "Not written yet."
    if isinstance(error, AssertionError) and not own:
        hint = str(error) or (f"This check failed: {frames[-1].line}" if frames and not hidden else "")
        return f"A hidden case failed. {hint.partition('\n')[0]}".strip() if hidden else hint
    if hidden:
        return f"A hidden case failed with {type(error).__name__}."
    if isinstance(error, SyntaxError) and re.search("null bytes|utf-8", error.msg, re.IGNORECASE):
        return "The file is not plain text in UTF-8: save it again with that encoding."
    if isinstance(error, SyntaxError) and error.filename:
        place = f"{Path(error.filename).name}, line {error.lineno}"
        return f"{type(error).__name__}: {error.msg}\n{place}: {(error.text or '').strip()}"
    lines = [f"{type(error).__name__}: {error}".removesuffix(": ")]
    if own:
        lines.append(f"{Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line}")
    else:
        lines.append("Compare the task's arguments, and what it returns, with its docstring.")
    return "\n".join(lines + [cause for kind, cause in USUAL_CAUSES.items() if isinstance(error, kind)])
