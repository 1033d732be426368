from ..._runtime.checks import Floats
from ..._runtime.streams import Stream

def sweeps(
    u: Floats,
    f: Floats,
    w: Floats,
    reach: Floats,
    weight: float,
    isotropic: bool,
    temperature: float,
    stream: Stream,
    first: int,
    tallies: Floats,
) -> None: ...
