"""Markov chains: general samplers, the diagnostics of a run, and exact kernels with their spectra."""

lazy from .blocks import block_gibbs
lazy from .diagnostics import autocorrelation, autocorrelation_time, effective_sample_size, r_hat, relaxation_time
lazy from .examine import check_sampler, estimate_kernel
lazy from .gap import spectral_gap
lazy from .hastings import metropolis_hastings
lazy from .kernel import Kernel
lazy from .transitions import gibbs_kernel, hastings_kernel, metropolis_kernel

__all__ = [
    "Kernel",
    "autocorrelation",
    "autocorrelation_time",
    "block_gibbs",
    "check_sampler",
    "effective_sample_size",
    "estimate_kernel",
    "gibbs_kernel",
    "hastings_kernel",
    "metropolis_hastings",
    "metropolis_kernel",
    "r_hat",
    "relaxation_time",
    "spectral_gap",
]
