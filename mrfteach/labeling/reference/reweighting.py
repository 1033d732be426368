"""Sequential tree-reweighted message passing, TRW-S (Kolmogorov, 2006).

The graph is cut into chains along which the node numbers rise, and a node's belief is shared among the chains through
it. The chains' lowest energies add up to a lower bound, which no pass lowers.
"""

import numpy as np

from ..._core.reference.messages import lowered, message, without
from ..._runtime.checks import Floats
from ...models.mrf import MRF
from .propagation import belief, decode, ends


def sweep(model: MRF, messages: Floats, way: int) -> float:
    """Visit the nodes up (`way` 1) or down (−1), each sending m_i→j(b) = min_a [γ·B_i(a) − m_j→i(a) + w·V(a, b)] ahead.

    γ is 1 over the number of chains through i. A chain's lowest energy is all that is taken off its messages, plus the
    lowest γ·B_i at its last node. Returns the sum over the chains.
    """
    bound = model.node_costs.min(axis=1).sum()
    for i in range(model.n_nodes)[::way]:
        ahead = [(table, e, s) for j, table, e, s in ends(model, i) if (j - i) * way > 0]
        chains = max(1, len(ahead), len(list(ends(model, i))) - len(ahead))
        share = belief(model, messages, i) / chains
        for table, e, s in ahead:
            costs = without(share, messages[e, 1 - s])
            messages[e, s] = message(lowered(costs), lowered(table), 0)
            bound += costs.min() + table.min()
        bound += sum(share.min() for _ in range(chains - len(ahead)))
    return float(bound)


class Reweighting:
    """The state of one run."""

    def __init__(self, model: MRF) -> None:
        self.model, self.messages = model, np.zeros((len(model.edges), 2, model.n_labels))
        self.labels = model.node_costs.argmin(axis=1).astype(np.int32)

    def step(self) -> float:
        """Sweep down and up, read off `labels` and their `energy` in between, and return the lower bound."""
        sweep(self.model, self.messages, -1)
        self.labels = decode(self.model, self.messages)
        self.energy = self.model.energy(self.labels.reshape(self.model.shape))
        return sweep(self.model, self.messages, 1)
