"""The model: parts, the springs between them, and what each part costs at each place."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from ..models.base import Frozen
from ..models.mrf import MRF
from .reference.transforms import stretch

MAX_STATES = 2**26  # of all parts together
MAX_SIDE = 2**12  # a sum along one axis is quadratic in its length where states are forbidden
LARGEST_SIZE = 1e6  # pixels


@dataclass(frozen=True)
class Part:
    """A bar that starts at its pivot. Sizes are in pixels, and angles in degrees from straight down toward the right.

    Attributes
    ----------
    parent : str or None
        The name of an earlier part. Only the first part has none.
    joint : (along, across)
        Where the pivot rests, measured from the parent's pivot in the parent's own directions.
    angle : float
        The angle at rest, relative to the parent's.
    slack, bend : float
        The standard deviations of the springs on the pivot and on the angle.

    Examples
    --------
    >>> Part("forearm", 20, 6, parent="arm", joint=(24, 0), bend=60).slack
    2.0
    """

    name: str
    length: float
    width: float
    _: KW_ONLY
    parent: str | None = None
    joint: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    slack: float = 2.0
    bend: float = 30.0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.parent, str | None):
            raise ValueError(f"a part and its parent are named by strings, not {self.name!r} and {self.parent!r}")
        for field in "length", "width", "slack", "bend":
            checks.number(f"the {field} of {self.name}", getattr(self, field), 1 / LARGEST_SIZE, LARGEST_SIZE)
        checks.number(f"the angle of {self.name}", self.angle, -720, 720)
        joint = checks.finite_array(f"the joint of {self.name}", self.joint)
        if joint.shape != (2,) or np.abs(joint).max() > LARGEST_SIZE:
            raise ValueError(f"the joint of {self.name} must be (along, across), within 1e6 pixels, not {self.joint!r}")
        object.__setattr__(self, "joint", tuple(joint.tolist()))


class Spring(NamedTuple):
    """Along one axis of the states it costs stiffness·(child − parent − rest[parent's angle])², in grid steps."""

    stiffness: float
    rest: Floats
    period: int  # 0 unless the axis wraps round

    def energy(self, child: Any, parent: Any, parent_angle: Any) -> Floats:
        return self.stiffness * stretch(child - (parent + self.rest[parent_angle]), self.period) ** 2


def check_parts(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Parts that form a tree, each after its parent."""
    if not isinstance(parts, Sequence) or not parts or not all(isinstance(part, Part) for part in parts):
        raise ValueError("parts must be a list of at least one mt.pictorial.Part")
    earlier: set[str | None] = set()
    for part in parts:
        if part.name in earlier:
            raise ValueError(f"two parts are called {part.name}")
        if part.parent not in (earlier or {None}):
            raise ValueError(
                f"the parent of {part.name} is {part.parent}: the first part has none, others an earlier one"
            )
        earlier.add(part.name)
    return tuple(parts)


class PictorialStructure(Frozen):
    """E(x) = Σ_i U_i(x_i) + Σ_i [|pivot − its rest|² / (2·slack²) + (angle − its rest)² / (2·bend²)].

    A part's state is three indices (angle, row, column), and a pose is a (parts, 3) array of them.

    Parameters
    ----------
    parts : list of Part
    unary : (parts, angles, rows, columns) array
        U, as from `part_costs`. +inf forbids a state. The angles divide the full turn evenly.
    spacing : float
        The pixels from one row or column of states to the next.

    Examples
    --------
    >>> import mrfteach as mt, numpy as np
    >>> parts = [Part("arm", 4, 1), Part("hand", 2, 1, parent="arm", joint=(4, 0), slack=1)]
    >>> model = mt.pictorial.PictorialStructure(parts, np.zeros((2, 8, 6, 6)))
    >>> model.energy([[0, 0, 2], [0, 4, 2]]), model.energy([[0, 0, 2], [0, 4, 3]])
    (0.0, 0.5)
    """

    parts: tuple[Part, ...]
    unary: Floats
    spacing: float
    names: tuple[str, ...]
    parents: tuple[int, ...]  # −1 for the root

    def __init__(self, parts: Sequence[Part], unary: ArrayLike, *, spacing: float = 1) -> None:
        parts, given = check_parts(parts), checks.real_array("unary", unary)
        if given.ndim != 4 or len(given) != len(parts) or given.size == 0:
            raise ValueError(
                f"unary must have the shape ({len(parts)} parts, angles, rows, columns), not {given.shape}"
            )
        checks.size("the states of all parts", given.size, MAX_STATES)
        checks.size("the longest axis of a part's states (raise spacing)", max(given.shape[1:]), MAX_SIDE)
        costs, forbids = checks.cost_array("unary", given)
        for part, own in zip(parts, costs) if forbids else ():
            if own.min() == np.inf:
                raise ValueError(f"unary forbids every state of {part.name}")
        number: dict[str | None, int] = {part.name: i for i, part in enumerate(parts)}
        self._set(parts=parts, unary=costs, spacing=checks.number("spacing", spacing, 1 / LARGEST_SIZE, LARGEST_SIZE))
        self._set(
            names=tuple(part.name for part in parts), parents=tuple(number.get(part.parent, -1) for part in parts)
        )

    @property
    def grid(self) -> tuple[int, ...]:
        """(angles, rows, columns): the states of one part."""
        return self.unary.shape[1:]

    @cached_property
    def directions(self) -> Floats:
        """(angles, 2): the unit step (down, right) of a part at each angle."""
        return unit_steps(self.grid[0])

    @cached_property
    def springs(self) -> tuple[tuple[Spring, ...], ...]:
        """For each part, its three springs to its parent: on the angle, the row and the column."""
        count, (down, right) = self.grid[0], self.directions.T / self.spacing
        springs = []
        for part in self.parts:
            (along, across), stiffness = part.joint, (self.spacing / part.slack) ** 2 / 2
            turn = Spring((360 / count / part.bend) ** 2 / 2, np.full(count, part.angle * count / 360), count)
            rests = along * down - across * right, along * right + across * down
            springs.append((turn, *(Spring(stiffness, rest, 0) for rest in rests)))
        return tuple(springs)

    def spring_energy(self, part: int, states: Labels, parent_states: Labels) -> Floats:
        """The cost of a part's springs, for arrays of (angle, row, column) that broadcast together."""
        angle = parent_states[..., 0]
        costs = [s.energy(states[..., k], parent_states[..., k], angle) for k, s in enumerate(self.springs[part])]
        return costs[0] + costs[1] + costs[2]

    def check_poses(self, poses: ArrayLike) -> Labels:
        """One pose or a stack of them, as int32."""
        x = checks.index_array("poses", poses, max(self.grid))
        if x.shape[-2:] != (len(self.parts), 3):
            raise ValueError(f"a pose must have the shape ({len(self.parts)} parts, 3), not {x.shape}")
        checks.refuse("poses", x, x >= self.grid, f"within (angles, rows, columns) = {self.grid}")
        return x

    def energy(self, poses: ArrayLike) -> Any:
        """E(x): a number for one pose, an array for a stack of them."""
        x = self.check_poses(poses)
        total = self.unary[np.arange(len(self.parts)), x[..., 0], x[..., 1], x[..., 2]].sum(axis=-1)
        for i, parent in enumerate(self.parents[1:], 1):
            total += self.spring_energy(i, x[..., i, :], x[..., parent, :])
        return total if total.ndim else float(total)

    def segments(self, poses: ArrayLike) -> Floats:
        """(..., parts, 2, 2): each part's pivot and tip, as (row, column) in pixels."""
        x = self.check_poses(poses)
        pivots, lengths = x[..., 1:] * self.spacing, np.array([[part.length] for part in self.parts])
        return np.stack([pivots, pivots + lengths * self.directions[x[..., 0]]], axis=-2)

    def every_state(self) -> Labels:
        """A stack of poses in which each part runs through all its states, in row-major order."""
        states = np.indices(self.grid, np.int32).reshape(3, -1).T
        return np.broadcast_to(states[:, None], (len(states), len(self.parts), 3))

    def to_mrf(self, candidates: ArrayLike | None = None) -> MRF:
        """The same model with dense tables, for `mt.trees`: on all states in row-major order, or on a few.

        `candidates` is a stack of K poses. Label a of node i is then the state ``candidates[a, i]``.
        """
        n = len(self.parts)
        given = None if candidates is None else self.check_poses(candidates).reshape(-1, n, 3)
        labels = self.unary[0].size if given is None else len(given)
        checks.size("the dense tables (give fewer candidates)", n * labels**2, MAX_STATES)
        x = self.every_state() if given is None else given
        edges = [(parent, i) for i, parent in enumerate(self.parents) if i]
        tables = [self.spring_energy(i, x[None, :, i], x[:, None, parent]) for parent, i in edges]
        costs = self.unary[np.arange(n), x[..., 0], x[..., 1], x[..., 2]].T
        return MRF(costs, edges, np.reshape(tables, (n - 1, len(x), len(x))))

    def _arguments(self) -> dict[str, Any]:
        return {"parts": self.parts, "unary": self.unary, "spacing": self.spacing}

    def _summary(self) -> dict[str, Any]:
        return {"parts": self.names, "grid": self.grid, "states": math.prod(self.grid)}


def unit_steps(angles: int) -> Floats:
    """(down, right) for angles that divide the full turn evenly."""
    radians = np.arange(angles) * 2 * np.pi / angles
    return np.stack([np.cos(radians), np.sin(radians)], axis=1)


def check_structure(model: Any) -> PictorialStructure:
    """Refuse anything but a pictorial structure."""
    if not isinstance(model, PictorialStructure):
        raise ValueError(f"model must be a PictorialStructure, not {type(model).__name__}; mt.trees takes an MRF")
    return model
