"""From a continuous field to one with labels."""

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.results import Result
from ..models.grid import GridMRF
from .observation import Observation, observe_gray

MAX_LEVELS = 256


class Quantized(Result):
    """A `model` whose label a stands for the gray `values[a]`; so ``values[labels]`` is a picture."""

    model: GridMRF
    values: Floats


def quantize(
    image: ArrayLike, weight: float, levels: int | ArrayLike = MAX_LEVELS, *, data_weights: ArrayLike | None = None
) -> Quantized:
    """Anisotropic TV as a `GridMRF` with the same energy: U_i(a) = ½·w_i·(v_a − f_i)² and V(a, b) = weight·|v_a − v_b|.

    Its MAP is the continuous minimum rounded to the nearest level. (Isotropic TV joins three pixels in a term, so it
    has no pairwise form.)

    Parameters
    ----------
    image : (H, W) array, or (n,) for a grid of one row
    weight : float
    levels : int, or increasing array
        The gray values v, up to 256. A number of them is spread from the lowest to the highest observed value; or,
        for uint8 and uint16 images, from black to white.
    data_weights : array, optional
        As in `denoise`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> quantized = quantize([1, 2, 6], 1, levels=6)
    >>> quantized.values[mt.exact.infer(quantized.model).labels].tolist()
    [[2.0, 2.0, 5.0]]
    """
    seen, weight = observe_gray(image, data_weights), checks.number("weight", weight, 0)
    values = gray_levels(levels, image, seen)
    return Quantized(GridMRF(level_costs(seen, values), np.abs(values[:, None] - values), weight), values)


def gray_levels(levels: int | ArrayLike, image: ArrayLike, seen: Observation) -> Floats:
    """The `levels` option as an array of values."""
    given = checks.real_array("levels", levels)
    if given.ndim == 0:
        dtype = np.asarray(image).dtype
        low, high = (0, 1) if dtype.kind == "u" and dtype.itemsize <= 2 else seen.bounds[:, 0]
        return np.linspace(low, high, checks.integer("levels", given.item(), 1, MAX_LEVELS))
    values = checks.finite_array("levels", given, copy=True)
    if values.ndim != 1 or not 1 <= len(values) <= MAX_LEVELS or np.any(np.diff(values) < 0):
        raise ValueError(f"levels must be a number of gray values, or a list of 1 to {MAX_LEVELS} in increasing order")
    return values


def level_costs(seen: Observation, values: Floats) -> Floats:
    """(H, W, K): the data term ½·w·(v − f)² of each level."""
    checks.size("a cost for each level of each pixel", seen.f.size * len(values), 2**28)
    costs = values - seen.f[0, ..., None]
    costs *= costs
    costs *= seen.weight_array[0, ..., None] / 2
    return costs
