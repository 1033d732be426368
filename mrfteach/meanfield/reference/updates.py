"""The free energy of a product of marginals q, and the steps that lower it."""

import numpy as np

from ..._core.reference.draws import boltzmann
from ..._core.reference.fields import mean_field
from ..._core.tiling import Tiling
from ..._runtime.checks import Floats, Labels
from ..._runtime.streams import Stream
from ...models.mrf import MRF

FLOOR = 1e-30  # under the logarithm, so that a label whose marginal has reached 0 can come back


def mean_energy(model: MRF, q: Floats) -> float:
    """⟨E⟩ = Σ_i Σ_a q_i(a)·U_i(a) + Σ_(i,j) Σ_a Σ_b q_i(a)·w_ij·V(a, b)·q_j(b)."""
    total = q[q > 0] @ model.node_costs[q > 0]
    for e, (i, j) in enumerate(model.edges):
        total += q[i] @ model.edge_table(e) @ q[j]
    return float(total)


def entropy(q: Floats) -> float:
    """H = −Σ_i Σ_a q_i(a)·log q_i(a)."""
    return float(-q[q > 0] @ np.log(q[q > 0]))


def parallel_step(model: MRF, q: Floats, temperature: float) -> Floats:
    """q′_i(a) ∝ exp(−field_i(a)/T) at all nodes at once. Neighbors can overreact to each other, so F can rise."""
    fields = np.array([mean_field(model, q, i) for i in range(model.n_nodes)])
    return boltzmann(fields, temperature)


def coordinate_step(model: MRF, q: Floats, temperature: float, order: Labels) -> Floats:
    """The same update one node at a time. Each minimizes F over that node's marginal, so F never rises."""
    q = q.copy()
    for i in order:
        q[i] = boltzmann(mean_field(model, q, i), temperature)
    return q


def cccp_step(model: MRF, q: Floats, temperature: float, shift: Floats) -> Floats:
    """log q′_i = (c_i·log q_i − field_i)/(T + c_i), normalized, at all nodes at once. c is the shift."""
    new = np.empty_like(q)
    for i, c in enumerate(shift):
        new[i] = boltzmann(mean_field(model, q, i) - c * np.log(np.maximum(q[i], FLOOR)), temperature + c)
    return new


class Marginals:
    """The marginals of a model that forbids no pair. They start uniform over the allowed labels, unless given.

    Each step reports ⟨E⟩ before it (the fields that it needs also give that), H after it, and the largest change.
    """

    def __init__(self, model: MRF, tiling: Tiling, start: Floats | None, tilt: float, stream: Stream) -> None:
        self.model, self.tiling, self.stream, self.shift = model, tiling, stream, np.zeros(model.n_nodes)
        self.q = 1.0 * np.isfinite(model.node_costs) if start is None else start
        self.tilt(tilt)

    def set_shift(self, shift: Floats) -> None:
        """Use this c_i from now on."""
        self.shift = shift

    def tilt(self, tilt: float) -> None:
        """Divide q_i(a) by 1 + tilt·u_i·a, with a uniform u_i that is the same each time, and normalize."""
        self.q = self.q / (1 + tilt * np.outer(self.tiling.uniforms(self.stream, 0), range(self.model.n_labels)))
        self.q /= self.q.sum(axis=1, keepdims=True)

    def steps_at_once(self, temperatures: Floats) -> Floats:
        """CCCP steps; with no shift, those are parallel steps."""
        return np.array([self._move_to(cccp_step(self.model, self.q, t, self.shift)) for t in temperatures])

    def steps_in_turn(self, temperatures: Floats) -> Floats:
        """Sweeps of coordinate updates."""
        order = self.tiling.order
        return np.array([self._move_to(coordinate_step(self.model, self.q, t, order)) for t in temperatures])

    def residual(self, temperature: float) -> float:
        """The largest difference between the two sides of the mean-field equations."""
        return float(np.abs(parallel_step(self.model, self.q, temperature) - self.q).max())

    def mean_energy(self) -> float:
        """⟨E⟩ now."""
        return mean_energy(self.model, self.q)

    def read(self) -> tuple[Floats, Labels]:
        """(N, K): the marginals, good until the next step; and (N,): each node's most probable label."""
        return self.q, self.q.argmax(axis=1).astype(np.int32)

    def _move_to(self, new: Floats) -> tuple[float, float, float]:
        old, self.q = self.q, new
        return mean_energy(self.model, old), entropy(new), float(np.abs(new - old).max())
