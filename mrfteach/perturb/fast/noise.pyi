from ..._runtime.checks import Floats
from ..._runtime.streams import Stream

def perturbed(costs: Floats, temperature: float, stream: Stream, first: int, count: int) -> Floats: ...
