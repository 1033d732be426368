"""Max-product and sum-product on a pictorial structure, one axis of the states at a time.

A part's springs are a sum of three terms, so its message is three one-dimensional transforms. They turn the part's
own angle, row and column in turn into its parent's. Drawing the part given its parent undoes them in reverse.
"""

from functools import cached_property

import numpy as np

from .._core.reference.draws import boltzmann
from .._runtime import checks
from .._runtime.backend import Backend, load_kernel
from .._runtime.checks import Floats, Labels
from .._runtime.driver import Watch
from .._runtime.results import Result
from .._runtime.streams import Rng, Stream
from .reference.transforms import stretch
from .structure import PictorialStructure, check_structure

ENTRIES_PER_STEP = 2**16  # in the tables from which a batch of poses is drawn


class _Messages:
    """The pass from the leaves to the root, at a temperature that is 0 for max-product.

    ``stages[i, 0]`` is the energy of part i's subtree for each state of i, less its lowest. ``stages[i, 1]`` has been
    through the angle's spring, and ``stages[i, 2]`` through the row's too.
    """

    def __init__(self, model: PictorialStructure, temperature: float, backend: Backend) -> None:
        self.model, self.temperature, self.backend = model, temperature, backend
        load_kernel("pictorial.transforms", backend)
        self.stages = np.empty((len(model.parts), 3, *model.grid))
        lowest = model.unary.min(axis=(1, 2, 3), keepdims=True)
        np.subtract(model.unary, lowest, out=self.stages[:, 0])
        self.constant, message = float(lowest.sum()), np.empty(model.grid)
        for i in reversed(range(1, len(model.parts))):
            self.fill_stages(i, self.stages[i], temperature)
            self.through(i, 2, self.stages[i, 2], message, temperature)
            least = message.min()
            message -= least
            self.constant += least
            self.stages[model.parents[i], 0] += message

    def through(self, part: int, axis: int, costs: Floats, out: Floats, temperature: float, sign: int = 1) -> None:
        """Through one spring to the parent, or with sign −1 from the parent."""
        stiffness, rests, period = self.model.springs[part][axis]
        if axis == 0:
            costs, out = costs.reshape(1, period, -1), out.reshape(1, period, -1)
        elif axis == 2:
            costs, out = costs.mT, out.mT
        transform = load_kernel("pictorial.transforms", self.backend).transform
        transform(costs, stiffness, stretch(sign * rests, period), bool(period), temperature, out)

    def fill_stages(self, part: int, stages: Floats, temperature: float) -> None:
        for axis in 0, 1:
            self.through(part, axis, stages[axis], stages[axis + 1], temperature)

    def beliefs(self) -> Floats:
        """The pass back to the leaves: each state's energy with all other parts minimized or summed out, from 0."""
        beliefs, (one, other) = self.stages[:, 0].copy(), np.empty((2, *self.model.grid))
        for i, parent in enumerate(self.model.parents):
            if i:
                self.through(i, 2, self.stages[i, 2], one, self.temperature)
                np.subtract(beliefs[parent], one - one.min(), out=one)  # all that the parent knows from elsewhere
                for axis in 2, 1, 0:
                    self.through(i, axis, one, other, self.temperature, sign=-1)
                    one, other = other, one
                beliefs[i] += one
            beliefs[i] -= beliefs[i].min()
        return beliefs


def _options(model: PictorialStructure, stages: Floats, part: int, axis: int, x: Labels) -> Floats:
    """(poses, choices): the energy of each choice along one axis, given the parent and the part's later axes."""
    parent = x[:, model.parents[part]]
    known = [(parent if other < axis else x[:, part])[:, other] for other in range(3) if other != axis]
    spring = model.springs[part][axis].energy(np.arange(model.grid[axis]), parent[:, [axis]], parent[:, :1])
    return np.moveaxis(stages[part, axis], axis, -1)[*known] + spring


def _sample(messages: _Messages, stages: Floats, temperature: float, n: int, rng: Rng, progress: bool) -> Labels:
    model, n, watch = messages.model, checks.integer("n", n), Watch(progress=progress)
    checks.size(f"{n:,} poses", 3 * n * len(model.parts))
    stream, poses = Stream.from_rng(rng, messages.backend), np.empty((n, len(model.parts), 3), np.int32)
    root = boltzmann(stages[0, 0].ravel(), temperature).cumsum()
    batch = max(1, ENTRIES_PER_STEP // max(model.grid))

    def advance(first: int, count: int) -> None:
        for start in range(first * batch, (first + count) * batch, batch):
            x = poses[start : start + batch]
            u = stream.uniforms(0, len(x), first=start)
            x[:, 0] = np.transpose(np.unravel_index(root.searchsorted(u * root[-1], side="right"), model.grid))
            for i in range(1, len(model.parts)):
                for axis in 2, 1, 0:
                    running = boltzmann(_options(model, stages, i, axis, x), temperature).cumsum(axis=1)
                    u = stream.uniforms(i, len(x), axis, start)
                    x[:, i, axis] = (running > u[:, None] * running[:, -1:]).argmax(axis=1)

    watch.drive(advance, -(-n // batch), lambda: poses, unit="batch")
    return poses


class Posterior(Result):
    """log Z, and on request the marginals and exact samples."""

    log_z: float
    _messages: _Messages

    @cached_property
    def marginals(self) -> Floats:
        """(parts, angles, rows, columns): the law of each part."""
        beliefs = self._messages.beliefs()
        return boltzmann(beliefs.reshape(len(beliefs), -1), self._messages.temperature).reshape(beliefs.shape)

    def sample(self, n: int, *, rng: Rng = None, progress: bool = True) -> Labels:
        """(n, parts, 3): independent poses with P(x) ∝ exp(−E(x)/T)."""
        return _sample(self._messages, self._messages.stages, self._messages.temperature, n, rng, progress)


class BestPose(Result):
    """The MAP pose as (parts, 3) and its energy, and on request the max-marginals and samples."""

    labels: Labels
    energy: float
    _messages: _Messages

    @cached_property
    def max_marginals(self) -> Floats:
        """(parts, angles, rows, columns): the lowest energy of a pose with that part in that state."""
        return self._messages.beliefs() + self.energy

    def sample(self, n: int, *, temperature: float = 1.0, rng: Rng = None, progress: bool = True) -> Labels:
        """(n, parts, 3): each part is drawn given its parent, weighted by the best way to complete its subtree.

        This is not the posterior: a state gets no credit for having many good completions.
        """
        temperature, stages = checks.positive("temperature", temperature), self._messages.stages.copy()
        for i in range(1, len(stages)):
            self._messages.fill_stages(i, stages[i], temperature)
        return _sample(self._messages, stages, temperature, n, rng, progress)


def sum_product(model: PictorialStructure, *, temperature: float = 1.0, backend: Backend = "fast") -> Posterior:
    """The exact posterior over poses, by separable Gaussian filters.

    Examples
    --------
    >>> import mrfteach as mt
    >>> scene = mt.pictorial.cluttered_scene()
    >>> mt.pictorial.sum_product(scene.model).sample(5, rng=0).shape
    (5, 10, 3)
    """
    messages = _Messages(check_structure(model), checks.positive("temperature", temperature), backend)
    root, temperature = messages.stages[0, 0], messages.temperature
    total = np.exp((root.min() - root) / temperature).sum()
    return Posterior(float(np.log(total) - (messages.constant + root.min()) / temperature), messages)


def max_product(model: PictorialStructure, *, backend: Backend = "fast") -> BestPose:
    """The pose of lowest energy, by distance transforms.

    Examples
    --------
    >>> import mrfteach as mt
    >>> scene = mt.pictorial.cluttered_scene()
    >>> best = mt.pictorial.max_product(scene.model)
    >>> best.labels.shape, best.energy < scene.model.energy(scene.truth)
    ((10, 3), True)
    """
    messages = _Messages(check_structure(model), 0, backend)
    x = np.empty((1, len(model.parts), 3), np.int32)
    x[0, 0] = np.unravel_index(messages.stages[0, 0].argmin(), model.grid)
    for i in range(1, len(model.parts)):
        for axis in 2, 1, 0:
            x[0, i, axis] = _options(model, messages.stages, i, axis, x).argmin()
    return BestPose(x[0], model.energy(x[0]), messages)
