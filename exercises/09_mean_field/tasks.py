"""Sheet 9: mean field.

The first three tasks are about N spins s_i = ±1 with the energy E(s) = −Σ_(i<j) J_ij·s_i·s_j − Σ_i h_i·s_i.
`coupling` is J, a symmetric (N, N) array with a zero diagonal, and `field` is h, of shape (N,). A product of marginals
is given by the spins' means m, of shape (N,): spin i is +1 with probability (1 + m_i)/2.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def spin_free_energy(m, coupling, field, temperature):
    """F = ⟨E⟩ − T·H, with natural logarithms. A mean may be exactly +1 or −1.

    Points: 1. Library calls allowed: none.

    >>> round(float(spin_free_energy(np.array([1.0, 0.0]), np.array([[0, 3], [3, 0]]), np.array([2, 0]), 1.0)), 3)
    -2.693
    """
    raise NotImplementedError


def spin_sweep(m, coupling, field, temperature):
    """One sweep of coordinate updates: for i = 0, 1, ..., N − 1, set m_i to what minimizes F given the other means.

    Return the new means. It may be very cold.

    Points: 2. Library calls allowed: none.

    >>> np.round(spin_sweep(np.array([0.0, 1.0]), np.array([[0, 1], [1, 0]]), np.zeros(2), 2.0), 3).tolist()
    [0.462, 0.227]
    """
    raise NotImplementedError


def spin_cccp_step(m, coupling, field, temperature):
    """One CCCP step for all spins at once, with one shift c for all. Return the new means.

    Each marginal moves to q′(s) ∝ exp([c·log q(s) − mean field(s)] / (T + c)); write that in terms of m, which is
    strictly between −1 and 1. Let μ be the largest eigenvalue of the Hessian of ⟨E⟩ with respect to m. Use the least
    shift that is sure to descend, c = max(0, (μ − T)/2).

    Points: 3. Library calls allowed: none.

    >>> np.round(spin_cccp_step(np.array([0.5, 0.5]), np.array([[0, -3], [-3, 0]]), np.zeros(2), 1.0), 3).tolist()
    [-0.443, -0.443]
    """
    raise NotImplementedError


def block_bound(model, blocks, temperature):
    """A tighter lower bound on log Z, from a q that keeps the dependence inside blocks of nodes.

    `model` is an `mt.MRF` with finite costs. `blocks` is a list of lists that holds each node once; a block has at most
    four nodes. Now q(x) = Π_B q_B(x_B), where q_B is any distribution over the joint labels of block B. Minimize F over
    such q, and return −F/T to within 1e-6. It will be hot enough that F has just one minimum, which 20 sweeps of
    updates, one block at a time, will find.

    `model.node_costs[i]` is U_i. Edge e joins the nodes `model.edges[e]` = (i, j), and costs
    `model.edge_table(e)[label of i, label of j]`.

    Points: 4. Library calls allowed: none.

    >>> import mrfteach as mt
    >>> model = mt.chain([[0, 0], [0, 0]], mt.potts(2))
    >>> [round(float(block_bound(model, blocks, 1.0)), 3) for blocks in ([[0], [1]], [[0, 1]])]
    [0.886, 1.006]
    """
    raise NotImplementedError
