"""One call of every kernel on a picture of any size, for the checks that hold for all of them alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

import mrfteach as mt


def checkerboards(side: int, fields: bool) -> Any:
    """Spins, E and M on long tori. Threads cut them differently as their sides are odd or even."""
    rows, columns, rng, results = side * 3 // 10 * 2, side // 2 * 6 + 40, np.random.default_rng(0), []
    for shape in (rows + 1, columns + 1), (rows, columns + 1), (rows, columns):
        options: dict[str, Any] = {"field": rng.normal(size=shape), "method": "metropolis"} if fields else {}
        run = mt.ising.sample(shape, 3, temperature=2.3, rng=1, **options)
        results += [run.spins.ravel(), run.energies, run.magnetizations]
    return np.concatenate(results)


def workloads(side: int, spins: int = 12) -> dict[str, Callable[[], Any]]:
    """Each gives an array. The picture is a few pixels off square, so that no vector width divides it."""
    shape, rng = (side + 1, side + 3), np.random.default_rng(0)
    rgb = np.array(Image.fromarray(mt.datasets.coffee()).resize(shape[::-1])) / 255
    gray = rgb.mean(axis=2) + rng.normal(0, 0.1, shape)
    two, five = (mt.GridMRF(30 * (gray[..., None] - np.linspace(0.2, 0.7, k)) ** 2, mt.potts(k)) for k in (2, 5))
    chain = mt.chain(five.node_costs, five.pairwise)
    strip = mt.GridMRF(two.unary[: spins // 2 + 4, :60], two.pairwise)
    small = mt.ising.model((spins,), field=gray[0, :spins])
    lines = mt.restoration.LineProcess(gray, 8, 20 * mt.truncated_linear(8, 8), 2.0, noise=0.1)
    box = side // 20, side // 8, side - side // 20, side - side // 6
    figure = mt.pictorial.human(side / 2)
    poses = mt.pictorial.PictorialStructure(figure, rng.random((len(figure), 8, side // 6, side // 6)), spacing=6)
    return {
        "ising gibbs": lambda: checkerboards(side, fields=False),
        "ising metropolis": lambda: checkerboards(side, fields=True),
        "swendsen-wang": lambda: mt.ising.sample(shape, 3, temperature=2.3, method="swendsen-wang", rng=0).spins,
        "gibbs": lambda: mt.labeling.gibbs(five, 4, rng=0).marginals,
        "icm": lambda: mt.labeling.icm(five, max_iter=4).labels,
        "graph cut": lambda: mt.labeling.graph_cut(two).labels,
        "expansion": lambda: mt.labeling.alpha_expansion(five, max_iter=1).labels,
        "belief propagation": lambda: mt.labeling.belief_propagation(five, max_iter=3).marginals,
        "trws": lambda: mt.labeling.trws(five, max_iter=3).lower_bound,
        "grabcut": lambda: mt.labeling.grabcut(rgb, box=box).mask,
        "tv": lambda: mt.tv.denoise(gray, 0.05, isotropic=True).image,
        "tv 1-D": lambda: mt.tv.denoise(gray.ravel(), 0.3).image,
        "tv posterior": lambda: mt.tv.sample(gray, 0.1, 2, temperature=0.01, burn_in=2, rng=0).samples,
        "mean field": lambda: mt.meanfield.fit(five, max_iter=4).marginals,
        "perturb": lambda: mt.perturb.sample(two, 8, rng=0).samples,
        "sum-product": lambda: mt.trees.sum_product(chain).sample(2, rng=0),
        "one posterior sample": lambda: mt.trees.sum_product(chain).sample(rng=0),
        "max-product": lambda: mt.trees.max_product(chain).labels,
        "spectral gap": lambda: mt.mcmc.spectral_gap(small, temperature=2),
        "elimination": lambda: mt.exact.infer(strip).marginals,
        "line process": lambda: mt.restoration.geman_geman(lines, 2, rng=0).energies,
        "weak membrane": lambda: mt.restoration.weak_membrane(gray, 2, 0.05, max_iter=3).image,
        "pictorial": lambda: mt.pictorial.sum_product(poses).sample(5, rng=0),
        "mean shift": lambda: mt.modes.mean_shift(rgb.reshape(-1, 3)[::50], 0.2).modes,
    }
