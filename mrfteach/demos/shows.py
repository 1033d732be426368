"""The live demos that run by themselves. Each is a step function and a draw function handed to `live`."""

import math
from typing import Any

import ipywidgets as widgets
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

import mrfteach as mt

from .._runtime import checks
from .._runtime.streams import Rng
from ..labeling.cooling import cooling_schedule
from ..models.mrf import check_model
from ..viz.basics import COLORS, STYLE
from .photograph import Photograph
from .player import PANEL, Live, live, on_change, side_by_side, slider

MAX_SPECTRUM_STATES = 1024


def ising(picture: Any = None, *, side: int = 512, rng: Rng = None) -> Live:
    """A running Ising lattice. With a `picture` (array or file), the field pulls toward its light and dark parts.

    >>> ising(side=32, rng=0).state.shape
    (32, 32)
    """
    side = checks.integer("side", side, 16, 4096)
    pattern = 1 if picture is None else Photograph.of(picture, side).spins
    shape = np.shape(pattern) or (side, side)

    def step(spins: Any, rng: Rng, temperature: float, field: float, sampler: Any, sweeps: int) -> Any:
        options: dict[str, Any] = {"temperature": temperature, "field": field * pattern, "method": sampler}
        return mt.ising.sample(shape, sweeps, init=spins, rng=rng, **options).spins

    controls = {
        "temperature": slider(round(mt.ising.CRITICAL_TEMPERATURE, 2), 0.5, 5),
        "field": slider(0 if picture is None else 0.1, -0.5, 0.5),
        "sampler": ["gibbs", "metropolis", "wolff", "swendsen-wang"],
        "sweeps": widgets.IntSlider(2, min=1, max=50, description="sweeps a frame"),
    }
    start = mt.ising.sample(shape, 0, temperature=1, rng=rng).spins
    return live(step, start, draw=lambda s: (s, f"magnetization {s.mean():+.3f} per site"), controls=controls, rng=rng)


def annealing(subject: Any = None, *, rng: Rng = None) -> Live:
    """Simulated annealing, with its schedule and energy. `subject` is a GridMRF, or a picture to denoise.

    >>> demo = annealing(mt.datasets.coffee(max_side=60), rng=0)
    """
    model, palette = _grid_model(subject)
    hot, cold = cooling_schedule(model, 100)[[0, 89]]
    figure, (upper, lower) = _chart(2, 1)
    (cooling,), (falling,) = upper.plot([], []), lower.plot([], [], color=COLORS["red"])
    upper.set(ylabel="temperature")
    lower.set(ylabel="energy per site", xlabel="sweep")

    def step(state: Any, rng: Rng, hottest: float, coldest: float, sweeps: int) -> Any:
        labels, schedule, energies = state
        wanted = np.geomspace(hottest, coldest, sweeps)
        if not np.array_equal(wanted, schedule):
            labels, energies = None, []
        if len(energies) == sweeps:
            raise StopIteration
        coming = wanted[len(energies) :][: math.ceil(sweeps / 60)]
        run = mt.labeling.gibbs(model, len(coming), temperature=coming, init=labels, rng=rng)
        return run.labels, wanted, [*energies, *run.energies]

    def draw(state: Any) -> Any:
        labels, schedule, energies = state
        done = np.arange(1, len(energies) + 1)
        cooling.set_data(done, schedule[: len(done)])
        falling.set_data(done, np.divide(energies, model.n_nodes))
        upper.set(xlim=(0, len(schedule)), ylim=(0, 1.05 * schedule.max()))
        lower.set_xlim(0, len(schedule))
        lower.relim()
        lower.autoscale_view(scalex=False)
        return side_by_side(palette[labels], figure), f"sweep {len(done)}: E = {model.energy(labels):,.1f}"

    controls = {
        "hottest": slider(2 * hot, cold, 30 * hot, log=True),
        "coldest": slider(cold, cold / 30, hot, log=True),
        "sweeps": widgets.IntSlider(180, min=2, max=1200, continuous_update=False),
    }
    return live(step, (model.unary.argmin(-1), np.array([hot, cold]), []), draw=draw, controls=controls, rng=rng)


def gibbs_and_mean_field(subject: Any = None, *, rng: Rng = None) -> Live:
    """A Gibbs sample beside mean field's mean, on one model. `subject` is a GridMRF, or a picture to denoise.

    >>> demo = gibbs_and_mean_field(mt.datasets.coffee(max_side=60), rng=0)
    """
    model, palette = _grid_model(subject)

    def step(state: Any, rng: Rng, temperature: float) -> Any:
        labels, marginals = (state[0].labels, state[1].marginals) if state else (None, None)
        sampled = mt.labeling.gibbs(model, 1, temperature=temperature, init=labels, rng=rng)
        return sampled, mt.meanfield.fit(model, max_iter=1, temperature=temperature, init=marginals)

    def draw(state: Any) -> Any:
        sampled, fit = state
        caption = f"Gibbs sample, E = {sampled.energy:,.0f}    |    mean field, F = {fit.free_energy:,.0f}"
        return side_by_side(palette[sampled.labels], fit.marginals @ palette), caption

    controls = {"temperature": slider(1, 0.05, 20, log=True)}
    return live(step, step(None, rng, 1), draw=draw, controls=controls, rng=rng)


def tv(picture: Any = None) -> Live:
    """TV denoising of a picture (array or file) as the weight, the discretization and the noise change.

    >>> demo = tv(mt.datasets.camera(max_side=40))
    """
    clean = Photograph.of(mt.datasets.camera() if picture is None else picture, PANEL).gray
    grain = np.random.default_rng(0).normal(size=clean.shape)

    def draw(weight: float, discretization: str, noise: float) -> Any:
        noisy = clean + noise * grain
        result = mt.tv.denoise(noisy, weight, isotropic=discretization == "isotropic", tol=1e-3, progress=False)
        psnr = -10 * np.log10(max(np.mean((result.image - clean) ** 2), 1e-10))
        return side_by_side(noisy, result.image), f"PSNR {psnr:.1f} dB, within {result.gap:.2%} of the lowest energy"

    weight, noise = slider(0.1, 0.005, 3, log=True), slider(0.1, 0, 0.4)
    return on_change(draw, {"weight": weight, "discretization": ["isotropic", "anisotropic"], "noise": noise})


def spectrum(model: mt.MRF | None = None) -> Live:
    """The eigenvalues of random-site Gibbs, and the decay that they set, as the temperature moves. Up to 1024 states.

    >>> demo = spectrum(mt.ising.model((4,)))
    """
    small = check_model(mt.ising.model((2, 4), periodic=False) if model is None else model)
    checks.size("a live spectrum of the states", small.n_labels ** min(small.n_nodes, 64), MAX_SPECTRUM_STATES)
    sweeps, start = np.arange(61), int(mt.exact.distribution(small).energies.argmin())
    figure, (left, right) = _chart(1, 2)
    (dots,) = left.plot([], [], "o")
    (measured,), (predicted,) = (
        right.plot([], [], label="from the MAP"),
        right.plot([], [], "--", label="$\\lambda_2^t$"),
    )
    left.set(xlabel="rank", ylabel="eigenvalue", xlim=(0, 41), ylim=(0.4, 1.02))
    right.set(xlabel="sweeps", ylabel="distance to stationarity", yscale="log", xlim=(0, 60), ylim=(1e-6, 1.2))
    right.legend(loc="lower left")

    def draw(temperature: float) -> Any:
        kernel, updates = mt.mcmc.gibbs_kernel(small, temperature=temperature), sweeps * small.n_nodes
        largest, gap = kernel.eigenvalues()[:40], kernel.gap()
        dots.set_data(np.arange(1, len(largest) + 1), largest)
        measured.set_data(sweeps, kernel.distance(updates, initial=start))
        predicted.set_data(sweeps, (1 - gap) ** updates)
        return figure, f"spectral gap {gap:.3g}"

    return on_change(draw, {"temperature": slider(2, 0.3, 20, log=True)})


def poses(model: Any = None, picture: Any = None, *, rng: Rng = None) -> Live:
    """Exact samples of a pictorial structure pile up on its picture, beside its MAP. Give both, or neither.

    >>> demo = poses(rng=0)
    """
    if (model is None) != (picture is None):
        raise ValueError("poses takes a PictorialStructure together with its picture, or neither")
    if model is None:
        scene = mt.pictorial.cluttered_scene()
        model, picture = scene.model, scene.image
    best = mt.viz.pictorial.superimpose(model, [mt.pictorial.max_product(model).labels], picture)
    posteriors: dict[float, Any] = {}

    def step(samples: list[Any], rng: Rng, temperature: float) -> list[Any]:
        if temperature not in posteriors:
            posteriors.clear()
            posteriors[temperature], samples = mt.pictorial.sum_product(model, temperature=temperature), []
        if len(samples) >= 500:
            raise StopIteration
        return [*samples, *posteriors[temperature].sample(1 + len(samples) // 10, rng=rng)]

    def draw(samples: list[Any]) -> Any:
        pile = mt.viz.pictorial.superimpose(model, samples, picture) if samples else picture
        return side_by_side(best, pile), f"the MAP    |    {len(samples)} samples"

    temperature = slider(1, 0.2, 10, log=True)
    temperature.continuous_update = False
    return live(step, [], draw=draw, controls={"temperature": temperature}, fps=8, rng=rng)


def _grid_model(subject: Any) -> tuple[mt.GridMRF, Any]:
    """A model, and a color for each of its labels."""
    if isinstance(subject, mt.GridMRF):
        return subject, mpl.colormaps["viridis"](np.linspace(0, 1, subject.n_labels))[:, :3]
    if isinstance(subject, mt.MRF):
        raise ValueError("this demo shows a lattice, so it needs a GridMRF or a picture")
    photo = Photograph.of(mt.datasets.coffee() if subject is None else subject, PANEL)
    return photo.color_model, photo.palette


def _chart(rows: int, columns: int) -> tuple[Figure, Any]:
    """A figure with fixed margins, since laying one out anew takes longer than drawing it."""
    with mpl.rc_context(STYLE | {"figure.constrained_layout.use": False}):
        figure = Figure(figsize=(4.4 * columns, 3.3), dpi=100)
        figure.subplots_adjust(left=0.19 / columns, right=0.97, bottom=0.16, top=0.96, wspace=0.3, hspace=0.3)
        return figure, figure.subplots(rows, columns)
