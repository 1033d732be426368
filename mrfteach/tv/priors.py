"""The convex priors as lattice energies, and the neighborhoods that their differences induce."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.results import Result
from .observation import observe
from .reference.primal_dual import gradient, magnitude

# For each order of derivative: (differences downward, differences to the right, how often the functional has them).
DERIVATIVES = {1: ((0, 1, 1), (1, 0, 1)), 2: ((0, 2, 1), (1, 1, 2), (2, 0, 1))}


def roughness(u: Floats, order: int) -> float:
    """½ Σ (dx² + dy²), or ½ Σ (dxx² + 2·dxy² + dyy²), over the differences that fit inside the picture."""
    terms = ((np.diff(np.diff(u, down, -2), right, -1), count) for down, right, count in DERIVATIVES[order])
    return sum(count * float(np.sum(differences**2)) for differences, count in terms) / 2


class Prior(NamedTuple):
    """A sum over the lattice, the power of h that its differences lack, and the pixels that each term joins."""

    total: Callable[[Floats], float]
    power: int
    cliques: list[list[tuple[int, ...]]]


def _stencils(order: int) -> list[list[tuple[int, ...]]]:
    return [list(np.ndindex(down + 1, right + 1)) for down, right, _ in DERIVATIVES[order]]


PRIORS = {
    "anisotropic": Prior(lambda u: float(magnitude(gradient(u), False).sum()), 1, _stencils(1)),
    "isotropic": Prior(lambda u: float(magnitude(gradient(u), True).sum()), 1, [[(0, 0), (0, 1), (1, 0)]]),
    "quadratic": Prior(lambda u: roughness(u, 1), 2, _stencils(1)),
    "second-order": Prior(lambda u: roughness(u, 2), 4, _stencils(2)),
}


class Energies(Result):
    """−T·log of the likelihood, the prior and the posterior, each up to a constant. The last is the others' sum."""

    likelihood: float
    prior: float
    posterior: float


def energies(
    restored: ArrayLike,
    image: ArrayLike,
    weight: float,
    *,
    prior: str = "anisotropic",
    channel_axis: int | None = None,
    data_weights: ArrayLike | None = None,
    spacing: float = 1.0,
) -> Energies:
    """The two parts of Bayes' rule for a candidate u: ½ Σ w (u − f)², and weight·R(u).

    The prior does not change when a constant is added to u, so it cannot be normalized: it is improper. The
    likelihood ties the constant down, and the posterior is a true distribution.

    Parameters
    ----------
    restored, image : arrays of one shape
        u and f.
    weight : float
    prior : "anisotropic", "isotropic", "quadratic" or "second-order"
        R sums |dx| + |dy|, √(dx² + dy²), ½(dx² + dy²) or ½(dxx² + 2·dxy² + dyy²).
    channel_axis, data_weights, spacing
        As in `denoise`.

    Examples
    --------
    >>> energies([2, 2, 5], [1, 2, 6], 1)
    Energies(likelihood=1, prior=3, posterior=4)
    """
    seen = observe(image, data_weights, channel_axis)
    u, weight, h = seen.stack("restored", restored), checks.number("weight", weight, 0), check_spacing(spacing)
    total, power, _ = PRIORS[checks.choice("prior", prior, PRIORS)]
    likelihood, penalty = h**seen.dimensions * seen.misfit(u), weight * total(u) * h ** (seen.dimensions - power)
    return Energies(likelihood, penalty, likelihood + penalty)


def total_variation(
    image: ArrayLike, *, isotropic: bool = False, channel_axis: int | None = None, spacing: float = 1.0
) -> float:
    """TV(u) as `denoise` measures it. For a shape of height 1 it is a perimeter.

    >>> total_variation([[1, 0], [0, 0]]), round(total_variation([[1, 0], [0, 0]], isotropic=True), 3)
    (2.0, 1.414)
    """
    prior = "isotropic" if checks.flag("isotropic", isotropic) else "anisotropic"
    return energies(image, image, 1, prior=prior, channel_axis=channel_axis, spacing=spacing).prior


def neighborhood(prior: str) -> list[tuple[int, int]]:
    """The (down, right) offsets of a pixel's neighbors under one of the priors of `energies`.

    Two pixels are neighbors if some term of the energy holds both.

    >>> neighborhood("isotropic")
    [(-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)]
    >>> len(neighborhood("second-order"))
    12
    """
    cliques = PRIORS[checks.choice("prior", prior, PRIORS)].cliques
    return sorted({(a[0] - b[0], a[1] - b[1]) for clique in cliques for a in clique for b in clique if a != b})


def check_spacing(spacing: float) -> float:
    """A distance between pixels, whose fourth power must fit a float."""
    return checks.number("spacing", spacing, 1e-25, 1e25)
