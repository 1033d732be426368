import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfteach as mt
from mrfteach._core.scale import interaction, stiffness
from mrfteach._core.tiling import tiling_of
from mrfteach._runtime.backend import load_kernel
from tests.support import random_graph, random_grid, seeds


def arcs_of(tiling):
    """(node, neighbor, weight, side) for each arc with a weight, read as the fast kernels read them."""
    arcs = []
    for start, lanes, degree, first_arc, first_weight in tiling.tiles:
        for d, lane in itertools.product(range(degree), range(lanes)):
            if len(tiling.shifts):
                to_neighbor, to_weight, side = tiling.shifts[first_arc + d]
                neighbor, place = start + lane + to_neighbor, first_weight + lane + to_weight
            else:
                place = first_arc + d * lanes + lane
                neighbor, side = tiling.neighbors[place], tiling.tables[place] % 2
            assert 0 <= neighbor < len(tiling.nodes) and 0 <= place < len(tiling.weights)
            if tiling.weights[place]:
                arcs.append((tiling.nodes[start + lane], tiling.nodes[neighbor], tiling.weights[place], side))
    return sorted(arcs)


def check_tiling(model):
    tiling = tiling_of(model, "fast")
    assert sorted(tiling.order) == list(range(model.n_nodes))
    colors = np.empty(model.n_nodes)
    for color, nodes in enumerate(tiling.classes()):
        colors[nodes] = color
    assert (colors[model.edges[:, 0]] != colors[model.edges[:, 1]]).all()
    forward = [(i, j, w, 0) for (i, j), w in zip(model.edges, model.edge_weights)]
    assert arcs_of(tiling) == sorted(forward + [(j, i, w, 1) for i, j, w, _ in forward])


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 2), (3, 5), (170, 1), (91, 4), (24, 13), (15, 66)])
def test_a_grid_has_each_arc_once_and_no_edge_within_a_color(shape, connectivity):
    model = random_grid(0, shape, 2, connectivity=connectivity)
    check_tiling(model)
    check_tiling(model.replace(weights=0.5))
    check_tiling(model.replace(periodic=True))


@given(seeds, st.integers(1, 150), st.integers(0, 300))
def test_so_does_a_graph(seed, nodes, edges):
    model = random_graph(seed, nodes, 2, edges)
    check_tiling(model)
    fast, reference = (load_kernel("_core.coloring", name).greedy_colors(model) for name in ("fast", "reference"))
    assert np.array_equal(fast, reference)


def test_a_hub_or_a_clique_takes_no_more_room_than_its_edges():
    star, clique = [(0, leaf) for leaf in range(1, 2000)], list(itertools.combinations(range(80), 2))
    for edges in star, clique:
        assert len(tiling_of(mt.MRF(np.zeros((2000, 2)), edges, mt.potts(2)), "fast").weights) == 2 * len(edges)


@given(seeds)
def test_interaction_is_the_largest_mixed_difference(seed):
    v = np.random.default_rng(seed).normal(size=(4, 4))
    mixed = [v[a, b] - v[c, b] - v[a, d] + v[c, d] for a, b, c, d in itertools.product(range(4), repeat=4)]
    assert interaction(v) == pytest.approx(max(mixed) / 2)
    assert interaction(np.kron(np.ones((20, 20)), v)) >= max(mixed) / 2 - 1e-12


@pytest.mark.parametrize("k", [6, 300])
def test_interaction_of_the_usual_tables(k):
    assert interaction(mt.potts(k)) == 1
    assert interaction(mt.truncated_linear(k, 3)) == 3
    assert interaction(np.add.outer(np.arange(k), np.arange(k) ** 2.0)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("periodic", [False, True])
def test_a_grid_is_as_stiff_as_its_graph(periodic):
    grid = random_grid(0, (2, 5), connectivity=8, periodic=periodic)
    graph = mt.MRF(grid.node_costs, grid.edges, grid.pairwise, -grid.edge_weights)
    assert stiffness(grid) == pytest.approx(stiffness(graph))
    assert np.array_equal(stiffness(grid), stiffness(grid.replace(weights=-grid.weights)))
