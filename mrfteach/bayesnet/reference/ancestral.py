"""Ancestral sampling: parents first, and then each child from the row of its table that they pick."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.reference.draws import draw
from ..._runtime.checks import Floats
from ..._runtime.streams import Stream
from ...models.bayes_net import BayesNet


def ancestral_pass(net: BayesNet, clamped: dict[int, int], u: Floats) -> list[int]:
    """x_i ~ P(x_i | x at the parents of i), from one uniform u[i] a node. A clamped node is set, not drawn."""
    x = [0] * net.n_nodes
    for i in net.order:
        row = net.tables[i][tuple(x[j] for j in net.parents[i])]
        x[i] = clamped[i] if i in clamped else draw(row, u[i])
    return x


class Sampler:
    """Makes independent passes through one network."""

    def __init__(self, net: BayesNet, clamped: dict[int, int]) -> None:
        self.net, self.clamped = net, clamped

    def fill(self, columns: NDArray[Any], first: int, end: int, stream: Stream) -> None:
        """Put samples first, ..., end − 1 in those columns. Node i of sample s uses uniform s of step i."""
        u = np.array([stream.uniforms(i, end - first, first=first) for i in range(self.net.n_nodes)])
        for s in range(first, end):
            columns[:, s] = ancestral_pass(self.net, self.clamped, u[:, s - first])
