"""`mrfteach course`: a student's own copy of the lectures and sheets. It never overwrites a file."""

import contextlib
import hashlib
import importlib.util
import itertools
import json
import os
import subprocess
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

from .output import write
from .sheets import ANSWERS, SOLUTIONS, SPEAKS_OF_SOLUTIONS, TESTS, files_under, select, sheet_folders, shipped_course

# What was handed out, so that a teacher's correction can be told from a student's own work.
RECORD = ".mrfteach-course.json"
PARTS = "lectures", "exercises"


def course_files(source: Path) -> dict[Path, Path]:
    """{place in a student's copy: file}, for a folder with lectures/ and exercises/, a folder of sheets, or a sheet."""
    if not source.is_dir():
        raise ValueError(f"there is no folder {source}")
    folders = {Path(part): source / part for part in PARTS if (source / part).is_dir()}
    if Path("exercises") not in folders and (not folders or any(source.glob(f"*/{TESTS}"))):
        folders |= {Path("exercises", name): folder for name, folder in sheet_folders(source).items()}
    files = {place / path: folder / path for place, folder in folders.items() for path in files_under(folder)}
    if any(place.name == TESTS for place in files):
        files.setdefault(Path("exercises", "pytest.ini"), shipped_course() / "exercises" / "pytest.ini")
    return files


def week_of(place: Path, sheets: set[str]) -> str | None:
    """The name by which --only picks a file, or None for one that every week shares."""
    top = Path(place.parts[1])
    if top.name in sheets:
        return top.name
    return top.stem if top.suffix == ".ipynb" or top.name[0].isdigit() else None


def is_private(place: Path, sheets: set[str]) -> bool:
    """Whether a name on the path speaks of solutions or hidden cases, and is not just the title of a sheet."""
    names = [part for part in place.parts if Path(part).stem not in sheets]
    return any(SPEAKS_OF_SOLUTIONS.search(name) or "hidden" in name.casefold() for name in names)


def files_to_hand_out(source: Path, only: str | None) -> tuple[dict[Path, Path], list[Path]]:
    """The files that go to students, and those of the same weeks that are kept back."""
    files = {place: path for place, path in course_files(source).items() if place.parts[1] != SOLUTIONS}
    sheets = {place.parts[1] for place in files if place.parts[2:] == (TESTS,)} | sheet_folders().keys()
    if only is not None:
        weeks = select(only, {week for place in files if (week := week_of(place, sheets))})
        files = {place: path for place, path in files.items() if week_of(place, sheets) in (*weeks, None)}
    for stub in (path for path in files.values() if path.name == ANSWERS):
        solution = stub.parents[1] / SOLUTIONS / stub.parent.name / ANSWERS
        if solution.is_file() and solution.read_bytes() == stub.read_bytes():
            raise ValueError(f"{stub} is the same as its solution, so nothing was handed out")
    private = [place for place in files if is_private(place, sheets)]
    return {place: path for place, path in files.items() if place not in private}, private


def copy_course(folder: Path, *, source: Path | None = None, only: str | None = None, update: bool = False) -> None:
    """Add what is missing to a student's folder, and say what was left alone."""
    source = (source or shipped_course()).resolve()
    if folder.resolve() == source:
        raise ValueError(f"{source} is where the course comes from: choose another folder for the copy")
    files, private = files_to_hand_out(source, only)
    if not files:
        raise ValueError(f"there is nothing to hand out in {source}")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    record, news = _read_record(folder / RECORD), defaultdict(list, {"Kept back from students": private})
    for place, path in files.items():
        target, content = folder / place, path.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        if not os.path.lexists(target):
            write(target, content)
            news["Added"].append(place)
        elif target.is_file() and target.read_bytes() == content:
            news["Left alone, up to date"].append(place)
        elif record.get(place.as_posix()) == digest:
            news["Left alone, with your changes"].append(place)
        elif update:
            news["Left alone, with your changes"].append(place)
            news["Put the corrected version beside yours"].append(_write_beside(target, content).relative_to(folder))
        else:
            news["Left alone, but corrected since; --update puts the new version beside yours"].append(place)
            continue
        record[place.as_posix()] = digest
    write(folder / RECORD, json.dumps(record, indent=1))
    for heading, places in news.items():
        if places:
            short = len(places) > 8 and heading in ("Added", "Left alone, up to date")
            print(f"{heading}: {len(places)} files" if short else "\n  ".join([f"{heading}:", *map(str, places)]))
    print(f"The course is in {folder}. Open its lectures with `jupyter lab`, and run `pytest` in a sheet's folder.")


def check_lab() -> None:
    if importlib.util.find_spec("jupyterlab") is None:
        raise ValueError("--open needs JupyterLab: install mrfteach with its [lab] extra")


def run_lab(folder: Path) -> int:
    """JupyterLab in this very environment. Its terminals start in `folder`, and find `mrfteach` and `pytest`."""
    command = [sys.executable, "-P", "-m", "jupyterlab", str(folder.resolve())]
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    sys.stdout.flush()
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"PATH": path}) as lab:
        while lab.returncode is None:
            with contextlib.suppress(KeyboardInterrupt):  # JupyterLab gets Ctrl-C too, and asks before it stops
                lab.wait()
    return lab.returncode


def _read_record(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError, ValueError, TypeError:  # without it, every file that differs counts as corrected
        return {}


def _write_beside(target: Path, content: bytes) -> Path:
    """The new name starts with "updated", so that neither pytest nor the grader takes it for the file itself."""
    names = (target.with_name(f"updated{count if count > 1 else ''}_{target.name}") for count in itertools.count(1))
    path = next(name for name in names if not os.path.lexists(name))
    write(path, content)
    return path
