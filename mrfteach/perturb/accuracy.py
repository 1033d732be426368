"""How far perturb-and-MAP is from the exact law, on a model small enough to have one."""

import numpy as np
from numpy.typing import ArrayLike

from .. import exact
from .._runtime import checks
from .._runtime.backend import Backend
from .._runtime.checks import Floats
from .._runtime.results import Result
from .._runtime.streams import Rng, generator
from ..models.mrf import MRF, check_model
from .sampling import MAX_ENUMERATED, Order, sample


class Bias(Result):
    """One entry for each coupling.

    `distance` is the total variation ½·Σ_x |frequency(x) − P(x)|, and `floor` the same for as many exact samples.
    `log_z_gap` is the estimated bound less log Z, with the standard error `log_z_error`. `frequencies` and
    `probabilities` have a column for each state, in the order of `exact.distribution`.
    """

    couplings: Floats
    distance: Floats
    floor: Floats
    log_z_gap: Floats
    log_z_error: Floats
    frequencies: Floats
    probabilities: Floats


def bias(
    model: MRF,
    couplings: ArrayLike = (1.0,),
    n: int = 20_000,
    *,
    order: Order = "unary",
    temperature: float = 1.0,
    rng: Rng = None,
    backend: Backend = "fast",
) -> Bias:
    """Compare n samples with the exact law, with the model's edge weights multiplied by each of `couplings` in turn.

    Examples
    --------
    >>> import mrfteach as mt
    >>> found = mt.perturb.bias(mt.chain([[0, 0], [0, 0], [0, 0]], mt.potts(2)), [0, 2], rng=0)
    >>> (found.distance > 5 * found.floor).tolist()
    [False, True]
    """
    scales = np.atleast_1d(checks.finite_array("couplings", couplings, copy=True))
    if scales.ndim != 1 or not len(scales):
        raise ValueError(f"couplings must be a list of one or more numbers, not of the shape {scales.shape}")
    k, nodes = check_model(model).n_labels, model.n_nodes
    checks.size(f"comparing with all {k}^{nodes} states", k ** min(nodes, 10_000), MAX_ENUMERATED)
    checks.size(f"the laws at {len(scales):,} couplings", 2 * len(scales) * k**nodes)
    rng, rows = generator(rng), []
    for scale in scales:
        scaled = model.replace(weights=scale * model.weights)
        law = exact.distribution(scaled, temperature=temperature)
        drawn = sample(scaled, n, order=order, temperature=temperature, rng=rng, backend=backend)
        count, p = len(drawn.samples), law.probabilities
        numbers = drawn.samples.reshape(count, nodes) @ k ** np.arange(nodes)[::-1]
        frequencies = np.bincount(numbers, minlength=len(p)) / count
        distance, floor = (np.abs(shares - p).sum() / 2 for shares in (frequencies, rng.multinomial(count, p) / count))
        assert drawn.log_z_bound is not None  # a model this small has exact MAPs
        rows.append((distance, floor, drawn.log_z_bound - law.log_z, drawn.log_z_error, frequencies, p))
    return Bias(scales, *map(np.array, zip(*rows)))
