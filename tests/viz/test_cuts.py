import numpy as np
import pytest

import mrfteach as mt

STEPS = mt.labeling.max_flow_steps(mt.chain([[0, np.inf], [2, 0]], [[0, 1], [0.5, 0]]))


def texts(ax, color=None):
    return sorted(text.get_text() for text in ax.texts if "/" in text.get_text() and color in (None, text.get_color()))


def test_arcs_show_the_flow_of_their_step():
    assert texts(mt.viz.cuts.flow(STEPS, 0)) == ["0/0.5", "0/1", "0/2", "0/∞"]
    assert texts(mt.viz.cuts.flow(STEPS, 1), mt.viz.COLORS["blue"]) == ["1/1", "1/2", "1/∞"]
    assert texts(mt.viz.cuts.flow(STEPS), mt.viz.COLORS["red"]) == ["1/1"]


@pytest.mark.parametrize("options", [{"step": 2}, {"positions": [[0, 0]]}, {"steps": None}])
def test_bad_input(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        mt.viz.cuts.flow(**{"steps": STEPS} | options)
