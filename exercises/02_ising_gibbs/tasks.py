"""Sheet 2: the Ising model and Gibbs sampling.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.

Spins are −1 or +1, E(s) = −J·Σ_(i,j) s_i·s_j − Σ_i h_i·s_i with each bond once, and P(s) ∝ exp(−E(s)/T).
"""

import numpy as np  # noqa: F401

import mrfteach as mt  # noqa: F401


def field_from_data(observed, lost, spurious):
    """The field that stands for a noisy picture, when the noise treats the two colors differently.

    Each pixel is corrupted on its own: a true +1 is seen as −1 with probability `lost`, and a true −1 is seen as +1
    with probability `spurious`. Return the array h, shaped like `observed`, for which P(observed | s) is proportional
    to exp(Σ_i h_i·s_i) as a function of the true picture s.

    Points: 1. Library calls allowed: none.

    >>> field_from_data(np.array([[1, -1]]), lost=0.4, spurious=0.1).round(3).tolist()
    [[0.896, -0.405]]
    """
    raise NotImplementedError


def site_update(spins, row, column, coupling, field, temperature, rng):
    """One Gibbs update on an open square lattice: draw a new value for one spin, given all the others.

    `spins` and `field` are (H, W), and `coupling` is the number J. The lattice does not wrap round, so a site on its
    border has fewer than four neighbors. T may be very small. Return the new spin at (row, column), −1 or +1.

    Points: 2. Library calls allowed: none.

    >>> spins, field = np.array([[1, -1], [-1, 1]]), np.zeros((2, 2))
    >>> int(site_update(spins, 0, 0, coupling=1, field=field, temperature=0.001, rng=np.random.default_rng(0)))
    -1
    """
    raise NotImplementedError


def triangular_sweep(spins, coupling, temperature, rng):
    """One systematic Gibbs sweep on an open triangular lattice with no field.

    `spins` is (H, W). Site (r, c) is bonded to its four neighbors in the square lattice, and also to (r − 1, c − 1)
    and (r + 1, c + 1), wherever those exist. J may be negative. Update each site once, row by row and from left to
    right, and return the spins.

    Two colors are not enough for a checkerboard sweep here. Can you see why, and how many would do?

    Points: 3. Library calls allowed: none.

    >>> triangular_sweep(np.array([[-1, 1], [1, -1]]), 1, temperature=0.01, rng=np.random.default_rng(0)).tolist()
    [[1, 1], [1, 1]]
    """
    raise NotImplementedError


def log_z_by_sampling(coupling, field, temperature, rng):
    """The sampler never needs Z, but its samples can tell you what Z is.

    The lattice is open, `field` is (H, W), and `coupling` is (H, W, 2) as `mt.ising.sample` takes it. Write β = 1/T.
    Then d(log Z)/dβ = −⟨E⟩, and at β = 0 you know Z exactly. Return an estimate of log Z at `temperature`.

    The tests use up to 64 spins, couplings and fields of about 1, and T of 1.5 or more. They allow an error of 1.5%,
    for which 20,000 sweeps in all are plenty.

    Points: 4. Library calls allowed: `mt.ising.sample`.

    >>> estimate = log_z_by_sampling(np.zeros((5, 5, 2)), np.ones((5, 5)), 2.0, np.random.default_rng(0))
    >>> bool(abs(estimate / (25 * np.log(2 * np.cosh(1 / 2))) - 1) < 0.015)
    True
    """
    raise NotImplementedError
