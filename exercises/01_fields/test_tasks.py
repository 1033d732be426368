"""The checks of sheet 1. `pytest` runs them all, and `pytest -k lattice_energy` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "lattice_energy": {"points": 1},
    "log_z_without_edges": {"points": 2},
    "pair_conditional": {"points": 3},
    "markov_graph": {"points": 4},
}
tasks = student_tasks(__file__)


def grid_energy(labels, unary, across, down, table=None, periodic=False):
    table = mt.potts(unary.shape[-1]) if table is None else table
    weights = np.broadcast_to([across, down], (*labels.shape, 2))
    return mt.GridMRF(unary, table, weights, periodic=periodic).energy(labels)


def test_lattice_energy():
    rng = seeded()
    for shape in (5, 7), (6, 3), (1, 4), (4, 1), (1, 1):
        labels, unary = rng.integers(4, size=shape), rng.normal(size=(*shape, 4))
        across, down = rng.uniform(0.5, 2, 2)
        mistakes = {
            "Each edge seems to be counted twice.": grid_energy(labels, unary, 2 * across, 2 * down),
            "`across` and `down` seem to be swapped.": grid_energy(labels, unary, down, across),
            "The grid seems to wrap round, but it is open.": grid_energy(labels, unary, across, down, periodic=True),
            "The unary costs seem to be missing.": grid_energy(labels, 0 * unary, across, down),
            "Equal labels seem to pay, not different ones.": grid_energy(labels, unary, across, down, np.eye(4)),
            "Different labels pay the same price however far apart they are.": grid_energy(
                labels, unary, across, down, mt.truncated_linear(4, np.inf)
            ),
        }
        expect(tasks.lattice_energy(labels, unary, across, down), grid_energy(labels, unary, across, down), mistakes)


def enumerated_log_z(unary, temperature):
    model = mt.MRF(unary, [], mt.potts(unary.shape[1]))
    return mt.exact.distribution(model, temperature=temperature).log_z


def test_log_z_without_edges():
    unary = seeded().normal(size=(4, 3))
    for temperature in 0.7, 1.0, 3.0:
        log_z = enumerated_log_z(unary, temperature)
        mistakes = {
            "The temperature seems to be ignored.": enumerated_log_z(unary, 1),
            "Costs are divided by T, not multiplied.": enumerated_log_z(unary, 1 / temperature),
            "A weight is exp(−cost/T): the minus sign seems to be missing.": enumerated_log_z(-unary, temperature),
            "This is Z; return its logarithm.": np.exp(log_z),
            "Z is a product over the nodes, not a sum.": enumerated_log_z(unary.reshape(1, -1), temperature),
        }
        expect(tasks.log_z_without_edges(unary, temperature), log_z, mistakes)


def test_log_z_without_edges_at_extreme_costs():
    rng = seeded()
    unary, offsets = rng.normal(size=(4, 3)), rng.permutation([-5000, 0, 3000, 9000])
    unary[1, 0] = np.inf
    hint = "exp seems to overflow or underflow: measure each node's costs from that node's own lowest."
    wanted = enumerated_log_z(unary, 2) - offsets.sum() / 2
    expect(tasks.log_z_without_edges(unary + offsets[:, None], 2.0), wanted, hint=hint)


def test_log_z_without_edges_on_many_nodes():
    unary = seeded().normal(size=(2, 3)) - 2
    hint = "Z itself is too large for a float here: add the logarithms of its factors."
    expect(tasks.log_z_without_edges(np.tile(unary, (1000, 1)), 1.0), 1000 * enumerated_log_z(unary, 1), hint=hint)


def ring(rng, nodes=40, labels=3):
    """Too many states to list, and a table that is not symmetric."""
    edges = [(i, (i + 1) % nodes) for i in range(nodes)]
    unary, table = rng.normal(size=(nodes, labels)), rng.normal(size=(labels, labels))
    return mt.MRF(unary, edges, table, rng.uniform(0.5, 1.5, nodes)), rng.integers(labels, size=nodes)


def by_whole_energies(model, labels, i, j, temperature):
    states = np.tile(labels, (model.n_labels, model.n_labels, 1))
    states[..., i], states[..., j] = np.indices(states.shape[:2])
    energies = model.energy(states)
    weights = np.exp((energies.min() - energies) / temperature)
    return weights / weights.sum()


def test_pair_conditional_of_distant_nodes():
    model, labels = ring(seeded())
    case = labels, 3, 17
    mistakes = {
        "The temperature seems to be ignored.": by_whole_energies(model, *case, 1),
        "The neighbors seem to be ignored.": by_whole_energies(model.replace(weights=0), *case, 2),
        "The unary costs seem to be missing.": by_whole_energies(model.replace(unary=0 * model.unary), *case, 2),
        "A table is read the wrong way round: its row is the node's own label.": by_whole_energies(
            model.replace(pairwise=model.pairwise.T), *case, 2
        ),
    }
    hint = "Add up every term of E that holds x_i or x_j, and make the K·K weights sum to 1."
    expect(tasks.pair_conditional(model, *case, 2.0), by_whole_energies(model, *case, 2), mistakes, hint=hint)


def test_pair_conditional_of_neighbors():
    model, labels = ring(seeded())
    for i, j in (5, 6), (6, 5):
        doubled, removed = (model.replace(weights=model.weights * np.where(np.arange(40) == 5, n, 1)) for n in (2, 0))
        mistakes = {
            "The edge between i and j seems to be counted twice.": by_whole_energies(doubled, labels, i, j, 0.8),
            "The edge between i and j seems to be left out.": by_whole_energies(removed, labels, i, j, 0.8),
        }
        hint = "Neighbors are not independent: their edge costs table[a, b], whatever labels[i] and labels[j] are."
        wanted = by_whole_energies(model, labels, i, j, 0.8)
        expect(tasks.pair_conditional(model, labels, i, j, 0.8), wanted, mistakes, hint=hint)


def test_pair_conditional_at_large_costs():
    model, labels = ring(seeded(), labels=4)
    got = tasks.pair_conditional(model.replace(unary=model.unary + 2000), labels, 39, 0, 1.0)
    expect(got, by_whole_energies(model, labels, 39, 0, 1), hint="Subtract the lowest energy before taking exp.")


def distribution_of(energies):
    weights = np.exp(energies.min() - energies)
    return weights / weights.sum()


def expect_edges(joint, edges, if_extra, if_missing):
    __tracebackhide__ = True
    answer = tasks.markov_graph(joint)
    assert answer is not None, "The answer is None: is a `return` missing?"
    found = sorted((int(i), int(j)) for i, j in answer)
    assert all(i < j for i, j in found) and len(set(found)) == len(found), "List each edge once, as (i, j) with i < j."
    assert set(found) <= set(edges), f"{if_extra}\nExpected {sorted(edges)}, got {found}"
    assert set(found) >= set(edges), f"{if_missing}\nExpected {sorted(edges)}, got {found}"


def test_markov_graph_of_pairwise_models():
    rng = seeded()
    for count in 4, 0, 6:
        edges = [tuple(pair) for pair in rng.permutation(np.transpose(np.triu_indices(5, 1)))[:count].tolist()]
        model = mt.MRF(rng.normal(size=(5, 3)), edges, mt.potts(3), rng.uniform(0.5, 1.5, count))
        expect_edges(
            mt.exact.distribution(model).probabilities.reshape((3,) * 5),
            edges,
            "Nodes that depend on each other only through others are not joined: condition on the rest, "
            "and allow for rounding.",
            "An edge of the model is missing.",
        )


def test_markov_graph_with_a_term_on_three_nodes():
    rng = seeded()
    for state in (1, 1, 1), (2, 1, 0), (0, 0, 2):
        energies = np.zeros((3, 2, 2, 3)) + rng.normal(size=(2, 1, 1))
        energies[state[0], :, state[1], state[2]] += rng.uniform(1, 2)
        missing = "Two nodes are joined if they interact for even one labeling of the rest: look at them all."
        expect_edges(distribution_of(energies), [(0, 2), (0, 3), (2, 3)], "Node 1 is independent of the rest.", missing)


def test_markov_graph_among_rare_states():
    model = mt.MRF([[0, 40], [0, 40], [0, 0]], [(0, 1)], mt.potts(2), seeded().uniform(0.02, 0.05))
    missing = "An edge that matters only among rare states is missing: compare logarithms, not probabilities."
    joint = mt.exact.distribution(model).probabilities.reshape(2, 2, 2)
    expect_edges(joint, [(0, 1)], "Node 2 is independent of the rest.", missing)
