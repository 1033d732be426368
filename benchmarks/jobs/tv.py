"""The camera photograph with noise of 0.1, and noisy staircases, timed from arrays to result."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import tv as peers


def photograph(side):
    """The clean and the noisy picture: scaled down, or tiled to be larger."""
    camera = mt.datasets.camera(max_side=side) / 255
    clean = np.pad(camera, (0, side - len(camera)), mode="symmetric")
    return clean, clean + 0.1 * np.random.default_rng(0).normal(size=clean.shape)


def staircase(n):
    rng = np.random.default_rng(0)
    return rng.normal(size=n // 100).repeat(100) + 0.3 * rng.normal(size=n)


def observed(side):
    """Four pixels in five, less a square hole."""
    mask = np.random.default_rng(1).random((side, side)) < 0.8
    mask[side // 4 : side // 2, side // 4 : side // 2] = False
    return mask * 1.0


def denoise(make, weight, isotropic=False):
    f = make()
    ours = partial(mt.tv.denoise, f, weight, isotropic=isotropic)

    def certified(result, theirs):
        energy = mt.tv.energies(theirs, f, weight, prior="isotropic" if isotropic else "anisotropic").posterior
        good = result.gap <= 1e-4 and result.energy * (1 - result.gap) <= energy * (1 + 1e-12)
        return good, f"gap {result.gap:.0e}; energies {result.energy:.3f} and {energy:.3f}"

    return Race(ours, {"fastprox": peers.fastprox_tv(f, weight, isotropic, 1e-4 * ours().energy)}, certified)


def inpaint(side, with_peer):
    ours = partial(mt.tv.denoise, photograph(side)[1], 0.1, isotropic=True, data_weights=observed(side))
    baseline = {"NumPy, same method": partial(ours, backend="reference")} if with_peer else {}
    return Race(ours, baseline, lambda a, b: (a.converged, f"energies {a.energy:.3f} and {b.energy:.3f}"))


def smooth(side, order, holes, with_peer=True):
    f, w = photograph(side)[1], observed(side) if holes else np.ones((side, side))

    def same(ours, theirs):
        error = np.abs(ours.image - theirs).max()
        return error < 1e-6, f"pixels differ by {error:.0e}"

    baseline = {"SciPy splu": peers.sparse_smoothing(f, 1, order, w)} if with_peer else {}
    return Race(partial(mt.tv.smooth, f, 1, order=order, data_weights=w), baseline, same)


def sample(side, sweeps):
    clean, f = photograph(side)

    def as_close(ours, theirs):
        scores = [mt.restoration.psnr(mean, clean) for mean in (ours.mean, theirs)]
        return scores[0] > scores[1] - 0.2, "the means have {:.2f} and {:.2f} dB".format(*scores)

    ours = partial(mt.tv.sample, f, 0.1, sweeps // 10, thin=5, burn_in=sweeps // 2, temperature=0.01, rng=0)
    return Race(ours, {"numba loop": peers.metropolis_numba(f, 0.1, 0.01, sweeps)}, as_close)


def noisy(side):
    return lambda: photograph(side)[1]


for form, isotropic, target in ("anisotropic", False, 3), ("isotropic", True, 8):
    for weight in 0.1, 0.3:
        job = partial(denoise, noisy(512), weight, isotropic)
        add(f"TV, {form}", f"512², weight {weight}", job, target=target, threaded=True)
    add(f"TV, {form}", "32², weight 0.1", partial(denoise, noisy(32), 0.1, isotropic))
add("TV, anisotropic", "1600², weight 0.05", partial(denoise, noisy(1600), 0.05), threaded=True)
for weight in 0.1, 1, 10:
    add("TV, 1-D", f"10⁶ points, weight {weight}", partial(denoise, partial(staircase, 10**6), weight), target=1)
for n, name in (10**3, "10³"), (10**7, "10⁷"):
    add("TV, 1-D", f"{name} points, weight 1", partial(denoise, partial(staircase, n), 1))
for side in 32, 96, 304:  # at the largest sizes the baselines would take many seconds
    add("TV inpainting", f"{side}²", partial(inpaint, side, side < 100))
for side in 32, 200, 640:
    add("Membrane", f"{side}²", partial(smooth, side, 1, False, side < 640))
    add("Thin plate with holes", f"{side}²", partial(smooth, side, 2, True, side < 640))
for side, sweeps in (32, 400), (200, 400), (640, 100):
    add("TV posterior", f"{side}², {sweeps} sweeps", partial(sample, side, sweeps), threaded=side > 200)
