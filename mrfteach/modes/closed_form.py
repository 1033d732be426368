"""Mean shift with infinitely many samples: y ← Σ_x P(x)·k(x − y)·x / Σ_x P(x)·k(x − y).

A box or a Gaussian is a product over the nodes, so −T·log k only adds to the unary costs, and the model stays a
tree. One pass of sum-product then gives the mean from the marginals, and the sum below the line from log Z.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import pictorial, trees
from .._runtime import checks
from .._runtime.backend import Backend
from .._runtime.checks import Floats
from .._runtime.driver import Callback, Watch
from ..models.mrf import MRF, check_model
from ..pictorial.structure import PictorialStructure
from .climbing import Modes, check_starts, climb


def exact_mean_shift(
    model: MRF | PictorialStructure,
    bandwidth: float,
    starts: ArrayLike,
    *,
    kernel: Literal["gaussian", "box"] = "gaussian",
    positions: ArrayLike | None = None,
    temperature: float = 1.0,
    max_iter: int = 300,
    tol: float = 1e-3,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Modes:
    """The limit of `mean_shift` on ever more exact samples of a tree. Each step of each start is one sum-product.

    Parameters
    ----------
    model : MRF with no cycle, or PictorialStructure
    starts : stack of points
        For an MRF a point has the position of each node. For a pictorial structure it is (parts, 2, 2): both ends of
        each part, as from ``model.segments``.
    kernel : "gaussian" or "box"
        A ball is not a product over the nodes, so it has no closed form.
    positions : (K,) or (K, dimensions) array, optional
        Where each label of an MRF lies. By default label a lies at a.

    Returns
    -------
    Modes
        A mode's weight is Σ_x P(x)·k(x − mode), which for a box is the probability inside it.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 9, 9, 9, 1]] * 2, mt.truncated_linear(5, 4))
    >>> found = mt.modes.exact_mean_shift(model, 1.5, [[1, 1], [3, 3]], kernel="box")
    >>> found.modes.round(2).tolist(), found.weights.round(2).tolist()
    ([[0.0, 0.0], [4.0, 4.0]], [0.87, 0.12])
    """
    if isinstance(kernel, str) and kernel == "flat":
        raise ValueError('a ball couples all the nodes, so it has no closed form: use kernel="box" or "gaussian"')
    is_box = checks.choice("kernel", kernel, ("gaussian", "box")) == "box"
    bandwidth, watch = checks.positive("bandwidth", bandwidth), Watch(keep_every, callback, progress)
    temperature = checks.positive("temperature", temperature)
    places, shape, sum_product = _places(model, positions)
    points, (n, k, _) = check_starts(starts, shape), places.shape
    log_z = sum_product(model, temperature=temperature, backend=backend).log_z

    def shift(y: Floats) -> tuple[Floats, float]:
        offsets = places - y.reshape(n, 1, -1)
        if is_box:
            penalty = np.where(np.abs(offsets).max(axis=2) <= bandwidth, 0, np.inf)
        else:
            with np.errstate(over="ignore"):
                penalty = np.einsum("nkd,nkd->nk", offsets, offsets) / (2 * bandwidth**2) * temperature
            penalty[penalty > checks.LARGEST / 2] = np.inf
        try:
            windowed = model.replace(unary=model.unary + penalty.reshape(model.unary.shape))
            law = sum_product(windowed, temperature=temperature, backend=backend)
        except ValueError:  # the model itself passed above, so it is the window that leaves no state
            return np.zeros_like(y), -np.inf
        return (law.marginals.reshape(n, 1, k) @ offsets).ravel(), law.log_z - log_z

    def shifts(ys: Floats) -> tuple[Floats, Floats]:
        moves, log_masses = zip(*map(shift, ys))
        return np.array(moves), np.array(log_masses)

    modes, log_masses, run = climb(shifts, points, bandwidth, max_iter, tol, watch, empty=-np.inf)
    return Modes(modes.reshape(-1, *shape), np.exp(log_masses), None, run.converged, run.history)


def _places(model: Any, positions: ArrayLike | None) -> tuple[Floats, tuple[int, ...], Callable[..., Any]]:
    """(nodes, states, dimensions): where each state lies; the shape of a point; and the model's sum-product."""
    if isinstance(model, PictorialStructure):
        if positions is not None:
            raise ValueError("a pictorial structure takes no positions: they are the two ends of each part")
        n, segments = len(model.parts), model.segments(model.every_state())
        return np.ascontiguousarray(segments.reshape(-1, n, 4).swapaxes(0, 1)), (n, 2, 2), pictorial.sum_product
    n, k = check_model(model).n_nodes, model.n_labels
    given = checks.finite_array("positions", np.arange(k) if positions is None else positions)
    if given.ndim not in (1, 2) or len(given) != k or given.size == 0:
        raise ValueError(f"positions must have the shape ({k},) or ({k}, dimensions), not {given.shape}")
    checks.size("a position for each label of each node", n * given.size)
    places = np.broadcast_to(given.reshape(k, -1), (n, k, given.size // k))
    return places, (*model.shape, *given.shape[1:]), trees.sum_product
