"""Live demos for a projector: one line each in a notebook. They need the `lab` extra."""

lazy from .cutting import grabcut
lazy from .player import live
lazy from .shows import annealing, gibbs_and_mean_field, ising, poses, spectrum, tv

__all__ = ["annealing", "gibbs_and_mean_field", "grabcut", "ising", "live", "poses", "spectrum", "tv"]
