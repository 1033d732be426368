"""Pictures that are made, so that the true answer is known."""

import numpy as np
from numpy.typing import NDArray

from .photographs import Pixels, chelsea, coffee, coins, horse


def stereo_pair() -> tuple[Pixels, Pixels, NDArray[np.int32]]:
    """Left and right views of flat cut-outs before a wall and above a floor, and the left view's true disparity.

    A point at column x on the left is at x − disparity on the right, unless something nearer hides it there.
    Disparities run from 2 to 14, and each view has camera noise of its own.

    >>> left, right, disparity = stereo_pair()
    >>> left.shape, int(disparity.max())
    ((200, 280, 3), 14)
    """
    rows, columns, margin = 200, 280, 16
    y, x = np.indices((rows, columns + margin))
    animal = np.zeros(y.shape, bool)
    animal[68:191, 20:170] = horse(max_side=150)
    disc = (x - 215) ** 2 + (y - 85) ** 2 < 48**2
    # From far to near: where a layer is, how far it moves, and its paint.
    layers: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = [
        (y >= 0, np.full(y.shape, 2), coins(max_side=300)[..., None] * np.array([0.75, 0.9, 1.0])),
        (y >= 140, 2 + (y - 130) // 10, coffee()[-rows:, -columns - margin :]),
        (disc, np.full(y.shape, 10), np.roll(coffee(max_side=300), (15, 70), axis=(0, 1))),
        (animal, np.full(y.shape, 14), chelsea()[100:, 60:]),
    ]
    views, disparity = np.zeros((2, *y.shape, 3)), np.zeros(y.shape, np.int32)
    for where, shift, paint in layers:
        colors = paint[:rows, : columns + margin]
        views[0][where], disparity[where] = colors[where], shift[where]
        seen = where & (x >= shift)
        views[1][y[seen], (x - shift)[seen]] = colors[seen]
    noisy = (views + np.random.default_rng(0).normal(0, 4, views.shape)).round().clip(0, 255).astype(np.uint8)
    return noisy[0, :, :columns], noisy[1, :, :columns], disparity[:, :columns]
