"""The order of a sweep, and the layout that lets a fast kernel update many nodes at once.

Nodes are dealt into *slots*, one color after another, so that a sweep is a walk along the slots. A *tile* is a run of
up to 64 slots of one color. Its nodes do not touch each other, and have equally many *arcs* to neighbors, so each can
take one lane of a vector. A reference kernel needs only the order.
"""

import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from ..models.grid import DIRECTIONS, GridMRF
from ..models.mrf import MRF

LANES = 64  # as in fast/tiles.pxd


def _unused(*shape: int, dtype: type) -> Any:
    return field(default_factory=lambda: np.zeros(shape, dtype))


@dataclass(frozen=True)
class Tiling:
    """An open grid describes its arcs by `shifts`; any other model lists them in `neighbors` and `tables`."""

    nodes: NDArray[np.int32]  # the node in each slot, or −1 for a gap
    tiles: NDArray[np.int64]  # rows of (first slot, lanes, arcs of each lane, place of the first arc)
    colors: NDArray[np.int64]  # color c has the tiles colors[c]:colors[c + 1]
    weights: Floats
    shifts: NDArray[np.int64] = _unused(0, 3, dtype=np.int64)  # rows of (slot to neighbor, slot to weight, side)
    neighbors: NDArray[np.int32] = _unused(0, dtype=np.int32)  # slots; arc d of lane l is at place + d·lanes + l
    tables: NDArray[np.int32] = _unused(0, dtype=np.int32)  # 2·(number of the edge's table) + side

    @property
    def order(self) -> NDArray[np.int32]:
        """The nodes in the order of a sweep."""
        return self.nodes[self.nodes >= 0]

    def classes(self) -> list[NDArray[np.int32]]:
        """The nodes of each color."""
        return [nodes[nodes >= 0] for nodes in np.split(self.nodes, self.tiles[self.colors[1:-1], 0])]


_KNOWN: weakref.WeakKeyDictionary[MRF, Tiling] = weakref.WeakKeyDictionary()


def tiling_of(model: MRF, backend: Backend) -> Tiling:
    """The model's tiling. It is the same on both backends, and is kept for as long as the model lives."""
    if model not in _KNOWN:
        is_open_grid = isinstance(model, GridMRF) and not model.periodic and model.n_nodes > 1
        _KNOWN[model] = _tile_grid(model) if is_open_grid else _tile_graph(model, backend)  # type: ignore[arg-type]
    return _KNOWN[model]


def _tile_grid(model: GridMRF) -> Tiling:
    """Count the sites row by row, with gaps at the ends of the rows, and deal them out to the colors like cards.

    With an odd pitch, two colors make a checkerboard; with a pitch of 2 mod 4, four colors keep diagonal neighbors
    apart too. Either way, the neighbors in one direction of a run of slots are another run of slots.
    """
    (rows, columns), n_colors = model.shape, model.connectivity // 2
    pitch = columns + (n_colors // 2 - columns) % n_colors
    strides = [down * pitch + right for down, right in DIRECTIONS[: n_colors if rows > 1 else 1]]
    margin, body = 8 * (max(strides) // n_colors // 8 + 1), -(-rows * pitch // n_colors)
    length = margin + body + -body % 8 + margin  # slots for each color

    def deal(values: NDArray[Any], slots: NDArray[Any]) -> None:
        for color, row in np.ndindex(n_colors, 2):  # a color meets the same columns in every second row
            column = (color - row * pitch) % n_colors
            first = color * length + margin + (row * pitch + column) // n_colors
            part, step = values[row::2, column::n_colors], (2 * pitch // n_colors * slots.itemsize, slots.itemsize)
            if part.size:
                np.ndarray(part.shape, slots.dtype, slots, first * slots.itemsize, step)[:] = part

    nodes, weights = np.full(n_colors * length, -1, np.int32), np.zeros((len(strides), n_colors * length))
    deal(np.arange(rows * columns, dtype=np.int32).reshape(rows, columns), nodes)
    for direction, plane in enumerate(weights):
        deal(np.where(model.edge_mask[..., direction], model.weights[..., direction], 0), plane)

    # Arcs come in the order of `model.bonds`, so that both backends round their sums alike.
    arcs = [(d, 1) for d in (2, 1, 3, 0) if d < len(strides)] + [(d, 0) for d in range(len(strides))]
    shifts = []
    for color in range(n_colors):
        for direction, side in arcs:
            ahead, other = divmod(color + (-1 if side else 1) * strides[direction], n_colors)
            shift = (other - color) * length + ahead
            shifts.append((shift, direction * len(nodes) + side * shift, side))  # the upper end holds the weight

    color, offset = np.divmod(np.arange(n_colors * -(-body // LANES)), -(-body // LANES))
    starts, lanes = color * length + margin + LANES * offset, np.minimum(LANES, body - LANES * offset)
    tiles = np.stack([starts, lanes, np.full_like(lanes, len(arcs)), color * len(arcs)], axis=1, dtype=np.int64)
    colors = np.arange(n_colors + 1, dtype=np.int64) * (len(tiles) // n_colors)
    return Tiling(nodes, tiles, colors, weights.ravel(), shifts=np.array(shifts, np.int64))


def _tile_graph(model: MRF, backend: Backend) -> Tiling:
    """Sort the nodes by color and then by degree, and cut each group of like nodes into tiles."""
    first, neighbor, edge, side = model.adjacency
    color, degree = load_kernel("_core.coloring", backend).greedy_colors(model), np.diff(first).astype(np.int64)
    group = color * (degree.max() + 1) + degree
    nodes = np.argsort(group, kind="stable").astype(np.int32)
    slots = np.arange(len(nodes))
    lane = (slots - np.searchsorted(group[nodes], group[nodes])) % LANES
    starts = np.flatnonzero(lane == 0)
    lanes, arcs = np.diff(starts, append=len(nodes)), degree[nodes[starts]]
    tiles = np.stack([starts, lanes, arcs, np.cumsum(lanes * arcs) - lanes * arcs], axis=1, dtype=np.int64)
    colors = np.searchsorted(color[nodes[starts]], np.arange(color.max() + 2)).astype(np.int64)

    # Row r of the arc lists is one arc of each lane of a tile: which arcs of `adjacency` are those?
    tile = np.repeat(np.arange(len(tiles)), arcs)
    rank, width = np.arange(len(tile)) - np.repeat(np.cumsum(arcs) - arcs, arcs), lanes[tile]
    owner = np.arange(len(neighbor)) + np.repeat(starts[tile] - (np.cumsum(width) - width), width)
    arc = first[nodes][owner] + np.repeat(rank, width)
    slot_of = np.empty_like(nodes)
    slot_of[nodes] = slots
    tables = (2 * edge[arc] if model.pairwise.ndim == 3 else 0) + side[arc].astype(np.int32)
    return Tiling(nodes, tiles, colors, model.edge_weights[edge[arc]], neighbors=slot_of[neighbor[arc]], tables=tables)
