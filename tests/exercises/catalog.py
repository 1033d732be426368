"""How the files in answers/ mark each answer with what must become of it."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from tests.support import ROOT


@dataclass(frozen=True)
class Answer:
    kind: str
    task: str
    hint: str
    function: Callable


def wrong(task, hint):
    """A plausible mistake. It must fail, with a message that holds `hint`."""
    return lambda function: Answer("wrong", task, hint, function)


def right(task):
    """A right answer that is written unlike the solution. It must pass."""
    return lambda function: Answer("right", task, "", function)


def delegated(task):
    """An answer that lets mrfteach do the work. It must fail, and be told why."""
    return lambda function: Answer("delegated", task, "hands its work to the library", function)


def solution_of(sheet):
    return SimpleNamespace(runpy.run_path(ROOT / "exercises" / "solutions" / sheet / "tasks.py"))


def answers_to(sheet):
    path = Path(__file__).parent / "answers" / f"{sheet}.py"
    return [value for value in runpy.run_path(path).values() if isinstance(value, Answer)] if path.exists() else []
