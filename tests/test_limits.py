"""A job past a limit is refused before it allocates: each is tried with little memory to spare."""

import json
import subprocess
import sys

import pytest

from tests.support import ROOT

CALLS = """
mt.MRF(zeros(2**28, 2), [], mt.potts(2))
mt.GridMRF(zeros(20_000, 20_000, 2), mt.potts(2))
mt.GridMRF(zeros(4096, 4096, 100), mt.potts(100))
mt.chain(zeros(2**28, 2), mt.potts(2))
mt.chain(zeros(2000, 1000), zeros(1999, 1000, 1000))
mt.FactorGraph([2] * 40, [(range(40), zeros(*[2] * 40))])
mt.potts(10**6)
mt.truncated_quadratic(10**6, 4)
mt.contrast_weights(zeros(20_000, 20_000), 1, 1)
mt.replicate(abs, 10**9, rng=0)
grid.energy(zeros(10**6, 64, 64))
mt.exact.distribution(grid)
mt.exact.infer(grid)
mt.trees.sum_product(chain).sample(10**6)
mt.trees.sum_product(mt.chain(zeros(300, 1000), mt.potts(1000))).pair_marginals
mt.trees.n_best(chain, 10**6)
mt.trees.diverse_best(chain, 10**6, 1)
mt.mcmc.Kernel(zeros(20_000, 20_000))
mt.mcmc.gibbs_kernel(grid)
mt.mcmc.metropolis_kernel(grid)
mt.mcmc.estimate_kernel(stay, grid)
mt.mcmc.hastings_kernel(zeros(20_000), zeros(20_000, 20_000))
mt.mcmc.check_sampler(stay, grid)
mt.mcmc.spectral_gap(mt.ising.model((6, 6)))
mt.mcmc.block_gibbs(grid, [range(64 * 64)], 1)
mt.mcmc.effective_sample_size(zeros(4, 10**9))
mt.mcmc.metropolis_hastings(abs, stay, 10**8, init=zeros(1000))
mt.ising.model((20_000, 20_000))
mt.ising.sample((10**5, 10**5), 1, temperature=2)
mt.ising.sample((8, 8), 10**10, temperature=2)
mt.ising.sample((512, 512), 10**5, temperature=2, keep_every=1)
mt.ising.exact_sample((10**5, 10**5), temperature=3)
mt.ising.exact_log_z((10**9, 10**9), temperature=2)
mt.ising.exact_chain(10**4, temperature=np.ones(10**5), max_distance=1000)
mt.ising.correlations(zeros(10**5, 512, 512))
mt.labeling.gibbs(grid, 10**6, keep_every=1)
mt.labeling.anneal(grid, 10**10)
mt.labeling.belief_propagation(many_messages)
mt.labeling.trws(many_messages)
mt.labeling.max_flow_steps(grid)
mt.labeling.grabcut(zeros(10_000, 10_000, 3), box=(1, 1, 9, 9))
mt.labeling.learn_unaries([zeros(10_000, 10_000, 3)], [zeros(10_000, 10_000)])
mt.labeling.stereo_model(zeros(2000, 3000), zeros(2000, 3000), 1000)
mt.labeling.stereo_model(zeros(20_000, 20_000), zeros(20_000, 20_000), 2)
mt.tv.denoise(zeros(20_000, 20_000), 1)
mt.tv.total_variation(zeros(20_000, 20_000))
mt.tv.quantize(zeros(2000, 2000), 1, levels=256)
mt.tv.sample(zeros(512, 512), 1, 10**5)
mt.tv.smooth(zeros(3000, 3000), 1, order=2, data_weights=np.eye(3000))
mt.meanfield.anneal(grid, steps=10**8)
mt.perturb.sample(grid, 10**6)
mt.perturb.sample(grid, 1, order="full")
mt.perturb.sample(mt.GridMRF(zeros(64, 64, 300), mt.potts(300)), 1, order="pairwise")
mt.perturb.bias(grid)
mt.restoration.weak_membrane(zeros(20_000, 20_000), 1, 1)
mt.restoration.weak_string(zeros(2**29), 1, 1)
mt.restoration.LineProcess(zeros(2000, 2000), 8, mt.potts(8), 1, noise=0.1, blur=np.ones((31, 31)))
mt.pictorial.PictorialStructure(figure, zeros(len(figure), 24, 2000, 2000))
mt.pictorial.PictorialStructure(figure, zeros(len(figure), 24, 300, 300)).to_mrf()
mt.pictorial.part_costs(zeros(2000, 2000), figure, spacing=1)
mt.pictorial.part_costs(zeros(20_000, 20_000), figure)
mt.bayesnet.sample(mt.BayesNet(dict.fromkeys("abcdef", 2), dict.fromkeys("abcdef", ([], [0.5, 0.5]))), 2 * 10**8)
mt.modes.mean_shift(zeros(10**9, 3), 1)
""".strip().splitlines()

CAPPED = """
import json, resource, sys
import numpy as np, psutil, scipy.linalg, scipy.signal
import mrfteach as mt

def zeros(*shape):
    return np.broadcast_to(0.0, shape)

def stay(labels, rng):
    return labels

grid, chain = mt.ising.model((64, 64)), mt.chain(zeros(5000, 2), mt.potts(2))
many_messages = mt.MRF(zeros(2, 1000), np.tile([0, 1], (300_000, 1)), mt.potts(1000))
figure, outcomes = mt.pictorial.human(40), {}
cap = psutil.Process().memory_info().vms + 600 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in json.load(sys.stdin):
    try:
        eval(call)
        outcomes[call] = "ran"
    except Exception as error:
        outcomes[call] = f"{type(error).__name__}: {error}"
json.dump(outcomes, sys.stdout)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory, which Linux alone enforces")
def test_jobs_past_a_limit_are_refused_under_a_memory_cap():
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], input=json.dumps(CALLS), cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert list(outcomes) == CALLS
    assert not {call: said for call, said in outcomes.items() if not names_a_limit(said)}


def names_a_limit(outcome):
    return outcome.startswith("ValueError") and any(words in outcome for words in ("limit", "more than", "number from"))
