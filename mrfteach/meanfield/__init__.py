"""Mean field: replace sampling by optimizing. Fit the product of marginals that is closest to the model's law."""

lazy from .bounds import free_energy, kl_divergence
lazy from .fitting import MeanField, anneal, fit
lazy from .magnet import critical_temperature, magnetization

__all__ = [
    "MeanField",
    "anneal",
    "critical_temperature",
    "fit",
    "free_energy",
    "kl_divergence",
    "magnetization",
]
