from ..._runtime.checks import Floats
from ..._runtime.streams import Stream
from ..lattice import Lattice, Spins

def run(
    lattice: Lattice, spins: Spins, stream: Stream, first: int, temperatures: Floats, method: str, scan: str
) -> Floats: ...
