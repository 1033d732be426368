"""A ten-part figure with 24 angles, on crops and tilings of the cluttered scene's costs."""

import functools

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import pictorial as peers


def figure(side):
    model = mt.pictorial.cluttered_scene().model
    return model.replace(unary=np.tile(model.unary, (1, 1, -(-side // 100), -(-side // 100)))[..., :side, :side])


def same(ours, theirs):
    return abs(ours - theirs) < 1e-8, f"{ours:.4f} and {theirs:.4f}"


def best(side):
    model = figure(side)
    return Race(lambda: mt.pictorial.max_product(model).energy, {"numba": peers.lowest_energy(model)}, same)


def posterior(side):
    model = figure(side)
    return Race(lambda: mt.pictorial.sum_product(model).log_z, {"NumPy": peers.log_z(model)}, same)


def best_and_samples():
    model = figure(100)
    return Race(
        lambda: (mt.pictorial.max_product(model), mt.pictorial.sum_product(model).sample(1000, rng=0)), {}, same
    )


for side in 32, 100, 316:
    add("Pictorial MAP", f"{side}² × 24", functools.partial(best, side), threaded=side > 100)
    add("Pictorial sum-product", f"{side}² × 24", functools.partial(posterior, side), threaded=side > 100)
add("Pictorial MAP and 1,000 samples", "100² × 24", best_and_samples)
