"""What every algorithm returns: a frozen dataclass with a short repr and a summary for notebooks."""

import dataclasses
from typing import Any, dataclass_transform
lazy import html

import numpy as np


def describe(value: Any) -> str:
    """A few characters about a value of any size."""
    if isinstance(value, np.ndarray):
        return f"<{value.dtype} {value.shape}>"
    if isinstance(value, list | tuple | dict) and len(value) > 4:
        return f"<{len(value)} items>"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)


class Summarized:
    """Shows `_summary()` as one line in a terminal and as a table in a notebook."""

    def _summary(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={describe(value)}" for name, value in self._summary().items())
        return f"{type(self).__name__}({parts})"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{html.escape(name)}</th><td style='text-align:left'>{html.escape(_detail(value))}</td></tr>"
            for name, value in self._summary().items()
        )
        return f"<table><caption>{html.escape(type(self).__name__)}</caption>{rows}</table>"


def _detail(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "iuf":
        return f"{value.dtype} array {value.shape}, from {value.min():.6g} to {value.max():.6g}"
    return describe(value)


@dataclass_transform(frozen_default=True, eq_default=False)
class Result(Summarized):
    """Subclasses become frozen dataclasses. Fields that are None or start with an underscore are not shown."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, repr=False, eq=False)(cls)

    def _summary(self) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(self)]  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in names if name[0] != "_" and getattr(self, name) is not None}
