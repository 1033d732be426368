from typing import Any

from numpy.typing import NDArray

from ..._runtime.streams import Stream
from ...models.bayes_net import BayesNet

class Sampler:
    def __init__(self, net: BayesNet, clamped: dict[int, int]) -> None: ...
    def fill(self, columns: NDArray[Any], first: int, end: int, stream: Stream) -> None: ...
