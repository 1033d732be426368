"""The local field: what each label would cost one node, given its neighbors."""

from ..._runtime.checks import Floats, Labels
from ...models.mrf import MRF


def local_field(model: MRF, x: Labels, i: int) -> Floats:
    """U_i(a) + Σ_j w_ij·V(a, x_j) for each label a: all the terms of the energy that involve node i."""
    field = model.node_costs[i].copy()
    for j, table in model.bonds(i):
        field += table[:, x[j]]
    return field


def mean_field(model: MRF, q: Floats, i: int) -> Floats:
    """U_i(a) + Σ_j Σ_b w_ij·V(a, b)·q_j(b): the local field, averaged over neighbors drawn from q."""
    field = model.node_costs[i].copy()
    for j, table in model.bonds(i):
        field += table @ q[j]
    return field
