from ..._runtime.checks import Floats, Labels
from ...models.mrf import MRF

def block_energies(model: MRF, states: Labels, nodes: Labels, choices: Labels) -> Floats: ...
