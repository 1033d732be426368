"""The checks of sheet 9. `pytest` runs them all, and `pytest -k spin_sweep` those of one task."""

import numpy as np

import mrfteach as mt
from mrfteach.grading import expect, seeded, student_tasks

TASKS = {
    "spin_free_energy": {"points": 1},
    "spin_sweep": {"points": 2},
    "spin_cccp_step": {"points": 3},
    "block_bound": {"points": 4},
}
tasks = student_tasks(__file__)


def random_spins(rng, n=5):
    upper = np.triu(rng.normal(size=(n, n)), 1)
    return rng.uniform(-0.9, 0.9, n), upper + upper.T, rng.normal(size=n)


def as_model(coupling, field):
    first, second = np.triu_indices(len(field), 1)
    return mt.MRF(np.outer(field, [1, -1]), np.stack([first, second], 1), [[-1, 1], [1, -1]], coupling[first, second])


def as_marginals(m):
    return 0.5 + np.outer(m, [-0.5, 0.5])


def free_energy(m, coupling, field, temperature):
    return mt.meanfield.free_energy(as_model(coupling, field), as_marginals(m), temperature=temperature)


def test_spin_free_energy():
    rng = seeded()
    for temperature in 0.6, 2.5:
        m, coupling, field = random_spins(rng)
        wanted, mean_energy = free_energy(m, coupling, field, temperature), free_energy(m, coupling, field, 1e-50)
        mistakes = {
            "Each pair seems to be counted twice.": free_energy(m, 2 * coupling, field, temperature),
            "The entropy seems not to be multiplied by T.": free_energy(m, coupling, field, 1),
            "The entropy seems to have the wrong sign.": 2 * mean_energy - wanted,
            "The entropy seems to be missing.": mean_energy,
        }
        expect(tasks.spin_free_energy(m, coupling, field, temperature), wanted, mistakes)


def test_spin_free_energy_of_certain_spins():
    m, coupling, field = random_spins(seeded())
    m[:2] = 1, -1
    hint = "A spin that is certain has no entropy: 0·log 0 counts as 0."
    expect(tasks.spin_free_energy(m, coupling, field, 1.5), free_energy(m, coupling, field, 1.5), hint=hint, tol=1e-6)


def update(method, m, coupling, field, temperature):
    model = as_model(coupling, field)  # every spin touches every other, so the library takes them in order too
    fit = mt.meanfield.fit(model, method=method, init=as_marginals(m), max_iter=1, temperature=temperature)
    return fit.marginals @ [-1, 1]


def test_spin_sweep():
    rng = seeded()
    for temperature in 1.7, 0.8:
        m, coupling, field = random_spins(rng)
        mistakes = {
            "All spins seem to move at once; each should see the new means of those before it.": update(
                "parallel", m, coupling, field, temperature
            ),
            "Each pair seems to be counted twice.": update("coordinate", m, 2 * coupling, field, temperature),
            "The couplings seem to be halved.": update("coordinate", m, coupling / 2, field, temperature),
            "The field h is divided by T too.": update("coordinate", m, coupling, field * temperature, temperature),
        }
        wanted = update("coordinate", m, coupling, field, temperature)
        expect(tasks.spin_sweep(m, coupling, field, temperature), wanted, mistakes)


def test_spin_sweep_when_cold():
    spins = random_spins(seeded())
    expect(
        tasks.spin_sweep(*spins, 1e-5), update("coordinate", *spins, 1e-5), hint="exp overflows here; tanh does not."
    )


def shifted(c, m, coupling, field, temperature):
    """The parallel update of the model whose unary costs are less c·log q, at the temperature T + c."""
    return update("parallel", m, coupling, field + c * np.log(as_marginals(m)) @ [-0.5, 0.5], temperature + c)


def repelling_spins(rng):
    """Spins whose Hessian has the eigenvalues μ, 1 − μ and −1, and that μ."""
    m, _, field = random_spins(rng, 3)
    b = rng.uniform(2, 3)
    return (m, -np.array([[0, 1, b], [1, 0, b], [b, b, 0]]), field), 0.5 + np.sqrt(0.25 + 2 * b**2)


def test_spin_cccp_step():
    rng = seeded()
    for temperature in 0.5, 1.3:
        (m, coupling, field), mu = repelling_spins(rng)
        c = (mu - temperature) / 2
        mistakes = {
            "There seems to be no shift.": shifted(0, m, coupling, field, temperature),
            "The Hessian of ⟨E⟩ is −J, not J.": shifted(c - 0.5, m, coupling, field, temperature),
            "This shift is larger than it need be.": shifted(mu, m, coupling, field, temperature),
            "The shift needs its term c·log q, or the fixed points change.": shifted(
                0, m, coupling, field, temperature + c
            ),
            "log q(s) is s·artanh(m) plus a constant, not s·m.": shifted(
                0, m, coupling, field + c * m, temperature + c
            ),
        }
        wanted = shifted(c, m, coupling, field, temperature)
        expect(tasks.spin_cccp_step(m, coupling, field, temperature), wanted, mistakes)


def test_spin_cccp_step_with_attraction():
    (m, coupling, field), mu = repelling_spins(seeded())
    hint = "μ is the largest eigenvalue, not the largest in size."
    expect(tasks.spin_cccp_step(m, -coupling, field, 1.0), shifted(mu / 2 - 1, m, -coupling, field, 1.0), hint=hint)


def test_spin_cccp_step_when_hot():
    spins, mu = repelling_spins(seeded())
    hint = "When it is this hot the shift is 0; it is never negative."
    expect(tasks.spin_cccp_step(*spins, 2 * mu), shifted(0, *spins, 2 * mu), hint=hint)


def random_model(rng, nodes, labels):
    edges = [rng.permutation([i, j]) for i in range(nodes) for j in range(i)]
    tables = rng.uniform(-1, 1, (len(edges), labels, labels))
    return mt.MRF(rng.normal(size=(nodes, labels)), edges, tables, rng.uniform(0.3, 0.8, len(edges)))


def plain_bound(model, temperature):
    return mt.meanfield.fit(model, temperature=temperature, tol=1e-9).log_z_bound


def test_block_bound_of_single_nodes():
    model = random_model(seeded(), 4, 3)
    wanted, hint = plain_bound(model, 2), "With one node in each block this is plain mean field; count each edge once."
    expect(
        tasks.block_bound(model, [[0], [1], [2], [3]], 2.0),
        wanted,
        {"Return −F/T, not F.": -2 * wanted},
        hint=hint,
        tol=1e-6,
    )


def test_block_bound_of_one_block():
    model = random_model(seeded(), 4, 3)
    mistakes = {"The nodes of a block seem to be treated as independent.": plain_bound(model, 1.5)}
    wanted, hint = mt.exact.infer(model, temperature=1.5).log_z, "With one block the bound is exact."
    expect(tasks.block_bound(model, [[2, 0, 3, 1]], 1.5), wanted, mistakes, hint=hint, tol=1e-6)


def test_block_bound_of_two_blocks():
    rng = seeded(1)
    for _ in range(2):
        model, order = random_model(rng, 6, 2), rng.permutation(6)
        energies = mt.exact.distribution(model).energies.reshape((2,) * 6).transpose(order).reshape(8, 8)
        wanted = plain_bound(mt.chain(np.zeros((2, 8)), energies), 2)
        hint = "An edge inside a block costs by the joint labels, and one between blocks by the two marginals."
        expect(tasks.block_bound(model, order.reshape(2, 3).tolist(), 2.0), wanted, hint=hint, tol=1e-6)
