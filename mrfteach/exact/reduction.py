"""A model without its forbidden labels, and without the nodes that have only one label left."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._runtime.checks import Floats, Labels
from ..models.factor_graph import Factor


class Reduction:
    """Maps tables from a model to the smaller one and back. `costs` is (N, K), with +inf on the labels to drop."""

    def __init__(self, costs: Floats) -> None:
        self.costs, self.allowed = costs, costs < np.inf
        self.sizes = self.allowed.sum(axis=1)
        self.free = np.flatnonzero(self.sizes > 1)

    def edges(self, edges: Labels) -> Labels:
        """The edges between free nodes, which are numbered as in `free`."""
        is_free = self.sizes > 1
        return (is_free.cumsum() - 1)[edges[is_free[edges[:, 0]] & is_free[edges[:, 1]]]]

    def _entries(self, variables: Sequence[int], shape: Sequence[int]) -> tuple[Any, ...]:
        return np.ix_(*[self.allowed[i, :k] for i, k in zip(variables, shape)])

    def shrink(self, factors: Iterable[Factor], number: dict[int, int]) -> list[Factor]:
        """Each factor on the labels that are left, with its free nodes given a new `number`."""
        sizes, smaller = self.sizes.tolist(), []
        for variables, table in factors:
            if table.shape != tuple([sizes[i] for i in variables]):
                table = table[self._entries(variables, table.shape)]
            smaller.append(Factor(tuple([number[i] for i in variables if i in number]), table.squeeze()))
        return smaller

    def grow(self, variables: Sequence[int], shape: Sequence[int], probabilities: Floats) -> Floats:
        """A table of the smaller model in its first `shape`, with 0 at the labels that were dropped."""
        table = np.zeros(shape)
        table[self._entries(variables, shape)] = probabilities.reshape(self.sizes[list(variables)])
        return table

    def labels(self, choices: Labels) -> Labels:
        """The label of each node, from its place among those that are left."""
        return (self.allowed.cumsum(axis=1) > choices[:, None]).argmax(axis=1).astype(np.int32)
