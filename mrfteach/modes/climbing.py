"""Mean shift on samples, and the climb that it shares with the closed form."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.spatial import KDTree

from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Callback, Run, Watch
from .._runtime.interrupts import interruptible
from .._runtime.results import Result

COORDINATES_AT_ONCE = 2**26  # that are compared, at the worst


class Modes(Result):
    """The modes, heaviest first, and their weights.

    `labels` gives each sample's nearest mode, where there are samples. `history` has the place of every start
    after each `keep_every` steps.
    """

    modes: Floats
    weights: Floats
    labels: Labels | None
    converged: bool
    history: Floats | None


class Climb(NamedTuple):
    """Distinct modes, one a row, by falling mass of their windows."""

    modes: Floats
    masses: Floats
    run: Run


def climb(
    shifts: Callable[[Floats], tuple[Floats, Floats]],
    starts: Floats,
    bandwidth: float,
    max_iter: int,
    tol: float,
    watch: Watch,
    empty: float = 0.0,
) -> Climb:
    """Move each start until its move is at most tol·bandwidth. `empty` is the mass of a window with nothing in it."""
    max_iter, tol = checks.integer("max_iter", max_iter, 1), checks.number("tol", tol, 0)
    points, masses, moving = starts.reshape(len(starts), -1).copy(), np.zeros(len(starts)), np.arange(len(starts))

    def advance(_: int, count: int) -> int | None:
        nonlocal moving
        for step in range(count):
            moves, masses[moving] = shifts(points[moving])
            points[moving] += moves
            moving = moving[np.einsum("ij,ij->i", moves, moves) > (tol * bandwidth) ** 2]
            if not len(moving):
                return step + 1
        return None

    run = watch.drive(advance, max_iter, lambda: points.reshape(starts.shape), may_converge=True)
    order = np.lexsort((*points.T[::-1], masses))[::-1]
    order = order[masses[order] > empty]
    if not len(order):
        raise ValueError("the window of every start is empty: move the starts, or raise the bandwidth")
    kept = order[_first_of_each_group(points[order], bandwidth)]
    return Climb(points[kept], masses[kept], run)


def _first_of_each_group(points: Floats, radius: float) -> NDArray[np.bool_]:
    """Each point that is kept removes the later ones within `radius`."""
    tree, kept = KDTree(points), np.ones(len(points), bool)
    for i, point in enumerate(points):
        if kept[i]:
            kept[tree.query_ball_point(point, radius)] = False
            kept[i] = True
    return kept


def _nearest(modes: Floats, points: Floats) -> NDArray[np.intp]:
    """The number of each point's nearest mode. In many dimensions that is slow, so it goes in batches, for Ctrl-C."""
    tree, batch = KDTree(modes), min(2**18, 1 + COORDINATES_AT_ONCE // modes.size)
    return np.concatenate([tree.query(points[first : first + batch])[1] for first in range(0, len(points), batch)])


def check_starts(starts: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """A stack of at least one point of this shape."""
    points = checks.finite_array("starts", starts)
    if points.ndim == 0 or points.shape[1:] != shape or not len(points):
        raise ValueError(f"starts must be a stack of at least one point of the shape {shape}, not {points.shape}")
    return points


def _one_start_a_cell(samples: Floats, bandwidth: float) -> Floats:
    """The center of each occupied cell of a grid, or a sample in it where, past four dimensions, that is far off."""
    cells = np.round(samples / bandwidth)
    order = np.lexsort(cells.T)
    ordered = cells.take(order, axis=0)
    members = order[np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]]
    centers = cells[members] * bandwidth
    near = np.linalg.norm(centers - samples[members], axis=1, keepdims=True) < bandwidth
    return np.where(near & (len(members) < len(samples)), centers, samples[members])


def mean_shift(
    samples: ArrayLike,
    bandwidth: float,
    *,
    kernel: Literal["flat", "box", "gaussian"] = "flat",
    weights: ArrayLike | None = None,
    starts: ArrayLike | None = None,
    max_iter: int = 300,
    tol: float = 1e-3,
    backend: Backend = "fast",
    keep_every: int | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Modes:
    """Find the modes of samples: move to the mean of those nearby, again and again.

    Parameters
    ----------
    samples : (n, ...) array
        Numbers, points or labelings. Each mode has the shape of one sample.
    bandwidth : float
        The radius of the "flat" ball, half the side of the "box", or the standard deviation of the "gaussian".
        Of two modes within this distance, the one with more mass in its window stays.
    weights : (n,) array, optional
        For weighted samples.
    starts : (m, ...) array, optional
        By default one in each occupied cell of a grid with the bandwidth as its step.
    tol : float
        A start has arrived once it moves by at most this many bandwidths.

    Returns
    -------
    Modes
        A mode's weight is the share of the samples that are nearest to it.

    Examples
    --------
    >>> import mrfteach as mt
    >>> found = mt.modes.mean_shift([0.0, 0.5, 5.0, 5.5, 6.0], 1.5)
    >>> found.modes.tolist(), found.weights.tolist(), found.labels.tolist()
    ([5.5, 0.25], [0.6, 0.4], [1, 1, 0, 0, 0])
    """
    given, bandwidth = checks.finite_array("samples", samples), checks.positive("bandwidth", bandwidth)
    if given.ndim == 0 or given.size == 0:
        raise ValueError(f"samples must have the shape (samples, ...) and not be empty, not {given.shape}")
    points, shape, watch = given.reshape(len(given), -1), given.shape[1:], Watch(keep_every, callback, progress)
    shares = np.ones(len(points)) if weights is None else _checked_weights(weights, len(points))
    checks.choice("kernel", kernel, ("flat", "box", "gaussian"))
    if starts is None:
        counted = points if weights is None else points[shares > 0]
        starts = interruptible(partial(_one_start_a_cell, bandwidth=bandwidth), counted).reshape(-1, *shape)
    else:
        starts = check_starts(starts, shape)
    windows = load_kernel("modes.windows", backend)
    cloud = interruptible(lambda all_points: windows.Cloud(all_points, shares, bandwidth, kernel), points)
    modes, _, run = climb(cloud.shifts, starts, bandwidth, max_iter, tol, watch)
    nearest = _nearest(modes, points)
    totals = np.bincount(nearest, shares, len(modes)) / shares.sum()
    order = np.argsort(-totals, kind="stable")
    labels = np.argsort(order).astype(np.int32)[nearest]
    return Modes(modes[order].reshape(-1, *shape), totals[order], labels, run.converged, run.history)


def _checked_weights(weights: ArrayLike, n: int) -> Floats:
    shares = checks.finite_array("weights", weights)
    checks.refuse("weights", shares, shares < 0, "0 or more")
    if shares.shape != (n,) or not shares.any():
        raise ValueError(f"weights must have the shape {(n,)} and not all be 0; their shape is {shares.shape}")
    return shares / shares.max()
