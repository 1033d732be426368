"""What perturb-and-MAP really samples. With scores S(y) = w·Φ(y), each state wins on a cone of weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import stats

from .._core.reference.draws import boltzmann
from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.results import Summarized
from .._runtime.streams import Rng, generator

MAX_INTEGRATED_STATES = 256
MAX_INTEGRATED_FEATURES = 1024
QUADRATURE_POINTS = 2**14


class LinearModel(Summarized):
    """States y = 0, 1, ..., each with the score S(y) = w·Φ(y). A high score is good: S = −E.

    Parameters
    ----------
    features : (states, D) array
        Φ.

    Examples
    --------
    Two spins, with the features (s₁ + s₂, s₁s₂), and so the weights (field, coupling):

    >>> model = LinearModel([[-2, 1], [0, -1], [2, 1]])
    >>> int(model.best([0.5, 1.0]))
    2
    >>> model.region(2).tolist()
    [[4.0, 0.0], [2.0, 2.0]]
    >>> model.masses([0, 0]).round(3).tolist()
    [0.375, 0.25, 0.375]
    >>> (np.bincount(model.sample([0, 0], 100_000, rng=0)) / 100_000).round(2).tolist()[1]
    0.25
    """

    def __init__(self, features: ArrayLike) -> None:
        self.features = checks.read_only(checks.finite_array("features", features, copy=True))
        if self.features.ndim != 2 or self.features.size == 0:
            raise ValueError(f"features must have the shape (states, features), not {self.features.shape}")

    def _summary(self) -> dict[str, Any]:
        return dict(zip(["states", "features"], self.features.shape))

    def _weights(self, weights: ArrayLike, stack: bool = False) -> Floats:
        w, shape = checks.finite_array("weights", weights), self.features.shape[1:]
        if (w.shape[-1:] if stack else w.shape) != shape:
            raise ValueError(f"weights must have one value for each feature, {shape}, not {w.shape}")
        return w

    def best(self, weights: ArrayLike) -> NDArray[np.intp]:
        """The MAP, argmax_y w·Φ(y), for one vector of weights or a stack of them. A tie goes to the first state."""
        w = self._weights(weights, stack=True)
        rows = w.reshape(-1, w.shape[-1])
        parts = np.array_split(rows, 1 + len(rows) * len(self.features) // 2**20)
        return np.concatenate([(part @ self.features.T).argmax(axis=1) for part in parts]).reshape(w.shape[:-1])[()]

    def probabilities(self, weights: ArrayLike) -> Floats:
        """The law that perturb-and-MAP imitates: P(y) ∝ exp(w·Φ(y))."""
        return boltzmann(-self.features @ self._weights(weights), 1.0)

    def region(self, state: int) -> Floats:
        """C_y = {w : A·w ≥ 0}, the weights for which y is a MAP. A has the row Φ(y) − Φ(y′) for each other y′."""
        y = checks.integer("state", state, 0, len(self.features) - 1)
        return np.delete(self.features[y] - self.features, y, axis=0)

    def sample(self, weights: ArrayLike, n: int, *, noise: Any = None, rng: Rng = None) -> NDArray[np.intp]:
        """n states, each the MAP for w + ε.

        `noise` is a SciPy distribution from which each coordinate of ε is drawn, by default the standard normal; or,
        for any other noise, a function ``noise(rng, shape)`` that returns the (n, D) values.
        """
        w, shape = self._weights(weights), (checks.integer("n", n), self.features.shape[1])
        checks.size("the noise", shape[0] * shape[1], 2**27)
        if noise is None:
            added = generator(rng).standard_normal(shape)
        elif callable(noise) and not hasattr(noise, "cdf"):
            added = checks.finite_array("noise", noise(generator(rng), shape))
        else:
            added = _quantiles(noise, generator(rng).uniform(2**-54, 1, shape))
        if added.shape != shape:
            raise ValueError(f"noise must give values of the shape {shape}, not {added.shape}")
        return self.best(w + added)

    def masses(self, weights: ArrayLike, *, noise: Any = None) -> Floats:
        """P(w + ε ∈ C_y) for each y, which is the law of `sample`, by integration and with no random draw.

        `noise` is a continuous SciPy distribution, as for `sample`. A cone meets each line in an interval, whose mass
        is a difference of two values of the cdf; those are averaged over a fixed net of lines. With two features the
        error is below 1e-4, and it grows slowly with more.
        """
        w, (states, dimensions) = self._weights(weights), self.features.shape
        checks.size("integrating over the states", states, MAX_INTEGRATED_STATES)
        checks.size("integrating over the features", dimensions, MAX_INTEGRATED_FEATURES)
        noise = stats.norm if noise is None else noise
        net = stats.qmc.Sobol(dimensions, scramble=False).random(QUADRATURE_POINTS) + 0.5 / QUADRATURE_POINTS
        lines = w + _quantiles(noise, net)
        lines[:, -1] = w[-1]
        masses, batches = np.zeros(states), np.array_split(lines, 1 + states // 16)  # their products stay in the cache
        for y in np.unique(self.features, axis=0, return_index=True)[1].tolist():  # a repeated state never wins
            region = self.region(y)
            low, high = np.hstack([_interval(region, some) for some in batches])
            below, above = (noise.cdf(end[low < high, None])[:, -1] for end in (low, high))
            masses[y] = np.maximum(above - below, 0).sum() / QUADRATURE_POINTS
        return masses


def _quantiles(noise: Any, uniforms: Floats) -> Floats:
    inverse: Callable[[Floats], Floats] | None = getattr(noise, "ppf", None) or getattr(noise, "icdf", None)
    if inverse is None:
        raise ValueError(f"noise must be a SciPy distribution of one variable, such as stats.norm(0, 2), not {noise!r}")
    return checks.finite_array("noise", inverse(uniforms))


def _interval(region: Floats, points: Floats) -> tuple[Floats, Floats]:
    """How far each point may move down and up along the last axis and be in the region; low > high if not at all."""
    slope = region[:, -1]
    low = (-region[slope > 0] / slope[slope > 0, None] @ points.T).max(axis=0, initial=-np.inf)
    high = (-region[slope < 0] / slope[slope < 0, None] @ points.T).min(axis=0, initial=np.inf)
    return np.where((region[slope == 0] @ points.T < 0).any(axis=0), np.inf, low), high
