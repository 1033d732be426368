"""Exact answers: the yardstick for every approximation in the course."""

from .enumeration import Distribution, Inference, distribution, infer

__all__ = ["Distribution", "Inference", "distribution", "infer"]
