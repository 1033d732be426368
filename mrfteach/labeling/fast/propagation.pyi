from ..._runtime.checks import Floats, Labels
from ...models.mrf import MRF

class Propagation:
    messages: Floats
    beliefs: Floats
    labels: Labels
    energy: float
    def __init__(self, model: MRF, temperature: float, start: Floats | None) -> None: ...
    def step(self, damping: float, relative: float, absolute: float) -> bool: ...
    def free_energy(self) -> float: ...
