"""What the tests of every topic share: random models, a brute-force answer, a χ² test, data and peers."""

import importlib
import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

import mrfteach as mt

ROOT = Path(__file__).parents[1]
# A right sampler fails one statistical test with this chance. Seeds are fixed, so a test that passes keeps passing.
FALSE_ALARM = 1e-4
seeds = st.integers(0, 2**32 - 1)


def missing(reason):
    """Skip; but CI has everything, so there it is a failure."""
    (pytest.fail if os.environ.get("MRFTEACH_TEST_EVERYTHING") else pytest.skip)(reason)


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        missing(f"needs the public data set ../shared/data/{name}")
    return path


def peer(module):
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        missing(f"needs {module}")


def random_graph(seed, nodes=5, labels=3, edges=7, per_edge=False):
    """Asymmetric tables and weights of both signs; edges point either way and may repeat."""
    rng = np.random.default_rng(seed)
    edges = edges if nodes > 1 else 0
    pairs = [rng.choice(nodes, 2, replace=False) for _ in range(edges)]
    tables = rng.normal(size=(edges, labels, labels) if per_edge else (labels, labels))
    return mt.MRF(rng.normal(size=(nodes, labels)), pairs, tables, rng.uniform(-0.5, 1, edges))


def random_grid(seed, shape=(2, 3), labels=3, pairwise=None, connectivity=4, periodic=False):
    """Unequal positive weights, and an asymmetric table unless one is given."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(labels, labels)) if pairwise is None else pairwise
    unary, weights = rng.normal(size=(*shape, len(table))), rng.uniform(0.1, 1, (*shape, connectivity // 2))
    return mt.GridMRF(unary, table, weights, connectivity=connectivity, periodic=periodic)


def brute_force(model, temperature=1.0):
    """(flat states, energies, probabilities), in lexicographic order, without mt.exact."""
    states = np.array(list(itertools.product(range(model.n_labels), repeat=model.n_nodes)))
    energies = model.energy(states.reshape(-1, *model.shape))
    weights = np.exp((energies.min() - energies) / temperature)
    return states, energies, weights / weights.sum()


def state_numbers(samples, labels):
    """The place of each labeling of a stack in lexicographic order."""
    flat = np.reshape(samples, (len(samples), -1))
    return np.ravel_multi_index(tuple(flat.T), (labels,) * flat.shape[1])


def follows(draws, probabilities):
    """Pearson's χ² test, at FALSE_ALARM, that *independent* integer draws follow a law. Rare states are pooled."""
    counts = np.bincount(draws, minlength=len(probabilities))
    expected = len(draws) * np.asarray(probabilities)
    if counts[expected == 0].any():
        return False
    order = np.argsort(expected)
    pooled = max(np.sum(expected < 10), np.searchsorted(np.cumsum(expected[order]), 10) + 1)
    cells = np.r_[0, pooled : len(order)]
    assert len(cells) > 1, "too few draws to test anything"
    counts, expected = np.add.reduceat(counts[order], cells), np.add.reduceat(expected[order], cells)
    return stats.chi2.sf(np.sum((counts - expected) ** 2 / expected), len(cells) - 1) > FALSE_ALARM
