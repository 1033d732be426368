"""Perturb-and-MAP: add noise to the energy, minimize it, and call the minimizer a sample."""

lazy from .accuracy import bias
lazy from .linear import LinearModel
lazy from .sampling import sample

__all__ = ["LinearModel", "bias", "sample"]
