"""pyAgrum's junction trees and BIF reader, and enumeration and UAI parsing in plain NumPy."""

import numpy as np


def _posteriors(engine, names, k):
    engine.setNumberOfThreads(1)
    engine.makeInference()
    marginals = np.zeros((len(names), k))
    for row, name in zip(marginals, names):
        law = engine.posterior(name).toarray()
        row[: len(law)] = law
    return marginals


def network_marginals(path, net, evidence):
    """Marginals only: it finds neither log Z nor the MAP."""
    import pyagrum

    theirs = pyagrum.loadBN(str(path))

    def run():
        engine = pyagrum.LazyPropagation(theirs)
        engine.setEvidence(evidence)
        return _posteriors(engine, net.names, net.n_labels)

    return run


def field_marginals(model):
    """Marginals only, from potentials scaled to a largest entry of 1 so that they do not overflow."""
    import pyagrum

    from mrfteach.models.factor_graph import factors_of

    field, names = pyagrum.MarkovRandomField(), [f"x{i}" for i in range(model.n_nodes)]
    for name in names:
        field.add(name, model.n_labels)
    for variables, table in factors_of(model):
        tensor = pyagrum.Tensor()
        for i in reversed(variables):
            tensor.add(field.variable(names[i]))
        field.addFactor(tensor.fillWith(np.exp(table.min() - table).ravel().tolist()))
    return lambda: _posteriors(pyagrum.ShaferShenoyMRFInference(field), names, model.n_labels)


def read_bif(path):
    import pyagrum

    return lambda: pyagrum.loadBN(str(path))


def read_uai(path):
    import pyagrum

    return lambda: pyagrum.loadMRF(str(path))


def enumerate_states(model):
    """Every state as a row, and one look-up for each node and edge."""

    def run():
        states = np.indices((model.n_labels,) * model.n_nodes, np.int32).reshape(model.n_nodes, -1)
        energies = sum(costs.take(x) for costs, x in zip(model.node_costs, states))
        for e, (i, j) in enumerate(model.edges):
            energies += model.edge_table(e).take(states[i] * model.n_labels + states[j])
        weights = np.exp(energies.min() - energies)
        return weights / weights.sum()

    return run
