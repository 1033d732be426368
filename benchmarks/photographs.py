"""The public segmentation data. `python -m benchmarks.photographs` prints the accuracy figures of the manual."""

import json

import numpy as np
from PIL import Image

import mrfteach as mt

from .harness import DATA

UNLABELLED = 11


def grabcut_cases():
    """(picture, box, scribbles, truth) of each photograph."""
    folder = DATA / "grabcut"
    for name, entry in json.loads((folder / "boxes.json").read_text(encoding="utf-8")).items():
        picture, scribbles, truth = (next(folder.glob(f"{part}/{name}.*")) for part in ("images", "scribbles", "truth"))
        yield mt.io.read_image(picture), entry["box"], np.array(Image.open(scribbles)), mt.io.read_image(truth)


def box_error(masks, cases):
    """The share of a box's pixels that are wrong, mixed ones left out, averaged over the photographs."""
    shares = []
    for mask, (_, (top, left, bottom, right), _, truth) in zip(masks, cases):
        inside = np.s_[top:bottom, left:right]
        shares.append(np.mean((mask[inside] != (truth[inside] == 255))[truth[inside] != 128]))
    return np.mean(shares)


def scenes(part):
    """The pictures of "train" or "test", and their labels with −1 where there is none."""
    paths = sorted((DATA / "scenes" / "images").glob(f"{part}_*"))
    labels = [np.array(Image.open(DATA / "scenes" / "labels" / path.name), int) for path in paths]
    return [mt.io.read_image(path) for path in paths], [np.where(marks == UNLABELLED, -1, marks) for marks in labels]


def scene_accuracy(appearance, pictures, truths, a, b):
    """The share of labelled pixels that the MAP gets right, under weights a·exp(−b·|I − I'|)."""
    right = []
    for picture, truth in zip(pictures, truths):
        model = mt.GridMRF(appearance.unary(picture), mt.potts(UNLABELLED), mt.contrast_weights(picture, a, b))
        labels = mt.labeling.alpha_expansion(model).labels if a else model.unary.argmin(-1)
        right.append((labels == truth)[truth >= 0])
    return np.concatenate(right).mean()


def main():
    cases = list(grabcut_cases())
    for given in ["box"], ["scribbles"], ["box", "scribbles"]:
        hints = [{name: {"box": box, "scribbles": marks}[name] for name in given} for _, box, marks, _ in cases]
        masks = [mt.labeling.grabcut(case[0], **hint).mask for case, hint in zip(cases, hints)]
        print(f"GrabCut from {' and '.join(given)}: {box_error(masks, cases):.1%} of the box wrong")
    appearance = mt.labeling.learn_unaries(*scenes("train"))
    # The weights were chosen on training frames.
    for name, a, b in ("unaries alone", 0, 0), ("Potts", 16, 0), ("contrast", 32, 10):
        print(f"Scenes, {name}: {scene_accuracy(appearance, *scenes('test'), a, b):.1%} right")


if __name__ == "__main__":
    main()
