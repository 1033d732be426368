"""The Ising model on a chain or a square lattice, as an MRF and in the form that its kernels read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import in_parts
from ..models.grid import GridMRF, edge_mask
from ..models.mrf import MAX_NODES, MRF

type Shape = int | tuple[int, ...] | list[int]
type Spins = NDArray[np.int8]


@dataclass(frozen=True)
class Lattice:
    """Checked parameters. Sites are numbered row by row, and a chain is a single row."""

    shape: tuple[int, ...]
    coupling: Floats  # one number, or (2, rows, columns): to the right and downward, 0 where there is no bond
    field: Floats  # one number, or (rows, columns)
    periodic: bool

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def columns(self) -> int:
        return self.shape[-1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def h(self) -> Floats:
        """The field at each site."""
        return np.broadcast_to(self.field, (self.rows, self.columns)).ravel()

    @cached_property
    def bonds(self) -> dict[int, tuple[int, int, float]]:
        """Each bond once, as (i, j, J). Bond i leaves site i to the right, and bond N + i downward."""
        present = edge_mask((self.rows, self.columns), 4, self.periodic).reshape(-1, 2)
        J = np.broadcast_to(self.coupling, (2, self.rows, self.columns)).reshape(2, -1).tolist()
        across = {i: (i, self._step(i, 0, 1), J[0][i]) for i in range(self.size) if present[i, 0]}
        down = {self.size + i: (i, self._step(i, 1, 0), J[1][i]) for i in range(self.size) if present[i, 1]}
        return across | down

    def neighbors(self, i: int) -> Iterator[tuple[int, float]]:
        """(j, J) for the bonds of site i: to the left, to the right, upward and downward."""
        left, above = self._step(i, 0, -1), self._step(i, -1, 0)
        for b in left, i, self.size + above, self.size + i:
            if b in self.bonds:
                one, other, J = self.bonds[b]
                yield other if one == i else one, J

    def _step(self, i: int, down: int, right: int) -> int:
        row, column = divmod(i, self.columns)
        return (row + down) % self.rows * self.columns + (column + right) % self.columns


def check_shape(shape: Any, limit: int = MAX_NODES) -> tuple[int, ...]:
    """(n,) or (rows, columns). A bare n is a chain, as it is a vector to NumPy."""
    sides = shape.tolist() if isinstance(shape, np.ndarray) else shape
    sides = sides if isinstance(sides, tuple | list) else (sides,)
    if len(sides) not in (1, 2):
        raise ValueError(f"shape must be (n,) for a chain or (rows, columns) for a lattice, not {len(sides)} numbers")
    sides = tuple(checks.integer("each side of shape", side, 1, limit) for side in sides)
    checks.size("the spins", math.prod(sides), limit)
    return sides


def check_lattice(shape: Shape, coupling: ArrayLike, field: ArrayLike, periodic: bool) -> Lattice:
    """The parameters that every public function shares."""
    sides, periodic = check_shape(shape), checks.flag("periodic", periodic)
    h = checks.finite_array("field", field)
    if h.shape not in ((), sides):
        raise ValueError(f"field must be a number or have the shape {sides}, not {h.shape}")
    return Lattice(sides, _check_coupling(coupling, sides, periodic), np.atleast_2d(h) if h.ndim else h, periodic)


def _check_coupling(coupling: ArrayLike, sides: tuple[int, ...], periodic: bool) -> Floats:
    given = checks.real_array("coupling", coupling)
    if given.ndim == 0:
        return checks.finite_array("coupling", given)
    if len(sides) == 1 and not periodic and given.shape == (sides[0] - 1,):
        given = np.append(given, 0)
    expected = sides if len(sides) == 1 else (*sides, 2)
    if given.shape != expected:
        raise ValueError(f"coupling must be a number or have the shape {expected}, not {given.shape}")
    mask = edge_mask(sides, 4, periodic) if len(sides) == 2 else edge_mask((1, *sides), 4, periodic)[0, :, 0]
    bonds = checks.finite_array("coupling", in_parts(lambda i: np.where(mask[i], given[i], 0), np.empty(expected)))
    planes = np.zeros((2, *(1, *sides)[-2:]))
    in_parts(lambda i: bonds[i], np.moveaxis(planes, 0, -1) if len(sides) == 2 else planes[0, 0])
    return planes


def check_spins(name: str, value: ArrayLike) -> Spins:
    """An int8 copy of an array of −1 and +1."""
    array = checks.real_array(name, value)
    checks.refuse(name, array, np.abs(array) != 1, "−1 or +1 (to_spins converts the labels 0 and 1)")
    return array.astype(np.int8, order="C")


def model(shape: Shape, *, coupling: ArrayLike = 1.0, field: ArrayLike = 0.0, periodic: bool = True) -> MRF:
    """The Ising model, E(s) = −Σ_(i,j) J_ij·s_i·s_j − Σ_i h_i·s_i, with the labels 0 and 1 for the spins −1 and +1.

    Parameters
    ----------
    shape : (n,) or (rows, columns)
        A chain, which gives an `MRF`, or a square lattice, which gives a `GridMRF`.
    coupling : number or array
        J. On a lattice, (rows, columns, 2): the bonds to the right and downward. On a chain, (n,): the bond from each
        site to the next; an open chain also takes (n − 1,). Entries that leave an open lattice are ignored.
    field : number or array of that shape
        h.
    periodic : bool
        Wrap round at the sides. A periodic side of 1 has no bond along it; one of 2 joins its two sites twice.

    Examples
    --------
    >>> up = np.ones((3, 3), int)
    >>> model((3, 3)).energy(up), model((3, 3), periodic=False).energy(up)
    (-18.0, -12.0)
    """
    lattice = check_lattice(shape, coupling, field, periodic)
    unary = np.multiply.outer(lattice.h.reshape(lattice.rows, lattice.columns), [1, -1]) + 0.0  # no −0.0
    weights = np.moveaxis(lattice.coupling, 0, -1) if lattice.coupling.ndim else lattice.coupling
    grid = GridMRF(unary, [[-1, 1], [1, -1]], weights, periodic=periodic)
    if len(lattice.shape) == 2:
        return grid
    return MRF(grid.node_costs, grid.edges, grid.pairwise, grid.edge_weights if np.ndim(coupling) else coupling)


def to_labels(spins: ArrayLike) -> Labels:
    """The labels 0 and 1 for the spins −1 and +1, in any shape.

    >>> to_labels([-1, 1, 1]).tolist()
    [0, 1, 1]
    """
    return (check_spins("spins", spins) > 0).astype(np.int32)


def to_spins(labels: ArrayLike) -> Spins:
    """The spins −1 and +1 for the labels 0 and 1, or False and True, in any shape.

    >>> to_spins([0, 1, 1]).tolist()
    [-1, 1, 1]
    """
    return 2 * checks.index_array("labels", labels, 2).astype(np.int8) - 1
