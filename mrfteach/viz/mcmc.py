"""Pictures of Markov chains: runs, transition matrices, spectra and flows."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Circle, FancyArrowPatch
from numpy.typing import ArrayLike

from .._runtime import checks
from ..mcmc import diagnostics
from ..mcmc.kernel import Kernel
from .basics import COLORS, axes

MOST_FLOW_STATES = 12


def _as_kernel(kernel: Kernel | ArrayLike) -> Kernel:
    return kernel if isinstance(kernel, Kernel) else Kernel(kernel)


def traces(draws: ArrayLike, title: str = "", *, ylabel: str = "x", unit: str = "step", ax: Axes | None = None) -> Axes:
    """Each chain of a (chain, draw) or (draw,) array against time.

    >>> len(traces(np.eye(4)).lines)
    4
    """
    chains, ax = diagnostics.check_chains(draws), axes(ax)
    ax.plot(chains.T, linewidth=0.8)
    ax.set(title=title, xlabel=unit, ylabel=ylabel)
    return ax


def autocorrelation(
    draws: ArrayLike, max_lag: int | None = None, *, label: str = "", unit: str = "step", ax: Axes | None = None
) -> Axes:
    """ρ against the lag, with the autocorrelation time τ in the legend. By default the lags run to 3τ.

    >>> ax = autocorrelation(np.random.default_rng(0).normal(size=100), label="noise")
    """
    tau = diagnostics.autocorrelation_time(draws)
    lags = min(int(3 * tau) + 5, np.shape(draws)[-1] - 1) if max_lag is None else max_lag
    rho, ax = diagnostics.autocorrelation(draws, lags), axes(ax)
    ax.plot(rho, label=f"{label}, τ = {tau:.{1 if tau < 10 else 0}f}".lstrip(", "))
    ax.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set(xlabel=f"lag ({unit}s)", ylabel="autocorrelation ρ")
    ax.legend()
    return ax


def matrix(kernel: Kernel | ArrayLike, title: str = "", *, bar: bool = True, ax: Axes | None = None) -> Axes:
    """A transition matrix on a logarithmic color scale. Impossible moves are white.

    >>> matrix([[0.9, 0.1], [1, 0]]).get_ylabel()
    'from state x'
    """
    entries, ax = _as_kernel(kernel).matrix, axes(ax)
    colors = mpl.colormaps["viridis_r"].with_extremes(bad="white")
    drawn = ax.imshow(np.ma.masked_equal(entries, 0), cmap=colors, norm=LogNorm(1e-3, 1), interpolation="nearest")
    if bar:
        ax.figure.colorbar(drawn, ax=ax, label="K(x, y)", shrink=0.8, extend="min")
    ax.set(title=title, xlabel="to state y", ylabel="from state x")
    ax.locator_params(integer=True, nbins=4)
    ax.spines[:].set(visible=True, color="0.7", linewidth=0.6)
    return ax


def spectrum(kernel: Kernel | ArrayLike, title: str = "", *, ax: Axes | None = None) -> Axes:
    """The eigenvalues in the complex plane, with the unit circle, and λ₂ marked.

    >>> spectrum([[0.9, 0.1], [0.3, 0.7]]).get_xlabel()
    'real part of λ'
    """
    values, ax = _as_kernel(kernel).eigenvalues(), axes(ax)
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.7", linewidth=0.8))
    ax.scatter(values.real, values.imag, s=12, color=COLORS["blue"], zorder=2)
    ax.scatter(values[1:2].real, values[1:2].imag, s=45, marker="D", color=COLORS["red"], zorder=3)
    for second in values[1:2]:
        ax.annotate("λ₂", (second.real, second.imag), (-16, 7), textcoords="offset points", color=COLORS["red"])
    ax.set(title=title, xlabel="real part of λ", ylabel="imaginary part", xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
    ax.set_aspect("equal")
    return ax


def flows(kernel: Kernel | ArrayLike, title: str = "", *, names: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """The states of a small chain on a circle, with an arrow for each stationary flow P(x)·K[x, y].

    >>> ax = flows([[0.9, 0.1], [0.3, 0.7]], names=["dry", "wet"])
    """
    chain = _as_kernel(kernel)
    count = len(chain.matrix)
    checks.size("drawing the flows of each state", count, MOST_FLOW_STATES)
    if len(names) not in (0, count):
        raise ValueError(f"names must have one entry for each of the {count} states, not {len(names)}")
    flow, ax = chain.flows() * (1 - np.eye(count)), axes(ax)
    angles = 2 * np.pi * np.arange(count) / count
    points = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    for x, y in np.argwhere(flow).tolist():
        arrow = FancyArrowPatch(
            points[x], points[y], arrowstyle="-|>", connectionstyle="arc3,rad=-0.15", shrinkA=24, shrinkB=26
        )
        arrow.set(
            mutation_scale=16, lw=0.5 + 3.5 * flow[x, y] / flow.max(), color=COLORS["blue" if x < y else "orange"]
        )
        ax.add_patch(arrow)
        along = points[y] - points[x]
        place = points[x] + along / 2 + 0.18 * np.array([-along[1], along[0]])
        ax.annotate(f"{flow[x, y]:.2f}", place, ha="center", va="center", fontsize="small")
    ax.scatter(points[:, 0], points[:, 1], s=1700, c="white", edgecolors="black", zorder=2, clip_on=False)
    for name, point, p in zip(names if len(names) else range(count), points, chain.stationary):
        ax.annotate(f"{name}\nP = {p:.2f}", point, ha="center", va="center", fontsize="x-small", parse_math=False)
    ax.set(title=title, aspect="equal")
    ax.margins(0.22)
    ax.set_axis_off()
    return ax
