"""The linear algebra behind `Kernel`, on matrices that are already checked.

Spectra are computed for I − K, with its diagonal rebuilt from the moves: 1 − K[x, x] would lose a rate of 1e-13.
A matrix may fill 512 MB, so whatever passes over all of it is `interruptible`.
"""

from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse
lazy from scipy.sparse import csgraph

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible

PANEL = 64
BAND = 512
MAX_DOUBLINGS = 62
MULTIPLICATIONS_AT_ONCE = 2**33


def product(left: Floats, right: Floats) -> Floats:
    """left·right, for a square right. A large one is made in bands of rows, so that little runs on after Ctrl-C."""
    rows = MULTIPLICATIONS_AT_ONCE // right.size
    if left.ndim == 1 or len(left) <= rows:
        return left @ right
    result = np.empty(left.shape)
    for first in range(0, len(result), rows):
        interruptible(partial(np.matmul, left[first : first + rows], out=result[first : first + rows]), right)
    return result


def among(matrix: Floats, states: NDArray[Any]) -> Floats:
    """A copy of the rows and columns of some states."""
    return interruptible(lambda whole: whole[np.ix_(states, states)], matrix)


def graph(matrix: Floats) -> Any:
    """The moves that can happen, as a sparse matrix."""
    return interruptible(lambda whole: sparse.csr_array(whole > 0), matrix)


def _off_diagonal(matrix: Floats) -> Floats:
    """A copy with only the moves that change the state."""
    moves = matrix.copy()
    np.fill_diagonal(moves, 0)
    return moves


def _agree(first: Floats, second: Floats, tol: float) -> bool:
    """Equal to a relative `tol`, except in entries so small that underflow has eaten their digits."""
    return bool(np.all(np.abs(first - second) <= tol * np.maximum(first, second) + 1e-290))


def is_stationary(matrix: Floats, law: Floats, tol: float) -> bool:
    """Whether as much flows into each state as out of it."""
    moves = interruptible(_off_diagonal, matrix)
    return _agree(law @ moves, law * moves.sum(axis=1), tol)


def is_symmetric(flows: Floats, tol: float) -> bool:
    """Whether each flow equals the flow back."""
    return interruptible(lambda forth: _agree(forth, forth.T, tol), flows)


def period(matrix: Floats) -> int:
    """Of an irreducible chain: the gcd, over all moves, of how far each strays from the breadth-first levels."""
    if matrix.diagonal().any():
        return 1
    moves = graph(matrix)
    level, (source, target) = csgraph.shortest_path(moves, unweighted=True, indices=0).astype(int), moves.nonzero()
    return int(interruptible(np.gcd.reduce, level[source] + 1 - level[target]))


def stationary_law(matrix: Floats) -> Floats:
    """Of an irreducible chain, by Grassmann, Taksar and Heyman's elimination. `matrix` is overwritten.

    Remove the states one by one, handing each one's visits on to those that are left. Nothing is ever subtracted, so
    even the smallest probabilities keep all their digits. A panel of states is handed on in one matrix product.
    """
    leaving = np.ones(len(matrix))
    for end in range(len(matrix), 1, -PANEL):
        first = max(1, end - PANEL)
        for k in reversed(range(first, end)):
            removed = slice(k + 1, end)
            matrix[k, :k] += matrix[k, removed] @ matrix[removed, :k]
            matrix[:k, k] += matrix[:k, removed] @ matrix[removed, k]
            leaving[k] = matrix[k, :k].sum()
            matrix[k, :k] /= leaving[k] or 1
        for top in range(0, first, BAND):
            band = slice(top, min(top + BAND, first))
            matrix[band, :first] += matrix[band, first:end] @ matrix[first:end, :first]
    law = np.ones(len(matrix))
    for k in range(1, len(matrix)):
        arriving = law[:k] @ matrix[:k, k]
        total = arriving + leaving[k]
        if total == 0:
            raise ValueError("parts of the chain meet so rarely that their flows underflow; pass stationary=")
        law[:k] *= leaving[k] / total
        law[k] = arriving / total
    return law


def symmetric_form(matrix: Floats) -> Floats:
    """With detailed balance, √P(x)·K[x, y]/√P(y) = √(K[x, y]·K[y, x]), which divides by no small number."""
    root = np.sqrt(matrix)
    return root * root.T


def distance_to_circle(rates: NDArray[Any]) -> Floats:
    """1 − |1 − rate|, without losing a small rate's digits."""
    return (2 * rates.real - np.abs(rates) ** 2) / (1 + np.abs(1 - rates))


def _generator(matrix: Floats, balanced: bool) -> Floats:
    generator = -(symmetric_form(matrix) if balanced else matrix)
    np.fill_diagonal(generator, _off_diagonal(matrix).sum(axis=1))
    return generator


def _slowest_first(rates: NDArray[Any]) -> NDArray[np.intp]:
    """λ = 1 comes first, even where another eigenvalue is as large."""
    size = distance_to_circle(rates)
    size[np.abs(rates).argmin()] = -np.inf
    return np.argsort(size, kind="stable")


def rates(matrix: Floats, balanced: bool) -> NDArray[Any]:
    """1 − λ for each eigenvalue λ."""
    solve: Any = np.linalg.eigvalsh if balanced else np.linalg.eigvals
    values = interruptible(lambda k: solve(_generator(k, balanced)), matrix)
    return (values if values.imag.any() else values.real)[_slowest_first(values)]


def symmetric_modes(matrix: Floats, root: Floats) -> tuple[Floats, Floats]:
    """1 − λ and the eigenvectors of Q, as rows, for all modes but √P.

    Adding 3·√P·√Pᵀ moves that mode past all the others, or a gap near 0 would mix it with the slowest.
    """
    values, vectors = interruptible(lambda k: np.linalg.eigh(_generator(k, True) + 3 * np.outer(root, root)), matrix)
    order = np.argsort(distance_to_circle(values[:-1]), kind="stable")
    return values[order], vectors.T[order]


def slow_modes(matrix: Floats, law: Floats, count: int, balanced: bool) -> NDArray[Any]:
    """Right eigenvectors, as rows. Dividing Q's by √P is quicker, but it magnifies rounding where P is tiny."""
    if balanced and law.min() > 1e-12:
        modes = symmetric_modes(matrix, np.sqrt(law))[1][:count] / np.sqrt(law)
    else:
        values, vectors = interruptible(lambda k: np.linalg.eig(_generator(k, False) + 3 * law), matrix)
        order = [index for index in np.argsort(distance_to_circle(values)) if abs(values[index]) < 2.5]
        modes = np.real_if_close(vectors.T[order[:count]])
    norms = np.sqrt(np.abs(modes) ** 2 @ law)
    largest = np.take_along_axis(modes, np.abs(modes).argmax(axis=1)[:, None], axis=1)
    return modes * (np.abs(largest) / largest) / np.where(norms > 0, norms, 1)[:, None]


def _squared(matrix: Floats) -> Floats:
    """Rounding in the row sums would double at each squaring, so they are put back to 1."""
    square = product(matrix, matrix)
    square /= square.sum(axis=1, keepdims=True)
    return square


def advance(laws: Floats, matrix: Floats, steps: int) -> Floats:
    """laws·K^steps: step by step, or by squaring K while that is less work."""
    rows = laws.size // len(matrix)
    while steps * (rows + 16) > 2 * len(matrix) + 64:  # a product with a few rows waits for memory as long as 16 would
        if steps % 2:
            laws = product(laws, matrix)
        steps //= 2
        matrix = _squared(matrix)
    for _ in range(steps):
        laws = product(laws, matrix)
    return laws


def distances(laws: Floats, stationary: Floats) -> Floats:
    """The total variation between each row of `laws` and the stationary law."""
    return interruptible(lambda rows: np.abs(rows - stationary).sum(axis=1) / 2, laws)


def mixing_time(matrix: Floats, stationary: Floats, epsilon: float) -> int:
    """The distance from each start never rises, so square K until it is small, and then bisect."""

    def unmixed(laws: Floats) -> Floats:
        return interruptible(itemgetter(distances(laws, stationary) > epsilon), laws)

    laws, powers = unmixed(np.eye(len(matrix))), [matrix]
    if not len(laws):
        return 0
    while len(unmixed(powers[-1])):
        if len(powers) > MAX_DOUBLINGS:
            raise ValueError(f"the chain has not mixed after 2^{MAX_DOUBLINGS} steps")
        checks.size(f"keeping the powers of K up to 2^{len(powers)}", len(powers) * matrix.size, 2**29)
        powers.append(_squared(powers[-1]))
    steps = 0
    for exponent in reversed(range(len(powers) - 1)):
        if len(later := unmixed(product(laws, powers[exponent]))):
            laws, steps = later, steps + 2**exponent
    return steps + 1
