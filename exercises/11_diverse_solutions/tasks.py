"""Sheet 11: when one answer is not enough.

Replace each `raise NotImplementedError` with your answer. In this folder, `pytest` checks your work, and
`mrfteach grade .` gives your points. NumPy and SciPy are always allowed, and so is building a model or reading its
data; each task says what else it may call from mrfteach.
"""

import numpy as np  # noqa: F401


def runner_up(max_marginals):
    """The energy of the second best labeling, from max-marginals alone.

    `max_marginals` is (N, K), with K ≥ 2: entry [i, a] is the lowest energy of any labeling in which node i has label
    a, or +inf if there is none. If two labelings tie for best, the second best energy equals the best.

    Points: 1. Library calls allowed: none.

    >>> float(runner_up(np.array([[1.0, 4.0, 3.0], [2.5, 1.0, 9.0]])))
    2.5
    """
    raise NotImplementedError


def cone_transform(costs, slope, cap):
    """The message through a spring that is linear, and breaks: m[q] = min_p costs[p] + min(slope·|q − p|, cap).

    `costs` is (n,) and may hold +inf; `slope` and `cap` are positive. Return m, of shape (n,). Your time must be
    linear in n, which may be 200,000. Ask what m[q] can learn from m[q − 1], and what from m[q + 1].

    Points: 2. Library calls allowed: none.

    >>> np.asarray(cone_transform(np.array([9.0, 0.0, 9.0, 9.0, 9.0, 2.0]), slope=1.0, cap=2.5)).tolist()
    [1.0, 0.0, 1.0, 2.0, 2.5, 2.0]
    """
    raise NotImplementedError


def angle_mode(angles, start, bandwidth):
    """Mean shift for the angle of a limb, in degrees, where 359 and 1 are 2 apart.

    Measure each of `angles` from the current angle the short way round. Move by the mean of those differences that
    are at most `bandwidth` in size, and repeat until the move is below 1e-9. Return where it ends, from 0 to 360.
    The bandwidth is below 90, and the window at `start` is not empty.

    Points: 3. Library calls allowed: none.

    >>> round(float(angle_mode(np.array([340.0, 350.0, 10.0, 16.0, 180.0]), start=25.0, bandwidth=40.0)), 6)
    359.0
    """
    raise NotImplementedError


def best_apart(unary, pairwise, labels, distance):
    """The best labeling of a chain among those that differ from `labels` at `distance` nodes or more.

    The energy is Σ_i unary[i, x_i] + Σ_i pairwise[x_i, x_(i+1)], with `unary` (N, K), K ≥ 2, and `pairwise` (K, K),
    finite and not symmetric. `distance` is from 0 to N. Return any such labeling of lowest energy, of shape (N,).
    N may be 40, so the labelings cannot be listed, and a penalty on agreeing does not always find the answer.
    Let the messages carry a count.

    Points: 4. Library calls allowed: none.

    >>> unary = np.array([[0, 3.0], [0, 0.5], [0, 1.0]])
    >>> np.asarray(best_apart(unary, 1 - np.eye(2), np.array([0, 0, 0]), distance=2)).tolist()
    [0, 1, 1]
    """
    raise NotImplementedError
