"""One slide for each topic. Each function draws a photograph's story on six axes and returns the headline."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from scipy import sparse, special

import mrfteach as mt

from ..viz.basics import COLORS, image
from .photograph import FLIP, PERTURB_TEMPERATURE, Photograph


def ising(photo: Photograph, axes: Sequence[Axes]) -> str:
    critical = mt.ising.CRITICAL_TEMPERATURE
    shape = photo.shape[0] // 2, photo.shape[1] // 2
    sweeps = shape[0] * shape[1] // 6  # at the critical temperature, the time to settle grows as the area
    for ax, (name, factor, start) in zip(axes, [("below", 0.9, "up"), ("at", 1, "random"), ("above", 1.4, "random")]):
        run = mt.ising.sample(shape, sweeps, temperature=factor * critical, init=start, rng=1, progress=False)
        image(run.spins > 0, f"no data, {name} $T_c$: T = {factor * critical:.2f}", ax=ax)
    restored = mt.ising.sample(
        photo.shape, 200, temperature=1, field=photo.field, periodic=False, init=photo.noisy_spins, rng=0
    ).spins
    image(photo.spins > 0, "the photograph in black and white", ax=axes[3])
    image(photo.noisy_spins > 0, f"{FLIP:.0%} of its pixels flipped", ax=axes[4])
    image(restored > 0, f"a sample with that as field: {np.mean(restored != photo.spins):.1%} wrong", ax=axes[5])
    return "Gibbs sampling of the Ising model: neighbors that like to agree clean up a picture"


def labeling(photo: Photograph, axes: Sequence[Axes]) -> str:
    _boxed(photo, axes[0])
    cut = photo.segmentation
    image(photo.cut_out(cut.model.unary.argmin(-1)), "each pixel by its color alone", ax=axes[1])
    image(photo.cut_out(cut.mask), "with its neighbors, by graph cut", ax=axes[2])
    model = photo.color_model
    alone, annealed = model.unary.argmin(-1), mt.labeling.anneal(model, 200, rng=0)
    image(photo.noisy, "with noise", ax=axes[3])
    image(photo.palette[alone], f"nearest of {model.n_labels} colors: E = {model.energy(alone):,.0f}", ax=axes[4])
    image(photo.palette[annealed.labels], f"annealed: E = {annealed.energy:,.0f}", ax=axes[5])
    return "Labeling: context decides what a pixel alone cannot"


def tv(photo: Photograph, axes: Sequence[Axes]) -> str:
    pictures = {"with noise": photo.noisy}
    for name, weight in ("anisotropic", 0.22), ("isotropic", 0.27):
        pictures[name] = mt.tv.denoise(
            photo.noisy, weight, isotropic=name == "isotropic", tol=1e-3, channel_axis=-1
        ).image
    rows, columns = (side // 4 for side in photo.shape)
    top, left = rows * 3 // 2, columns * 3 // 2
    for whole, detail, (name, picture) in zip(axes[:3], axes[3:], pictures.items()):
        image(picture, f"{name}: PSNR {-10 * np.log10(np.mean((picture - photo.rgb) ** 2)):.1f} dB", ax=whole)
        _frame(whole, (top, left, top + rows, left + columns))
        image(picture[top : top + rows, left : left + columns], "detail", ax=detail, interpolation="nearest")
    return "Total variation removes noise and keeps edges"


def meanfield(photo: Photograph, axes: Sequence[Axes]) -> str:
    model = photo.color_model
    fit = mt.meanfield.fit(model, max_iter=80, progress=False)
    sampled = mt.labeling.gibbs(model, 250, burn_in=50, rng=0)
    image(photo.noisy, "with noise", ax=axes[0])
    for column, (name, marginals) in enumerate([("mean field", fit.marginals), ("Gibbs", sampled.marginals)], 1):
        image(marginals @ photo.palette, f"{name}: mean color", ax=axes[column])
        entropy = special.entr(marginals).sum(axis=-1)
        title = f"{name}: entropy, {entropy.mean():.2f} on average"
        image(entropy, title, ax=axes[3 + column], cmap="magma", vmin=0, vmax=1.2, bar="nats" if column == 2 else "")
    axes[3].semilogx(np.arange(1, len(fit.free_energies) + 1), fit.free_energies / model.n_nodes)
    axes[3].set(title="CCCP never raises F", xlabel="iteration", ylabel="free energy per pixel")
    return "Mean field replaces sampling by descent, and is surer than it should be"


def mcmc(photo: Photograph, axes: Sequence[Axes]) -> str:
    field, small = photo.blocks(4, 4), mt.ising.model((2, 3), field=photo.blocks(2, 3), periodic=False)
    image(photo.rgb, "the photograph", ax=axes[0])
    extent = 0, photo.shape[1], photo.shape[0], 0
    image(field, "as a field on 4×4 spins", ax=axes[1], vmin=-1, vmax=1, extent=extent, bar="h")
    temperatures = np.geomspace(0.7, 8, 9)
    for name, h in ("with that field", field), ("with none", 0):
        model = mt.ising.model((4, 4), field=h, periodic=False)
        axes[2].semilogy(
            temperatures, [mt.mcmc.spectral_gap(model, temperature=t) for t in temperatures], "o-", label=name
        )
    axes[2].set(title="the gap, over 65,536 states", xlabel="temperature", ylabel="$1 - \\lambda_2$")
    axes[2].legend()
    for t in 4, 2, 1:
        kernel = mt.mcmc.gibbs_kernel(small, temperature=t)
        eigenvalues = kernel.eigenvalues()
        axes[4].plot(np.arange(1, 17), eigenvalues[:16], "o-", label=f"T = {t}")
        axes[5].semilogy(kernel.distance(np.arange(300), initial=0))
    image(kernel.matrix, "the kernel of 2×3 spins", ax=axes[3], cmap="Blues", vmax=0.2, bar="probability")
    axes[3].set(xlabel="to state", ylabel="from state")
    axes[4].set(title="its largest eigenvalues", xlabel="rank", ylabel="$\\lambda$")
    axes[4].legend()
    axes[5].set(
        title="forgetting an all-black start", xlabel="site updates", ylabel="distance to the law", ylim=(1e-5, 1)
    )
    return "The second eigenvalue says how fast a chain forgets"


def trees(photo: Photograph, axes: Sequence[Axes]) -> str:
    grid = photo.color_model
    image(photo.noisy, "with noise", ax=axes[0])
    image(photo.palette[grid.unary.argmin(-1)], f"no edges: nearest of {grid.n_labels} colors", ax=axes[3])
    rows = grid.replace(weights=np.broadcast_to([3.5, 0], grid.weights.shape))
    for column, (name, model) in enumerate(
        [("a chain for each row", rows), ("one spanning tree", spanning_tree(photo))], 1
    ):
        result = mt.trees.sum_product(model)
        image(photo.palette[result.sample(1, rng=0).reshape(photo.shape)], f"{name}: an exact sample", ax=axes[column])
        image((result.marginals @ photo.palette).reshape(photo.rgb.shape), "and the exact mean", ax=axes[3 + column])
    return "On a tree, marginals and samples are exact, with no waiting"


def spanning_tree(photo: Photograph) -> mt.MRF:
    """The color model on the spanning tree that best avoids the edges in a smoothed copy of the noisy picture."""
    grid = photo.color_model
    smooth = mt.tv.denoise(photo.noisy, 0.2, isotropic=True, tol=1e-2, channel_axis=-1).image.reshape(-1, 3)
    i, j = grid.edges.T
    lengths = sparse.coo_array((1 + np.linalg.norm(smooth[i] - smooth[j], axis=1), (i, j)), (grid.n_nodes,) * 2)
    tree = sparse.csgraph.minimum_spanning_tree(lengths).tocoo()
    return mt.MRF(grid.node_costs, np.transpose(tree.coords), grid.pairwise, 5.0)


def perturb(photo: Photograph, axes: Sequence[Axes]) -> str:
    _boxed(photo, axes[0])
    cut = photo.segmentation
    result = mt.perturb.sample(cut.model, 16, temperature=PERTURB_TEMPERATURE, rng=0, progress=False)
    image(photo.cut_out(cut.mask), "the MAP: one answer", ax=axes[1])
    image(
        result.marginals[..., 1],
        f"the mean of 16 samples at T = {PERTURB_TEMPERATURE:g}",
        ax=axes[2],
        cmap="magma",
        bar="P(object)",
    )
    for number, (ax, sample) in enumerate(zip(axes[3:], result.samples), 1):
        image(photo.cut_out(sample), f"sample {number}", ax=ax)
    return "Perturb-and-MAP: add noise to the costs, and the optimizer samples"


def _boxed(photo: Photograph, ax: Axes) -> None:
    _frame(image(photo.rgb, "a box round the object", ax=ax), photo.box)


def _frame(ax: Axes, box: Sequence[int]) -> None:
    top, left, bottom, right = box
    corner = left - 0.5, top - 0.5
    ax.add_patch(Rectangle(corner, right - left, bottom - top, fill=False, color=COLORS["sky"], linewidth=2.5))
