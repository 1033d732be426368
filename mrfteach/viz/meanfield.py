"""The free energy of two binary nodes as a map, with the paths that fits take across it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
lazy from scipy import special

from .. import exact
from .._runtime import checks
from ..models.mrf import MRF, check_model
from .basics import axes


def landscape(
    model: MRF, paths: Mapping[str, ArrayLike] | None = None, *, temperature: float = 1.0, ax: Axes | None = None
) -> Axes:
    """Contours of F over q_0(1) and q_1(1), darker where it is lower. Each path is a stack of marginals.

    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 1], [0, 0]], mt.potts(2))
    >>> landscape(model, {"CCCP": mt.meanfield.fit(model, keep_every=1).history}).get_title()
    'T = 1'
    """
    if check_model(model).node_costs.shape != (2, 2) or model.forbids_labels or model.forbids_pairs:
        raise ValueError("a landscape needs a model with two nodes and two labels, and nothing forbidden")
    energies = exact.distribution(model, temperature=temperature).energies.reshape(2, 2)
    ones = np.linspace(0, 1, 201)
    q = np.stack([1 - ones, ones], axis=1)
    entropy = special.entr(q).sum(axis=1)
    free = q @ energies @ q.T - temperature * np.add.outer(entropy, entropy)
    levels = free.min() + np.ptp(free) * np.linspace(0, 1, 16) ** 2.5  # close together near the bottom
    ax = axes(ax)
    ax.contourf(ones, ones, free.T, levels, colors=[str(gray) for gray in np.linspace(0.45, 1, 15)])
    ax.contour(ones, ones, free.T, levels, colors="0.35", linewidths=0.4, linestyles="solid")
    for name, path in (paths or {}).items():
        steps = checks.finite_array(name, path)
        if steps.ndim < 3 or steps.size != 4 * len(steps):
            raise ValueError(f"{name} must be a stack of marginals, (steps, 2, 2), not {steps.shape}")
        ax.plot(*steps.reshape(-1, 2, 2)[..., 1].T, "o-", markersize=4, linewidth=1.2, label=name, clip_on=False)
    if paths:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    ax.set(title=f"T = {temperature:g}", xlabel="$q_0(1)$", ylabel="$q_1(1)$", aspect="equal")
    return ax
