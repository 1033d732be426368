"""Plots, one module a topic. Every plot function takes ``ax=`` and returns the axes that it drew on."""

lazy from . import cuts, ising, labeling, mcmc, meanfield, perturb, pictorial, restoration, trees, tv
lazy from .basics import COLORS, graph, image, label_map, panels, use_style
lazy from .twins import race, source

__all__ = [
    "COLORS",
    "cuts",
    "graph",
    "image",
    "ising",
    "label_map",
    "labeling",
    "mcmc",
    "meanfield",
    "panels",
    "perturb",
    "pictorial",
    "race",
    "restoration",
    "source",
    "trees",
    "tv",
    "use_style",
]
