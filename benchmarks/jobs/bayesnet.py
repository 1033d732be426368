"""Sampling the 37-node alarm network."""

from functools import partial

import numpy as np

import mrfteach as mt

from ..harness import DATA, Race, add
from ..peers import bayesnet as peers

FINDINGS = {"BP": "LOW", "SAO2": "LOW", "CVP": "NORMAL"}


def sampling(n, evidence, method="rejection"):
    net = mt.io.read_bif(DATA / "bif" / "alarm.bif")
    exact = mt.exact.infer(net, evidence=evidence).marginals

    def near_exact(ours, theirs):
        rows, weights = theirs
        counts = np.array([np.bincount(column, weights, net.n_labels) for column in rows.T])
        errors = [np.abs(law - exact).max() for law in (ours.marginals, counts / counts[0].sum())]
        return errors[0] < 2.5 / np.sqrt(ours.effective_sample_size), "marginals off by {:.0e} and {:.0e}".format(
            *errors
        )

    peer = peers.ancestral(net, n, net.check_evidence(evidence), method)
    return Race(
        partial(mt.bayesnet.sample, net, n, evidence=evidence, method=method, rng=0), {"NumPy": peer}, near_exact
    )


add("Ancestral sampling", "10³ rows, 37 nodes", partial(sampling, 10**3, {}))
add("Ancestral sampling", "10⁵ rows, 37 nodes", partial(sampling, 10**5, {}))
add("Ancestral sampling", "10⁶ rows, 37 nodes", partial(sampling, 10**6, {}), target=3, threaded=True)
for job, method in ("Rejection sampling", "rejection"), ("Likelihood weighting", "likelihood"):
    for case, n in ("10³ rows", 10**3), ("10⁵ rows", 10**5), ("10⁶ rows", 10**6):
        add(job, case, partial(sampling, n, FINDINGS, method))
