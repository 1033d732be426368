"""GrabCut and learned unaries."""

from functools import partial

import numpy as np
from PIL import Image

import mrfteach as mt

from .. import photographs
from ..harness import Race, add
from ..peers import segmentation as peers


def benchmark_photographs() -> Race:
    cases = list(photographs.grabcut_cases())
    theirs = [peers.grabcut(picture, box) for picture, box, _, _ in cases]

    def compare(ours, other):
        errors = [photographs.box_error(masks, cases) for masks in (ours, other)]
        return errors[0] <= 0.6 * errors[1], f"{errors[0]:.1%} of the box wrong, against {errors[1]:.1%}"

    return Race(
        lambda: [mt.labeling.grabcut(picture, box=box).mask for picture, box, _, _ in cases],
        {"OpenCV": lambda: [run() for run in theirs]},
        compare,
    )


def resized(pixels, columns, resample=Image.Resampling.BICUBIC):
    return np.array(Image.fromarray(pixels).resize((columns, columns * 2 // 3), resample))


def pasted_horse(columns: int) -> Race:
    truth = resized(np.pad(mt.datasets.horse(), 60), columns)
    picture = np.where(truth[..., None], resized(mt.datasets.chelsea(), columns), resized(mt.datasets.china(), columns))
    box = tuple(int(share * side) for share, side in zip([0.12, 0.12, 0.88, 0.88], truth.shape * 2))

    def compare(ours, other):
        errors = [np.mean(mask != truth) for mask in (ours, other)]
        return errors[0] <= errors[1] + 0.005, f"{errors[0]:.1%} wrong, against {errors[1]:.1%}"

    return Race(lambda: mt.labeling.grabcut(picture, box=box).mask, {"OpenCV": peers.grabcut(picture, box)}, compare)


def strokes(columns: int) -> Race:
    picture = resized(mt.datasets.china(), columns)
    marks = resized(mt.datasets.china_strokes()[0], columns, Image.Resampling.NEAREST)
    held_out = (marks >= 0) & (np.arange(columns) * 40 // columns % 2 == 1)
    training = np.where(held_out, -1, marks)

    def compare(ours, other):
        scores = [np.mean((labels == marks)[held_out]) for labels in (ours, other)]
        return scores[0] >= scores[1] - 0.005, f"{scores[0]:.1%} of held-out strokes right, against {scores[1]:.1%}"

    return Race(
        lambda: mt.labeling.learn_unaries(picture, training).unary(picture).argmin(-1),
        {"scikit-learn": peers.classify(picture, training)},
        compare,
    )


add("GrabCut", "26 photographs", benchmark_photographs, target=5)
for width in 120, 480, 1500:
    add("GrabCut", f"pasted horse, {width} wide", partial(pasted_horse, width))
    add("Learned unaries", f"4 classes, {width} wide", partial(strokes, width))
