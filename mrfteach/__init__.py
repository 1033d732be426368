"""A course on Markov random fields that you can read, run and be graded on.

Every algorithm exists twice: ``backend="reference"`` runs the plain Python that the lectures show, and
``backend="fast"``, the default, runs its compiled twin. Each topic loads on first use.

>>> import mrfteach as mt
>>> model = mt.chain([[0, 2], [1, 0.5], [0, 2]], mt.potts(2))
>>> mt.exact.infer(model).labels.tolist()
[0, 0, 0]
"""

lazy from . import (
    bayesnet,
    datasets,
    demos,
    exact,
    io,
    ising,
    labeling,
    mcmc,
    meanfield,
    modes,
    perturb,
    pictorial,
    restoration,
    trees,
    tv,
    viz,
)
lazy from ._runtime.replicate import replicate
lazy from .models.bayes_net import BayesNet
lazy from .models.factor_graph import FactorGraph
lazy from .models.grid import GridMRF
lazy from .models.mrf import MRF, chain
lazy from .models.potentials import contrast_weights, potts, truncated_linear, truncated_quadratic

__version__ = "0.1.0"

__all__ = [
    "MRF",
    "BayesNet",
    "FactorGraph",
    "GridMRF",
    "bayesnet",
    "chain",
    "contrast_weights",
    "datasets",
    "demos",
    "exact",
    "io",
    "ising",
    "labeling",
    "mcmc",
    "meanfield",
    "modes",
    "perturb",
    "pictorial",
    "potts",
    "replicate",
    "restoration",
    "trees",
    "truncated_linear",
    "truncated_quadratic",
    "tv",
    "viz",
]
