"""A pairwise Markov random field on the pixels of a picture."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import LARGE_COPY, interruptible
from .base import derived
from .mrf import MRF

# (rows, columns) to the neighbor: right, down, down-right, down-left.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


def edge_mask(shape: tuple[int, ...], connectivity: int, periodic: bool) -> NDArray[np.bool_]:
    """(H, W, directions): whether a site has an edge that way.

    The one rule for all sides: it has, unless the step leaves an open grid or wraps round to the site itself. So a
    periodic side of 1 has no edge along it, and a periodic side of 2 joins its two sites twice.
    """
    rows, columns = shape
    mask = np.ones((rows, columns, connectivity // 2), bool)
    for direction, (down, right) in enumerate(DIRECTIONS[: connectivity // 2]):
        if periodic:
            mask[..., direction] = bool(down % rows or right % columns)
            continue
        if down:
            mask[-1, :, direction] = False
        if right:
            mask[:, -1 if right > 0 else 0, direction] = False
    return mask


class GridMRF(MRF):
    """An `MRF` whose nodes are the sites of a lattice, numbered row by row.

    Parameters
    ----------
    unary : (H, W, K) array
    pairwise : (K, K) array
        V[label of a site, label of its neighbor to the right or below].
    weights : number, or (H, W, 2) array, or (H, W, 4) with connectivity 8
        The edges to the right, downward, down-right and down-left. Entries that leave an open grid are ignored.
    connectivity : 4 or 8
    periodic : bool
        Wrap round at the sides. A periodic side of 1 has no edge along it; one of 2 joins its two sites twice.

    Examples
    --------
    >>> import mrfteach as mt, numpy as np
    >>> model = mt.GridMRF(np.zeros((2, 3, 2)), mt.potts(2))
    >>> model.energy([[0, 0, 1], [0, 0, 1]])
    2.0
    """

    connectivity: int
    periodic: bool

    def __init__(
        self,
        unary: ArrayLike,
        pairwise: ArrayLike,
        weights: ArrayLike = 1.0,
        *,
        connectivity: int = 4,
        periodic: bool = False,
    ) -> None:
        self._set(connectivity=int(checks.choice("connectivity", connectivity, (4, 8))))
        self._set(periodic=checks.flag("periodic", periodic))
        self._set_unary(unary, "(rows, columns, labels)", 3)
        self._set_pairwise(pairwise, (self.n_labels, self.n_labels))
        given, shape = checks.real_array("weights", weights), (*self.shape, self.connectivity // 2)
        with suppress(ValueError):
            self._set_weights(given, shape)
            return
        # The fault may lie in entries that leave the grid, which may hold anything.
        self._set_weights(np.where(self.edge_mask, given, 0) if given.shape == shape else given, shape)

    @derived
    def edge_mask(self) -> NDArray[np.bool_]:
        """Which entries of `weights` are edges. `edges` lists them in this array's order."""
        return checks.read_only(edge_mask(self.shape, self.connectivity, self.periodic))

    @derived
    def edges(self) -> NDArray[np.int32]:
        """(M, 2): each site with its neighbors to the right and below."""
        return checks.read_only(interruptible(self._list_edges, self.edge_mask, LARGE_COPY))

    def _list_edges(self, mask: NDArray[np.bool_]) -> NDArray[np.int32]:
        sites = np.arange(self.n_nodes, dtype=np.int32).reshape(self.shape)
        ends = np.empty((*mask.shape, 2), np.int32)
        for direction, (down, right) in enumerate(DIRECTIONS[: self.connectivity // 2]):
            ends[..., direction, 0], ends[..., direction, 1] = sites, np.roll(sites, (-down, -right), axis=(0, 1))
        return ends.reshape(-1, 2).compress(mask.ravel(), axis=0)

    @derived
    def edge_weights(self) -> Floats:
        """(M,): the weight of each row of `edges`."""
        return checks.read_only(interruptible(partial(np.compress, self.edge_mask.ravel()), self.weights, LARGE_COPY))

    def _structure(self) -> dict[str, Any]:
        return {"connectivity": self.connectivity, "periodic": self.periodic}
