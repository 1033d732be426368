"""A directed model: each variable has a table of probabilities given its parents."""

import graphlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import checks
from .._runtime.checks import Floats
from .factor_graph import Factor, FactorGraph, States, check_states

ROUNDING = 0.002  # how far from 1 a row may sum: 0.333, 0.333, 0.333 passes, and 0.5, 0.49 does not


class BayesNet(FactorGraph):
    """P(x) = Π_i P(x_i | the parents of i). It is also a `FactorGraph`, with energies −log P and Z = 1.

    Parameters
    ----------
    states : dict
        {variable's name: names of its states, or their number}. Nodes and labels are numbered in this order.
    tables : dict
        {variable's name: (names of its parents, probabilities)}. The axes are the parents as listed, then the
        variable. Each row must sum to 1 within 0.002, and is rescaled to sum to 1.

    Attributes
    ----------
    names, parents, tables : tuples with one entry for each node; parents are given by number
    order : the nodes, each after its parents

    Examples
    --------
    >>> import mrfteach as mt
    >>> net = mt.BayesNet(
    ...     {"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     {"rain": ([], [0.8, 0.2]), "grass": (["rain"], [[0.75, 0.25], [0, 1]])},
    ... )
    >>> mt.exact.infer(net, evidence={"grass": "wet"}).marginals[0].round(3).tolist()
    [0.5, 0.5]
    """

    parents: tuple[tuple[int, ...], ...]
    tables: tuple[Floats, ...]
    order: tuple[int, ...]

    def __init__(self, states: States, tables: Mapping[str, tuple[Sequence[str], ArrayLike]]) -> None:
        self._set_nodes(list(map(len, check_states(states).values())), states)
        if not isinstance(tables, Mapping):
            raise ValueError(f"tables must be a dict {{variable: (parents, table)}}, not {type(tables).__name__}")
        for name in (*tables, *states):
            if name not in states or name not in tables:
                raise ValueError(f"variable {name!r} has no {'table' if name in states else 'states'}")
        families = [self._checked_family(name, tables[name]) for name in self.names]
        self._set(parents=tuple(variables[:-1] for variables, _ in families))
        self._set(tables=tuple(table for _, table in families), order=self._parents_first())
        with np.errstate(divide="ignore"):
            self._set(factors=tuple(Factor(nodes, checks.read_only(0 - np.log(table))) for nodes, table in families))

    def _checked_family(self, name: str, entry: Any) -> Factor:
        if not (isinstance(entry, Sequence) and len(entry) == 2 and np.iterable(entry[0])):
            raise ValueError(f"the entry of {name} in tables must be (a list of parents, probabilities), not {entry!r}")
        parents = [entry[0]] if isinstance(entry[0], str) else entry[0]
        variables, table = self._checked_factor(f"variable {name}", ([*parents, name], entry[1]))
        checks.refuse(f"the table of {name}", table, table < 0, "a probability")
        totals = table.sum(axis=-1)
        checks.refuse(f"the sum of a row of {name}", totals, np.abs(totals - 1) > ROUNDING, "1")
        if np.abs(totals - 1).max() > 1e-12:  # so that a copy of a network has the very same tables
            table = checks.read_only(table / totals[..., None])
        return Factor(variables, table)

    def _parents_first(self) -> tuple[int, ...]:
        try:
            return tuple(graphlib.TopologicalSorter(dict(enumerate(self.parents))).static_order())
        except graphlib.CycleError as error:
            raise ValueError(f"the arrows form a cycle: {' → '.join(self.names[i] for i in error.args[1])}") from None

    def _arguments(self) -> dict[str, Any]:
        parents = [[self.names[j] for j in numbers] for numbers in self.parents]
        return {"states": self.states, "tables": dict(zip(self.names, zip(parents, self.tables)))}

    def _summary(self) -> dict[str, Any]:
        return {"nodes": self.n_nodes, "arrows": sum(map(len, self.parents)), "names": self.names}
