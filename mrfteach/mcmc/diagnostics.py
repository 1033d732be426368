"""What a run says about its own mixing. Every function takes plain (chain, draw) or (draw,) arrays, as ArviZ does.

The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import fft, special

from .._runtime import checks
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible


def autocorrelation(draws: ArrayLike, max_lag: int | None = None) -> Floats:
    """ρ(t), the correlation between draws t steps apart, for t = 0, ..., `max_lag`.

    Several chains are centered on their common mean, so chains that disagree keep ρ away from 0.

    Examples
    --------
    >>> autocorrelation([1, -1] * 50, 2).round(2).tolist()
    [1.0, -0.99, 0.98]
    """
    chains = check_chains(draws)
    last = chains.shape[1] - 1
    lags = 1 + (last if max_lag is None else checks.integer("max_lag", max_lag, 0, last))
    covariance = _autocovariance(_standardized(chains), lags)
    return covariance / covariance[0] if covariance[0] else np.ones(lags)


def autocorrelation_time(draws: ArrayLike) -> float:
    """τ = 1 + 2·Σ ρ(t): how many draws are worth one independent draw, when estimating a mean.

    The mean of n draws has the variance τ·Var/n, and independent draws have τ = 1. Trust the estimate only if the
    chains are some 50 τ long. Draws that never change give the length of a chain.

    Examples
    --------
    >>> import numpy as np
    >>> each_five_times = np.random.default_rng(0).normal(size=20_000).repeat(5)
    >>> round(autocorrelation_time(each_five_times))
    5
    """
    chains = check_chains(draws)
    if chains.min() == chains.max():
        return float(chains.shape[1])
    return _integrated_time(_halves(chains))


def effective_sample_size(draws: ArrayLike, *, method: Literal["mean", "bulk"] = "mean") -> float:
    """n/τ: the number of independent draws that would estimate the mean as well as these do.

    Parameters
    ----------
    draws : (chain, draw) or (draw,) array
        Draws that never change count as one for each chain.
    method : "mean" or "bulk"
        Named as in ArviZ, whose own default is "bulk". That first replaces the draws by the normal scores of their
        ranks, which suits heavy tails.

    Examples
    --------
    >>> effective_sample_size([[1] * 1000, [-1] * 1000]) < 3  # two stuck chains
    True
    """
    chains = check_chains(draws)
    checks.choice("method", method, ("mean", "bulk"))
    if chains.min() == chains.max():
        return float(len(chains))
    halves = _halves(chains)
    return halves.size / _integrated_time(interruptible(_normal_scores, halves) if method == "bulk" else halves)


def r_hat(draws: ArrayLike) -> float:
    """R̂: the spread of all draws over the spread within half a chain. Above 1.01, the chains have not mixed.

    It is computed on ranks, for the draws and for their distances from the median, and the larger is returned. So it
    sees chains that differ in place or in width. Chains that never move give infinity.

    Examples
    --------
    >>> import numpy as np
    >>> r_hat(np.random.default_rng(0).normal(size=(4, 1000))) < 1.01
    True
    >>> r_hat([[1] * 1000, [-1] * 1000])
    inf
    """
    return interruptible(_r_hat, _halves(check_chains(draws)))


def _r_hat(halves: Floats) -> float:
    order = np.argsort(halves.ravel())
    values = halves.take(order)
    place = _spread_ratio(_scores_of_sorted(values, order).reshape(halves.shape))
    distances = np.abs(values - (values[len(values) // 2 - 1] + values[len(values) // 2]) / 2)
    if distances.min() == distances.max():  # two values, equally often: there is no width to compare
        return place
    again = distances.argsort(kind="stable")  # one falling and one rising run, which a stable sort just merges
    return max(place, _spread_ratio(_scores_of_sorted(distances[again], order[again]).reshape(halves.shape)))


def relaxation_time(draws: ArrayLike) -> float:
    """Estimate the t in ρ(lag) ∝ exp(−lag/t), in draws. For a reversible chain it is −1/log λ₂, about 1/gap.

    The draws must measure something that the slowest mode changes, such as the magnetization of an Ising model.
    Faster modes die out first, so the decay is measured late: from where ρ falls below 0.6 to where it falls below 0.2.

    Examples
    --------
    >>> import numpy as np
    >>> flips = np.random.default_rng(0).random(400_000) < 0.05  # two states, with λ₂ = 0.9
    >>> round(relaxation_time(flips.cumsum() % 2) * -np.log(0.9).item(), 1)
    1.0
    """
    chains = check_chains(draws)
    rho = autocorrelation(chains, chains.shape[1] // 10)
    if rho.min() >= 0.2:
        raise ValueError("the draws are still correlated after a tenth of the run: run the chains for longer")
    end = int(np.argmax(rho < 0.2))
    start = min(int(np.argmax(rho < 0.6)), end - 1)
    ratio = rho[start + 1 : end + 1].sum() / rho[start:end].sum()
    return -1 / math.log(ratio) if ratio > 0 else 0.0


def check_chains(draws: ArrayLike) -> Floats:
    """Draws as a (chain, draw) array of floats, to be read only."""
    chains = checks.finite_array("draws", draws)
    if chains.ndim not in (1, 2) or chains.size == 0 or chains.shape[-1] < 4:
        raise ValueError(
            f"draws must have the shape (chain, draw) or (draw,), with 4 draws or more, not {chains.shape}"
        )
    return np.atleast_2d(chains)


def _halves(chains: Floats) -> Floats:
    """Each half as a chain of its own, so that a chain that drifts disagrees with itself."""
    half = chains.shape[1] // 2
    if chains.shape[1] % 2:
        chains = np.delete(chains, half, axis=1)
    return chains.reshape(-1, half)


def _standardized(chains: Floats) -> Floats:
    """A centered copy, scaled so that its squares neither overflow nor underflow."""
    low, high = chains.min(), chains.max()
    scaled = chains - low
    scaled /= high - low or 1
    scaled -= scaled.mean()
    return scaled


def _autocovariance(centered: Floats, lags: int) -> Floats:
    """Averaged over chains. The padding keeps the FFT's circular products from wrapping round."""
    length = fft.next_fast_len(centered.shape[1] + lags, real=True)
    parts = fft.rfft(centered, length).view(np.float64)
    squares = np.einsum("ij,ij->j", parts, parts)
    return fft.irfft(squares[::2] + squares[1::2], length)[:lags] / centered.size


def _integrated_time(halves: Floats) -> float:
    """Geyer's rule: ρ(2t) + ρ(2t + 1) is positive and falling, so stop summing where noise makes it negative."""
    n = halves.shape[1]
    centered = _standardized(halves)
    means = centered.mean(axis=1)
    centered -= means[:, None]
    last_pair = max(0, (n - 3) // 2)
    for count in min(last_pair, 16 + n // 32) + 1, last_pair + 1:  # most runs need only the first few lags
        covariance = _autocovariance(centered, 2 * count)
        variance = covariance[0] + means.var(ddof=1)
        if variance == 0:
            return float(n)
        rho = 1 - (covariance[0] * n / (n - 1) - covariance) / variance
        rho[0] = 1
        pairs = rho[::2] + rho[1::2]
        if pairs.min() <= 0:
            break
    end = int(np.argmax(pairs <= 0)) if pairs.min() <= 0 else last_pair
    tail = rho[2 * end] if pairs[end] >= 0 else max(rho[2 * end], 0)
    tau = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + tail
    if last_pair == 0:  # too short for the rule, which would claim more draws than there are
        tau = max(1, 2 * pairs[0] - 1)
    return float(max(tau, 1 / math.log10(halves.size)))


def _normal_scores(chains: Floats) -> Floats:
    order = np.argsort(chains.ravel())
    return _scores_of_sorted(chains.take(order), order).reshape(chains.shape)


def _scores_of_sorted(values: Floats, places: NDArray[np.intp]) -> Floats:
    """The normal quantile of each sorted value's rank, put back in its place. Equal values share their mean rank."""
    bounds = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
    ranks = (bounds[:-1] + bounds[1:] + 1) / 2
    scores = np.empty(len(values))
    scores[places] = special.ndtri((ranks - 3 / 8) / (len(values) + 1 / 4)).repeat(np.diff(bounds))
    return scores


def _spread_ratio(chains: Floats) -> float:
    if (chains == chains[:, :1]).all():
        return math.inf
    n = chains.shape[1]
    return math.sqrt((n - 1) / n + chains.mean(axis=1).var(ddof=1) / chains.var(axis=1, ddof=1).mean())
