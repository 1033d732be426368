"""Exact answers by variable elimination."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.results import Result
from ..models.factor_graph import Factor, FactorGraph, Model, check_any_model, factors_of
from ..models.mrf import MRF
from .ordering import Step, best_plan
from .reduction import Reduction
from .reference.buckets import marginal

MAX_BYTES = 2**32


class Inference(Result):
    """log Z, each node's marginal padded with zeros to K labels, and the MAP labeling with its energy."""

    log_z: float
    marginals: Floats
    labels: Labels
    energy: float
    _problem: _Problem
    _joints: list[Floats] | None

    @cached_property
    def factor_marginals(self) -> tuple[Floats, ...]:
        """The joint law of each factor's variables, shaped as its table. An MRF's are its nodes, then its edges."""
        problem = self._problem
        # An edge of weight 0 took no part. The law of its two ends takes a pass that holds them together.
        joints = iter(problem.solve(every_edge=True)._joints or () if self._joints is None else self._joints)
        nodes = self.marginals.reshape(problem.model.n_nodes, -1)
        return tuple(
            nodes[variables[0], : len(table)]
            if len(variables) == 1
            else problem.reduction.grow(variables, table.shape, next(joints))
            for variables, table in factors_of(problem.model)
        )

    @cached_property
    def pair_marginals(self) -> Floats:
        """(M, K, K): P(x_i = a, x_j = b) for each row (i, j) of ``model.edges``."""
        model = self._problem.model
        checks.size("the pair marginals", len(model.edges) * model.n_labels**2)
        pairs = np.zeros((len(model.edges), model.n_labels, model.n_labels))
        if isinstance(model, MRF):
            return np.reshape(self.factor_marginals[model.n_nodes :], pairs.shape)
        row = {(i, j): e for e, (i, j) in enumerate(model.edges.tolist())}
        for (variables, _), joint in zip(model.factors, self.factor_marginals):
            for pair in itertools.combinations(sorted(variables), 2):
                rows, columns = model.cardinalities[list(pair)]
                pairs[row[pair], :rows, :columns] = marginal(joint, variables, pair)
        return pairs


def infer(
    model: Model,
    *,
    evidence: Mapping[Any, Any] | None = None,
    temperature: float = 1.0,
    max_bytes: int = MAX_BYTES,
    backend: Backend = "fast",
) -> Inference:
    """log Z, all marginals and the MAP, by variable elimination. The cost is exponential in the graph's width only.

    Parameters
    ----------
    model : MRF, GridMRF, FactorGraph or BayesNet
    evidence : dict, optional
        {node: label}, by number or by name. Z then sums over the states that agree with it, so for a `BayesNet` it
        is the probability of the evidence.
    max_bytes : int
        A model whose tables would take more, by default 4 GiB, is refused before they are allocated.

    Returns
    -------
    Inference
        ``.log_z .marginals .labels .energy``, and on request ``.pair_marginals`` and ``.factor_marginals``.
        A tie for the MAP goes to the lowest label, node by node against the order of elimination. For any model that
        `distribution` can list, that is the first optimum in lexicographic order.

    Examples
    --------
    >>> import mrfteach as mt
    >>> result = mt.exact.infer(mt.chain([[0, 1], [3, 0]], mt.potts(2)), evidence={0: 1})
    >>> result.labels.tolist(), result.marginals.round(3).tolist()
    ([1, 1], [[0.0, 1.0], [0.018, 0.982]])
    """
    return _Problem(check_any_model(model), evidence, temperature, max_bytes, backend).solve()


class _Problem:
    """The checked arguments of `infer`."""

    def __init__(self, model: Model, evidence: Any, temperature: float, max_bytes: int, backend: Backend) -> None:
        self.model, self.backend = model, backend
        self.temperature = checks.positive("temperature", temperature)
        self.max_bytes = checks.integer("max_bytes", max_bytes, 1, 2**50)
        self.reduction = Reduction(model.node_costs if evidence is None else model.clamped_costs(evidence))
        self.has_evidence = bool(evidence)
        if not self.reduction.sizes.all():
            raise self.no_state([int(self.reduction.sizes.argmin())])

    def no_state(self, nodes: Sequence[int]) -> ValueError:
        names = self.model.names if isinstance(self.model, FactorGraph) else ()
        place = " and ".join(f"node {names[i] if names else i}" for i in nodes) or "a constant factor"
        cause = "the evidence has probability 0" if self.has_evidence else "the model forbids every state"
        return ValueError(f"{cause}: no label is left at {place}")

    def plan(self, edges: Labels, input_entries: int) -> list[Step]:
        reduction = self.reduction
        inputs = 4 * input_entries  # as given, as reduced, in the kernel, and as marginals
        plan = best_plan(reduction.sizes[reduction.free].tolist(), reduction.edges(edges), self.max_bytes // 8 - inputs)
        if plan.work == math.inf or 8 * inputs > self.max_bytes:
            raise ValueError(
                f"exact inference would take at least {8 * (plan.memory + inputs):,} bytes, which is past the limit "
                f"of {self.max_bytes:,}: give more evidence or max_bytes, or use mt.trees for a tree, or else "
                "an approximation such as mt.labeling.belief_propagation"
            )
        return plan.steps

    def solve(self, every_edge: bool = False) -> Inference:
        model, reduction = self.model, self.reduction
        if isinstance(model, MRF):
            kept = np.flatnonzero((model.edge_weights != 0) | every_edge)
            steps = self.plan(model.edges[kept], len(kept) * model.n_labels**2)
            pairs = zip(kept.tolist(), model.edges[kept].tolist())
            joint = [Factor((i, j), model.edge_table(e)) for e, (i, j) in pairs]
            complete = len(kept) == len(model.edges)
        else:
            joint, complete = [factor for factor in model.factors if len(factor.variables) != 1], True
            steps = self.plan(model.edges, sum(table.size for _, table in joint))
        order = reduction.free[[node for node, _ in steps]]
        rank = {node: r for r, (node, _) in enumerate(steps)}
        separators = [tuple(sorted([rank[j] for j in separator])) for _, separator in steps]
        choices, free_energy, marginals, joints = self.eliminate(order.tolist(), separators, joint)
        labels = reduction.labels(choices).reshape(model.shape)
        log_z, marginals = 0 - free_energy / self.temperature, marginals.reshape(*model.shape, -1)
        return Inference(log_z, marginals, labels, model.energy(labels), self, joints if complete else None)

    def eliminate(
        self, order: list[int], separators: list[tuple[int, ...]], joint: list[Factor]
    ) -> tuple[Labels, float, Floats, list[Floats]]:
        """Run the kernel on the free nodes. The others, and the factors on them alone, only add constants."""
        reduction = self.reduction
        costs = reduction.costs[reduction.allowed]  # the nodes' own factors, end to end
        ends = [0, *reduction.sizes.cumsum().tolist()]
        own = [Factor((r,), costs[ends[i] : ends[i + 1]]) for r, i in enumerate(order)]
        smaller = reduction.shrink(joint, {i: r for r, i in enumerate(order)})
        constants = costs[np.repeat(reduction.sizes == 1, reduction.sizes)].tolist()
        for (variables, table), whole in zip(smaller, joint):
            if not variables:
                constants.append(float(table))
                if table == np.inf:
                    raise self.no_state(whole.variables)

        kernel = load_kernel("exact.buckets", self.backend)
        buckets = kernel.Buckets(own + [factor for factor in smaller if factor.variables], separators)
        if (lowest := buckets.eliminate(0)).sum() == np.inf:
            raise self.no_state([order[lowest.argmax()]])
        choices = np.zeros(self.model.n_nodes, np.int32)
        choices[order] = buckets.backtrack()
        free_energy = math.fsum(constants + buckets.eliminate(self.temperature).tolist())
        laws = iter(buckets.marginals(self.temperature))

        shares, marginals = np.ones(len(costs)), np.zeros(reduction.costs.shape)
        for i, law in zip(order, laws):
            shares[ends[i] : ends[i + 1]] = law
        marginals[reduction.allowed] = shares
        marginals /= marginals.sum(axis=1, keepdims=True)
        return choices, free_energy, marginals, [next(laws) if variables else np.ones(()) for variables, _ in smaller]
