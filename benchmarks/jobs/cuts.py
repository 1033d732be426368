"""Minimum cuts and the moves built on them, timed from arrays to result."""

from functools import partial

import numpy as np
from PIL import Image

import mrfteach as mt

from ..harness import DATA, Race, add
from ..peers import cuts as peers


def two_label_arrays(kind, side):
    """(unary, weights) of dark against light in a photograph. The stronger the smoothing, the longer the paths."""
    picture = np.array(Image.fromarray(mt.datasets.camera()).resize((side, side))) / 255
    noisy = picture + np.random.default_rng(0).normal(0, 0.25, picture.shape)
    pixels, weights = {
        "contrast weights": (picture, mt.contrast_weights(picture, 2, 10)),
        "noisy picture": (noisy, np.full((side, side, 2), 1.0)),
        "strong smoothing": (noisy, np.full((side, side, 2), 10.0)),
    }[kind]
    return 8 * (pixels[..., None] - [0.1, 0.71]) ** 2, weights


def gray_level_costs(side):
    """Whole-number costs of four gray levels for a noisy photograph."""
    picture = np.array(Image.fromarray(mt.datasets.camera()).resize((side, side))) / 255
    noisy = picture + np.random.default_rng(0).normal(0, 0.1, picture.shape)
    return (5000 * (noisy[..., None] - [0.1, 0.35, 0.6, 0.8]) ** 2).round().astype(np.int32)


def same_energy(make_model, tolerance=1e-10):
    def compare(ours, labels):
        theirs = make_model().energy(labels)
        return ours.energy <= theirs + tolerance * abs(theirs), f"energies {ours.energy:,.0f} and {theirs:,.0f}"

    return compare


def cut(kind, side):
    unary, weights = two_label_arrays(kind, side)
    model = partial(mt.GridMRF, unary, mt.potts(2), weights)
    others = {"bkgco": peers.bkgco_cut(unary, weights), "PyMaxflow": peers.pymaxflow_cut(unary, weights)}
    return Race(lambda: mt.labeling.graph_cut(model()), others, same_energy(model))


def periodic_cut(side):
    unary, weights = two_label_arrays("noisy picture", side)
    model = partial(mt.GridMRF, unary, mt.potts(2), weights, periodic=True)
    torus = model()
    peer = peers.bkgco_listed_cut(torus.node_costs, torus.edges, torus.edge_weights)
    return Race(lambda: mt.labeling.graph_cut(model()), {"bkgco": peer}, same_energy(model))


def listed_cut(side):
    unary, weights = two_label_arrays("noisy picture", side)
    grid = mt.GridMRF(unary, mt.potts(2), weights)
    model = partial(mt.MRF, grid.node_costs, grid.edges, grid.pairwise, grid.edge_weights)
    peer = peers.bkgco_listed_cut(grid.node_costs, grid.edges, grid.edge_weights)
    return Race(lambda: mt.labeling.graph_cut(model()), {"bkgco": peer}, same_energy(model))


def moves(kind, unary, table):
    model = partial(mt.GridMRF, unary, table)
    peers_start = np.zeros(unary.shape[:2], int)  # swaps depend on it much more than expansions do
    solve = partial(mt.labeling.alpha_beta_swap, init=peers_start) if kind == "swap" else mt.labeling.alpha_expansion
    # Both end in a local optimum, and which one depends on the start and on the order of the moves.
    return Race(lambda: solve(model()), {"bkgco": peers.bkgco_moves(unary, table, kind)}, same_energy(model, 1e-3))


def stereo(kind, name, disparities, crop=np.s_[:]):
    left, right = (mt.io.read_image(DATA / "stereo" / name / f"{view}.png")[crop] for view in ("left", "right"))
    costs = mt.labeling.stereo_model(left, right, disparities)
    return moves(kind, costs.unary.round().astype(np.int32), (20 * costs.pairwise).astype(np.int32))


def denoising(kind, side):
    return moves(kind, gray_level_costs(side), (100 * mt.potts(4)).astype(np.int32))


for kind in "contrast weights", "noisy picture", "strong smoothing":
    add("Minimum cut", f"512², {kind}", partial(cut, kind, 512), target=3)
add("Minimum cut", "32², noisy picture", partial(cut, "noisy picture", 32))
add("Minimum cut", "1600², noisy picture", partial(cut, "noisy picture", 1600))
add("Minimum cut", "512², periodic", partial(periodic_cut, 512))
add("Minimum cut", "512², as a list of edges", partial(listed_cut, 512))
add("α-expansion", "a 64² part of Tsukuba", partial(stereo, "expansion", "tsukuba", 16, np.s_[100:164, 150:214]))
add("α-expansion", "Tsukuba", partial(stereo, "expansion", "tsukuba", 16), target=3)
add("α-expansion", "Venus", partial(stereo, "expansion", "venus", 20))
add("α-expansion", "1024², K = 4", partial(denoising, "expansion", 1024))
add("α-β swap", "a 64² part of Tsukuba", partial(stereo, "swap", "tsukuba", 16, np.s_[100:164, 150:214]))
add("α-β swap", "Tsukuba", partial(stereo, "swap", "tsukuba", 16))
add("α-β swap", "1024², K = 4", partial(denoising, "swap", 1024))
