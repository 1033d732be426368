"""Writing the grader's files."""

from pathlib import Path

from .._runtime.files import write_whole


def write(path: Path, content: bytes | str) -> None:
    """Write a file whole, with its folders. Text is UTF-8 on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content.encode(errors="backslashreplace") if isinstance(content, str) else content)
