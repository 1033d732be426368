"""Sheet 10: messages.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def message_to_first(costs, table, temperature):
    """The message along an edge from its second node to its first, as energies.

    `table` is (K, L), and table[a, b] is the edge's cost when the first node has label a and the second has label b.
    `costs` is (L,): all that the second node knows of its own labels. Return the (K,) array

        m(a) = −T·log Σ_b exp(−[table[a, b] + costs[b]] / T),

    with no constant added or taken off. The numbers are finite, but may be in the thousands.

    Points: 1. Library calls allowed: none.

    >>> message_to_first(np.array([0.0, 0.0]), np.array([[0.0, 0.0], [3000.0, 5000.0]]), 1.0).round(3).tolist()
    [-0.693, 3000.0]
    """
    raise NotImplementedError


def sample_bridge(transition, start, end, steps, rng):
    """One exact sample of a Markov chain's path, given where it starts and where it is `steps` steps later.

    transition[a, b] is the chance of a step from a to b; rows sum to 1, and some entries may be 0. Return the
    steps + 1 states, the first being `start` and the last `end`. That end is possible, but may be far too unlikely to
    wait for. `steps` is from 1 to 50, and `rng` is a NumPy Generator.

    Points: 2. Library calls allowed: none.

    >>> onward = np.array([[0.9, 0.1, 0.0], [0.0, 0.9, 0.1], [0.0, 0.0, 1.0]])
    >>> [int(state) for state in sample_bridge(onward, 0, 2, 2, np.random.default_rng(0))]
    [0, 1, 2]
    """
    raise NotImplementedError


def best_with_few_changes(unary, changes):
    """The cheapest labeling of a chain whose label changes at most `changes` times from one node to the next.

    `unary` is (N, K), and a labeling x costs Σ_i unary[i, x_i]; a change costs nothing in itself. Return the N labels.
    If several labelings tie, any will do. N may be in the hundreds. No price for a change gives this answer in every
    case, so let each message carry more than a label.

    Points: 3. Library calls allowed: none.

    >>> unary = np.array([[0, 3], [1, 0], [0, 2], [4, 0]])
    >>> [int(label) for label in best_with_few_changes(unary, 1)]
    [0, 0, 0, 1]
    """
    raise NotImplementedError


def ring_marginals(unary, table):
    """The exact marginals of a model on one cycle, at T = 1.

    `unary` is (N, K), with N ≥ 3. The energy is Σ_i unary[i, x_i] + Σ_i table[x_i, x_(i+1)], where node N is node 0.
    Return the (N, K) array of P(x_i = a). N may be in the hundreds, so Z itself need not fit in a float.

    If the label of one node were known, the rest would be a chain.

    Points: 4. Library calls allowed: `mt.trees.sum_product`, `result.marginals`.

    >>> unary, table = np.log([[1, 3], [1, 1], [1, 1]]), np.log([[1, 2], [2, 1]])
    >>> (28 * ring_marginals(unary, table)).round(3).tolist()
    [[21.0, 7.0], [17.0, 11.0], [17.0, 11.0]]
    """
    raise NotImplementedError
