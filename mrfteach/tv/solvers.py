"""The ways to a TV minimum, written once above both backends: a closed form, exact lines, or primal-dual rounds."""

from collections.abc import Callable
from types import ModuleType
from typing import Protocol

import numpy as np

from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats
from .._runtime.interrupts import interruptible
from .observation import Observation
from .reference.primal_dual import gradient, magnitude

ITERATIONS_PER_ROUND = 16
OVER_RELAXATION = 1.9
SINGLE_PRECISION_FROM = 2**13
PINNED = 1e-9  # a sample that moves by less than this share of the range
HUGE = 2**22 + 1  # pixels: more than 2048 × 2048


class Solver(Protocol):
    """`advance` improves `u` and returns its energy and absolute gap. Once `exhausted`, it can do no better."""

    u: Floats
    exhausted: bool

    def advance(self) -> tuple[float, float]: ...


def choose_solver(seen: Observation, weight: float, isotropic: bool, start: Floats | None, backend: Backend) -> Solver:
    """The cheapest solver that applies. The largest data weight must be 1."""
    pixels, is_line, w = seen.f.size, 1 in seen.f.shape[1:], seen.w
    lightest = w if isinstance(w, float) else float((w[w > 0] if is_line else w).min())  # a line leaves out its gaps
    weight = min(weight, 2 * pixels * seen.span)  # long before this the answer is flat, and no longer depends on it
    if weight == 0 or 8 * pixels * weight <= 1e-16 * lightest * seen.span:
        # Moving a pixel by d saves at most 4λd and costs wd²/2, which bounds what any picture could gain on f.
        energy = weight * float(magnitude(gradient(seen.f), isotropic).sum())
        return Known(seen.f.copy(), energy, 8 * pixels * weight * weight / lightest if weight else 0.0)
    if weight < 1e-100 * seen.span:
        raise ValueError("weight must be 0, or at least 1e-100 of the image's range times the largest data weight")
    if is_line:
        return solve_lines(seen, weight, backend)
    flat = flat_answer(seen, weight, isotropic, backend) if weight >= seen.span / 2 else None
    return flat or PrimalDual(seen, weight, isotropic, start, backend)


class Known:
    """An answer that needs no iteration."""

    exhausted = True

    def __init__(self, u: Floats, energy: float, gap: float) -> None:
        self.u, self.certificate = u, (energy, gap)

    def advance(self) -> tuple[float, float]:
        return self.certificate


def solve_lines(seen: Observation, weight: float, backend: Backend) -> Known:
    """Solve each channel of a signal exactly. A missing sample costs nothing if it copies the nearest observed one."""
    kernel = load_kernel("tv.line", backend)
    lines, energy, gap = [], 0.0, 0.0
    for channel, f in enumerate(seen.f.reshape(len(seen.f), -1)):
        if isinstance(seen.w, float):
            u, line_energy, line_gap = kernel.solve(f, seen.w, weight)
        else:
            observed = np.flatnonzero(w := seen.w[channel].ravel())
            u, line_energy, line_gap = _solve_unequal(kernel, f[observed], w[observed], weight)
            u = np.repeat(u, np.diff((observed[:-1] + observed[1:]) // 2 + 1, prepend=0, append=len(f)))
        energy, gap = energy + line_energy, gap + line_gap
        lines.append(u)
    return Known((np.array(lines) if len(lines) > 1 else lines[0]).reshape(seen.f.shape), energy, gap)


def _solve_unequal(kernel: ModuleType, f: Floats, w: Floats, weight: float) -> tuple[Floats, float, float]:
    """A far heavier sample would swamp the sums of the others. It hardly moves, so a capped weight holds it as well.

    Afterwards its move is scaled back, to pull as hard with its true weight. The cap can only lower the least energy.
    """
    pulls = w * (f - (anchor := f[w.argmax()]))
    if weight >= np.abs(pulls).sum():  # no edge can be pulled harder than this, so the answer is flat
        u = np.full_like(f, anchor + pulls.sum() / w.sum())
        return u, float(np.sum(w * (u - f) ** 2) / 2), 0.0
    capped = np.minimum(w, weight / (PINNED * np.ptp(f)))
    u, energy, gap = kernel.solve(f, capped, weight)
    if np.array_equal(capped, w):
        return u, energy, gap
    u = np.where(capped < w, f + (u - f) * (capped / w), u)
    true_energy = float(np.sum(w * (u - f) ** 2) / 2 + weight * np.abs(np.diff(u)).sum())
    return u, true_energy, true_energy - (energy - gap)


def flat_answer(seen: Observation, weight: float, isotropic: bool, backend: Backend) -> Known | None:
    """The mean, if a feasible p with div p = w·(mean − f) proves it optimal. Running sums give one candidate."""
    w, low = seen.weight_array, seen.bounds[0, :, None, None]
    mean = np.average(seen.f - low, axis=(1, 2), weights=w, keepdims=True)
    pull = w * (mean - (seen.f - low))
    by_row = pull.mean(axis=2, keepdims=True)
    p = np.zeros((2, *pull.shape))
    p[0, :, :, :-1], p[1, :, :-1] = (pull - by_row).cumsum(axis=2)[:, :, :-1], by_row.cumsum(axis=1)[:, :-1]
    if (np.hypot(*p) if isotropic else np.abs(p)).max() > weight:
        return None
    u = np.broadcast_to(low + mean, pull.shape).copy()
    return Known(u, *load_kernel("tv.primal_dual", backend).certify(seen.f, w, weight, isotropic, u, p, seen.bounds))


class PrimalDual:
    """Rounds of over-relaxed primal-dual iterations, each ending with a certificate."""

    def __init__(
        self, seen: Observation, weight: float, isotropic: bool, start: Floats | None, backend: Backend
    ) -> None:
        self.seen, self.weight, self.isotropic = seen, weight, isotropic
        self.kernel = load_kernel("tv.primal_dual", backend)
        # Single precision is over twice as fast, so a large picture starts in it. The certificate never uses it.
        single = seen.f.size >= SINGLE_PRECISION_FROM and isinstance(seen.w, float) and weight > 1e-9 * seen.span
        self.allocate(np.float32 if single else np.float64)
        self.u = np.empty(seen.f.shape)
        if start is not None:
            self.state[2] = start - seen.f
        self.lightest, self.stiffness = float(np.min(seen.w)), weight / seen.span
        spacing = float(np.spacing(np.abs(seen.bounds).max()))
        self.rounding = seen.f.size * spacing * (8 * weight + spacing)  # the most gap that rounding u can explain
        self.age, self.gap_at_restart = 0.0, 0.0
        self.rounds, self.best_round, self.best_gap, self.exhausted = 0, 0, np.inf, False

    def allocate(self, dtype: type[np.floating]) -> None:
        """Make ∇f, and a state of zeros: the field p, the change r = u − f, and r extrapolated."""
        f = self.seen.f
        memory = np.zeros(6 * f.size + 16, dtype)
        aligned = memory[-memory.ctypes.data % 64 // memory.itemsize :][: 6 * f.size]  # on a cache line: a third faster
        self.slopes, self.state = np.split(aligned.reshape(6, *f.shape), [2])
        self.patiently(lambda: self.kernel.differentiate(f, self.slopes))

    def steps(self) -> Floats:
        """(τ, ρ) for each iteration of a round.

        Strong convexity allows 1/τ to grow in step with the iterations, and with the data weight. Missing pixels have
        none and must be able to cross the whole range, which asks for slower growth. Unequal weights lie between.
        """
        k = self.age + np.arange(ITERATIONS_PER_ROUND)
        strong, weak = 1 + 0.3 * k, 10 * self.stiffness * np.sqrt(1 + k / 16)
        steps = np.full((ITERATIONS_PER_ROUND, 2), OVER_RELAXATION)
        steps[:, 0] = 1 / np.minimum(np.maximum(weak, self.lightest * strong), strong)
        steps[-1, 1] = 1  # an over-relaxed p may be infeasible, and would prove nothing
        return steps

    def advance(self) -> tuple[float, float]:
        return self.patiently(self.take_round)

    def patiently[T](self, work: Callable[[], T]) -> T:
        """On a huge picture, listen for Ctrl-C meanwhile. On others a second thread would disturb the kernel's own."""
        return interruptible(lambda _: work(), self.seen.f, HUGE)

    def take_round(self) -> tuple[float, float]:
        f, w, bounds, single = self.seen.f, self.seen.w, self.seen.bounds, self.state.dtype == np.float32
        radius = self.weight * (1 - 4e-7 * single)  # so that rounding cannot make p infeasible
        self.kernel.iterate(self.slopes, w, radius, self.isotropic, self.state, self.steps())
        self.kernel.compose(f, self.state[2], bounds, self.u)
        energy, gap = self.kernel.certify(f, w, self.weight, self.isotropic, self.u, self.state[:2], bounds)
        # Rounding r costs some units in the last place of λ·Σ|r|, and Σ|r| ≤ √(2N·energy).
        if single and gap < 2e-6 * (energy + self.weight * np.sqrt(2 * f.size * energy)):
            reached = self.state
            self.allocate(np.float64)
            self.state[:] = reached
        self.age += ITERATIONS_PER_ROUND
        self.restart_if_due(gap)
        self.note_progress(gap)
        return energy, gap

    def restart_if_due(self, gap: float) -> None:
        """Lengthen the steps again after each hundredfold gain. It makes anisotropic TV converge linearly."""
        if gap < self.gap_at_restart / 100:
            self.age *= 0.6 if self.isotropic else 0.2
            self.gap_at_restart = gap
        self.gap_at_restart = self.gap_at_restart or gap

    def note_progress(self, gap: float) -> None:
        """Give up once the gap is within reach of rounding, and the latter half of the run has not lowered it."""
        self.rounds += 1
        if gap < 0.9 * self.best_gap:
            self.best_round, self.best_gap = self.rounds, gap
        self.exhausted = gap <= self.rounding and self.rounds > 2 * self.best_round + 20
