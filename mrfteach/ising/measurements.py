"""Averages over a run, with error bars that allow for autocorrelation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import fft

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.results import Result
from ..mcmc.diagnostics import autocorrelation_time
from .lattice import Spins, check_spins

FEWEST_DRAWS = 4
SPINS_AT_ONCE = 2**18


class Estimate(NamedTuple):
    """A value, its standard error, and the autocorrelation time τ that went into the error."""

    value: float
    error: float
    tau: float

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        if not 1e-12 < self.error < 1e6:
            return f"{self.value:.6g} ± {self.error:.2g}"
        digits = max(0, 1 - math.floor(math.log10(self.error)))
        return f"{self.value:.{digits}f} ± {self.error:.{digits}f}"


class Observables(Result):
    """Each an `Estimate`, per site. `observables` gives their formulas."""

    energy: Estimate
    magnetization: Estimate
    abs_magnetization: Estimate
    specific_heat: Estimate
    susceptibility: Estimate
    abs_susceptibility: Estimate
    binder: Estimate


class Correlations(Result):
    """⟨s_i·s_j⟩ for sites that lie `distances` apart along a row or a column, with standard errors."""

    distances: np.ndarray
    values: Floats
    errors: Floats


def observables(
    energies: ArrayLike, magnetizations: ArrayLike, *, sites: int, temperature: float, burn_in: int = 0
) -> Observables:
    """The usual averages, from the total E and M after each sweep of any sampler.

    ==================  ===========================
    energy              ⟨E⟩/N
    magnetization       ⟨M⟩/N
    abs_magnetization   ⟨|M|⟩/N
    specific_heat       Var(E)/(N·T²)
    susceptibility      Var(M)/(N·T)
    abs_susceptibility  Var(|M|)/(N·T)
    binder              1 − ⟨M⁴⟩/(3·⟨M²⟩²)
    ==================  ===========================

    With no field a finite lattice has ⟨M⟩ = 0 at any temperature, so the versions with |M| are the ones to compare with
    the infinite lattice below Tc. The errors can be trusted once the run is some 50 times its longest `.tau`.

    Parameters
    ----------
    energies, magnetizations : (sweep,) or (chain, sweep) arrays
    sites : int
        N.
    temperature : number
    burn_in : int
        Sweeps to leave out at the start of each chain.

    Examples
    --------
    >>> import mrfteach as mt
    >>> run = mt.ising.sample((100,), 10_000, temperature=2.0, rng=0)
    >>> e = observables(run.energies, run.magnetizations, sites=100, temperature=2.0, burn_in=100).energy
    >>> abs(e.value - mt.ising.exact_chain(100, temperature=2.0).energy) < 4 * e.error
    True
    """
    E, M = checks.finite_array("energies", energies), checks.finite_array("magnetizations", magnetizations)
    if E.shape != M.shape or E.ndim not in (1, 2) or E.size == 0:
        shapes = f"{E.shape} and {M.shape}"
        raise ValueError(f"energies and magnetizations must have one shape, (sweep,) or (chain, sweep), not {shapes}")
    n, T = checks.integer("sites", sites, 1, 2**53), checks.positive("temperature", temperature)
    checks.refuse("magnetizations", M, np.abs(M) > n, f"a total over {n} sites")
    kept = _after_burn_in(E.shape[-1], burn_in)
    e, m = E[..., kept] / n, M[..., kept] / n
    return Observables(
        energy=_mean(e),
        magnetization=_mean(m),
        abs_magnetization=_mean(np.abs(m)),
        specific_heat=_variance(e, n / T**2),
        susceptibility=_variance(m, n / T),
        abs_susceptibility=_variance(np.abs(m), n / T),
        binder=_binder(m**2),
    )


def _after_burn_in(draws: int, burn_in: int) -> slice:
    burn_in = checks.integer("burn_in", burn_in)
    if draws - burn_in < FEWEST_DRAWS:
        raise ValueError(f"error bars need {FEWEST_DRAWS} draws or more after burn_in={burn_in}, of {draws} in all")
    return slice(burn_in, None)


def _mean(draws: Floats, factor: float = 1.0) -> Estimate:
    """factor·⟨x⟩. The mean of n correlated draws has the variance τ·Var(x)/n."""
    scale = float(np.abs(draws).max()) or 1.0
    unit = draws / scale  # so that squares neither overflow nor vanish
    tau = autocorrelation_time(unit)
    return Estimate(factor * float(draws.mean()), factor * scale * math.sqrt(tau * unit.var(ddof=1) / unit.size), tau)


def _variance(draws: Floats, factor: float) -> Estimate:
    shifted = draws - draws.flat[0]  # exactly 0 for a frozen run, whatever the factor
    return _mean((shifted - shifted.mean()) ** 2, factor)


def _binder(squares: Floats) -> Estimate:
    """A function of two means varies as its linear part does, and that is the mean of one series."""
    second, fourth = squares.mean(), (squares**2).mean()
    if fourth == 0:  # M was 0 throughout, as in a cold antiferromagnet, so the ratio could be anything
        return Estimate(0.0, math.inf, float(squares.shape[-1]))
    linear = _mean((2 * fourth / second * squares - squares**2) / (3 * second**2))
    return linear._replace(value=float(1 - fourth / (3 * second**2)))


def correlations(
    snapshots: ArrayLike, *, periodic: bool = True, max_distance: int | None = None, burn_in: int = 0
) -> Correlations:
    """⟨s_i·s_j⟩ against the distance from i to j, averaged over all pairs in one row or one column.

    Parameters
    ----------
    snapshots : (draw, n) or (draw, rows, columns) array of −1 and +1
        Such as the `.history` of ``sample(..., keep_every=k)``.
    periodic : bool
        Whether pairs wrap round the sides.
    max_distance : int, optional
        By default half of the shorter side, and at most 256.
    burn_in : int
        Snapshots to leave out at the start.

    Examples
    --------
    >>> import mrfteach as mt
    >>> run = mt.ising.sample((500,), 1000, temperature=2.0, keep_every=2, rng=0)
    >>> correlations(run.history, max_distance=2).values.round(1).tolist()  # the powers of tanh(1/T)
    [1.0, 0.5, 0.2]
    """
    if snapshots is None:
        raise ValueError("snapshots is None; a run has a history only if it was given keep_every")
    spins, periodic = check_spins("snapshots", snapshots), checks.flag("periodic", periodic)
    if spins.ndim not in (2, 3) or spins.size == 0:
        raise ValueError(f"snapshots must have the shape (draw, n) or (draw, rows, columns), not {spins.shape}")
    spins = spins[_after_burn_in(len(spins), burn_in)]
    axes = [axis for axis in range(1, spins.ndim) if spins.shape[axis] > 1] or [1]
    side = min(spins.shape[axis] for axis in axes)
    farthest = (
        min(side // 2, 256) if max_distance is None else checks.integer("max_distance", max_distance, 0, side - 1)
    )
    batches = np.array_split(spins, min(len(spins), 1 + spins.size // SPINS_AT_ONCE))
    series = [np.mean([_products(batch, axis, farthest, periodic) for axis in axes], axis=0) for batch in batches]
    values, errors, _ = np.array([_mean(column) for column in np.concatenate(series).T]).T
    return Correlations(np.arange(farthest + 1), values, errors)


def _products(spins: Spins, axis: int, farthest: int, periodic: bool) -> Floats:
    """(draw, distance): the mean of s_i·s_j along one axis. All distances come from one power spectrum."""
    side = spins.shape[axis]
    lines = np.moveaxis(spins, axis, -1).reshape(len(spins), -1, side)
    length = side if periodic else fft.next_fast_len(side + farthest, real=True)
    power = np.zeros((len(spins), length // 2 + 1))
    for some in np.array_split(lines, min(lines.shape[1], 1 + lines.size // (2 * SPINS_AT_ONCE)), axis=1):
        parts = fft.rfft(some, length).view(float)
        squares = np.einsum("dlk,dlk->dk", parts, parts)
        power += squares[:, ::2] + squares[:, 1::2]
    sums = np.rint(fft.irfft(power, length)[:, : farthest + 1])
    return sums / (lines.shape[1] * (side if periodic else side - np.arange(farthest + 1)))
