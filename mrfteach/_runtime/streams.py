"""Counter-based random numbers: each is a function of (key, step, channel, position), whatever order they are used in.

That is why both backends, on any number of threads, make the same draws.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .backend import Backend, load_kernel
from .checks import Floats

type Rng = int | np.integer | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None


def generator(rng: Rng) -> np.random.Generator:
    """NumPy's generator for a seed, a Generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise ValueError(f"rng must be a seed of 0 or more, a numpy Generator or None, not {rng!r}") from error


@dataclass(frozen=True)
class Stream:
    """The random numbers of one run. A step that needs several independent arrays gives each its own `channel`."""

    key: tuple[int, int]
    backend: Backend = "reference"

    @classmethod
    def from_rng(cls, rng: Rng, backend: Backend = "reference") -> Self:
        """Draw a key, so a Generator moves on and gives another stream next time."""
        low, high = generator(rng).integers(2**64, size=2, dtype=np.uint64).tolist()
        return cls((low, high), backend)

    def words(self, step: int, count: int, channel: int = 0, first: int = 0) -> NDArray[np.uint64]:
        """The 64-bit words at positions first, first + 1, ..."""
        return load_kernel("_runtime.threefry", self.backend).words(self.key, step, channel, first, count)

    def uniforms(self, step: int, count: int, channel: int = 0, first: int = 0) -> Floats:
        """The uniforms at positions first, first + 1, ...; they have 32 bits and are never 0 or 1."""
        return load_kernel("_runtime.threefry", self.backend).uniforms(self.key, step, channel, first, count)
