import numpy as np
from numpy.typing import NDArray

from ..._runtime.checks import Floats
from ..._runtime.streams import Stream
from ..lattice import Lattice, Spins

def swendsen_wang(lattice: Lattice, spins: Spins, stream: Stream, first: int, temperatures: Floats) -> Floats: ...
def wolff(
    lattice: Lattice, spins: Spins, stream: Stream, first: int, temperatures: Floats, moves: NDArray[np.int64]
) -> Floats: ...
