"""`mrfteach demo`: take one photograph through the topics, and write a slide for each."""

import io
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

import mrfteach as mt

from .._runtime.backend import REFERENCE_ONLY
from .._runtime.files import write_whole
from ..io.images import read_scaled
from ..labeling.grabcuts import check_box
from ..viz.basics import STYLE
from ..viz.twins import race
from . import films, slides
from .photograph import Photograph

DEFAULT_IMAGE, DEFAULT_BOX = "coffee.png", (10, 70, 396, 486)
MAX_SIDE = 48 if REFERENCE_ONLY else 600  # plain Python would take hours over the larger picture
SIGNATURE = "made by mrfteach demo"  # only a file that carries it is ever replaced


def run(topics: Sequence[str], *, image: Path | None, box: Sequence[int] | None, out: Path, animate: bool) -> None:
    """Write the slides, and print how each topic's twins compare on a small case."""
    started = time.perf_counter()
    for topic in topics:
        for suffix in (".png", ".gif")[: 1 + animate]:
            _check_replaceable(out / (topic + suffix))
    photo = _load(image or mt.datasets.FOLDER / DEFAULT_IMAGE, box or (None if image else DEFAULT_BOX))
    out.mkdir(parents=True, exist_ok=True)
    if REFERENCE_ONLY:
        print("This is a reference-only install, so the picture is small, and both columns time the reference.")
        warnings.filterwarnings("ignore", "this is a reference-only install")
    cases = _small_cases(photo)
    print(f"{'topic':<10}{'small case':<28}{'reference':>12}{'fast':>11}{'speed-up':>10}  {'answers':<19}slide")
    for topic in topics:
        write_whole(out / f"{topic}.png", _slide(topic, photo))
        if animate:
            write_whole(out / f"{topic}.gif", _film(topic, photo))
        name, call = cases[topic]
        twins = race(call)
        times = f"{1e3 * twins.reference:>9.1f} ms{1e3 * twins.fast:>8.2f} ms{twins.reference / twins.fast:>9,.0f}x"
        print(f"{topic:<10}{name:<28}{times}  {twins.agreement:<19}{out / topic}.png{', .gif' * animate}", flush=True)
    print(f"Done in {time.perf_counter() - started:.1f} s.")


def _load(path: Path, box: Sequence[int] | None) -> Photograph:
    pixels, whole = read_scaled(path, MAX_SIDE)
    shape = pixels.shape[:2]
    if shape != whole:
        print(f"{path.name} is {whole[1]} x {whole[0]}: scaled down to {shape[1]} x {shape[0]}.")
    if box is None:
        return Photograph(pixels)
    edges = np.multiply(check_box(box, whole), shape * 2) / (whole * 2)
    top, left, bottom, right = map(int, [*np.floor(edges[:2]), *np.ceil(edges[2:])])
    return Photograph(pixels, (top, left, bottom, right))


def _small_cases(photo: Photograph) -> dict[str, tuple[str, Callable[[Any], Any]]]:
    """For each topic, a job on a thumbnail that the reference finishes in a moment, as a function of the backend."""
    shades = photo.blocks(24, 24) + np.random.default_rng(0).normal(0, 0.3, (24, 24))
    binary, model = (mt.GridMRF(4 * (shades[..., None] - np.linspace(-1, 1, k)) ** 2, mt.potts(k)) for k in (2, 4))
    chain, spins = mt.chain(model.node_costs, model.pairwise), mt.ising.model((3, 3), field=photo.blocks(3, 3))
    return {
        "ising": (
            "24x24, 20 sweeps",
            lambda b: mt.ising.sample((24, 24), 20, temperature=2, field=shades, rng=0, backend=b).spins,
        ),
        "labeling": ("24x24, graph cut", lambda b: mt.labeling.graph_cut(binary, backend=b).labels),
        "tv": (
            "24x24, gap 1e-6",
            lambda b: mt.tv.denoise(shades, 0.3, isotropic=True, tol=1e-6, backend=b).image,
        ),
        "meanfield": (
            "24x24, 10 iterations",
            lambda b: mt.meanfield.fit(model, max_iter=10, tol=0, backend=b).marginals,
        ),
        "mcmc": ("gap of 9 spins", lambda b: mt.mcmc.spectral_gap(spins, temperature=2, backend=b)),
        "trees": ("576 nodes, 10 samples", lambda b: mt.trees.sum_product(chain, backend=b).sample(10, rng=0)),
        "perturb": ("24x24, 2 samples", lambda b: mt.perturb.sample(binary, 2, rng=0, backend=b).samples),
    }


def _slide(topic: str, photo: Photograph) -> bytes:
    with mpl.rc_context(STYLE | {"font.size": 13}), io.BytesIO() as file:
        figure = Figure(figsize=(12.8, 7.2), dpi=125)
        headline = getattr(slides, topic)(photo, list(figure.subplots(2, 3).flat))
        figure.suptitle(headline, fontsize=19, fontweight="bold")
        # savefig would resample every picture twice, the first time for the layout alone.
        FigureCanvasAgg(figure).print_png(file, metadata={"comment": SIGNATURE}, pil_kwargs={"compress_level": 2})
        return file.getvalue()


def _film(topic: str, photo: Photograph) -> bytes:
    frames = []
    for pixels, caption in getattr(films, topic)(photo):
        picture = Image.fromarray((255 * np.clip(pixels, 0.0, 1.0)).round().astype(np.uint8))
        frame = Image.new("RGB", (max(picture.width, 420), picture.height + 32), "white")
        frame.paste(picture, ((frame.width - picture.width) // 2, 32))
        ImageDraw.Draw(frame).text((frame.width / 2, 16), caption, "black", anchor="mm", font_size=18)
        frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))
    with io.BytesIO() as file:
        pauses = [150] * (len(frames) - 1) + [1500]
        frames[0].save(file, "GIF", append_images=frames[1:], duration=pauses, loop=0, comment=SIGNATURE)
        return file.getvalue()


def _check_replaceable(path: Path) -> None:
    if path.exists() and SIGNATURE.encode() not in path.read_bytes():
        raise ValueError(f"{path} exists and is not one of the demo's own; move it, or choose another --out")
