"""The order of elimination, which decides how large the tables get."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csgraph, csr_array

from .._runtime.checks import Labels

type Step = tuple[int, set[int]]  # a node, and its neighbors at the time it goes

MAX_STATES = 2**22  # that can be listed
CHEAP = 4096  # entries a node: eliminating takes less time than looking for a better order would
PATCH = 2048  # nodes
HUGE = 2**19  # nodes: ordering them all takes seconds, so first see whether a part is already hopeless
CROWDED = 64  # neighbors: min-fill takes minutes to give up on a graph with many such nodes
COPIES = 4  # of the largest table that may exist at once


class Plan(NamedTuple):
    """Each node with its separator; the entries that a pass visits; and the most that are held at once."""

    steps: list[Step]
    work: float
    memory: int


def neighbor_sets(n: int, edges: Labels) -> list[set[int]]:
    """The graph as one set for each node."""
    neighbors: list[set[int]] = [set() for _ in range(n)]
    for i, j in edges.tolist():
        neighbors[i].add(j)
        neighbors[j].add(i)
    return neighbors


def in_order(order: Iterable[int], edges: Labels) -> Iterator[Step]:
    """Eliminate in a given order. A node's neighbors pass to whichever of them goes first."""
    nodes = np.asarray(order)
    rank = np.argsort(nodes)
    early = np.minimum(rank[edges[:, 0]], rank[edges[:, 1]])
    late = (rank[edges[:, 0]] + rank[edges[:, 1]] - early)[np.argsort(early, kind="stable")]
    later_neighbors = iter(memoryview(nodes[late]))  # read as far as needed: most hopeless orders fail early
    inherited: dict[int, set[int]] = {}
    rank_of = rank.tolist().__getitem__
    for node, count in zip(nodes.tolist(), np.bincount(early, minlength=len(nodes)).tolist()):
        separator = inherited.pop(node, set())
        separator.update(itertools.islice(later_neighbors, count))
        separator.discard(node)
        yield node, separator
        if separator:
            inherited.setdefault(min(separator, key=rank_of), set()).update(separator)


def min_fill(n: int, edges: Labels) -> Iterator[Step]:
    """Always eliminate the node that adds the fewest edges: the one with the fewest pairs of neighbors not joined."""
    neighbors = neighbor_sets(n, edges)
    fill = [sum(len(near) - 1 - len(near & neighbors[j]) for j in near) // 2 for near in neighbors]
    queue = sorted((fill[i], len(neighbors[i]), -i) for i in range(n))
    while queue:
        count, degree, node = heapq.heappop(queue)
        separator = neighbors[node := -node]
        if (count, degree) != (fill[node], len(separator)):
            continue  # out of date
        yield node, separator
        changed = set(separator)
        for i, j in itertools.combinations(separator, 2) if count else ():
            if j not in neighbors[i]:
                changed |= _join(i, j, neighbors, fill)
        for i in separator:
            fill[i] -= len(neighbors[i]) - degree
            neighbors[i].remove(node)
        fill[node] = -1
        for i in changed - {node}:
            heapq.heappush(queue, (fill[i], len(neighbors[i]), -i))


def _join(i: int, j: int, neighbors: list[set[int]], fill: list[int]) -> set[int]:
    common = neighbors[i] & neighbors[j]
    for node in common:
        fill[node] -= 1
    for end, other in (i, j), (j, i):
        fill[end] += len(neighbors[end]) - len(common)
        neighbors[end].add(other)
    return common


def reverse_cuthill_mckee(n: int, edges: Labels) -> Labels:
    """A breadth-first order, backward. It sweeps a lattice with a short front, where min-fill leaves long ones."""
    graph = csr_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(n, n))
    return csgraph.reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True)


def measure(steps: Iterable[Step], sizes: list[int], max_memory: int, max_work: float = math.inf) -> Plan:
    """Follow an order. If it passes a limit it is given up there, and its work counts as infinite."""
    taken, work, messages, largest, memory = [], 0, 0, 0, 0
    for step in steps:
        message = math.prod(map(sizes.__getitem__, step[1]))
        table = message * sizes[step[0]]
        work, messages, largest = work + table, messages + message, max(largest, table)
        memory = messages + max(messages, COPIES * largest)  # the second pass may need a marginal for each message
        if memory > max_memory or work > max_work:
            return Plan([], math.inf, memory)
        taken.append(step)
    return Plan(taken, work, memory)


def best_plan(sizes: list[int], edges: Labels, max_memory: int) -> Plan:
    """From the last node to the first if that is cheap, or else the cheaper of min-fill and reverse Cuthill-McKee.

    The first breaks ties as a list of the states would, so it is taken for every model whose states can be listed.
    """
    n = len(sizes)
    if n > HUGE:
        part = best_plan(sizes[: n // 16], edges[np.maximum(edges[:, 0], edges[:, 1]) < n // 16], max_memory)
        if part.work == math.inf:
            return part
    listable = math.prod(sizes[:64]) <= MAX_STATES  # each has two labels or more
    plain = measure(in_order(np.arange(n)[::-1], edges), sizes, max_memory, math.inf if listable else CHEAP * n)
    if plain.work < math.inf:
        return plain
    if (entries := 2 ** min(_least_width(n, edges), 64)) > max_memory:
        return Plan([], math.inf, entries)
    greedy = measure(min_fill(n, edges), sizes, max_memory) if n <= PATCH else None
    if greedy and greedy.work <= CHEAP * n:
        return greedy
    order = reverse_cuthill_mckee(n, edges)
    sweep = measure(in_order(order, edges), sizes, max_memory)
    return min(sweep, greedy or _min_fill_by_patches(order[::-1], sizes, edges, max_memory), key=lambda plan: plan[1:])


def _least_width(n: int, edges: Labels) -> int:
    """In any order some separator is this large: each edge within a set of nodes is in the separator of one end."""
    crowded = np.bincount(edges.ravel(), minlength=n) > CROWDED
    inside = np.sort(edges[crowded[edges[:, 0]] & crowded[edges[:, 1]]]).astype(np.int64)
    distinct = np.count_nonzero(np.diff(np.sort(inside[:, 0] * n + inside[:, 1]), prepend=-1))
    return int(distinct) // max(1, int(crowded.sum()))


def _min_fill_by_patches(outward: Labels, sizes: list[int], edges: Labels, max_memory: int) -> Plan:
    """Min-fill finds out late that a large model is hopeless. So try it first on ever larger parts round one node."""
    rank, count = np.argsort(outward).astype(np.int32), PATCH
    while count < len(sizes):
        inside = rank[edges[(rank < count)[edges].all(axis=1)]]
        part = measure(min_fill(count, inside), [sizes[i] for i in outward[:count]], max_memory)
        if part.work == math.inf:
            return part
        count *= 4
    return measure(min_fill(len(sizes), edges), sizes, max_memory)
