"""Sheet 4: kernels and their spectra.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def symmetrize(flows):
    """The symmetric form of a reversible chain that is given by its flows.

    `flows` is a symmetric (S, S) array, proportional to P(x)·K(x, y), with the steps from x to x on its diagonal. No
    row is all zero. Work out P and K from it, and return Q(x, y) = √P(x)·K(x, y)/√P(y) as an (S, S) array.

    Points: 1. Library calls allowed: none.

    >>> symmetrize(np.array([[3, 1], [1, 0]])).tolist()
    [[0.75, 0.5], [0.5, 0.0]]
    """
    raise NotImplementedError


def swap_kernel(model, temperature):
    """The transition matrix of a chain that exchanges labels, and so never changes how many nodes have each.

    One step picks a row (i, j) of `model.edges`, each with the same chance, and proposes to exchange the labels of
    nodes i and j. It accepts with the chance min(1, exp(−ΔE/T)). `model` is a small `mt.MRF` that forbids nothing.
    Return the (S, S) matrix whose rows sum to 1, with the states in the order of `mt.exact.distribution`.

    Points: 2. Library calls allowed: `model.energy`, `mt.exact.distribution`.

    >>> import mrfteach as mt
    >>> swap_kernel(mt.chain([[0, np.log(4)], [0, 0]], mt.potts(2)), temperature=1).round(2).tolist()
    [[1.0, 0.0, 0.0, 0.0], [0.0, 0.75, 0.25, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]]
    """
    raise NotImplementedError


def steps_needed(matrix, law, start, epsilon):
    """How many steps are sure to bring a chain from one given state to within `epsilon` of its law?

    `matrix` is irreducible, aperiodic, and in detailed balance with `law`. After t steps from the state x = `start`,
    the total variation distance is at most ½·√((1 − P(x))/P(x))·|λ₂|ᵗ, where λ₂ is the eigenvalue that is second
    largest *in size*. Return the smallest whole t ≥ 0 at which this bound is at most `epsilon`. It may be in the
    billions.

    Points: 3. Library calls allowed: none.

    >>> int(steps_needed(np.array([[0.9, 0.1], [0.4, 0.6]]), np.array([0.8, 0.2]), start=1, epsilon=0.1))
    4
    """
    raise NotImplementedError


def bottleneck(matrix, law):
    """Find a set of states that the chain seldom leaves, without trying all 2^S sets.

    `matrix` is irreducible, has no negative eigenvalue, and is in detailed balance with `law`. Sort the states by the
    slow mode, the function f with K·f = λ₂·f. Each of the S − 1 places to cut that order splits the states in two.
    The conductance of a split is the flow from one side to the other, over the probability of the *less* probable side.
    Return the less probable side of the split with the lowest conductance, as an (S,) array of booleans.

    Points: 4. Library calls allowed: none.

    >>> flows = np.array([[30, 0, 9], [0, 20, 1], [9, 1, 30]]) / 100
    >>> bottleneck(flows / flows.sum(axis=1, keepdims=True), flows.sum(axis=1)).tolist()
    [False, True, False]
    """
    raise NotImplementedError
