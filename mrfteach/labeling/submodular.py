"""When a cut applies: every edge must prefer agreement, A + D ≤ B + C in its table [[A, B], [C, D]]."""

import numpy as np
from numpy.typing import NDArray

from .._runtime import checks
from .._runtime.checks import Floats
from ..models.mrf import MRF


class NoLabelingError(ValueError):
    """A path of infinite capacity joins the source to the sink, so every cut costs +inf. It holds a node on it."""

    def __str__(self) -> str:
        return f"the model forbids every labeling: its forbidden labels and pairs leave node {self.args[0]} no label"


def violates(a: Floats, b: Floats, c: Floats, d: Floats) -> NDArray[np.bool_]:
    """Whether A + D > B + C by more than rounding. A row or column that is all +inf violates nothing."""
    with np.errstate(invalid="ignore"):
        surplus = (a - b) - (c - d)
    if not (surplus > 0).any():
        return surplus > 0
    top, bottom = np.abs(a) + np.abs(b), np.abs(c) + np.abs(d)
    # The larger row sets the size of a rounding error, but a huge one must not excuse anything at all in the other.
    scale = np.minimum(np.maximum(top, bottom), 1e6 * np.minimum(top, bottom))
    return surplus > 1e-15 * np.minimum(scale, checks.LARGEST)


def non_submodular_edge(model: MRF) -> tuple[int, int] | None:
    """The first edge of a two-label model that no cut can represent, if there is one."""
    for sign in _signs(model):
        v = sign * model.pairwise
        if edge := _first_edge(model, sign, violates(v[..., 0, 0], v[..., 0, 1], v[..., 1, 0], v[..., 1, 1])):
            return edge
    return None


def require_submodular(model: MRF) -> None:
    """The premise of one exact cut."""
    if model.n_labels != 2:
        raise ValueError(f"a graph cut needs 2 labels, not {model.n_labels}; use alpha_expansion or trws")
    if edge := non_submodular_edge(model):
        raise ValueError(
            f"edge {edge} is not submodular: a cut needs V(0, 0) + V(1, 1) ≤ V(0, 1) + V(1, 0), weight included; "
            "use trws, anneal or exact.infer"
        )


def non_metric_edge(model: MRF) -> tuple[tuple[int, int], int, int, int] | None:
    """An edge and labels a, b, α for which the move from (a, b) to α is not submodular, if there are any."""
    for sign in _signs(model):
        v = sign * model.pairwise
        for alpha in range(model.n_labels):
            wrong = violates(v, v[..., :, [alpha]], v[..., [alpha], :], v[..., [[alpha]], alpha])
            if edge := _first_edge(model, sign, wrong.any(axis=(-2, -1))):
                return edge, *_first_pair(model, edge, wrong), alpha
    return None


def require_metric(model: MRF) -> None:
    """The premise of expansion moves."""
    if found := non_metric_edge(model):
        edge, a, b, alpha = found
        raise ValueError(
            f"edge {edge} is not a metric, so its expansion moves are not submodular: "
            f"V({a}, {b}) + V({alpha}, {alpha}) > V({a}, {alpha}) + V({alpha}, {b}), weight included; "
            "use swap moves (alpha_beta_swap) or TRW-S (trws)"
        )


def require_semimetric(model: MRF) -> None:
    """The premise of swap moves: the choice between any two labels is submodular."""
    for sign in _signs(model):
        v = sign * model.pairwise
        same = v.diagonal(axis1=-2, axis2=-1)
        wrong = violates(same[..., :, None], v, v.mT, same[..., None, :])
        if edge := _first_edge(model, sign, wrong.any(axis=(-2, -1))):
            a, b = _first_pair(model, edge, wrong)
            raise ValueError(
                f"edge {edge} is not submodular between labels {a} and {b}: "
                f"V({a}, {a}) + V({b}, {b}) > V({a}, {b}) + V({b}, {a}), weight included; use TRW-S (trws) or anneal"
            )


def _signs(model: MRF) -> list[int]:
    """A table is tested once for all its positive weights, and once more only if there are negative ones."""
    lowest = model.weights.min(initial=0) if model.uniform_weight is None else model.uniform_weight
    return [1, -1] if lowest < 0 else [1]


def _first_edge(model: MRF, sign: int, wrong_tables: NDArray[np.bool_]) -> tuple[int, int] | None:
    if not wrong_tables.any():  # the usual case, in which a grid need not list its edges
        return None
    wrong = model.edges[wrong_tables & (sign * model.edge_weights > 0)]
    return (int(wrong[0, 0]), int(wrong[0, 1])) if len(wrong) else None


def _first_pair(model: MRF, edge: tuple[int, int], wrong: NDArray[np.bool_]) -> tuple[int, int]:
    *_, a, b = np.argwhere(wrong if wrong.ndim == 2 else wrong[(model.edges == edge).all(axis=1)])[0].tolist()
    return a, b
