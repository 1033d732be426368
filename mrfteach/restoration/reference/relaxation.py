"""Gibbs sampling of Geman and Geman's model. lines[y, x, 0] lies right of a pixel, and lines[y, x, 1] below it."""

import numpy as np

from ..._core.reference.draws import boltzmann, draw
from ..._runtime.checks import Floats, Labels
from ..._runtime.streams import Stream
from ..line_process import LineProcess

STEPS = ((0, 1), (1, 0))


def level_energies(model: LineProcess, labels: Labels, lines: Labels, residual: Floats, y: int, x: int) -> Floats:
    """The terms of E that hold one pixel, for each level: the data that it is blurred into, and its unbroken bonds."""
    data, weights = footprint(model, y, x)
    shifts = model.levels - model.levels[labels[y, x]]
    energies = np.sum((residual[data] + np.outer(shifts, weights)) ** 2, axis=1) / 2
    for way, (dy, dx) in enumerate(STEPS):
        if y + dy < labels.shape[0] and x + dx < labels.shape[1] and not lines[y, x, way]:
            energies += model.pairwise[:, labels[y + dy, x + dx]]
        if y >= dy and x >= dx and not lines[y - dy, x - dx, way]:
            energies += model.pairwise[labels[y - dy, x - dx]]
    return energies


def footprint(model: LineProcess, y: int, x: int) -> tuple[Labels, Floats]:
    """The data that a pixel is blurred into, and how strongly: its column of the matrix A."""
    a, pixel = model.operator, y * model.image.shape[1] + x
    column = slice(a.indptr[pixel], a.indptr[pixel + 1])
    return a.indices[column], a.data[column]


def vertex_cost(model: LineProcess, lines: Labels, y: int, x: int) -> float:
    """C at the lower right corner of a pixel; nothing on the picture's border."""
    if not (0 <= y < lines.shape[0] - 1 and 0 <= x < lines.shape[1] - 1):
        return 0.0
    return model.vertex_costs[lines[y, x, 0], lines[y + 1, x, 0], lines[y, x, 1], lines[y, x + 1, 1]]


def line_energies(model: LineProcess, labels: Labels, lines: Labels, y: int, x: int, way: int) -> Floats:
    """The terms of E that hold one line, off and on: the bond or the price α, and the vertices at its two ends."""
    dy, dx = STEPS[way]
    energies, was = np.array([model.pairwise[labels[y, x], labels[y + dy, x + dx]], model.line_cost]), lines[y, x, way]
    for on in 0, 1:
        lines[y, x, way] = on
        energies[on] += vertex_cost(model, lines, y, x) + vertex_cost(model, lines, y - dx, x - dy)
    lines[y, x, way] = was
    return energies


def sweep(model: LineProcess, labels: Labels, lines: Labels, residual: Floats, temperature: float, u: Floats) -> None:
    """Redraw every pixel, then every line, from its conditional. `residual` follows Au − b."""
    for y, x in np.ndindex(labels.shape):
        level = draw(boltzmann(level_energies(model, labels, lines, residual, y, x), temperature), u[y, x, 0])
        data, weights = footprint(model, y, x)
        residual[data] += weights * (model.levels[level] - model.levels[labels[y, x]])
        labels[y, x] = level
    for way, (dy, dx) in enumerate(STEPS):
        for y, x in np.ndindex(labels.shape[0] - dy, labels.shape[1] - dx):
            chances = boltzmann(line_energies(model, labels, lines, y, x, way), temperature)
            lines[y, x, way] = draw(chances, u[y, x, 1 + way])


def sweeps(
    model: LineProcess,
    labels: Labels,
    lines: Labels,
    residual: Floats,
    temperatures: Floats,
    stream: Stream,
    first: int,
    energies: Floats,
) -> None:
    """One sweep at each temperature, and the energy after it."""
    for k, temperature in enumerate(temperatures):
        u = np.dstack([stream.uniforms(first + k, labels.size, channel).reshape(labels.shape) for channel in range(3)])
        sweep(model, labels, lines, residual, temperature, u)
        energies[k] = model.energy(labels, lines)
