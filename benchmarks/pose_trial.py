"""The MAP against the best of N samples on 30 photographs of the extended Leeds Sports Pose set.

Run ``python -m benchmarks.pose_trial``. The true joints give each figure's size and pick the best sample; nothing is
learned. A part is right if both its ends are within half its length of the truth, with left and right taken whichever
way is better.
"""

import json

import numpy as np
from PIL import Image

import mrfteach as mt

from .harness import DATA

HEIGHT, SPACING, COUNTS = 80, 2, (1, 10, 100, 1000)
PARTS = mt.pictorial.human(HEIGHT)
ARM, LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
MIRRORS = [[0, 1, *arms, *legs] for arms in ([2, 3, 4, 5], [4, 5, 2, 3]) for legs in ([6, 7, 8, 9], [8, 9, 6, 7])]


def true_segments(joints):
    """The ends of each part of `human`, from {joint's name: (row, column)}."""
    ends = [(joints["neck"], (joints["left_hip"] + joints["right_hip"]) / 2), (joints["neck"], joints["head_top"])]
    for limb in ARM, LEG:
        for side in "left", "right":
            first, middle, last = (joints[f"{side}_{name}"] for name in limb)
            ends += [(first, middle), (middle, last)]
    return np.array(ends)


def photographs():
    """Each picture, scaled so that its figure's parts add up to the model's, with the true segments."""
    marks = json.loads((DATA / "pose" / "joints.json").read_text(encoding="utf-8"))
    for name, rows in marks["images"].items():
        truth = true_segments(dict(zip(marks["joint_names"], np.array(rows)[:, [1, 0]])))
        scale = sum(part.length for part in PARTS) / np.linalg.norm(truth[:, 0] - truth[:, 1], axis=1).sum()
        with Image.open(DATA / "pose" / "images" / name) as picture:
            size = [round(side * scale) for side in picture.size]
            yield np.asarray(picture.convert("RGB").resize(size, Image.Resampling.LANCZOS)), truth * scale


def share_right(segments, truth, scored):
    """For each pose."""
    tolerance = np.linalg.norm(truth[:, 0] - truth[:, 1], axis=1) / 2
    right = [np.linalg.norm(segments[:, order] - truth, axis=-1).max(axis=-1) <= tolerance for order in MIRRORS]
    return np.array(right)[..., scored].mean(axis=-1).max(axis=0)


def torso_clamp(model, truth):
    """Costs that leave the torso only its state nearest to the truth."""
    distances = np.square(model.segments(model.every_state())[:, 0] - truth[0]).sum(axis=(1, 2))
    costs = np.zeros_like(model.unary)
    costs[0] = np.where(np.arange(len(distances)) == distances.argmin(), 0, np.inf).reshape(model.grid)
    return costs


def scores(model, truth, given, scored):
    seeing, blind = model.replace(unary=model.unary + given), model.replace(unary=given)
    best = mt.pictorial.max_product(seeing)
    samplers = {
        "sum-product, T = 1": mt.pictorial.sum_product(seeing),
        "sum-product, T = 0.5": mt.pictorial.sum_product(seeing, temperature=0.5),
        "max-product, T = 1": best,
        "springs alone, no picture": mt.pictorial.sum_product(blind),
    }
    found = {"MAP": share_right(model.segments([best.labels]), truth, scored).repeat(len(COUNTS))}
    for name, sampler in samplers.items():
        shares = share_right(model.segments(sampler.sample(max(COUNTS), rng=0)), truth, scored)
        found[name] = [shares.reshape(-1, count).max(axis=1).mean() for count in COUNTS]
    return found


def report(title, results):
    print(f"{title}: parts right (%), mean ± standard error over {len(results)} photographs; best of", *COUNTS)
    for name in results[0]:
        table = 100 * np.array([result[name] for result in results])
        errors = table.std(axis=0, ddof=1) / np.sqrt(len(table))
        print(f"  {name:26}", *(f"{mean:5.1f} ± {error:3.1f}" for mean, error in zip(table.mean(axis=0), errors)))


def main():
    free, anchored = [], []
    for image, truth in photographs():
        costs = mt.pictorial.part_costs(image, PARTS, spacing=SPACING)
        model = mt.pictorial.PictorialStructure(PARTS, costs, spacing=SPACING)
        free.append(scores(model, truth, np.zeros_like(costs), np.s_[:]))
        anchored.append(scores(model, truth, torso_clamp(model, truth), np.s_[1:]))
    report("Anywhere in the picture", free)
    report("Torso given, and not scored", anchored)


if __name__ == "__main__":
    main()
