"""OpenCV's GrabCut, and scikit-learn's mixtures as the baseline for learned unaries."""

import numpy as np


def grabcut(rgb, box):
    """Five rounds; box is (top, left, bottom, right)."""
    import cv2

    cv2.setNumThreads(1)
    top, left, bottom, right = box

    def run():
        cv2.setRNGSeed(0)
        mask, rectangle = np.zeros(rgb.shape[:2], np.uint8), (left, top, right - left, bottom - top)
        cv2.grabCut(rgb, mask, rectangle, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_RECT)
        return (mask & 1).astype(bool)

    return run


def classify(picture, strokes):
    """Five Gaussians a class on the colors, and the likeliest class of each pixel."""
    from sklearn.mixture import GaussianMixture

    def run():
        colors, marks = picture.reshape(-1, 3) / 255, strokes.ravel()
        groups = [colors[marks == label] for label in range(marks.max() + 1)]
        scores = [GaussianMixture(5, random_state=0).fit(g).score_samples(colors) + np.log(len(g)) for g in groups]
        return np.argmax(scores, axis=0).reshape(strokes.shape)

    return run
