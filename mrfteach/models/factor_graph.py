"""A Markov random field whose factors may join any number of nodes."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import checks
from .._runtime.checks import Floats, Labels
from .base import Field, derived
from .mrf import MRF

type Model = MRF | FactorGraph
type States = Mapping[str, Sequence[str] | int]


class Factor(NamedTuple):
    """A table with one axis for each of its variables, in their order."""

    variables: tuple[int, ...]
    table: Floats


class FactorGraph(Field):
    """E(x) = Σ_f table_f[x at the variables of f], and P(x) ∝ exp(−E(x)/T).

    Parameters
    ----------
    cardinalities : (N,) array
        The number of labels of each node.
    factors : iterable of (variables, energy table)
        A table's axes follow its variables as they are listed. +inf forbids. A factor listed twice counts twice.
    states : dict, optional
        {node's name: names of its labels}, in node order. Evidence may then be given by name.

    Examples
    --------
    >>> import mrfteach as mt
    >>> model = mt.FactorGraph([2, 3], [((1, 0), [[1, 2], [3, 4], [5, 6]]), ((0,), [0, 0.5])])
    >>> model.energy([1, 2])
    6.5
    """

    cardinalities: Labels
    factors: tuple[Factor, ...]
    states: Mapping[str, tuple[str, ...]] | None
    names: tuple[str, ...]  # empty if the nodes have only numbers
    n_nodes: int
    n_labels: int  # the most that a node has
    shape: tuple[int]  # of a labeling

    def __init__(
        self, cardinalities: ArrayLike, factors: Iterable[tuple[Any, ArrayLike]], *, states: States | None = None
    ) -> None:
        self._set_nodes(cardinalities, states)
        if not np.iterable(factors):
            raise ValueError(f"factors must be a list of (variables, table), not {factors!r}")
        self._set(factors=tuple(self._checked_factor(f"factor {f}", factor) for f, factor in enumerate(factors)))

    def _set_nodes(self, cardinalities: ArrayLike, states: States | None) -> None:
        sizes = checks.index_array("cardinalities", cardinalities, checks.MAX_ENTRIES)
        if sizes.ndim != 1 or sizes.size == 0:
            raise ValueError(f"cardinalities must list at least one number of labels, not have the shape {sizes.shape}")
        checks.refuse("cardinalities", sizes, sizes == 0, "at least 1")
        checks.size("one row of labels for each node", len(sizes) * int(sizes.max()))
        named = None if states is None else check_states(states)
        if named is not None and list(map(len, named.values())) != sizes.tolist():
            raise ValueError("states must name each node, and as many of its labels as cardinalities gives it")
        self._set(cardinalities=checks.read_only(sizes), states=named, names=tuple(named or ()))
        self._set(n_nodes=len(sizes), n_labels=int(sizes.max()), shape=sizes.shape)

    def _checked_factor(self, name: str, factor: Any) -> Factor:
        try:
            listed, table = factor
            variables = tuple(map(self.node_number, listed if np.iterable(listed) else [listed]))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be (variables, table): {error}") from None
        if len(set(variables)) < len(variables):
            raise ValueError(f"{name} lists a variable twice: {variables}")
        costs = checks.cost_array(f"the table of {name}", table)[0]
        if costs.shape != (shape := tuple(map(self.cardinalities.item, variables))):
            raise ValueError(f"{name} is on {variables}, so its table must have the shape {shape}, not {costs.shape}")
        return Factor(variables, costs)

    @derived
    def node_costs(self) -> Floats:
        """(N, K): the sum of the factors on each node alone, and +inf past the node's last label."""
        costs = np.where(np.arange(self.n_labels) < self.cardinalities[:, None], 0.0, np.inf)
        for variables, table in self.factors:
            if len(variables) == 1:
                costs[variables[0], : len(table)] += table
        return checks.read_only(costs)

    @derived
    def edges(self) -> NDArray[np.int32]:
        """(M, 2): each pair of nodes i < j that share a factor, once, in order."""
        pairs = {pair for variables, _ in self.factors for pair in itertools.combinations(sorted(variables), 2)}
        return checks.read_only(np.array(sorted(pairs), np.int32).reshape(-1, 2))

    @derived
    def _numbers(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def node_number(self, node: int | str) -> int:
        """The number of a node, given by that number or by its name."""
        if not (self.names and isinstance(node, str)):
            return checks.integer("node", node, 0, self.n_nodes - 1)
        if node not in self._numbers:
            raise ValueError(f"no variable is called {node!r}; the first ones are {', '.join(self.names[:12])}")
        return self._numbers[node]

    def neighbors(self, node: int | str) -> NDArray[np.int32]:
        """The numbers of the nodes that share a factor with this one, in order."""
        here = self.edges == self.node_number(node)
        return np.sort(self.edges[here[:, ::-1]])

    def _checked_labels(self, labels: ArrayLike) -> Labels:
        x = checks.index_array("labels", labels, self.n_labels)
        if x.shape[-1:] != self.shape:
            raise ValueError(f"labels must have the model's shape {self.shape}, or be a stack of such, not {x.shape}")
        checks.refuse("labels", x, x >= self.cardinalities, "less than its node's cardinality")
        return x

    def energy(self, labels: ArrayLike) -> Any:
        """E(x): a number for one labeling, an array for a stack of them."""
        x = self._checked_labels(labels)
        total = np.zeros(x.shape[:-1])
        for variables, table in self.factors:
            total += table[tuple(x[..., i] for i in variables)]
        return total if total.ndim else float(total)

    def _local_energies(self, labels: ArrayLike, node: int) -> Floats:
        x, energies = self._checked_labels(labels), np.zeros(self.cardinalities[node])
        if x.ndim != 1:
            raise ValueError(f"labels must have the model's shape {self.shape}, not {x.shape}")
        for variables, table in self.factors:
            if node in variables:
                energies += table[tuple(slice(None) if j == node else x[j] for j in variables)]
        return energies

    def _label_number(self, node: int, label: Any, what: str) -> int:
        if self.states and isinstance(label, str):
            options = self.states[self.names[node]]
            return options.index(checks.choice(what, label, options))
        return checks.integer(what, label, 0, self.cardinalities.item(node) - 1)

    def condition(self, evidence: Mapping[Any, int | str]) -> FactorGraph:
        """The same model with {node: label} clamped, by one more factor on each of those nodes."""
        clamps = [
            ((i,), np.where(np.arange(self.cardinalities[i]) == a, 0, np.inf))
            for i, a in self.check_evidence(evidence).items()
        ]
        return FactorGraph(self.cardinalities, [*self.factors, *clamps], states=self.states)

    def _arguments(self) -> dict[str, Any]:
        return {"cardinalities": self.cardinalities, "factors": self.factors, "states": self.states}

    def _summary(self) -> dict[str, Any]:
        return {"nodes": self.n_nodes, "labels": self.n_labels, "factors": len(self.factors)}


def check_states(states: Any) -> Mapping[str, tuple[str, ...]]:
    """{name: names of its states}, read-only. A count k stands for the names "0" to "k − 1"."""
    if not isinstance(states, Mapping) or not states:
        raise ValueError(f"states must be a dict {{variable: names of its states}} and not empty, not {states!r}")
    named = {}
    for name, given in states.items():
        if not np.iterable(given):
            given = map(str, range(checks.integer(f"the number of states of {name}", given, 1, 2**20)))
        named[name] = options = () if isinstance(given, str | set | frozenset) else tuple(given)
        if not options or not all(isinstance(word, str) for word in (name, *options)):
            raise ValueError(f"a variable needs a string for a name and a list of strings, not {name!r}: {given!r}")
        if len(set(options)) < len(options):
            raise ValueError(f"variable {name} lists the state {Counter(options).most_common(1)[0][0]} twice")
    return frozendict(named)


def check_any_model(model: Any) -> Model:
    """Refuse anything but a model."""
    if not isinstance(model, MRF | FactorGraph):
        raise ValueError(f"model must be an MRF, a GridMRF, a FactorGraph or a BayesNet, not {type(model).__name__}")
    return model


def cardinalities_of(model: Model) -> list[int]:
    """The number of labels of each node, forbidden ones included."""
    return model.cardinalities.tolist() if isinstance(model, FactorGraph) else [model.n_labels] * model.n_nodes


def factors_of(model: Model) -> Sequence[Factor]:
    """Any model's factors. Those of an MRF are its nodes, then its edges."""
    if isinstance(model, FactorGraph):
        return model.factors
    checks.size("one table for each edge", len(model.edges) * model.n_labels**2)
    nodes = [Factor((i,), costs) for i, costs in enumerate(model.node_costs)]
    return nodes + [Factor((i, j), model.edge_table(e)) for e, (i, j) in enumerate(model.edges.tolist())]
