"""The Ising model: its samplers, what is measured on it, and the exact answers to compare with.

>>> import mrfteach as mt
>>> Tc = mt.ising.CRITICAL_TEMPERATURE
>>> measured = mt.ising.sample((16, 16), 5000, temperature=Tc, rng=0).observables(burn_in=500).energy
>>> abs(measured.value - mt.ising.exact_torus((16, 16), temperature=Tc).energy) < 4 * measured.error
True
"""

lazy from .lattice import model, to_labels, to_spins
lazy from .measurements import Correlations, Estimate, Observables, correlations, observables
lazy from .perfect import ExactSample, exact_sample
lazy from .sampling import Sample, sample
lazy from .solutions import CRITICAL_TEMPERATURE, Curves, exact_log_z, exact_torus, onsager
lazy from .transfer import ChainSolution, exact_chain

__all__ = [
    "CRITICAL_TEMPERATURE",
    "ChainSolution",
    "Correlations",
    "Curves",
    "Estimate",
    "ExactSample",
    "Observables",
    "Sample",
    "correlations",
    "exact_chain",
    "exact_log_z",
    "exact_sample",
    "exact_torus",
    "model",
    "observables",
    "onsager",
    "sample",
    "to_labels",
    "to_spins",
]
