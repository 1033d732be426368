"""Sheet 3: chains that can be trusted.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def net_flows(matrix, weights):
    """Where does a kernel break detailed balance?

    `matrix` is (S, S), and matrix[x, y] is the chance of a step from x to y. `weights` is (S,), and P is proportional
    to it. Return the (S, S) array whose entry [x, y] is the flow from x to y minus the flow from y to x, where the flow
    from x to y is P(x)·matrix[x, y]. It is all zero exactly when detailed balance holds.

    Points: 1. Library calls allowed: none.

    >>> net_flows(np.array([[0.5, 0.5], [0.5, 0.5]]), np.array([3, 1])).tolist()
    [[0.0, 0.25], [-0.25, 0.0]]
    """
    raise NotImplementedError


def batch_means_time(draws, batches):
    """Estimate the autocorrelation time τ from the means of batches.

    The mean of b successive draws has a variance near τ·Var/b, once b is much more than τ. So cut `draws`, which is
    (n,), into `batches` runs of b = n // batches successive draws, dropping what is left over from the *start* of the
    chain. Return b times the variance of the batch means, over the variance of the draws that were kept. Both are
    sample variances, which divide by one less than the number of values.

    Points: 2. Library calls allowed: none.

    >>> float(batch_means_time(np.array([99, 0, 0, 2, 2]), batches=2))
    3.0
    """
    raise NotImplementedError


def graph_walk_step(state, neighbors, energies, temperature, rng):
    """One step of Metropolis-Hastings whose proposal is a random neighbor.

    The states are 0, ..., S − 1, and the target is P(x) ∝ exp(−energies[x]/T). Energies may be large, and +inf forbids
    a state; `state` itself is allowed. `neighbors[x]` lists the states next to x: y is in it exactly when x is in
    `neighbors[y]`, but the lists differ in length. Propose one of `neighbors[state]`, each with the same chance, accept
    it with the Metropolis-Hastings probability, and return the next state. `rng` is a NumPy Generator.

    Points: 3. Library calls allowed: none.

    >>> star = [[1, 2], [0], [0]]
    >>> int(graph_walk_step(1, star, np.array([0.0, 5.0, 0.0]), 1.0, np.random.default_rng(0)))
    0
    """
    raise NotImplementedError


def sample_from_the_past(update, n_states, rng):
    """One exact draw from the stationary law of a chain on the states 0, ..., n_states − 1.

    `update(state, u)` returns the next state, given one uniform number u in [0, 1). Use coupling from the past: start a
    chain from every state at time −t, give them all the same u at each time, and go further back until they all agree
    at time 0. Return the state on which they agree. The states have no order that `update` respects.

    Points: 4. Library calls allowed: none.

    >>> def climb(state, u):
    ...     return min(state + (u < 0.5), 3)
    >>> int(sample_from_the_past(climb, 4, np.random.default_rng(0)))
    3
    """
    raise NotImplementedError
