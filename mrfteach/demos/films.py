"""One short film for each topic: its frames, as pictures from 0 to 1 with a caption."""

from collections.abc import Iterator

import numpy as np

import mrfteach as mt

from .photograph import PERTURB_TEMPERATURE, Photograph
from .slides import spanning_tree

type Frames = Iterator[tuple[np.ndarray, str]]


def ising(photo: Photograph) -> Frames:
    schedule = np.geomspace(8, 0.8, 120)
    run = mt.ising.sample(
        photo.shape, 120, temperature=schedule, field=photo.field, periodic=False, rng=0, keep_every=4
    )
    for spins, temperature in zip(np.asarray(run.history), schedule[3::4]):
        yield spins > 0, f"Gibbs sampling at T = {temperature:.2f}"


def labeling(photo: Photograph) -> Frames:
    run = mt.labeling.anneal(photo.color_model, 120, rng=0, keep_every=4)
    for labels, energy in zip(np.asarray(run.history), run.energies[3::4]):
        yield photo.palette[labels], f"annealing: E = {energy:,.0f}"


def tv(photo: Photograph) -> Frames:
    for weight in np.geomspace(0.02, 1, 16):
        result = mt.tv.denoise(photo.noisy, weight, isotropic=True, tol=1e-2, channel_axis=-1)
        yield result.image, f"TV weight {weight:.2f}"


def meanfield(photo: Photograph) -> Frames:
    fit = mt.meanfield.fit(photo.color_model, max_iter=24, keep_every=1)
    for marginals, free_energy in zip(np.asarray(fit.history), fit.free_energies):
        yield marginals @ photo.palette, f"mean field: F = {free_energy:,.0f}"


def mcmc(photo: Photograph) -> Frames:
    model = mt.ising.model((3, 3), field=photo.blocks(3, 3), periodic=False)
    kernel, states = mt.mcmc.gibbs_kernel(model, temperature=2), mt.exact.distribution(model).states
    for step in range(0, 150, 5):
        law, distance = kernel.evolve(0, step), kernel.distance(step, initial=0)
        yield (
            np.kron(np.tensordot(law, states, 1), np.ones((140, 140))),
            f"P(white) at update {step}; distance {distance:.3f}",
        )


def trees(photo: Photograph) -> Frames:
    for number, sample in enumerate(mt.trees.sum_product(spanning_tree(photo)).sample(16, rng=0), 1):
        yield photo.palette[sample.reshape(photo.shape)], f"exact sample {number}"


def perturb(photo: Photograph) -> Frames:
    result = mt.perturb.sample(photo.segmentation.model, 16, temperature=PERTURB_TEMPERATURE, rng=0)
    for number, sample in enumerate(result.samples, 1):
        yield photo.cut_out(sample), f"perturb-and-MAP sample {number}"
