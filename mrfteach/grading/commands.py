"""The commands course, grade, sheet and gradescope."""

from typing import Any


def add_commands(subparsers: Any) -> None:
    """Add this package's commands to the parser."""
