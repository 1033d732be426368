"""The modes of a distribution, by mean shift: on samples, or in closed form on a tree."""

lazy from .climbing import Modes, mean_shift
lazy from .closed_form import exact_mean_shift

__all__ = ["Modes", "exact_mean_shift", "mean_shift"]
