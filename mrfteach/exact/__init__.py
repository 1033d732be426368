"""Exact answers: the yardstick for every approximation in the course."""

lazy from .elimination import Inference, infer
lazy from .enumeration import Distribution, distribution

__all__ = ["Distribution", "Inference", "distribution", "infer"]
