from ..._runtime.checks import Labels
from ...models.mrf import MRF

def peel(model: MRF, root: int) -> tuple[Labels, Labels, Labels]: ...
