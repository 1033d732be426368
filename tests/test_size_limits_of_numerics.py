"""Just past each stated limit, a call is refused before it allocates for the job."""

import tracemalloc

import numpy as np
import pytest

import mrfteach as mt

STICK = [mt.pictorial.Part("stick", 4, 2)]
COIN = mt.BayesNet({"coin": 2, "die": 2}, {"coin": ([], [0.5, 0.5]), "die": ([], [0.5, 0.5])})


def flat(*shape, dtype=float):
    return np.broadcast_to(dtype(1), shape)


def ramp(rows, columns):
    return np.broadcast_to(np.arange(columns, dtype=float), (rows, columns))


def spins(n):
    return mt.ising.model((n,))


def stick(*grid):
    return mt.pictorial.PictorialStructure(STICK, flat(1, *grid))


CALLS = {
    "listing states": lambda: mt.exact.distribution(spins(23)),
    "elimination": lambda: mt.exact.infer(mt.ising.model((40, 40))),
    "Gibbs kernel": lambda: mt.mcmc.gibbs_kernel(spins(14)),
    "Metropolis kernel": lambda: mt.mcmc.metropolis_kernel(spins(14)),
    "edges of a kernel": lambda: mt.mcmc.gibbs_kernel(mt.MRF(np.zeros((13, 2)), [(0, 1)] * 8193, mt.potts(2))),
    "Hastings kernel": lambda: mt.mcmc.hastings_kernel(flat(8193), flat(8193, 8193)),
    "given kernel": lambda: mt.mcmc.Kernel(flat(8193, 8193)),
    "estimated kernel": lambda: mt.mcmc.estimate_kernel(max, spins(4), draws=2**20 + 1),
    "check of a sampler": lambda: mt.mcmc.check_sampler(max, spins(4), starts=2**24 + 1),
    "spectral gap": lambda: mt.mcmc.spectral_gap(spins(26)),
    "moves of a gap": lambda: mt.mcmc.spectral_gap(mt.chain(np.zeros((3, 200)), mt.potts(200))),
    "history of a chain": lambda: mt.mcmc.metropolis_hastings(np.sum, max, 2**28, init=np.zeros(5)),
    "block with a cycle": lambda: mt.mcmc.block_gibbs(spins(17), [range(17)], 1),
    "draws": lambda: mt.mcmc.r_hat(flat(2, 2**29 + 1)),
    "denoising": lambda: mt.tv.denoise(flat(2**27 + 1, dtype=np.uint8), 1),
    "thin plate": lambda: mt.tv.smooth(ramp(2049, 2048), 1, order=2),
    "TV samples": lambda: mt.tv.sample(ramp(512, 512), 1, 1025),
    "levels": lambda: mt.tv.quantize(ramp(1025, 1024), 1),
    "weak string": lambda: mt.restoration.weak_string(flat(2**27 + 1), 1, 1),
    "weak membrane": lambda: mt.restoration.weak_membrane(flat(2**14, 2**13 + 1), 1, 1),
    "blur": lambda: mt.restoration.LineProcess(ramp(512, 512), 2, mt.potts(2), 1, noise=1, blur=flat(23, 23)),
    "mean shift": lambda: mt.modes.mean_shift(flat(2**29 + 1, 2), 1),
    "rows of a network": lambda: mt.bayesnet.sample(COIN, 2**29 + 1),
    "states of parts": lambda: stick(65, 1024, 1024),
    "side of a part": lambda: stick(1, 4097, 1),
    "costs of parts": lambda: mt.pictorial.part_costs(ramp(1024, 1024), STICK, angles=65),
    "dense parts": lambda: stick(8, 1024, 512).to_mrf(),
    "poses": lambda: mt.pictorial.sum_product(stick(2, 2, 2)).sample(2**29),
    "rendering": lambda: mt.pictorial.render([[0, 0], [1, 1]], 1, (2**15, 2**15 + 1)),
}


def assert_refused_at_once(call):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"limit|more than|to \d"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", CALLS)
def test_a_job_past_its_limit(name):
    assert_refused_at_once(CALLS[name])


def test_a_small_file_that_claims_a_huge_table(tmp_path):
    names = [f"v{i}" for i in range(28)]
    variables = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    (tmp_path / "a.bif").write_text(f"{variables} probability ({' '.join(names)}) {{ default 1, 0; }}")
    (tmp_path / "a.uai").write_text(f"MARKOV 1 {2**27 + 1} 0")
    assert_refused_at_once(lambda: mt.io.read_bif(tmp_path / "a.bif"))
    assert_refused_at_once(lambda: mt.io.read_uai(tmp_path / "a.uai"))
