import numpy as np
import pytest

from mrfteach.restoration import edge_score, psnr


@pytest.mark.parametrize("scale", [1, 255, 1e-90])
def test_psnr(scale):
    assert psnr([0.2 * scale, 0, 0, 0], np.zeros(4), peak=scale) == pytest.approx(20)
    assert psnr(np.uint8([255]), [1.0]) == np.inf


def test_edge_score_counts_missed_and_invented_edges():
    clean, one_edge = np.repeat([[0.0, 1, 0]] * 4, 5, axis=1), np.repeat([[0.0, 1, 1]] * 4, 5, axis=1)
    assert edge_score(clean, clean) == edge_score(np.roll(clean, 1, axis=1), clean) == 1
    assert edge_score(one_edge, clean) == edge_score(clean, one_edge) == pytest.approx(2 / 3)
    assert edge_score(np.roll(clean, 2, axis=1), clean) == 0
    assert edge_score(0 * clean, 0 * clean) == 1


@pytest.mark.parametrize("score", [psnr, edge_score])
def test_shapes_must_match(score):
    with pytest.raises(ValueError, match="one shape"):
        score(np.zeros((2, 3)), np.zeros(3))
