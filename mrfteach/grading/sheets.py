"""What a sheet is and where sheets lie. Nothing here runs a sheet's code."""

import ast
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
ANSWERS, TESTS, HIDDEN_TESTS, SOLUTIONS = "tasks.py", "test_tasks.py", "test_hidden.py", "solutions"
# LectureSolutions.pdf does, but low_resolution.png does not.
SPEAKS_OF_SOLUTIONS = re.compile("(?<!(?<![a-z])re)solution", re.IGNORECASE)
SEED_VARIABLE = "MRFTEACH_SEED"
COLLECTING, IMPORTING = "<collecting>", "<importing>"  # the stages of grading that come before the tasks


@dataclass(frozen=True)
class Task:
    """One function that the student writes: its worth, the library calls it may make, and its processor time."""

    name: str
    points: float
    allows: tuple[str, ...] = ()
    seconds: float = 10


@dataclass(frozen=True)
class Sheet:
    """A folder with a stub, tasks.py, and its tests. An optional sheet is graded only when asked for by name."""

    folder: Path
    tasks: dict[str, Task]
    optional: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def solution(self) -> Path:
        """Where the teacher's own tasks.py belongs."""
        return self.folder.parent / SOLUTIONS / self.name / ANSWERS

    def task_of(self, test: str) -> str | None:
        """The task that a test counts for: test_energy and test_energy_of_a_row both count for `energy`."""
        names = [name for name in self.tasks if f"{test}_".startswith(f"test_{name}_")]
        return max(names, key=len, default=None)


def read_sheet(folder: Path) -> Sheet:
    """Read TASKS and OPTIONAL from the text of a folder's test_tasks.py."""
    path = folder / TESTS
    try:
        settings = {
            target.id: ast.literal_eval(statement.value)
            for statement in ast.parse(path.read_bytes(), path).body
            if isinstance(statement, ast.Assign)
            for target in statement.targets
            if isinstance(target, ast.Name) and target.id in ("TASKS", "OPTIONAL")
        }
    except SyntaxError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}") from None
    except ValueError, TypeError:
        raise ValueError(f"{path}: TASKS must be written out in plain numbers, strings and lists") from None
    table = settings.get("TASKS")
    if not isinstance(table, dict) or not table:
        raise ValueError(f'{path} must list its tasks, as in TASKS = {{"energy": {{"points": 2}}}}')
    tasks = {name: _checked_task(path, name, entry) for name, entry in table.items()}
    return Sheet(folder.resolve(), tasks, bool(settings.get("OPTIONAL")))


def _checked_task(path: Path, name: Any, entry: Any) -> Task:
    match entry:
        case {"points": _, **others} if str(name).isidentifier() and others.keys() <= {"allows", "seconds"}:
            allows = entry.get("allows", [])
        case _:
            raise ValueError(
                f'{path}: task {name!r} must name a function, with "points" and perhaps "allows", "seconds"'
            )
    if not isinstance(allows, list | tuple) or not all(isinstance(call, str) for call in allows):
        raise ValueError(f'{path}: "allows" of task {name!r} must be a list of names, such as ["model.energy"]')
    for key in entry.keys() - {"allows"}:
        if type(entry[key]) not in (int, float) or not 0 < entry[key] < math.inf:
            raise ValueError(f'{path}: "{key}" of task {name!r} must be a positive number, not {entry[key]!r}')
    return Task(name, **entry | {"allows": tuple(allows)})


def shipped_course() -> Path:
    """The folder that holds lectures/ and exercises/: inside an installed package, or beside it in a checkout."""
    return PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent


def sheet_folders(tests: Path | None = None) -> dict[str, Path]:
    """The sheets, by name, of a teacher's folder (or that one sheet), or else those that come with the package."""
    root = (tests or shipped_course() / "exercises").resolve()
    for pattern in TESTS, f"*/{TESTS}", f"exercises/*/{TESTS}":
        if found := sorted(root.glob(pattern)):
            return {path.parent.name: path.parent for path in found}
    raise ValueError(f"there is no sheet in {root}: a sheet is a folder with a {TESTS}")


def select(wanted: str, names: Collection[str]) -> list[str]:
    """The names that a list such as "1,02,05_labeling" picks, each by its number or in full."""
    chosen = set()
    for word in re.split(r"[,\s]+", wanted.casefold().strip(", /\\")):
        matches = {name for name in names if word.zfill(2) == name.partition("_")[0] or word == name.casefold()}
        if not matches:
            raise ValueError(f"nothing is called {word!r}; choose from {', '.join(sorted(names))}")
        chosen |= matches
    return sorted(chosen)


def is_clutter(name: str) -> bool:
    """Whether a file or folder was left by an editor, a file manager or an installer."""
    made_by_tools = "__macosx", "__pycache__", "site-packages", "thumbs.db", "desktop.ini"
    return (name.startswith(".") and name not in (".", "..")) or name.endswith("~") or name.casefold() in made_by_tools


def files_under(folder: Path) -> Iterator[Path]:
    """A teacher's files, without clutter, relative to their folder."""
    for parent, folders, files in folder.walk(follow_symlinks=True):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        yield from ((parent / name).relative_to(folder) for name in sorted(files) if not is_clutter(name))


def grading_material(sheet: Sheet) -> dict[Path, bytes]:
    """What grading needs of a sheet: all its files, hidden cases included, but never a stub or a solution."""
    paths = [path for path in files_under(sheet.folder) if path != Path(ANSWERS)]
    return {path: (sheet.folder / path).read_bytes() for path in paths if not SPEAKS_OF_SOLUTIONS.search(str(path))}
