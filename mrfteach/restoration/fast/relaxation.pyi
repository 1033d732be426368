from ..._runtime.checks import Floats, Labels
from ..._runtime.streams import Stream
from ..line_process import LineProcess

def sweeps(
    model: LineProcess,
    labels: Labels,
    lines: Labels,
    residual: Floats,
    temperatures: Floats,
    stream: Stream,
    first: int,
    energies: Floats,
) -> None: ...
