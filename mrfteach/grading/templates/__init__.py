"""The files of a new sheet and of a Gradescope autograder."""

from pathlib import Path


def template(name: str, **fields: str) -> str:
    """The text of NAME.template, with each @field@ filled in."""
    text = Path(__file__).with_name(f"{name}.template").read_text(encoding="utf-8")
    for field, value in fields.items():
        text = text.replace(f"@{field}@", value)
    return text
