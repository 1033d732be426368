"""Sheet 12: sampling with an optimizer.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def gumbel_max(costs, temperature, rng):
    """One independent label for each row of `costs`, by adding noise and taking a minimum.

    `costs` is (n, K). Row i must give label a with probability ∝ exp(−costs[i, a]/T). Costs may be in the thousands,
    where exp fails, and +inf forbids a label. Use `rng`, a NumPy Generator, for all randomness. Return n integers.

    Points: 1. Library calls allowed: none.

    >>> costs = np.array([[5000, np.inf], [9000, 8000]])
    >>> [int(a) for a in gumbel_max(costs, 2.0, np.random.default_rng(0))]
    [0, 1]
    """
    raise NotImplementedError


def winning_interval(features, y, w, direction):
    """Where a line through the space of weights crosses the cone C_y.

    `features` is (states, D), and state y has the score w·features[y]; the highest score wins. Return (low, high) such
    that y is a winner for the weights w + t·direction exactly when low ≤ t ≤ high. Either end may be infinite. Return
    None if there is no such t. The features and `direction` are whole numbers, so a boundary of the cone can be exactly
    parallel to the line.

    Points: 2. Library calls allowed: none.

    >>> features = np.array([[-2, 1], [0, -1], [2, 1]])
    >>> [float(t) for t in winning_interval(features, 1, np.array([0.5, -1]), np.array([1, 0]))]
    [-1.5, 0.5]
    """
    raise NotImplementedError


def log_z_bound(model, uniforms, temperature):
    """Estimate the upper bound on log Z that unary noise gives, and the standard error of the estimate.

    `model` is a submodular `mt.MRF` with two labels, and too many nodes to list its states. `uniforms` is (n, N, 2),
    with n ≥ 2. Turn each into Gumbel noise γ of mean zero, by the function that rises with u. Sample s then has the
    value max_x [−E(x)/T + Σ_i γ[s, i, x_i]]. Return the mean of the n values and its standard error, taking their
    variance with n − 1. `model.replace(unary=...)` is the same model with other unary costs.

    Points: 3. Library calls allowed: `mt.labeling.graph_cut`.

    >>> import mrfteach as mt
    >>> uniforms = np.array([[[0.5, 0.1]], [[0.2, 0.9]]])
    >>> np.round(log_z_bound(mt.MRF([[0, 1]], [], mt.potts(2)), uniforms, 2.0), 3).tolist()
    [0.481, 0.692]
    """
    raise NotImplementedError


def clamped_bound(model, nodes, noise):
    """A tighter bound on log Z, at T = 1: sum over the labels of a few nodes exactly, and perturb only the rest.

    `model` is as above, `nodes` lists a few different nodes, or none, and `noise` is (n, N, 2) Gumbel noise γ of mean
    zero. Z is the sum, over each way c to label `nodes`, of the partition function Z_c of the labelings that agree
    with c. Estimate the bound on each log Z_c as in the last task, always with the same n samples of noise, and with no
    noise on `nodes`. Return the bound on log Z that follows. Energies may be in the thousands.

    `model.condition({node: label})` is the same model with those nodes clamped: their other labels cost +inf.

    Points: 4. Library calls allowed: `mt.labeling.graph_cut`, `model.condition`.

    >>> import mrfteach as mt
    >>> model = mt.chain(np.zeros((2, 2)), mt.potts(2))
    >>> round(float(clamped_bound(model, [0, 1], np.ones((3, 2, 2)))), 3)  # exact: log(2 + 2/e)
    1.006
    """
    raise NotImplementedError
