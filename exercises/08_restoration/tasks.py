"""Sheet 8: priors that let a picture break.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def eliminate_line(d, stiffnesses, costs, temperature):
    """The penalty that is left when a line with several states is eliminated.

    In state s, a bond across the difference d has the energy E_s = ½·stiffnesses[s]·d² + costs[s]. For each entry of
    the 1-D array `d`, return −T·log Σ_s exp(−E_s/T); or, at T = 0, the least E_s. The temperature may be tiny.

    Points: 1. Library calls allowed: none.

    >>> eliminate_line(np.array([0.0, 1.0, 9.0]), np.array([2.0, 0.0]), np.array([0.0, 3.0]), 0).tolist()
    [0.0, 1.0, 3.0]
    """
    raise NotImplementedError


def count_vertices(lines):
    """The numbers of (endings, corners, junctions, crossings) that some lines make.

    `lines` is an (H, W, 2) array of booleans: [r, c, 0] lies between pixel (r, c) and the one to its right, and
    [r, c, 1] between it and the one below. Entries with no pixel on their other side are to be ignored. A vertex is a
    point where four pixels meet. It is an ending if one line touches it, a corner if two do at a right angle, a
    junction if three do, and a crossing if four do.

    Points: 2. Library calls allowed: none.

    >>> lines = np.zeros((3, 3, 2), bool)
    >>> lines[0, 0, 0] = lines[0, 1, 1] = True
    >>> [int(count) for count in count_vertices(lines)]
    [1, 1, 0, 0]
    """
    raise NotImplementedError


def reweighted_step(u, f, weight, scale):
    """One step of descent on E(u) = ½ Σ (u − f)² + Σ_i g(u[i+1] − u[i]), for g(d) = ½·weight·scale²·log(1 + d²/scale²).

    Replace each g by the spring ½·b_i·d² that has the same slope as g at the current difference u[i+1] − u[i]; where
    that difference is 0, take the limit. Return the signal that minimizes the energy with these springs, exactly.
    `u` and `f` are (n,), with n from 1 to 50.

    Points: 3. Library calls allowed: none.

    >>> reweighted_step(np.array([0.0, 1.0]), np.array([0.0, 3.0]), weight=2, scale=1).round(3).tolist()
    [1.0, 2.0]
    """
    raise NotImplementedError


def broken_lines(f, line_cost):
    """Where to cut a signal so that straight pieces fit it best.

    Each piece gets its own least-squares line a + b·i, and pays half the sum of its squared errors, so a piece of one
    or two samples pays nothing. Each cut costs `line_cost`. Return n − 1 booleans, True where there is a cut between
    samples i and i + 1, that make the total least. `f` is (n,), with n from 1 to 40: too many to try every setting.

    Points: 4. Library calls allowed: none.

    >>> np.flatnonzero(broken_lines(np.array([0.0, 1, 2, 9, 7, 5, 3]), line_cost=1)).tolist()
    [2]
    """
    raise NotImplementedError
