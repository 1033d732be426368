"""Judge any product of marginals: its free energy, and how far it is from the model's law."""

import numpy as np
from numpy.typing import ArrayLike

from .. import exact
from .._core.tiling import tiling_of
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.streams import Stream
from ..models.mrf import MRF, check_model
from .support import check_marginals, clashes, entropy_in_parts, without_forbidden_pairs


def free_energy(model: MRF, marginals: ArrayLike, *, temperature: float = 1.0, backend: Backend = "fast") -> float:
    """F(q) = ⟨E⟩ − T·H. For every q, −F/T ≤ log Z. It is infinite if q has mass on a forbidden label or pair.

    Examples
    --------
    >>> import mrfteach as mt
    >>> round(free_energy(mt.chain([[0, 0], [0, 0]], mt.potts(2)), [[0.5, 0.5], [1, 0]]), 3)  # ½ − log 2
    -0.193
    """
    q = check_marginals(check_model(model), marginals, "marginals")
    temperature = checks.positive("temperature", temperature)
    kernel = load_kernel("meanfield.updates", backend)
    if model.forbids_labels and q[np.isinf(model.node_costs)].any():
        return np.inf
    if model.forbids_pairs:
        edges = np.flatnonzero(model.edge_weights)
        if (clashes(model, q > 0, edges, 0) & (q > 0)[model.edges[edges, 0]]).any():
            return np.inf
    state = kernel.Marginals(without_forbidden_pairs(model), tiling_of(model, backend), q, 0, Stream((0, 0)))
    return float(state.mean_energy() - temperature * entropy_in_parts(state.read()[0]))


def kl_divergence(model: MRF, marginals: ArrayLike, *, temperature: float = 1.0, backend: Backend = "fast") -> float:
    """KL(q‖P) = F/T + log Z, the gap in the bound. The model must be small enough for `exact.infer`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 0], [0, 0]], mt.potts(2))
    >>> round(kl_divergence(model, mt.meanfield.fit(model).marginals), 3)
    0.12
    """
    bound = -free_energy(model, marginals, temperature=temperature, backend=backend) / temperature
    return max(float(exact.infer(model, temperature=temperature).log_z - bound), 0.0)  # rounding can dip below 0
