"""What the readers and writers of text formats share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._runtime.files import write_whole

type FilePath = str | os.PathLike[str]

# A few words of a file can claim a table of any size, so what they claim is limited more tightly than arrays are.
MAX_TABLE_ENTRIES = 2**27


def check_path(path: FilePath) -> Path:
    """Refuse anything but a file's name."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the name of a file, not {type(path).__name__}")
    return Path(path)


@contextmanager
def text_of(path: FilePath) -> Iterator[str]:
    """The file's text, with any line ends as newlines. A ValueError inside the block gets the file's name."""
    file = check_path(path)
    try:
        yield file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{file}: line {line}: this is not UTF-8 text; unpack it or save it as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def error_at(text: str, position: int, problem: str) -> ValueError:
    """An error that names the line on which a character stands."""
    return ValueError(f"line {text.count('\n', 0, min(position, len(text.rstrip()))) + 1}: {problem}")


def expected(what: str, word: str | None) -> str:
    """Says what should have come, and what came."""
    return f"expected {what}, but " + ("the file ends" if word is None else f"found {word[:40]!r}")


def write_lines(path: FilePath, lines: list[str]) -> None:
    """Write a text file, whole or not at all."""
    write_whole(check_path(path), "\n".join([*lines, ""]).encode())
