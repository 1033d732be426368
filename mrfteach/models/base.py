"""What models share: they do not change, and they take evidence and give conditionals in one way."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.results import Summarized


class derived[T](cached_property[T]):
    """A cached property whose first value stays. Kernels point into it, so no other thread may replace it."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else instance.__dict__.setdefault(self.attrname, self.func(instance))


class Frozen(Summarized):
    """A subclass stores its fields with `_set`, and lists its constructor's arguments in `_arguments`."""

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def _set(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a model does not change; model.replace({name}=...) gives a new one")

    def replace(self, **changes: Any) -> Self:
        """A new model with some of the constructor's arguments changed."""
        arguments = self._arguments()
        for name in changes:
            checks.choice("what is replaced", name, arguments)
        return type(self)(**arguments | changes)

    __replace__ = replace

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments()), ()


class Field(Frozen):
    """A model whose nodes each take one of a few labels."""

    @property
    def node_costs(self) -> Floats:
        """(N, K): the cost of each label of each node on its own."""
        raise NotImplementedError

    def node_number(self, node: Any) -> int:
        """The number of a node, however it is given."""
        raise NotImplementedError

    def _label_number(self, node: int, label: Any, what: str) -> int:
        raise NotImplementedError

    def _local_energies(self, labels: ArrayLike, node: int) -> Floats:
        """For each label of one node, the terms of the energy that involve it."""
        raise NotImplementedError

    def conditional(self, labels: ArrayLike, node: Any, *, temperature: float = 1.0) -> Floats:
        """P(x_node = a | the other labels) for each a. It depends on the node's neighbors alone."""
        energies = self._local_energies(labels, self.node_number(node))
        if energies.min() == np.inf:
            raise ValueError(f"the labels of its neighbors forbid every label of node {node}")
        weights = np.exp((energies.min() - energies) / checks.positive("temperature", temperature))
        return weights / weights.sum()

    def check_evidence(self, evidence: Mapping[Any, Any]) -> dict[int, int]:
        """{node: label} in numbers, however they are given."""
        if not isinstance(evidence, Mapping):
            raise ValueError(f"evidence must be a dict {{node: label}}, not {type(evidence).__name__}")
        observed: dict[int, int] = {}
        for node, label in evidence.items():
            i = self.node_number(node)
            a = self._label_number(i, label, f"the label of node {node}")
            if self.node_costs[i, a] == np.inf or observed.setdefault(i, a) != a:
                raise ValueError(f"the evidence has probability 0: label {label} is forbidden at node {node}")
        return observed

    def clamped_costs(self, evidence: Mapping[Any, Any]) -> Floats:
        """A copy of `node_costs` in which each observed node has all its other labels forbidden."""
        costs = self.node_costs.copy()
        for i, a in self.check_evidence(evidence).items():
            costs[i, :a] = costs[i, a + 1 :] = np.inf
        return costs
