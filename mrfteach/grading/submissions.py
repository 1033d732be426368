"""Find each student's tasks.py in folders and zip files as they are handed in. Nothing is unpacked or changed."""

import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any
lazy import zipfile

from .sheets import ANSWERS, is_clutter

MODULE_MEGABYTES, ZIP_MEGABYTES = 1, 100
MOST_ZIPS, MOST_MODULES = 20, 50

# A second upload becomes tasks-1.py in Canvas, and a second download tasks (1).py in a browser.
ANSWERS_NAME = re.compile(r"tasks(-\d+| ?\(\d+\))*\.py", re.IGNORECASE)
NOT_A_HELPER = re.compile(r"tasks\.py|test_.*|conftest\.py|__.*", re.IGNORECASE)
MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
CANVAS = re.compile(
    r"(?:(?P<name>\w+?)_)??(?P<late>LATE_)?(?P<id>\d+|anon_[^_]+)_(?:\d+_|(?=(?:text|link)\.html$))(?P<file>.+)"
)


class Unusable(ValueError):
    """What is wrong with one student's submission. It costs that student, and stops nobody else's grading."""


@dataclass(frozen=True)
class Item:
    """Something handed in, on disk or in a zip file. A folder or a link cannot be opened."""

    parts: tuple[str, ...]
    open: Callable[[], IO[Any]] | None = None

    def __str__(self) -> str:
        return "/".join(self.parts)

    def read(self, megabytes: int) -> bytes:
        assert self.open
        try:
            with self.open() as file:
                content = file.read(megabytes * 2**20 + 1)
        except Exception as error:  # each kind of compression and encryption has an error of its own
            reason = "it needs a password" if "password" in str(error) else error
            raise Unusable(f"{self} cannot be read: {reason}.") from None
        if len(content) > megabytes * 2**20:
            raise Unusable(f"{self} is larger than the limit of {megabytes} MB.")
        return content


@dataclass(frozen=True)
class Student:
    """One row of the gradebook. `id` and `late` are known only from the names that Canvas or Moodle gave the files."""

    name: str
    id: str = ""
    late: bool = False
    items: list[Item] = field(default_factory=list)


def list_items(path: Path, *, names_encoding: str | None = None) -> list[Item]:
    """What a folder or a zip file holds, without clutter. Links are listed, but never followed."""
    if not path.is_dir():
        return _zip_items(path, path.name, names_encoding)
    items = []
    for parent, folders, files in path.walk():
        folders[:] = [name for name in folders if not is_clutter(name)]
        for entry in (parent / name for name in folders + files if not is_clutter(name)):
            plain = entry.is_file(follow_symlinks=False)
            items.append(Item(entry.relative_to(path).parts, partial(entry.open, "rb") if plain else None))
    return sorted(items, key=str)


def module_items(path: Path) -> list[Item]:
    """One file of any name as tasks.py, and the modules beside it, but no other file that could be taken for it."""
    beside = sorted(entry for entry in path.parent.glob("*.py") if not ANSWERS_NAME.fullmatch(entry.name))
    files = {entry.name: entry for entry in beside if entry.is_file()} | {ANSWERS: path}
    return [Item((name,), partial(entry.open, "rb")) for name, entry in files.items()]


def _zip_items(source: Path | IO[bytes], name: str, names_encoding: str | None = None) -> list[Item]:
    try:
        archive = zipfile.ZipFile(source, metadata_encoding=names_encoding)
    except UnicodeDecodeError:
        raise Unusable(f"The names in {name} are not in UTF-8: unpack it, and grade the folder.") from None
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        raise Unusable(f"{name} is damaged, or is not a zip file.") from None
    items = []
    for entry in archive.infolist():
        parts = tuple(part for part in re.split(r"[/\\]", entry.filename) if part not in ("", ".", ".."))
        if parts and not any(map(is_clutter, parts)):
            is_folder = entry.filename.endswith(("/", "\\"))
            items.append(Item(parts, None if is_folder else partial(archive.open, entry)))
    return items


def open_zips(items: Iterable[Item]) -> tuple[list[Item], list[str]]:
    """The items with each zip file among them opened like a folder, and what was wrong with those that would not."""
    waiting, found, troubles, opened = list(items), [], [], itertools.count(1)
    for item in waiting:
        if not (item.open and item.parts[-1].lower().endswith(".zip")):
            found.append(item)
        elif next(opened) > MOST_ZIPS:
            raise Unusable(f"The submission holds more than {MOST_ZIPS} zip files.")
        else:
            try:
                inside = _zip_items(io.BytesIO(item.read(ZIP_MEGABYTES)), str(item))
                waiting += [replace(entry, parts=item.parts + entry.parts) for entry in inside]
            except Unusable as trouble:
                troubles.append(str(trouble))
    return found, troubles


def sheet_called(name: str, sheets: Collection[str]) -> str | None:
    """The sheet that a folder or zip file stands for: "01_Fields (1)" and "01_fields.zip" both mean 01_fields."""
    matches = [sheet for sheet in sheets if re.match(rf"{re.escape(sheet)}(?!\w)", name, re.IGNORECASE)]
    return max(matches, key=len, default=None)


def sheet_of(item: Item, sheets: Collection[str]) -> str | None:
    """The sheet after which the nearest folder round an item is named."""
    return next(filter(None, (sheet_called(part, sheets) for part in reversed(item.parts[:-1]))), None)


def answer_files(items: Iterable[Item], sheet: str, known: Collection[str], *, alone: bool = True) -> dict[str, bytes]:
    """The one tasks.py for a sheet, and the modules beside it. Copies that are exactly alike count as one.

    One in a folder named after another of the `known` sheets belongs to that. One in no sheet's folder counts only
    if this sheet is being graded `alone`.
    """
    items, troubles = open_zips(items)
    files = [item for item in items if item.open]
    named = [item for item in files if ANSWERS_NAME.fullmatch(item.parts[-1])]
    answers = [item for item in named if sheet_of(item, known) in ((sheet, None) if alone else (sheet,))]
    if not answers:
        links = [item for item in items if not item.open and item.parts[-1:] == (ANSWERS,)]
        troubles += [f"{link} is a link or a folder, not a file." for link in links]
        found = f"Found: {_some(named or files)}." if files else "" if troubles else "Nothing was handed in."
        raise Unusable(" ".join([f"{ANSWERS} is missing for {sheet}.", *troubles, found]).strip())
    modules = _with_helpers(answers[0], files)
    if any(_with_helpers(other, files) != modules for other in answers[1:]):
        raise Unusable(f"There is more than one {ANSWERS}, and they differ, so none was graded: {_some(answers)}.")
    return modules


def _with_helpers(answer: Item, files: list[Item]) -> dict[str, bytes]:
    beside = [item for item in files if item.parts[:-1] == answer.parts[:-1]]
    helpers = [item for item in beside if re.fullmatch(r"\w{1,60}\.py", item.parts[-1])]
    helpers = [item for item in helpers if not NOT_A_HELPER.fullmatch(item.parts[-1])][:MOST_MODULES]
    modules = {item.parts[-1]: item for item in helpers} | {ANSWERS: answer}
    return {name: item.read(MODULE_MEGABYTES) for name, item in modules.items()}


def _some(items: list[Item]) -> str:
    return ", ".join(map(str, items[:6])) + (f" and {len(items) - 6} more" if len(items) > 6 else "")


def list_students(path: Path, known: Collection[str]) -> list[Student]:
    """Split a class's folder or zip file by student: one for each entry in it, or for each name in an export."""
    items = list_items(path, names_encoding="utf-8")
    while _is_wrapped(items, known):
        items = [replace(item, parts=item.parts[1:]) for item in items if len(item.parts) > 1]
    students: dict[tuple[str, str], Student] = {}
    for item in items:
        owner, parts = _owner(item)
        student = students.setdefault((owner.name, owner.id), owner)
        if parts:
            student.items.append(replace(item, parts=parts))
    if not students:
        raise ValueError(f"there are no submissions in {path}")
    return sorted(students.values(), key=lambda student: (student.name.casefold(), student.id))


def _is_wrapped(items: list[Item], known: Collection[str]) -> bool:
    """Whether everything lies in one folder that holds the class, as against the work of its only student."""
    outer, inner = {item.parts[0] for item in items}, {item.parts[1] for item in items if len(item.parts) > 1}
    own_work = any(ANSWERS_NAME.fullmatch(name) or name == "exercises" or sheet_called(name, known) for name in inner)
    return len(outer) == 1 and len(inner) > 1 and not own_work and not MOODLE.fullmatch(outer.pop())


def _owner(item: Item) -> tuple[Student, tuple[str, ...]]:
    """Whose an item is, and its path within that student's submission."""
    top, rest = unicodedata.normalize("NFC", item.parts[0]), item.parts[1:]  # macOS stores accents apart
    loose_file = item.open is not None and not rest
    if match := MOODLE.fullmatch(top):
        return Student(match["name"], match["id"]), tuple(filter(None, (match["file"], *rest)))
    if loose_file and (match := CANVAS.fullmatch(top)):
        return Student(match["name"] or match["id"], match["id"], bool(match["late"])), (match["file"],)
    if loose_file:
        return Student(Path(top).stem), (ANSWERS if top.lower().endswith(".py") else top,)
    return Student(top), rest
