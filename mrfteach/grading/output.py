"""Writing the grader's files."""

import itertools
from pathlib import Path

from .._runtime.files import write_whole


def write(path: Path, content: bytes | str) -> None:
    """Write a file whole, with its folders. Text is UTF-8 on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def set_aside(folder: Path, names: list[str]) -> Path | None:
    """Move whichever of these files and folders hold anything into a new folder beside them, and return it."""
    used = [path for name in names if (path := folder / name).is_file() or any(path.glob("*"))]
    if not used:
        return None
    earlier = next(path for number in itertools.count(1) if not (path := folder / f"earlier-{number}").exists())
    earlier.mkdir()
    for path in used:
        path.move_into(earlier)
    return earlier
