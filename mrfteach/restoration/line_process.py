"""Geman and Geman's model: gray levels on the pixels, and a binary line on each edge between them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import sparse

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import interruptible
from ..models.base import Frozen
from ..models.grid import GridMRF, edge_mask
from ..tv.levels import gray_levels, level_costs
from ..tv.observation import Observation, observe_gray

SHAPES = ("ending", "corner", "junction", "crossing")
MAX_BLUR_ENTRIES = 2**27


class LineProcess(Frozen):
    """E(x, l) = Σ_i w_i·((h∗u)_i − f_i)²/2σ² + Σ_(i,j) [(1 − l_ij)·V(x_i, x_j) + α·l_ij] + Σ_vertices C(lines there).

    The label x_i stands for the gray u_i = levels[x_i]. A line, l_ij = 1, frees two neighbors from each other at the
    price α. A vertex is a point where four pixels meet, so a line may run into the picture's border for nothing.

    Parameters
    ----------
    image : (H, W) array
        The blurred and noisy data f.
    levels : int, or increasing array
        The gray values, as in `mt.tv.quantize`.
    pairwise : (K, K) array
        V, finite, indexed [label of a pixel, label of its neighbor to the right or below].
    line_cost : float
        α.
    noise : float
        σ.
    blur : 2-D array with odd sides, optional
        The kernel h of a convolution, which repeats the border pixels outward.
    ending, corner, junction, crossing : float
        C at a vertex with one line, two at a right angle, three, and four. No line and a straight one cost nothing.
    data_weights : (H, W) array, optional
        w. Where it is 0 the pixel is missing.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = LineProcess([[0, 1], [0, 1]], 2, 3 * mt.potts(2), 1, noise=0.5, ending=5)
    >>> lines = np.zeros((2, 2, 2), bool)
    >>> model.energy([[0, 1], [0, 1]], lines)
    6.0
    >>> lines[:, 0, 0] = True  # between the two columns
    >>> model.energy([[0, 1], [0, 1]], lines)
    2.0
    """

    image: Floats
    levels: Floats
    pairwise: Floats
    line_cost: float
    noise: float
    blur: Floats
    data_weights: Floats
    ending: float
    corner: float
    junction: float
    crossing: float

    def __init__(
        self,
        image: ArrayLike,
        levels: int | ArrayLike,
        pairwise: ArrayLike,
        line_cost: float,
        *,
        noise: float,
        blur: ArrayLike | None = None,
        ending: float = 0.0,
        corner: float = 0.0,
        junction: float = 0.0,
        crossing: float = 0.0,
        data_weights: ArrayLike | None = None,
    ) -> None:
        seen = observe_gray(image, data_weights)
        if seen.dimensions != 2:
            raise ValueError(f"image must have the shape (rows, columns), not {seen.shape}")
        values, table = gray_levels(levels, image, seen), checks.finite_array("pairwise", pairwise, copy=True)
        if table.shape != (len(values),) * 2:
            raise ValueError(f"pairwise must be {(len(values),) * 2}, a row and a column a level, not {table.shape}")
        kernel = checks.finite_array("blur", [[1]] if blur is None else blur, copy=True)
        if kernel.ndim != 2 or not all(side % 2 for side in kernel.shape):
            raise ValueError(f"blur must be a 2-D array with odd sides, not of shape {kernel.shape}")
        checks.size("this blur on this image", kernel.size * seen.f.size, MAX_BLUR_ENTRIES)
        noise = checks.positive("noise", noise)
        reach = float(np.abs(values).max() * np.abs(kernel).sum() + np.abs(seen.bounds).max()) / noise
        if reach * float(np.max(seen.w)) ** 0.5 > checks.LARGEST**0.5:
            raise ValueError(f"noise={noise:g} is too small for these values: the data term would pass 1e+100")

        arrays = {"image": seen.f[0].copy(), "data_weights": seen.weight_array[0].copy(), "blur": kernel}
        arrays |= {"levels": values, "pairwise": table}
        costs = dict(zip(("line_cost", *SHAPES), (line_cost, ending, corner, junction, crossing)))
        self._set(**{name: checks.read_only(array) for name, array in arrays.items()}, noise=noise)
        self._set(**{name: checks.number(name, cost) for name, cost in costs.items()})

    @cached_property
    def vertex_costs(self) -> Floats:
        """C[up, down, left, right], indexed by whether a line leaves the vertex that way."""
        up, down, left, right = np.indices((2, 2, 2, 2))
        count = up + down + left + right
        costs = np.array([0, self.ending, self.corner, self.junction, self.crossing])[count]
        return checks.read_only(np.where((count == 2) & (up == down), 0.0, costs))

    @cached_property
    def operator(self) -> Any:
        """The sparse (N, N) matrix A, stored by columns, that blurs, weighs and divides by σ: E has ½‖Au − b‖²."""
        return interruptible(self._spread, np.broadcast_to(self.blur, self.image.shape + self.blur.shape))

    def _spread(self, blur_of_each_pixel: Floats) -> Any:
        height, width, rows, columns = blur_of_each_pixel.shape
        ys = np.clip(np.arange(height)[:, None] + rows // 2 - np.arange(rows), 0, height - 1).astype(np.int32)
        xs = np.clip(np.arange(width)[:, None] + columns // 2 - np.arange(columns), 0, width - 1).astype(np.int32)
        sources = (ys[:, None, :, None] * width + xs[:, None, :]).ravel()
        entries = ((np.sqrt(self.data_weights) / self.noise)[..., None, None] * blur_of_each_pixel).ravel()
        starts = np.arange(0, len(entries) + 1, self.blur.size, dtype=np.int32)
        matrix = sparse.csr_array((entries, sources, starts), shape=(self.image.size,) * 2).tocsc()
        matrix.sum_duplicates()
        return matrix

    def residual(self, labels: ArrayLike) -> Floats:
        """(N,): Au − b, what the blurred picture has over the data, in units of the noise.

        >>> LineProcess([[0, 0.75]], [0, 1], np.zeros((2, 2)), 1, noise=0.25).residual([[0, 1]]).tolist()
        [0.0, 1.0]
        """
        target = np.sqrt(self.data_weights) / self.noise * self.image
        return self.operator @ self.levels[self.check_labels(labels)].ravel() - target.ravel()

    def energy(self, labels: ArrayLike, lines: ArrayLike) -> float:
        """E of (H, W) labels and (H, W, 2) lines, to the right and downward. Lines that leave the grid are ignored."""
        x, on = self.check_labels(labels), self.check_lines(lines)
        across = np.where(on[:, :-1, 0], self.line_cost, self.pairwise[x[:, :-1], x[:, 1:]])
        down = np.where(on[:-1, :, 1], self.line_cost, self.pairwise[x[:-1], x[1:]])
        vertices = self.vertex_costs[on[:-1, :-1, 0], on[1:, :-1, 0], on[:-1, :-1, 1], on[:-1, 1:, 1]]
        return float(np.sum(self.residual(x) ** 2) / 2 + across.sum() + down.sum() + vertices.sum())

    def without_lines(self, temperature: float = 0.0) -> GridMRF:
        """Eliminate independent lines. Minimizing leaves min(V, α); summing at T leaves −T·log(e^(−V/T) + e^(−α/T)).

        >>> import mrfteach as mt
        >>> model = LineProcess([[0, 3]], 4, mt.truncated_quadratic(4, np.inf), 5, noise=1)
        >>> model.without_lines().pairwise[0].tolist()
        [0.0, 1.0, 4.0, 5.0]
        """
        if self.vertex_costs.any() or self.blur.tolist() != [[1]]:
            raise ValueError("only a model with no blur and no vertex costs leaves a pairwise one: use geman_geman")
        table = np.minimum(self.pairwise, self.line_cost)
        if checks.number("temperature", temperature, 0):
            t = checks.positive("temperature", temperature)
            table -= t * np.log1p(np.exp(-np.abs(self.pairwise - self.line_cost) / t))
        seen = Observation(self.image[None], self.data_weights[None] / self.noise**2, self.image.shape, None)
        return GridMRF(level_costs(seen, self.levels), table)

    def check_labels(self, labels: ArrayLike, name: str = "labels") -> Labels:
        """An int32 copy of a labeling."""
        return _shaped(name, checks.index_array(name, labels, len(self.levels)), self.image.shape)

    def check_lines(self, lines: ArrayLike) -> Labels:
        """An int32 copy of lines, less those that leave the grid."""
        on = _shaped("lines", checks.index_array("lines", lines, 2), (*self.image.shape, 2))
        return on * edge_mask(self.image.shape, 4, False)

    def _arguments(self) -> dict[str, Any]:
        names = "image", "levels", "pairwise", "line_cost", "noise", "blur", *SHAPES, "data_weights"
        return {name: getattr(self, name) for name in names}

    def _summary(self) -> dict[str, Any]:
        numbers = {name: value for name, value in self._arguments().items() if isinstance(value, float) and value}
        return {"shape": self.image.shape, "levels": len(self.levels), "blur": self.blur.shape} | numbers


def _shaped(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array
