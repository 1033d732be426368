"""Chains by hmmlearn, dynamax and NumPy. Each function does its set-up and returns the call that is timed."""

import importlib
import importlib.util
import sys

import numpy as np


def forward_backward_hmmlearn(unary, pairwise):
    """(log Z, marginals) by hmmlearn's scaling kernels: the best with few labels."""
    from hmmlearn import _hmmc

    start, transition = np.ones(len(pairwise)), np.exp(-pairwise)

    def run():
        likelihood = np.exp(-unary)
        log_z, marginals, scale = _hmmc.forward_scaling(start, transition, likelihood)
        marginals *= _hmmc.backward_scaling(start, transition, likelihood, scale)
        marginals /= marginals.sum(1, keepdims=True)
        return log_z, marginals

    return run


def _forward(likelihood, transition):
    filtered, scale, message = np.empty_like(likelihood), np.empty(len(likelihood)), 1.0
    for t in range(len(likelihood)):
        belief = message * likelihood[t]
        scale[t] = belief.sum()
        filtered[t] = belief / scale[t]
        message = filtered[t] @ transition
    return filtered, scale


def forward_backward_numpy(unary, pairwise):
    """The same by a Python loop over BLAS products: the best with many labels."""
    transition = np.exp(-pairwise)

    def run():
        likelihood = np.exp(-unary)
        (marginals, scale), message = _forward(likelihood, transition), 1.0
        for t in range(len(unary) - 1, 0, -1):
            message = transition @ (message * likelihood[t] / scale[t])
            marginals[t - 1] *= message
        return np.log(scale).sum(), marginals

    return run


def viterbi(unary, pairwise):
    """(−energy, labels) by hmmlearn."""
    from hmmlearn import _hmmc

    start, transition, scores = np.ones(len(pairwise)), np.exp(-pairwise), -unary
    return lambda: _hmmc.viterbi(start, transition, scores)


def sample_dynamax(unary, pairwise):
    """One posterior sample, compiled by JAX in its default float32, which is the faster."""
    import jax

    jax.config.update("jax_enable_x64", False)
    for package in "dynamax", "dynamax.hidden_markov_model":  # their __init__ would import TensorFlow Probability
        if (spec := importlib.util.find_spec(package)) is None:
            raise ModuleNotFoundError(f"No module named {package!r}")
        sys.modules.setdefault(package, importlib.util.module_from_spec(spec))
    sample = jax.jit(importlib.import_module("dynamax.hidden_markov_model.inference").hmm_posterior_sample)
    arguments = jax.random.key(0), *map(jax.numpy.asarray, (np.ones(len(pairwise)), np.exp(-pairwise), -unary))
    return lambda: np.asarray(sample(*arguments)[1])[None]


def samples_numpy(unary, pairwise, n):
    """Filter forward, then draw all samples backward together, from one table of running totals a node."""
    transition, rng = np.exp(-pairwise), np.random.default_rng(0)

    def run():
        filtered, x = _forward(np.exp(-unary), transition)[0], np.zeros((len(unary) + 1, n), np.int32)
        for t in range(len(unary) - 1, -1, -1):
            running = (filtered[t] * (transition.T if t < len(unary) - 1 else np.ones_like(transition))).cumsum(1)
            u = rng.random(n)
            for threshold in (running / running[:, -1:]).T[:-1]:
                x[t] += u >= threshold.take(x[t + 1])
        return x[:-1].T

    return run


def list_viterbi(unary, pairwise, n):
    """The n lowest energies, by keeping the n best paths into each label, in NumPy. It does not trace the paths."""

    def run():
        paths = unary[0][:, None]
        for costs in unary[1:]:
            longer = (pairwise.T[:, :, None] + paths).reshape(len(costs), -1)
            paths = costs[:, None] + (np.partition(longer, n)[:, :n] if longer.shape[1] > n else longer)
        return np.sort(paths, axis=None)[:n]

    return run


def diverse_hmmlearn(unary, pairwise, n, penalty):
    """Diverse M-best as a loop round hmmlearn's Viterbi."""
    from hmmlearn import _hmmc

    start, transition, nodes = np.ones(len(pairwise)), np.exp(-pairwise), np.arange(len(unary))

    def run():
        scores, found = -unary, []
        for _ in range(n):
            found.append(_hmmc.viterbi(start, transition, scores)[1])
            scores[nodes, found[-1]] -= penalty
        return np.array(found)

    return run
