"""Write a file whole or not at all."""

import os
from pathlib import Path


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside `path`, then rename, so that a full disk or Ctrl-C leaves what was there before."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced by a file
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()  # through a link, to the file that it names
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(content)
        if target.is_file():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if partial.exists():
            partial.unlink()
