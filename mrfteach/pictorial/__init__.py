"""Pictorial structures: a tree of rigid parts, each with a position and an angle, joined by springs."""

lazy from .appearance import part_costs, render
lazy from .figures import Scene, cluttered_scene, human
lazy from .inference import BestPose, Posterior, max_product, sum_product
lazy from .structure import Part, PictorialStructure

__all__ = [
    "BestPose",
    "Part",
    "PictorialStructure",
    "Posterior",
    "Scene",
    "cluttered_scene",
    "human",
    "max_product",
    "part_costs",
    "render",
    "sum_product",
]
