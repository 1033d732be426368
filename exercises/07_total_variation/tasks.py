"""Sheet 7: total variation and its dual.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def periodic_divergence(right, down):
    """The divergence of a field on a lattice that wraps round.

    There the gradient of an (H, W) picture u has the parts u[r, (c + 1) % W] − u[r, c] and u[(r + 1) % H, c] − u[r, c].
    The field p has the (H, W) parts `right` and `down`. Return the (H, W) array div p for which
    Σ p·∇u = −Σ u·div p, whatever u is.

    Points: 1. Library calls allowed: none.

    >>> periodic_divergence(np.array([[0.0, 0.0, 1.0]]), np.zeros((1, 3))).tolist()
    [[-1.0, 0.0, 1.0]]
    """
    raise NotImplementedError


def duality_gap(u, p, f, weights):
    """How far from the minimum a signal u can be, when each edge has its own weight.

    E(u) = ½ Σ (u − f)² + Σ_i weights[i]·|u[i+1] − u[i]|. `u` and `f` are (n,); `p` and `weights` are (n − 1,).
    The dual value D(p) is the least ½ Σ (v − f)² + Σ_i p[i]·(v[i+1] − v[i]) over all signals v. It is a lower bound
    on E only if |p[i]| ≤ weights[i], so first move each p[i] to the nearest value for which that holds.
    Return E(u) − D(p).

    Points: 2. Library calls allowed: none.

    >>> f = np.array([0.0, 4.0])
    >>> float(duality_gap(f, np.array([7.0]), f, np.array([1.0])))
    1.0
    """
    raise NotImplementedError


def color_dual_step(p, f, weight, step):
    """One step of projected gradient ascent on the dual of a color TV whose channels share their edges.

    `f` is a signal of n colors, (n, C), and E(u) = ½ Σ (u − f)² + weight·Σ_i ‖u[i+1] − u[i]‖, with the Euclidean norm
    over the channels. `p` is (n − 1, C), and D(p) is the least ½ Σ (v − f)² + Σ_i p[i]·(v[i+1] − v[i]) over all v.
    Add `step` times the gradient of D to p, then move to the nearest field with ‖p[i]‖ ≤ weight for every i. Return it.

    Points: 3. Library calls allowed: none.

    >>> color_dual_step(np.zeros((1, 2)), np.array([[0.0, 0.0], [30.0, 40.0]]), weight=1, step=0.25).round(3).tolist()
    [[0.6, 0.8]]
    """
    raise NotImplementedError


def denoise_with_edge_weights(f, weights):
    """The signal u that minimizes ½ Σ (u − f)² + Σ_i weights[i]·|u[i+1] − u[i]|, each value to within 0.001.

    `f` is (n,), with n from 1 to 30 and values within ±100. `weights` is (n − 1,), and some may be 0. Use any method.
    If yours is iterative: a duality gap of g proves that ½ Σ (u − the answer)² ≤ g.

    Points: 4. Library calls allowed: none.

    >>> denoise_with_edge_weights(np.array([1.0, 3.0, 9.0]), np.array([5.0, 2.0])).round(2).tolist()
    [3.0, 3.0, 7.0]
    """
    raise NotImplementedError
