"""Variable elimination, enumeration, and reading model files."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import DATA, Race, add
from ..peers import exact as peers


def same_law(ours, theirs):
    difference = np.abs(np.reshape(ours, np.shape(theirs)) - theirs).max()
    return difference < 1e-6, f"probabilities differ by {difference:.0e}"


def grid(rows, columns):
    return mt.GridMRF(np.random.default_rng(0).normal(size=(rows, columns, 2)), mt.potts(2), 0.8)


def network(name, evidence):
    path = DATA / "bif" / f"{name}.bif"
    net = mt.io.read_bif(path)
    peer = peers.network_marginals(path, net, evidence)
    return Race(lambda: mt.exact.infer(net, evidence=evidence).marginals, {"pyAgrum": peer}, same_law)


def field(model):
    return Race(lambda: mt.exact.infer(model).marginals, {"pyAgrum": peers.field_marginals(model)}, same_law)


def enumeration(rows, columns):
    model = grid(rows, columns)
    return Race(lambda: mt.exact.distribution(model).probabilities, {"NumPy": peers.enumerate_states(model)}, same_law)


def reading(name):
    path = DATA / name.rpartition(".")[2] / name
    read, peer = (mt.io.read_bif, peers.read_bif) if path.suffix == ".bif" else (mt.io.read_uai, peers.read_uai)

    def same_size(ours, theirs):
        return ours.n_nodes == theirs.size(), f"{ours.n_nodes} variables"

    return Race(partial(read, path), {"pyAgrum": peer(path)}, same_size)


add("Exact marginals", "asia, 8 nodes", partial(network, "asia", {"dysp": "yes"}))
add("Exact marginals", "alarm, 37 nodes", partial(network, "alarm", {"BP": "LOW", "SAO2": "LOW"}))
add("Exact marginals", "4×4 grid", lambda: field(grid(4, 4)))
add("Exact marginals", "12×12 grid", lambda: field(grid(12, 12)))
# No peer on this row: pyAgrum takes 16 s a call, which would be most of the whole run.
add("Exact marginals", "12×120 grid", lambda: Race(partial(mt.exact.infer, grid(12, 120)), {}, same_law))
add("Exact marginals", "Segmentation_11", lambda: field(mt.io.read_uai(DATA / "uai" / "Segmentation_11.uai")))
for shape in (2, 3), (4, 4), (4, 5):
    add("Enumeration", "{}×{} grid".format(*shape), partial(enumeration, *shape))
for file in "asia.bif", "alarm.bif", "Grids_11.uai", "ObjectDetection_11.uai":
    add("Reading a model", file, partial(reading, file))
