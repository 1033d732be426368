"""The square lattice with J = 1 and no field, solved exactly: Onsager's infinite lattice and Kaufman's finite torus."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special

from .._runtime.checks import Floats
from .._runtime.results import Result
from .lattice import Shape, check_shape
from .transfer import check_temperatures, exact_chain, plain

CRITICAL_TEMPERATURE = 2 / math.log(1 + math.sqrt(2))
FROZEN = 40.0  # past this 1/T, the ground states are all that counts in double precision
MAX_SITES = 2**40


class Curves(Result):
    """Exact values per site: numbers for one temperature, arrays for several. The free energy is −T·log Z / N."""

    free_energy: Any
    energy: Any
    specific_heat: Any
    magnetization: Any = None


def onsager(temperature: ArrayLike) -> Curves:
    """The infinite lattice: Onsager's free energy, energy and specific heat, and Yang's spontaneous magnetization.

    The specific heat is infinite at `CRITICAL_TEMPERATURE`, and the magnetization is 0 from there on.

    >>> round(onsager(CRITICAL_TEMPERATURE).energy, 6), onsager([2.0, 3.0]).magnetization.round(4).tolist()
    (-1.414214, [0.9113, 0.0])
    """
    T = check_temperatures(temperature)
    beta = np.minimum(1 / T, FROZEN)
    t = np.tanh(2 * beta)
    q = 2 * t**2 - 1  # 0 at Tc; the elliptic integrals have the parameter 1 − q²
    K, E = special.ellipkm1(np.maximum(q**2, 1e-300)), special.ellipe(1 - q**2)
    energy = -(1 + 2 / np.pi * q * K) / t
    heat = 4 / np.pi * (beta / t) ** 2 * (K - E - (1 - t**2) * (np.pi / 2 + q * K))
    hot = beta < 1e-3  # where those differences cancel, and the high-temperature series takes over
    energy = np.where(hot, -2 * beta - 10 / 3 * beta**3, energy)
    heat = np.where(hot, 2 * beta**2 + 10 * beta**4, np.maximum(heat, 0))

    nodes, weights = special.roots_legendre(200)
    angles = np.pi / 4 * (nodes + 1)
    integral = sum(w * np.log((1 + np.hypot(np.cos(a), q * np.sin(a))) / 2) for a, w in zip(angles, weights)) / 4
    free_energy = -T * (np.logaddexp(2 / T, -2 / T) + integral)
    order = np.where(T < CRITICAL_TEMPERATURE, 1 - np.maximum(np.sinh(2 * beta), 1) ** -4, 0) ** (1 / 8)
    return Curves(*map(plain, (free_energy, energy, np.where(T == CRITICAL_TEMPERATURE, np.inf, heat), order)))


def exact_log_z(shape: Shape, *, temperature: ArrayLike) -> Any:
    """log Z of a periodic lattice or chain with J = 1 and no field: a number, or an array for several temperatures.

    >>> round(exact_log_z((4, 4), temperature=2.0), 6)
    17.105367
    """
    sides, T = _check_torus(shape), check_temperatures(temperature)
    if sides[1] == 1:
        return exact_chain(sides[0], temperature=T).log_z
    beta = np.minimum(1 / T, FROZEN)
    return plain(_kaufman(*sides, beta).real + 2 * math.prod(sides) * (1 / T - beta))


def exact_torus(shape: Shape, *, temperature: ArrayLike) -> Curves:
    """The free energy, energy and specific heat per site of a periodic lattice with J = 1 and no field.

    They are derivatives of `exact_log_z`: the energy is good to rounding, and the specific heat to about 1e-6.

    >>> round(exact_torus((8, 8), temperature=CRITICAL_TEMPERATURE).energy, 4)
    -1.4916
    """
    sides, T = _check_torus(shape), check_temperatures(temperature)
    if sides[1] == 1:
        ring = exact_chain(sides[0], temperature=T)
        return Curves(ring.free_energy, ring.energy, ring.specific_heat)
    n, beta = math.prod(sides), np.minimum(1 / T, FROZEN)

    def energy(beta: Floats) -> Floats:
        # The imaginary part of f(x + iε)/ε is f′(x), with no difference to lose digits in.
        return -_kaufman(*sides, beta + 1e-30j).imag / 1e-30 / n

    step = 1e-3 * beta / max(sides[1], 10)  # the peak at Tc is about 1/side wide
    heat = np.maximum(beta**2 * (energy(beta - step) - energy(beta + step)) / (2 * step), 0)
    return Curves(*map(plain, (-T * exact_log_z(sides, temperature=T) / n, energy(beta), heat)))


def _check_torus(shape: Shape) -> tuple[int, int]:
    """(longer side, shorter side). No spins are stored, so these may be far larger than a sampler's."""
    *_, shorter, longer = 1, *sorted(check_shape(shape, MAX_SITES))
    return longer, shorter


def _kaufman(m: int, n: int, betas: ArrayLike) -> Any:
    """log Z of an m × n torus with m ≥ n, at each 1/T (Kaufman, 1949). With s = sinh(2/T),

    Z = ½·(2s)^(mn/2)·Σ Π_l f(m·γ_l/2), where cosh γ_l = s + 1/s − cos(πl/n).

    The four terms take f = 2·cosh or 2·sinh, over the odd or the even l below 2n. γ_0 is negative above Tc.
    """
    bend = 2 * np.sin(np.pi * np.arange(2 * n) / (2 * n)) ** 2

    def log_z(beta: complex) -> complex:
        s = np.sinh(2 * complex(beta))
        sign = 1 if s.real > 1 else -1
        d = (s - 1) ** 2 + s * bend  # s·(cosh γ − 1)
        root = np.sqrt(d * (d + 2 * s))
        root[0] = sign * (s - 1) * np.sqrt(s**2 + 1)
        growth = np.log(d + s + root)  # log s + |γ|, which stays finite as s → 0
        decay = np.exp(m * (np.log(s) - growth))
        odd = np.prod(1 + decay[1::2]) + np.prod(1 - decay[1::2])
        even = np.prod(1 + decay[::2]) + sign * np.prod(1 - decay[::2])
        ratio = np.exp(m / 2 * np.sum(growth[::2] - growth[1::2]))
        return m / 2 * np.sum(np.log(2) + growth[1::2]) + np.log((odd + ratio * even) / 2)

    return np.vectorize(log_z, otypes=[complex])(betas)
