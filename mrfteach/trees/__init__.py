"""Trees: on a model with no cycle, messages give marginals, samples and the best labelings exactly."""

lazy from .directed import DirectedTree
lazy from .inference import MaxProduct, SumProduct, max_product, sum_product
lazy from .runners_up import Solutions, diverse_best, n_best

__all__ = [
    "DirectedTree",
    "MaxProduct",
    "Solutions",
    "SumProduct",
    "diverse_best",
    "max_product",
    "n_best",
    "sum_product",
]
