"""Labeling: find or sample the labels of a pairwise model, from one site at a time up to whole cuts."""

lazy from .cuts import graph_cut, max_flow_steps
lazy from .grabcuts import grabcut
lazy from .local import anneal, gibbs, icm
lazy from .messages import belief_propagation, trws
lazy from .moves import alpha_beta_swap, alpha_expansion
lazy from .scenes import learn_unaries
lazy from .stereo import stereo_model

__all__ = [
    "alpha_beta_swap",
    "alpha_expansion",
    "anneal",
    "belief_propagation",
    "gibbs",
    "grabcut",
    "graph_cut",
    "icm",
    "learn_unaries",
    "max_flow_steps",
    "stereo_model",
    "trws",
]
