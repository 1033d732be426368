"""A Markov chain on a few thousand states, held as a matrix: its structure, its spectrum and how fast it forgets."""

import math
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csgraph

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible
from .._runtime.results import Result, Summarized
from . import matrices
from .inputs import check_initial, check_law, check_matrix, check_subset


class Expansion(Result):
    """P₀·K^M = P + Σ_μ coefficients[μ]·eigenvalues[μ]^M·shapes[μ], over all modes but the first."""

    stationary: Floats
    eigenvalues: Floats
    coefficients: Floats
    shapes: Floats

    def at(self, steps: int, *, modes: int | None = None) -> Floats:
        """The law after `steps` steps, from all modes or only the `modes` slowest."""
        kept = slice(None if modes is None else checks.integer("modes", modes))
        weights = self.coefficients[kept] * self.eigenvalues[kept] ** checks.integer("steps", steps, 0, 2**62)
        return self.stationary + weights @ self.shapes[kept]


class Bounds(NamedTuple):
    """The mixing time lies between these."""

    lower: float
    upper: float


class Kernel(Summarized):
    """A transition matrix K: K[x, y] is the chance of going from x to y, so a law moves as P₀·K.

    Parameters
    ----------
    matrix : (S, S) array
        With rows that sum to 1, and at most 8,192 of them.
    stationary : (S,) array, optional
        A law that K keeps, where it is known. It is checked.
    allowed : (S,) bool array, optional
        The states that count. The chain must not leave them, and every analysis ignores the others.
    steps_per_sweep : int
        The steps that make a sweep; see `per_sweep`.

    Examples
    --------
    >>> kernel = Kernel([[0.9, 0.1], [0.3, 0.7]])
    >>> kernel.stationary.round(3).tolist(), round(kernel.gap(), 3), kernel.mixing_time(0.01)
    ([0.75, 0.25], 0.4, 9)
    """

    def __init__(
        self,
        matrix: ArrayLike,
        *,
        stationary: ArrayLike | None = None,
        allowed: ArrayLike | None = None,
        steps_per_sweep: int = 1,
    ) -> None:
        self.matrix = checks.read_only(check_matrix("matrix", matrix))
        self.steps_per_sweep = checks.integer("steps_per_sweep", steps_per_sweep, 1)
        count = len(self.matrix)
        self.allowed = checks.read_only(
            check_subset("allowed", np.arange(count) if allowed is None else allowed, count)
        )
        if not self.allowed.any() or self.matrix[np.ix_(self.allowed, ~self.allowed)].any():
            raise ValueError("allowed must mark at least one state, and the chain must not step out of those it marks")
        self._known = None
        if stationary is not None:
            self._known = checks.read_only(check_law("stationary", stationary, self.allowed))
            if not self.is_stationary(self._known):
                raise ValueError("the matrix does not keep the law given as stationary")

    @classmethod
    def _exact(cls, matrix: Floats, stationary: Floats | None, allowed: NDArray[np.bool_], steps: int) -> Self:
        """Take over, with no copy and no checks, a matrix that was built to keep its law."""
        kernel = cls.__new__(cls)
        kernel.matrix, kernel.allowed = checks.read_only(matrix), checks.read_only(allowed)
        kernel._known, kernel.steps_per_sweep = None if stationary is None else checks.read_only(stationary), steps
        return kernel

    def _summary(self) -> dict[str, Any]:
        return {"states": len(self.matrix), "steps_per_sweep": self.steps_per_sweep}

    # Structure

    @cached_property
    def stationary(self) -> Floats:
        """The law P with P·K = P. If none was given and there are several, this raises a ValueError."""
        if self._known is not None:
            return self._known
        if len(self._closed) > 1:
            first, second = (int(states[0]) for states in self._closed[:2])
            raise ValueError(
                f"the chain is reducible, so it has many stationary laws: states {first} and {second} never meet"
            )
        law, states = np.zeros(len(self.matrix)), self._closed[0]
        law[states] = matrices.stationary_law(matrices.among(self.matrix, states))
        return checks.read_only(law)

    def is_stationary(self, law: ArrayLike, *, tol: float = 1e-9) -> bool:
        """Whether law·K = law: into each state there flows as much as out of it, to a relative `tol`."""
        return matrices.is_stationary(self.matrix, check_law("law", law, self.allowed), checks.number("tol", tol, 0))

    def flows(self, law: ArrayLike | None = None) -> Floats:
        """F[x, y] = P(x)·K[x, y], for the stationary law or another."""
        p = self.stationary if law is None else check_law("law", law, self.allowed)
        return interruptible(partial(np.multiply, p[:, None]), self.matrix)

    def is_reversible(self, law: ArrayLike | None = None, *, tol: float = 1e-9) -> bool:
        """Whether detailed balance holds: each flow equals the flow back, to a relative `tol`."""
        return matrices.is_symmetric(self.flows(law), checks.number("tol", tol, 0))

    def classes(self) -> list[NDArray[np.intp]]:
        """The allowed states, in groups whose members can all reach one another."""
        count, group = csgraph.connected_components(self._graph, connection="strong")
        states = np.flatnonzero(self.allowed)
        return sorted((states[group == g] for g in range(count)), key=lambda members: members[0])

    def is_irreducible(self) -> bool:
        """Whether each allowed state can reach every other."""
        return len(self.classes()) == 1

    def period(self) -> int:
        """The greatest common divisor of the lengths of all round trips; 1 means aperiodic.

        A reducible chain gets the least common multiple over the classes that it cannot leave.
        """
        return math.lcm(*(matrices.period(matrices.among(self.matrix, states)) for states in self._closed))

    def per_sweep(self) -> Kernel:
        """The kernel of a whole sweep, which is what a fair comparison of scans needs."""
        if self.steps_per_sweep == 1:
            return self
        sweep = matrices.advance(self.matrix, self.matrix, self.steps_per_sweep - 1)
        return Kernel._exact(sweep, self._known, self.allowed, 1)

    # Spectrum

    def symmetric(self) -> Floats:
        """Q[x, y] = √P(x)·K[x, y]/√P(y) over the allowed states. It has K's eigenvalues, and needs detailed balance."""
        self._require_balance("the symmetric form")
        return interruptible(matrices.symmetric_form, self._inner)

    def eigenvalues(self) -> NDArray[Any]:
        """All of them, largest in size first. They are real with detailed balance, and may be complex without."""
        return 1 - self._rates

    def gap(self) -> float:
        """1 − |λ₂|. It is 0 for a periodic chain, and for one with several stationary laws."""
        if len(self._rates) == 1:
            return 1.0
        if len(self._closed) > 1 or self.period() > 1:
            return 0.0
        return max(0.0, float(matrices.distance_to_circle(self._rates[1])))

    def relaxation_time(self) -> float:
        """1/gap, in steps."""
        return 1 / gap if (gap := self.gap()) else math.inf

    def slow_modes(self, count: int = 1) -> NDArray[Any]:
        """(count, S): the functions f with K·f = λ·f for λ₂, λ₃, ..., scaled so that Σ P·|f|² = 1.

        The mean of such a function of the state shrinks by exactly λ at each step.
        """
        count = checks.integer("count", count, 0, len(self._inner) - 1)
        law = self.stationary[self.allowed]
        modes = matrices.slow_modes(self._inner, law, count, self._balanced)
        return self._padded(modes)

    def expansion(self, initial: ArrayLike) -> Expansion:
        """Split a start, which is a state's number or a law, into modes that each decay at their own rate.

        With Q's eigenvectors e_μ, a mode has the shape e_μ·√P and the coefficient Σ P₀·e_μ/√P.
        """
        start = check_initial(initial, self.allowed)[self.allowed]
        root = np.sqrt(self.stationary[self.allowed])
        self._require_balance("the expansion")
        if (root[start > 0] < 1e-12).any():
            raise ValueError("the start is on a state with P < 1e-24, where rounding swamps the modes; use evolve()")
        rates, vectors = matrices.symmetric_modes(self._inner, root)
        coefficients = vectors @ (start / root)
        return Expansion(self.stationary, 1 - rates, coefficients, self._padded(vectors * root))

    # Convergence

    def evolve(self, initial: ArrayLike, steps: int) -> Floats:
        """P₀·K^steps, from a state's number or a law."""
        start = check_initial(initial, self.allowed)
        return matrices.advance(start, self.matrix, checks.integer("steps", steps, 0, 2**62))

    def distance(self, steps: ArrayLike, initial: ArrayLike | None = None) -> Any:
        """The total variation ½·Σ|P₀·K^M − P| for one M or an array of them, from `initial` or the worst start."""
        counts = checks.index_array("steps", steps, 2**31 - 1)
        start = None if initial is None else check_initial(initial, self.allowed)
        laws = np.eye(len(self._inner)) if start is None else start[None, self.allowed]
        distances, done = np.empty(counts.shape), 0
        for count in np.unique(counts).tolist():
            laws, done = matrices.advance(laws, self._inner, count - done), count
            distances[counts == count] = matrices.distances(laws, self.stationary[self.allowed]).max()
        return distances if distances.ndim else float(distances)

    def mixing_time(self, epsilon: float = 0.25) -> int:
        """The fewest steps after which the distance to the stationary law is at most `epsilon`, from every start."""
        self._require_convergence()
        return matrices.mixing_time(self._inner, self.stationary[self.allowed], _checked_epsilon(epsilon))

    def mixing_bounds(self, epsilon: float = 0.25) -> Bounds:
        """(1/gap − 1)·log(1/2ε) ≤ mixing time ≤ ⌈log(1/(ε·min P))/gap⌉. The upper bound needs detailed balance."""
        epsilon = _checked_epsilon(epsilon)
        self._require_convergence()
        self._require_balance("the upper bound")
        time, rarest = self.relaxation_time(), self.stationary[self.allowed].min()
        lower = (time - 1) * -math.log(2 * epsilon) if epsilon < 0.5 else 0.0
        upper = time * -(math.log(epsilon) + math.log(rarest))
        return Bounds(lower, float(np.ceil(upper)))

    def conductance(self, states: ArrayLike) -> float:
        """Φ: the flow out of a set of states, over the smaller of its probability and that of the rest.

        The set is a mask or a list of state numbers. With detailed balance, 1 − λ₂ ≤ 2Φ for every set.
        """
        inside = check_subset("states", states, len(self.matrix))
        mass = min(self.stationary[inside].sum(), self.stationary[~inside].sum())
        if mass == 0:
            raise ValueError("both the set and the rest of the states must have some probability")
        return float(self.stationary[inside] @ (self.matrix @ ~inside)[inside] / mass)

    # What the methods share

    @cached_property
    def _inner(self) -> Floats:
        return self.matrix if self.allowed.all() else matrices.among(self.matrix, self.allowed)

    @cached_property
    def _graph(self) -> Any:
        return matrices.graph(self._inner)

    @cached_property
    def _closed(self) -> list[NDArray[np.intp]]:
        """The classes that the chain cannot leave."""
        if len(classes := self.classes()) == 1:
            return classes
        moves = self.matrix > 0
        return [states for states in classes if not np.delete(moves[states].any(axis=0), states).any()]

    @cached_property
    def _balanced(self) -> bool:
        """Whether K is similar to its symmetric form. Where P is 0, flows would hide a one-way move."""
        if self._known is None and not self.is_irreducible():
            return False
        return bool(self.stationary[self.allowed].all()) and self.is_reversible()

    @cached_property
    def _rates(self) -> NDArray[Any]:
        return matrices.rates(self._inner, self._balanced)

    def _require_balance(self, what: str) -> None:
        if not self._balanced:
            excess = interruptible(lambda flows: flows - flows.T, self.flows())
            x, y = np.unravel_index(excess.argmax(), excess.shape)
            fault = (
                "some states have no probability" if self.is_reversible() else f"more flows from {x} to {y} than back"
            )
            raise ValueError(
                f"{what} needs detailed balance, but {fault}; eigenvalues(), evolve() and mixing_time() take any kernel"
            )

    def _require_convergence(self) -> None:
        if len(self._closed) > 1:
            raise ValueError("the chain is reducible, so it never forgets its start; see classes()")
        if self.period() > 1:
            raise ValueError(f"the chain is periodic, with period {self.period()}, so it never forgets its start")

    def _padded(self, rows: NDArray[Any]) -> NDArray[Any]:
        padded = np.zeros((len(rows), len(self.matrix)), rows.dtype)
        padded[:, self.allowed] = rows
        return padded


def _checked_epsilon(epsilon: float) -> float:
    return checks.number("epsilon", epsilon, 1e-10, 1)
