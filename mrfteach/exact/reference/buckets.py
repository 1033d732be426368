"""Variable elimination. Nodes are numbered in the order in which they go, and every table holds energies.

A factor waits in the bucket of its first node. Eliminating node i turns its bucket into one new factor, a message,
on the later nodes that the bucket touches: the separator of i.
"""

from collections.abc import Sequence

import numpy as np

from ..._core.reference.draws import boltzmann
from ..._core.reference.messages import soft_min
from ..._runtime.checks import Floats
from ...models.factor_graph import Factor


def combine(factors: Sequence[Factor], nodes: Sequence[int]) -> Floats:
    """Σ_f E_f, as one table with an axis for each of `nodes`."""
    total = np.zeros((1,) * len(nodes))
    for variables, table in factors:
        in_order = table.transpose([variables.index(i) for i in nodes if i in variables])
        total = total + in_order[tuple([slice(None) if i in variables else np.newaxis for i in nodes])]
    return total


def marginal(joint: Floats, nodes: Sequence[int], kept: Sequence[int]) -> Floats:
    """Sum a table on `nodes` over all but the `kept` ones."""
    return np.einsum(joint, range(len(nodes)), [nodes.index(i) for i in kept])


class Buckets:
    """Call `eliminate`, and then `backtrack` if the temperature was 0 or `marginals` if it was not."""

    def __init__(self, factors: Sequence[Factor], separators: Sequence[tuple[int, ...]]) -> None:
        self.factors, self.separators = factors, separators

    def eliminate(self, temperature: float) -> Floats:
        """The first pass. It returns the constant taken out of each bucket; they add up to −T·log Z.

        An infinite constant says that the bucket forbids everything, and ends the pass.
        """
        self.buckets: list[list[Factor]] = [[] for _ in self.separators]
        self.constants = np.zeros(len(self.separators))
        for variables, table in self.factors:
            self._put(variables, table, min(variables))
        for i, separator in enumerate(self.separators):
            if self.constants[i] == np.inf:
                break
            self._put(separator, soft_min(combine(self.buckets[i], (i, *separator)), temperature), i)
        return self.constants

    def _put(self, variables: tuple[int, ...], table: Floats, owner: int) -> None:
        """Store a factor less its lowest entry, so that a large constant cannot swamp small differences."""
        self.constants[owner] += table.min()
        if variables:
            self.buckets[min(variables)].append(Factor(variables, table - np.nan_to_num(table.min())))

    def backtrack(self) -> list[int]:
        """The MAP: from the last node to the first, take the best label given those already taken."""
        x = [0] * len(self.separators)
        for i in reversed(range(len(x))):
            rows = [table[tuple(slice(None) if j == i else x[j] for j in nodes)] for nodes, table in self.buckets[i]]
            x[i] = int(np.argmin(sum(rows)))
        return x

    def marginals(self, temperature: float) -> list[Floats]:
        """The second pass gives each factor's marginal: P(x_i, separator) = P(x_i | separator)·P(separator)."""
        known: dict[tuple[int, ...], Floats] = {(): np.ones(())}
        for i, separator in reversed(list(enumerate(self.separators))):
            bucket = self.buckets.pop()
            energies = combine(bucket, (i, *separator))
            energies = np.where(known[separator] > 0, energies, 0)  # nothing is conditioned on the impossible
            joint = boltzmann(energies.T, temperature).T * known[separator]
            for variables, _ in bucket:
                known[variables] = marginal(joint, (i, *separator), variables)
        return [known[variables] for variables, _ in self.factors]
