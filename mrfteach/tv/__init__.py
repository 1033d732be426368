"""Total variation: from a functional on pictures to a Markov random field on a lattice.

`denoise` finds the most probable picture under a TV prior, and `smooth` under a quadratic one. `sample` draws from
the posterior, and `quantize` turns it into a model with labels. `energies` and `neighborhood` take a prior apart.
"""

lazy from .denoising import denoise
lazy from .levels import quantize
lazy from .posterior import sample
lazy from .priors import energies, neighborhood, total_variation
lazy from .smoothing import smooth

__all__ = ["denoise", "energies", "neighborhood", "quantize", "sample", "smooth", "total_variation"]
