"""`mrfteach sheet`: start a private sheet, and prove that it grades as it should."""

import os
import re
from pathlib import Path

from . import reports
from .marking import Grader, Work
from .output import write
from .runner import Settings
from .sheets import ANSWERS, HIDDEN_TESTS, SOLUTIONS, TESTS, read_sheet, sheet_folders
from .submissions import list_items
from .templates import template

SEEDS_CHECKED = 3


def new_sheet(folder: Path) -> None:
    """Write a small working sheet with hidden cases, and its solution apart from it, in ../solutions."""
    folder = Path(os.path.abspath(folder))
    if not re.fullmatch(r"\w[\w-]*", folder.name) or folder.name in (SOLUTIONS, "exercises"):
        raise ValueError(f"{folder.name!r} cannot name a sheet: use letters, digits and underscores, as in 13_exam")
    files = {folder / name: name for name in (ANSWERS, TESTS, HIDDEN_TESTS)}
    files[folder.parent / SOLUTIONS / folder.name / ANSWERS] = "solution.py"
    for path in files:
        if os.path.lexists(path):
            raise ValueError(f"{path} is there already, and is never overwritten")
    for path, name in files.items():
        write(path, template(name, sheet=folder.name))
        print(f"Wrote {path}")
    print(f"Put your own tasks in them, then run `mrfteach sheet check` on {folder}.")


def check_sheets(folder: Path, seed: int) -> bool:
    """Whether each solution earns everything, under several seeds, and each stub nothing."""
    sheets = [read_sheet(path) for path in sheet_folders(folder).values()]
    for path in (path for sheet in sheets for path in (sheet.folder / ANSWERS, sheet.solution)):
        if not path.is_file():
            raise ValueError(f"there is no {path}, and a sheet is checked with its stub and its solution")
    faults: dict[str, str] = {}
    stubs = [Work(sheet, list_items(sheet.folder)) for sheet in sheets]
    for marks in Grader(folder, Settings(seed)).mark_all(stubs):
        if marks.passed or marks.problem:
            faults[marks.sheet.name] = f"The stub must import, and earn nothing:\n{reports.sheet_text(marks)}"
    solutions = [Work(sheet, list_items(sheet.solution.parent)) for sheet in sheets]
    seeds = range(seed, seed + SEEDS_CHECKED)
    for each in seeds:
        for marks in Grader(folder, Settings(each)).mark_all(solutions):
            if marks.score < marks.max_score:
                fault = f"The solution must earn everything, but with seed {each}:\n{reports.sheet_text(marks)}"
                faults.setdefault(marks.sheet.name, fault)
    for sheet in sheets:
        sound = f"{sheet.name}: the solution earns everything with seeds {seed} to {seeds[-1]}, and the stub nothing."
        print(faults.get(sheet.name, sound))
    return not faults
