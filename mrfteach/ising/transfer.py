"""The Ising chain, solved exactly by its transfer matrix."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.results import Result
from ..models.mrf import MAX_NODES

SPINS = np.array([-1.0, 1.0])


class ChainSolution(Result):
    """log Z; then averages per site; and ⟨s_0·s_r⟩ for r = 0, 1, ... along the last axis of `correlations`."""

    log_z: Any
    free_energy: Any
    energy: Any
    magnetization: Any
    specific_heat: Any
    susceptibility: Any
    correlations: Floats


def check_temperatures(value: ArrayLike) -> Floats:
    """One temperature, or an array of them in any shape."""
    T = checks.finite_array("temperature", value)
    checks.refuse("temperature", T, T < 1 / checks.LARGEST, "positive, and at least 1e-100")
    return T


def plain(values: ArrayLike) -> Any:
    """A float for a single value, and an array otherwise."""
    array = np.asarray(values, float)
    return array if array.ndim else float(array)


class _Paths(NamedTuple):
    """A transfer matrix whose entry [a, b] describes all the ways from spin a to spin b.

    It holds the log of their total weight, and the mean and variance of (E, M) among them. The arrays have the axes
    (a, b, E or M, temperature).
    """

    log_weight: Floats
    mean: Floats
    variance: Floats

    def pooled(self, axis: int | tuple[int, ...]) -> _Paths:
        """Add up the alternatives along an axis, by the law of total variance."""
        top = self.log_weight.max(axis, keepdims=True)
        weights = np.exp(self.log_weight - top)
        total = weights.sum(axis, keepdims=True)
        mean = (weights / total * self.mean).sum(axis, keepdims=True)
        variance = (weights / total * (self.variance + (self.mean - mean) ** 2)).sum(axis)
        return _Paths((top + np.log(total)).squeeze(axis), mean.squeeze(axis), variance)

    def __matmul__(self, other: Self) -> _Paths:
        return _Paths(*(left[:, :, None] + right[None] for left, right in zip(self, other))).pooled(1)


def _link(coupling: float, field: float, T: Floats) -> _Paths:
    """One bond and the site that it leads to: exp((J·a·b + h·b)/T)."""
    a, b = np.meshgrid(SPINS, SPINS, indexing="ij")
    mean = np.stack([-coupling * a * b - field * b, b], axis=-1)[..., None]
    return _Paths(-mean[:, :, :1] / T, mean, np.zeros_like(mean))


def exact_chain(
    n: int,
    *,
    temperature: ArrayLike,
    coupling: float = 1.0,
    field: float = 0.0,
    periodic: bool = True,
    max_distance: int = 32,
) -> ChainSolution:
    """Exact averages for a ring or an open chain of `n` spins, at one temperature or an array of them.

    A ring has Z = trace(Aⁿ), where A[a, b] = exp((J·a·b + h·b)/T). The power is taken by squaring and in logarithms,
    so any length and temperature will do. The specific heat is Var(E)/(N·T²) and the susceptibility Var(M)/(N·T).
    Correlations are given up to `max_distance`, or to the chain's end.

    >>> chain = exact_chain(1000, temperature=2.0)
    >>> round(chain.energy, 4), chain.correlations[:3].round(4).tolist()  # −tanh(1/T), and its powers
    (-0.4621, [1.0, 0.4621, 0.2136])
    """
    n, given = checks.integer("n", n, 1, MAX_NODES**2), check_temperatures(temperature)
    J, h, T = checks.number("coupling", coupling), checks.number("field", field), given.ravel()
    distances = min(checks.integer("max_distance", max_distance, 0, 10_000), n - 1)
    checks.size("the matrices for each temperature and distance (lower max_distance)", 20 * T.size * (distances + 1))
    link = _link(J, h, T)
    # Going once round from site 0 and back. An open chain is a ring whose last bond has J = 0.
    last = link if checks.flag("periodic", periodic) and n > 1 else _link(0, h, T)
    rest, common = _power_times(link, n - 1 - distances, last)
    rests = [rest] + [rest := link @ rest for _ in range(distances)]  # from site r back to site 0, the farthest first
    log_z, mean, variance = _Paths(*(part[[0, 1], [0, 1]] for part in rests[-1])).pooled(0)

    correlations, start = [np.ones_like(T)], link
    for rest in rests[-2::-1]:
        joint = start.log_weight + rest.log_weight.swapaxes(0, 1)  # of s_0 and s_r
        correlations.append(_Paths(joint, np.outer(SPINS, SPINS)[..., None, None], 0 * joint).pooled((0, 1)).mean[0])
        start = start @ link
    log_z = (log_z + common)[0]
    averages = log_z, -T * log_z / n, *(mean / n), variance[0] / n / T**2, variance[1] / n / T
    by_distance = np.stack(correlations, axis=-1).reshape(*given.shape, distances + 1)
    fields = [plain(values.reshape(given.shape)) for values in averages] + [by_distance]
    return ChainSolution(*fields)


def _power_times(matrix: _Paths, exponent: int, product: _Paths) -> tuple[_Paths, Floats]:
    """matrix^exponent @ product, less a common log weight, which is kept apart so that it swamps no digits."""
    common = np.zeros(matrix.log_weight.shape[2:])
    while exponent:
        top = matrix.log_weight.max(axis=(0, 1))
        matrix, common = matrix._replace(log_weight=matrix.log_weight - top), common + exponent * top
        if exponent % 2:
            product = matrix @ product
        matrix, exponent = matrix @ matrix, exponent // 2
    return product, common
