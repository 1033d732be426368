from collections.abc import Iterator

from ..._runtime.checks import Floats

def lanczos(terms: list[list[Floats]], root: Floats, v: Floats) -> Iterator[tuple[float, float]]: ...
