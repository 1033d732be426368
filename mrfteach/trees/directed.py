"""A tree rewritten as a directed model: each node drawn from a table, given its parent's label."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import in_parts
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from .forest import Forest, Subtrees

MAX_TABLE_ENTRIES = 2**28


class DirectedTree(Result):
    """P(x) = Π_i tables[i, x_parent(i), x_i], in plain arrays that need neither the model nor this library.

    Attributes
    ----------
    order : (N,) array
        The nodes, parents first.
    parents : (N,) array
        −1 at a root.
    tables : (N, K, K) array
        [i, a, b] = P(x_i = b | its parent has a). Every row sums to 1, and each row of a root is its marginal.

    Examples
    --------
    >>> import mrfteach as mt
    >>> tree = mt.trees.sum_product(mt.chain([[0, 0], [0, 0]], mt.potts(2))).directed()
    >>> tree.parents.tolist(), tree.root_marginal.tolist(), tree.tables[1].round(2).tolist()
    ([-1, 0], [0.5, 0.5], [[0.73, 0.27], [0.27, 0.73]])
    """

    order: Labels
    parents: Labels
    tables: Floats
    _shape: tuple[int, ...]

    @property
    def root_marginal(self) -> Floats:
        """The law of node `order[0]`, which in a single tree is the only root."""
        return self.tables[self.order[0], 0]

    @cached_property
    def marginals(self) -> Floats:
        """P(x_i = b) under this law, in the shape of the model's `unary`."""
        marginals = self.tables[:, 0].copy()
        for i in self.order[self.parents[self.order] >= 0]:
            marginals[i] = marginals[self.parents[i]] @ self.tables[i]
        return marginals.reshape(*self._shape, -1)

    def log_probability(self, labels: ArrayLike) -> Any:
        """log P(x): a number for one labeling, an array for a stack of them."""
        n, k, _ = self.tables.shape
        x = checks.index_array("labels", labels, k)
        if x.shape[-len(self._shape) :] == self._shape:
            x = x.reshape(*x.shape[: -len(self._shape)], n)
        elif x.shape[-1:] != (n,):
            raise ValueError(f"labels must have the model's shape {self._shape}, or be a stack of such, not {x.shape}")
        with np.errstate(divide="ignore"):
            total = np.log(self.tables[np.arange(n), x[..., self.parents], x]).sum(axis=-1)
        return total if total.ndim else float(total)


class Walks(NamedTuple):
    """A forest after its upward pass: all that samples and conditional tables are made from."""

    forest: Forest
    subtrees: Subtrees
    shape: tuple[int, ...]
    backend: Backend

    def sample(self, n: int, temperature: float, rng: Rng) -> Labels:
        n = checks.integer("n", n)
        checks.size(f"{n:,} samples", n * self.forest.model.n_nodes)
        kernel = load_kernel("trees.walks", self.backend)
        return kernel.sample(self.forest, self.subtrees, temperature, Stream.from_rng(rng), n).reshape(n, *self.shape)

    def conditionals(self, nodes: Labels, temperature: float) -> Floats:
        checks.size("the conditional tables", len(nodes) * self.forest.model.n_labels**2, MAX_TABLE_ENTRIES)
        return load_kernel("trees.walks", self.backend).conditionals(self.forest, self.subtrees, temperature, nodes)

    def directed(self, temperature: float) -> DirectedTree:
        model, order, parents, _ = self.forest
        tables = self.conditionals(np.arange(model.n_nodes, dtype=np.int32), temperature)
        return DirectedTree(order.copy(), parents.copy(), tables, self.shape)

    def downward(self, temperature: float) -> Floats:
        beliefs = load_kernel("trees.passes", self.backend).downward(self.forest, self.subtrees, temperature)
        return beliefs.reshape(*self.shape, -1)


def pair_marginals(tree: DirectedTree, marginals: Floats, pairs: Labels) -> Floats:
    """P(x_i = a, x_j = b) for each pair (i, j), neighbors or not."""
    k = marginals.shape[1]
    checks.size("the pair marginals", len(pairs) * k * k, MAX_TABLE_ENTRIES)
    i, j = pairs.T
    upward, downward = tree.parents[i] == j, tree.parents[j] == i
    child, parent = np.where(upward, i, j), np.where(upward, j, i)

    def of_neighbors(part: slice) -> Floats:
        tables = tree.tables[child[part]] * marginals[parent[part], :, None]
        return np.where(upward[part, None, None], tables.mT, tables)

    joint = in_parts(of_neighbors, np.empty((len(pairs), k, k)))
    if (apart := ~(upward | downward)).any():  # the ends of an edge of weight 0
        joint[apart] = _through_ancestors(tree, marginals, pairs[apart])
    return joint


def _through_ancestors(tree: DirectedTree, marginals: Floats, pairs: Labels) -> Floats:
    """Two nodes are independent given their last common ancestor, so climb to it, multiplying tables on the way."""
    n, k = marginals.shape
    # Node −1 stands above all the roots, whose tables ignore its label.
    place, marginals = np.full(n + 1, -1), np.vstack([marginals, np.eye(1, k)])
    place[tree.order] = np.arange(n)
    tops, given_top = pairs.copy(), np.tile(np.eye(k), (len(pairs), 2, 1, 1))
    while len(rows := np.flatnonzero(tops[:, 0] != tops[:, 1])):
        climbers = rows, place[tops[rows]].argmax(axis=1)
        given_top[climbers] = tree.tables[tops[climbers]] @ given_top[climbers]
        tops[climbers] = tree.parents[tops[climbers]]
    return given_top[:, 0].mT @ (marginals[tops[:, 0], :, None] * given_top[:, 1])
