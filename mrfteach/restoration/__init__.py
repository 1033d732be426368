"""Restoration with priors that are not convex: they let a picture break at a fixed price, however high the jump.

Geman and Geman's `LineProcess` makes the breaks variables of their own, for `geman_geman` to sample. Blake and
Zisserman's `weak_string` and `weak_membrane` eliminate them. The convex priors are in `mt.tv`.
"""

lazy from .annealing import geman_geman
lazy from .line_process import LineProcess
lazy from .scores import edge_score, psnr
lazy from .weak import weak_membrane, weak_string

__all__ = ["LineProcess", "edge_score", "geman_geman", "psnr", "weak_membrane", "weak_string"]
