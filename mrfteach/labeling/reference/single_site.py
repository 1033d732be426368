"""Methods that change one label at a time: the Gibbs sampler, and iterated conditional modes."""

import numpy as np

from ..._core.reference.draws import boltzmann, draw
from ..._core.reference.fields import local_field
from ..._core.tiling import Tiling
from ..._runtime.checks import Floats, Labels
from ..._runtime.streams import Stream
from ...models.mrf import MRF


def gibbs_sweep(model: MRF, x: Labels, order: Labels, temperature: float, uniforms: Floats) -> None:
    """Redraw each label in turn from P(x_i = a | the rest) ∝ exp(−field_i(a)/T)."""
    for i in order:
        x[i] = draw(boltzmann(local_field(model, x, i), temperature), uniforms[i])


def icm_sweep(model: MRF, x: Labels, order: Labels) -> bool:
    """Give each node in turn its cheapest label, given the rest; in a tie it keeps its own. True if any moved."""
    moved = False
    for i in order:
        field = local_field(model, x, i)
        cheapest = field <= field.min() + 1e-14 * abs(field.min())  # a difference within rounding is a tie
        if not cheapest[x[i]]:
            x[i], moved = cheapest.argmax(), True
    return moved


class Chain:
    """A labeling, by default each node's cheapest label, and a count of how often each node has had each label."""

    def __init__(self, model: MRF, tiling: Tiling, start: Labels | None) -> None:
        self.model, self.tiling = model, tiling
        self.x = model.node_costs.argmin(axis=1).astype(np.int32) if start is None else start
        self.visits = np.zeros(model.node_costs.shape)

    def sample(self, stream: Stream, first: int, temperatures: Floats, count_from: int) -> Floats:
        """Take sweeps first, first + 1, ..., one at each temperature, and return the energy after each."""
        energies = np.empty(len(temperatures))
        for t, temperature in enumerate(temperatures):
            uniforms = self.tiling.uniforms(stream, first + t)
            gibbs_sweep(self.model, self.x, self.tiling.order, temperature, uniforms)
            energies[t] = self.model.energy(self.x)
            if first + t >= count_from:
                self.visits[np.arange(len(self.x)), self.x] += 1
        return energies

    def descend(self) -> tuple[bool, float]:
        """One sweep of ICM: whether a label moved, and the energy after it."""
        return icm_sweep(self.model, self.x, self.tiling.order), self.model.energy(self.x)

    def labels(self) -> Labels:
        """The current labeling, flat."""
        return self.x.copy()

    def frequencies(self, counted: int) -> Floats:
        """(N, K): the share of the counted sweeps after which each node had each label. No sweep may follow."""
        return self.visits / counted
