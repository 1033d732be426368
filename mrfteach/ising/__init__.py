"""The Ising model: its samplers, what is measured on it, and the exact answers to compare with."""

lazy from .lattice import model, to_labels, to_spins

__all__ = ["model", "to_labels", "to_spins"]
