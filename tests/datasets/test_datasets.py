import numpy as np

import mrfteach as mt


def test_every_picture_is_credited():
    credits = (mt.datasets.FOLDER / "CREDITS.md").read_text(encoding="utf-8")
    pictures = [path.name for path in mt.datasets.FOLDER.iterdir() if path.suffix in (".png", ".jpg")]
    assert len(pictures) == 7
    assert all(f"| {name} |" in credits for name in pictures)


def test_strokes_fit_the_picture_at_any_size():
    strokes, names = mt.datasets.china_strokes(max_side=100)
    assert strokes.shape == mt.datasets.china(max_side=100).shape[:2]
    assert np.unique(strokes).tolist() == list(range(-1, len(names)))


def test_the_true_disparity_matches_the_views():
    left, right, disparity = mt.datasets.stereo_pair()
    y, x = np.indices(disparity.shape)
    errors = [np.median(np.abs(left.astype(int) - right[y, (x - disparity - off).clip(0)])) for off in (-1, 0, 1)]
    assert errors[1] <= 4 < min(errors[0], errors[2])
