"""The order of a sweep, and the layout that lets a fast kernel update many nodes at once.

Nodes are dealt into *slots*, one color after another, so that a sweep is a walk along the slots. A *tile* is a run of
up to 64 slots of one color. Its nodes do not touch each other, and have equally many *arcs* to neighbors, so each can
take one lane of a vector. A reference kernel needs only the order.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.streams import Stream
from ..models.grid import DIRECTIONS, GridMRF, edge_mask
from ..models.mrf import MRF

LANES = 64  # as in fast/lanes.pxd
TOGETHER = 8  # steps that a fast kernel takes in one pass over memory, if nothing comes between them


class Tiling(NamedTuple):
    """An open grid describes its arcs by `shifts`; any other model lists them in `neighbors` and `tables`."""

    nodes: NDArray[np.int32]  # the node in each slot, or −1 for a gap
    tiles: NDArray[np.int64]  # rows of (first slot, lanes, arcs a lane, place of the first arc, and of its weight)
    colors: NDArray[np.int64]  # color c has the tiles colors[c]:colors[c + 1]
    weights: Floats
    shifts: NDArray[np.int64] = np.zeros((0, 3), np.int64)  # rows of (to the neighbor, to the weight, side)
    neighbors: NDArray[np.int32] = np.zeros(0, np.int32)  # slots; arc d of lane l is at place + d·lanes + l
    tables: NDArray[np.int32] = np.zeros(0, np.int32)  # 2·(number of the edge's table) + side

    @property
    def order(self) -> NDArray[np.int32]:
        """The nodes in the order of a sweep."""
        return self.nodes[self.nodes >= 0]

    def uniforms(self, stream: Stream, step: int) -> Floats:
        """One for each node: the uniform whose position in the stream is the node's slot."""
        return stream.uniforms(step, len(self.nodes))[self.nodes >= 0][np.argsort(self.order)]

    def classes(self) -> list[NDArray[np.int32]]:
        """The nodes of each color."""
        return [nodes[nodes >= 0] for nodes in np.split(self.nodes, self.tiles[self.colors[1:-1], 0])]


_KNOWN: weakref.WeakKeyDictionary[MRF, Tiling] = weakref.WeakKeyDictionary()


def tiling_of(model: MRF, backend: Backend) -> Tiling:
    """The model's tiling. It is the same on both backends, and is kept for as long as the model lives."""
    if model not in _KNOWN:
        if isinstance(model, GridMRF) and not model.periodic:
            _KNOWN[model] = _tile_grid(model)
        else:
            _KNOWN[model] = _tile_graph(model, backend)
    return _KNOWN[model]


class _Deck:
    """The sites of an open grid, counted row by row with gaps at the rows' ends, and dealt to the colors like cards.

    With an odd pitch, two colors make a checkerboard; with a pitch of 2 mod 4, four colors keep diagonal neighbors
    apart too. Either way, the neighbors in one direction of a run of slots are another run of slots.
    """

    def __init__(self, rows: int, columns: int, n_colors: int) -> None:
        self.n_colors, self.pitch = n_colors, columns + (n_colors // 2 - columns) % n_colors
        self.period = 2 * self.pitch // n_colors  # a color meets the same columns again after two rows
        # A single row has no edge downward; such arcs get weight 0, and may as well point sideways.
        self.strides = [down * self.pitch + right if rows > 1 else 1 for down, right in DIRECTIONS[:n_colors]]
        self.margin, self.body = 8 * (max(self.strides) // n_colors // 8 + 1), -(-rows * self.pitch // n_colors)
        self.length = self.margin + self.body + -self.body % 8 + self.margin  # slots for each color

    def deal(self, values: NDArray[Any], gap: float) -> NDArray[Any]:
        """One value for each slot, from one for each site."""
        slots, size = np.full(self.n_colors * self.length, gap, values.dtype), values.itemsize
        for color, row in np.ndindex(self.n_colors, 2):
            column = (color - row * self.pitch) % self.n_colors
            first = color * self.length + self.margin + (row * self.pitch + column) // self.n_colors
            if (part := values[row::2, column :: self.n_colors]).size:
                np.ndarray(part.shape, slots.dtype, slots, first * size, (self.period * size, size))[:] = part
        return slots

    def shift(self, color: int, direction: int, side: int) -> int:
        """From a slot to its neighbor's: along the direction from side 0 of an edge, against it from side 1."""
        ahead, other = divmod(color + (-1 if side else 1) * self.strides[direction], self.n_colors)
        return (other - color) * self.length + ahead


def _tile_grid(model: GridMRF) -> Tiling:
    (rows, columns), n_colors = model.shape, model.connectivity // 2
    deck = _Deck(rows, columns, n_colors)
    nodes = deck.deal(np.arange(rows * columns, dtype=np.int32).reshape(rows, columns), -1)

    # Equal weights repeat every two rows, so all inner tiles can share a few rows of them, which stay in cache.
    skipped = 0 if model.uniform_weight is None else max(rows // 2 - 4 - LANES // deck.period, 0)
    short = _Deck(rows - 2 * skipped, columns, n_colors)
    mask = edge_mask((rows - 2 * skipped, columns), model.connectivity, periodic=False)
    weights = np.concatenate([short.deal(plane.T, 0) for plane in (model.weights[: len(mask)] * mask).T])

    # Arcs come in the order of `model.bonds`. The upper end of an edge holds its weight.
    arcs = [(d, 1) for d in (2, 1, 3, 0) if d < n_colors] + [(d, 0) for d in range(n_colors)]
    shifts = [
        (deck.shift(color, d, side), d * n_colors * short.length + side * short.shift(color, d, side), side)
        for color in range(n_colors)
        for d, side in arcs
    ]
    color, offset = np.arange(n_colors)[:, None], np.arange(0, deck.body, LANES)
    tiles = np.empty((n_colors, len(offset), 5), np.int64)
    tiles[..., 0], tiles[..., 1] = color * deck.length + deck.margin + offset, np.minimum(LANES, deck.body - offset)
    tiles[..., 2], tiles[..., 3] = len(arcs), color * len(arcs)
    shared = offset - deck.period * np.clip(offset // deck.period - 1, 0, skipped)
    tiles[..., 4] = color * short.length + short.margin + shared
    colors = np.arange(n_colors + 1, dtype=np.int64) * len(offset)
    return Tiling(nodes, tiles.reshape(-1, 5), colors, weights, shifts=np.array(shifts, np.int64))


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
    places = np.cumsum(lanes * arcs) - lanes * arcs
    tiles = np.stack([starts, lanes, arcs, places, places], axis=1, dtype=np.int64)
    colors = np.searchsorted(color[nodes[starts]], np.arange(color.max() + 2)).astype(np.int64)

    # Row r of the arc lists is one arc of each lane of a tile: which arcs of `adjacency` are those?
    tile = np.repeat(np.arange(len(tiles)), arcs)
    rank, width = np.arange(len(tile)) - np.repeat(np.cumsum(arcs) - arcs, arcs), lanes[tile]
    owner = np.arange(len(neighbor)) + np.repeat(starts[tile] - (np.cumsum(width) - width), width)
    arc = first[nodes].take(owner) + np.repeat(rank, width)
    slot_of = np.empty_like(nodes)
    slot_of[nodes] = slots
    # Python looks for Ctrl-C after a call such as `take`, but not after indexing.
    edges, neighbors = edge.take(arc), slot_of.take(neighbor.take(arc))
    tables = (2 * edges if model.pairwise.ndim == 3 else 0) + side.take(arc).astype(np.int32)
    return Tiling(nodes, tiles, colors, model.edge_weights.take(edges), neighbors=neighbors, tables=tables)
