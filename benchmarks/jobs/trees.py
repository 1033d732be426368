"""Chains with random costs, timed from a built model."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import Race, add
from ..peers import trees as peers


def chain(nodes, labels, table=None, evidence=1.0):
    rng = np.random.default_rng(0)
    unary = rng.normal(0, evidence, (nodes, labels))
    pairwise = rng.normal(size=(labels, labels)) if table is None else table
    return mt.chain(unary, pairwise), (unary, pairwise)


def sum_product(*size):
    model, costs = chain(*size)

    def ours():
        result = mt.trees.sum_product(model)
        return result.log_z, result.marginals

    def same(ours, theirs):
        error = np.abs(ours[1] - theirs[1]).max()
        return error < 1e-9 and np.isclose(ours[0], theirs[0], rtol=1e-10), f"marginals differ by {error:.0e}"

    few = model.n_labels < 32  # the other peer takes over five times as long
    peer = peers.forward_backward_hmmlearn if few else peers.forward_backward_numpy
    return Race(ours, {"hmmlearn" if few else "NumPy": peer(*costs)}, same)


def max_product(*size):
    model, costs = chain(*size)

    def as_low(ours, theirs):
        energies = model.energy([ours.labels, theirs[1]])
        return energies[0] <= energies[1] + 1e-6, "energies {:.2f} and {:.2f}".format(*energies)

    return Race(partial(mt.trees.max_product, model), {"hmmlearn": peers.viterbi(*costs)}, as_low)


def samples(nodes, labels, n):
    model, costs = chain(nodes, labels)
    exact = mt.trees.sum_product(model)

    def typical(ours, theirs):
        mean = (exact.entropy - exact.log_z) / nodes
        errors = [abs(model.energy(x[:100]).mean() / nodes - mean) for x in (ours, theirs)]
        return errors[0] < 6 / np.sqrt(ours[:100].size), "mean energy a node off by {:.0e} and {:.0e}".format(*errors)

    peer = {"dynamax": peers.sample_dynamax(*costs)} if n == 1 else {"NumPy": peers.samples_numpy(*costs, n)}
    return Race(lambda: mt.trees.sum_product(model).sample(n, rng=0), peer, typical)


def n_best(nodes, labels, n):
    model, costs = chain(nodes, labels)
    peer = {"NumPy list Viterbi": peers.list_viterbi(*costs, n)}
    return Race(partial(mt.trees.n_best, model, n), peer, lambda a, b: (np.allclose(a.energies, b), "same energies"))


def diverse(nodes, labels, n):
    model, costs = chain(nodes, labels)
    ours, peer = partial(mt.trees.diverse_best, model, n, 0.5), {"hmmlearn": peers.diverse_hmmlearn(*costs, n, 0.5)}
    return Race(ours, peer, lambda a, b: (np.array_equal(a.labels, b), "same labelings"))


for job, race, targets in (
    ("Sum-product", sum_product, (2, 2)),
    ("Max-product", max_product, (2, 8)),
    ("One posterior sample", partial(samples, n=1), (10, 10)),
):
    add(job, "chain 100 × 8", partial(race, 100, 8))
    add(job, "chain 10⁵ × 8", partial(race, 10**5, 8), target=targets[0])
    add(job, "chain 2000 × 256", partial(race, 2000, 256), target=targets[1])
for job, race in ("Sum-product", sum_product), ("Max-product", max_product):
    add(job, "chain 10⁶ × 8", partial(race, 10**6, 8))
    add(job, "chain 10⁵ × 2", partial(race, 10**5, 2))
    add(job, "chain 10⁵ × 5", partial(race, 10**5, 5))
    add(job, "chain 10⁵ × 8, with a long memory", partial(race, 10**5, 8, 12 * mt.potts(8), 0.02))
    add(job, "chain 2000 × 256, truncated linear", partial(race, 2000, 256, 0.1 * mt.truncated_linear(256, 50)))
for nodes in 100, 1000, 10_000:
    add("1,000 posterior samples", f"chain {nodes:,} × 8", partial(samples, nodes, 8, 1000))
    add("100 best labelings", f"chain {nodes:,} × 8", partial(n_best, nodes, 8, 100))
    add("10 diverse labelings", f"chain {10 * nodes:,} × 8", partial(diverse, 10 * nodes, 8, 10))
