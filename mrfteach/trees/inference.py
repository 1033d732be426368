"""Sum-product and max-product: exact answers on any forest, from one pass up and one pass down."""

from functools import cached_property

import numpy as np

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.interrupts import PART
from .._runtime.results import Result
from .._runtime.streams import Rng
from ..models.mrf import MRF, Node
from .directed import DirectedTree, Walks, pair_marginals
from .forest import hang, pass_upward


class SumProduct(Result):
    """log Z, and the rest of the distribution, each part of which is worked out when it is first asked for."""

    log_z: float
    temperature: float
    _edges: Labels
    _walks: Walks

    @cached_property
    def marginals(self) -> Floats:
        """P(x_i = a), in the shape of the model's `unary`."""
        return self._walks.downward(self.temperature)

    @cached_property
    def pair_marginals(self) -> Floats:
        """(M, K, K): P(x_i = a, x_j = b) for each row (i, j) of the model's `edges`."""
        return pair_marginals(self.directed(), self._node_marginals, self._edges)

    @cached_property
    def entropy(self) -> float:
        """−Σ_x P(x)·log P(x), in nats, as the sum of each node's entropy given its parent."""
        model, order, parent, _ = self._walks.forest
        entropy, batch = 0.0, 1 + PART // model.n_labels**2
        for first in range(0, model.n_nodes, batch):
            nodes = order[first : first + batch]
            tables = self._walks.conditionals(nodes, self.temperature)
            rows = np.einsum("iab,iab->ia", tables, np.log(np.maximum(tables, 1e-300)))
            entropy -= np.sum(self._node_marginals[parent[nodes]] * rows)  # a root's rows are alike: any law will do
        return max(float(entropy), 0.0)

    @property
    def _node_marginals(self) -> Floats:
        return self.marginals.reshape(-1, self.marginals.shape[-1])

    def sample(self, n: int = 1, *, rng: Rng = None) -> Labels:
        """`n` exact and independent samples, stacked along a new first axis."""
        return self._walks.sample(n, self.temperature, rng)

    def directed(self) -> DirectedTree:
        """The same distribution as a root marginal and one conditional table for each other node."""
        return self._walks.directed(self.temperature)


class MaxProduct(Result):
    """A labeling of lowest energy, and that energy."""

    labels: Labels
    energy: float
    _walks: Walks

    @cached_property
    def max_marginals(self) -> Floats:
        """[i, a] is the lowest energy of a labeling in which node i has label a; in the shape of `unary`."""
        return self._walks.downward(0.0) + self.energy

    def sample(self, n: int = 1, *, temperature: float = 1.0, rng: Rng = None) -> Labels:
        """`n` labelings, each node drawn by the *best* way to finish its subtree, where P(x) would add up all ways.

        They do not follow P(x). `directed` gives the law that they do follow, which depends on the root.
        """
        return self._walks.sample(n, checks.positive("temperature", temperature), rng)

    def directed(self, *, temperature: float = 1.0) -> DirectedTree:
        """The law of `sample`, as a root marginal and conditional tables."""
        return self._walks.directed(checks.positive("temperature", temperature))


def sum_product(
    model: MRF, *, temperature: float = 1.0, root: Node | None = None, backend: Backend = "fast"
) -> SumProduct:
    """The exact distribution of a model with no cycle: log Z, marginals, entropy and samples.

    Parameters
    ----------
    model : MRF or GridMRF
        A tree or a forest. An edge that is listed twice is not a cycle, and one of weight 0 is not an edge.
    temperature : float
    root : node, optional
        Where samples start and `directed()` is rooted. By default each tree's lowest node.

    Returns
    -------
    SumProduct
        With `log_z`, `marginals`, `pair_marginals`, `entropy`, `sample(n, rng=)` and `directed()`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> posterior = mt.trees.sum_product(mt.chain([[0, 2], [0, 0], [1, 0]], mt.potts(2)))
    >>> round(posterior.log_z, 3), posterior.marginals[1].round(3).tolist()
    (0.295, [0.575, 0.425])
    >>> posterior.sample(5, rng=0).shape
    (5, 3)
    """
    temperature = checks.positive("temperature", temperature)
    forest = hang(model, root, backend)
    subtrees = pass_upward(forest, temperature, backend)
    walks = Walks(forest, subtrees, model.shape, backend)
    return SumProduct(-subtrees.free_energy / temperature, temperature, model.edges, walks)


def max_product(model: MRF, *, root: Node | None = None, backend: Backend = "fast") -> MaxProduct:
    """The exact MAP of a model with no cycle; on a chain, Viterbi's algorithm.

    Parameters
    ----------
    model : MRF or GridMRF
        A tree or a forest, as for `sum_product`.
    root : node, optional
        By default each tree's lowest node. Ties take the lowest label, from the root down.

    Returns
    -------
    MaxProduct
        With `labels`, `energy`, `max_marginals`, `sample(n, temperature=, rng=)` and `directed(temperature=)`.

    Examples
    --------
    >>> import mrfteach as mt
    >>> best = mt.trees.max_product(mt.chain([[0, 2], [0, 0.5], [3, 0]], mt.potts(2)))
    >>> best.labels.tolist(), best.energy, best.max_marginals[1].tolist()
    ([0, 0, 1], 1.0, [1.0, 1.5])
    """
    forest = hang(model, root, backend)
    subtrees = pass_upward(forest, 0.0, backend)
    labels = np.zeros(model.n_nodes, np.int32)
    load_kernel("trees.walks", backend).backtrack(forest, subtrees, labels, 0, None)
    return MaxProduct(labels.reshape(model.shape), subtrees.free_energy, Walks(forest, subtrees, model.shape, backend))
