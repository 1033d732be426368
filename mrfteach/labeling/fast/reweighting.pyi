from ..._runtime.checks import Labels
from ...models.mrf import MRF

class Reweighting:
    labels: Labels
    energy: float
    def __init__(self, model: MRF) -> None: ...
    def step(self) -> float: ...
