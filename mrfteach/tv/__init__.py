"""Total variation: from a functional on pictures to a Markov random field on a lattice."""

lazy from .denoising import denoise

__all__ = ["denoise"]
