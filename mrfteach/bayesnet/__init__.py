"""Sampling from directed models, and why evidence makes it hard."""

lazy from .sampling import Samples, sample

__all__ = ["Samples", "sample"]
