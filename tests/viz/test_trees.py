import numpy as np
import pytest

import mrfteach as mt
from tests.trees.forests import random_forest


def test_a_trellis_has_nodes_across_and_one_line_a_path():
    ax = mt.viz.trees.trellis(np.ones((5, 3)), paths=[[0, 1, 2, 1, 0], [2, 2, 2, 2, 2]])
    assert ax.images[0].get_array().shape == (3, 5)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[0, 1, 2, 1, 0], [2, 2, 2, 2, 2]]
    with pytest.raises(ValueError, match="paths"):
        mt.viz.trees.trellis(np.ones((5, 3)), paths=[0, 1])


def test_a_rooted_forest_has_each_node_apart_and_below_its_parent():
    tree = mt.trees.sum_product(random_forest(4, 25)).directed()
    points, children = mt.viz.trees.rooted(tree).collections[-1].get_offsets().data, tree.parents >= 0
    assert len(np.unique(points, axis=0)) == 25
    assert (points[children, 1] == points[tree.parents[children], 1] - 1).all()
