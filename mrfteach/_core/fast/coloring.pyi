from ..._runtime.checks import Labels
from ...models.mrf import MRF

def greedy_colors(model: MRF) -> Labels: ...
