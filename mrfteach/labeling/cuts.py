"""The exact MAP of a two-label model by one minimum cut, and a small maximum flow to follow step by step."""

import numpy as np

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from ..models.mrf import MRF, check_model
from .submodular import require_submodular
lazy from .reference import maxflow

MAX_STEPPED_NODES = 64


class Cut(Result):
    """A labeling of the lowest energy."""

    labels: Labels
    energy: float


class Cutter:
    """Cuts of one submodular two-label model under changing unary costs. Each starts from the last one's flow."""

    def __init__(self, model: MRF, backend: Backend = "fast") -> None:
        require_submodular(model)
        self.shape = model.shape
        self.network = load_kernel("labeling.maxflow", backend).Network(model)

    def cut(self, unary: Floats) -> Cut:
        """The MAP for costs of the shape of `model.unary`. They are not checked: +inf may clamp a node."""
        labels, energies = self.cut_each(np.ascontiguousarray(unary, np.float64).reshape(1, *self.shape, 2))
        return Cut(labels.reshape(self.shape), float(energies[0]))

    def cut_each(self, unaries: Floats) -> tuple[Labels, Floats]:
        """The flat MAPs and their energies, for a stack of unary costs."""
        return self.network.cut_each(unaries.reshape(len(unaries), -1, 2))


def graph_cut(model: MRF, *, backend: Backend = "fast") -> Cut:
    """The exact MAP of a two-label model whose edges are submodular: V(0, 0) + V(1, 1) ≤ V(0, 1) + V(1, 0).

    Parameters
    ----------
    model : MRF or GridMRF
        Labels and pairs may be forbidden. An edge that is not submodular is refused by name.

    Returns
    -------
    Cut
        `.labels` and `.energy`. Of several optima it is the one with the fewest nodes at label 1.

    Examples
    --------
    >>> import mrfteach as mt
    >>> cut = mt.labeling.graph_cut(mt.chain([[0, 2], [0.3, 0], [0.4, 0]], mt.potts(2), 0.5))
    >>> cut.labels.tolist(), cut.energy
    ([0, 1, 1], 0.5)
    """
    if check_model(model).n_labels == 1:
        model = _with_second_label(model)
    return Cutter(model, backend).cut(model.unary)


def _with_second_label(model: MRF) -> MRF:
    """One label is two of which the second is forbidden."""
    unary = np.concatenate([model.unary, np.full_like(model.unary, np.inf)], axis=-1)
    return model.replace(unary=unary, pairwise=model.pairwise.repeat(2, axis=-1).repeat(2, axis=-2))


class FlowSteps(Result):
    """A maximum flow, path by path. The model's nodes keep their numbers; the source is N and the sink N + 1.

    `capacity[i, j]` belongs to the arc from i to j. `flows[t]` is the net flow on each arc after t paths, from t = 0;
    path t + 1 is `paths[t]`, and carries `amounts[t]`. The cut's `energy` is `constant + value`.
    """

    capacity: Floats
    paths: list[list[int]]
    amounts: Floats
    flows: Floats
    value: float
    constant: float
    labels: Labels
    energy: float


def max_flow_steps(model: MRF) -> FlowSteps:
    """Run the reference max-flow on a two-label model of up to 64 nodes, and keep every augmenting path.

    `mrfteach.viz.cuts.flow` draws any step. Label 0 is the source's side of the cut.

    Examples
    --------
    >>> import mrfteach as mt
    >>> steps = mt.labeling.max_flow_steps(mt.chain([[0, 3], [2, 0]], mt.potts(2)))
    >>> steps.paths, steps.amounts.tolist(), steps.labels.tolist()
    ([[2, 0, 1, 3]], [1.0], [0, 1])
    """
    n = check_model(model).n_nodes
    checks.size("a step-by-step record of the nodes (graph_cut has no such limit)", n, MAX_STEPPED_NODES)
    require_submodular(model)
    residual = maxflow.build_network(model, model.node_costs, np.tile(np.arange(2, dtype=np.int32), (n, 1)))
    number = {maxflow.SOURCE: n, maxflow.SINK: n + 1} | {i: i for i in range(n)}
    capacity = np.zeros((n + 2, n + 2))
    for tail, arcs in residual.items():
        capacity[number[tail], [number[head] for head in arcs]] = list(arcs.values())
    steps = list(maxflow.max_flow(residual))
    paths, amounts = [[number[node] for node in path] for path, _ in steps], np.array([sent for _, sent in steps])
    added = np.zeros((len(paths) + 1, n + 2, n + 2))
    for t, path in enumerate(paths):
        added[t + 1, path[:-1], path[1:]] = amounts[t]
    side = maxflow.sink_side(residual)
    labels = np.array([i in side for i in range(n)], np.int32).reshape(model.shape)
    value, energy = float(amounts.sum()), model.energy(labels)
    return FlowSteps(capacity, paths, amounts, (added - added.mT).cumsum(axis=0), value, energy - value, labels, energy)
