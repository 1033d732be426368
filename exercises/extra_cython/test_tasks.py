"""The checks of the optional sheet on Cython. Compiling takes some seconds; `pytest -k plain_sweep` needs none."""

import functools
import runpy
from pathlib import Path

import numpy as np

from mrfteach.grading import expect, seeded, student_tasks

OPTIONAL = True
TASKS = {
    "plain_sweep": {"points": 2},
    "typed_sweep": {"points": 4, "seconds": 90},
    "threshold_sweep": {"points": 4, "seconds": 90},
}
tasks = student_tasks(__file__)
race = runpy.run_path(Path(__file__).with_name("race.py"))
compile_tasks = functools.cache(race["compile_tasks"])


def updates(before, after, uniforms, temperature):
    """What each site must become, if the neighbors visited earlier are as in `after` and the rest as in `before`."""
    order = np.arange(before.size).reshape(before.shape)
    m = 0
    for step in (1, 0), (-1, 0), (1, 1), (-1, 1):
        m = m + np.where(np.roll(order, *step) < order, np.roll(after, *step), np.roll(before, *step))
    return np.where(uniforms < 1 / (1 + np.exp(-2 * m / temperature)), 1, -1)


def expect_a_sweep(name, sweep, temperatures=(2.5, 1.0, 4.0), hint=""):
    __tracebackhide__ = True
    rng = seeded()
    for shape, temperature in zip([(12, 17), (19, 8), (3, 3)], temperatures):
        before, noise = race["random_case"](name, shape, rng)
        uniforms = noise / 2**32 if noise.dtype == np.uint32 else noise
        after = sweep(before.copy(), noise, temperature)
        assert np.shape(after) == shape, "Return the spins, in their own shape."
        after = np.asarray(after)
        mistakes = {
            "The factor 2 in exp(−2m/T) seems to be missing.": updates(before, after, uniforms, 2 * temperature),
            "Each site must see the new spins of the sites before it.": updates(before, before, uniforms, temperature),
            "The sign in exp(−2m/T) seems to be reversed.": updates(before, after, uniforms, -temperature),
        }
        usual = "Go row by row, and let the neighbors wrap round at all four sides."
        expect(after, updates(before, after, uniforms, temperature), mistakes, hint=hint or usual)


def expect_a_speed_up(name):
    __tracebackhide__ = True
    compiled = getattr(compile_tasks()[0], name)
    expect_a_sweep(name, compiled, hint="It is right as Python, but not compiled: does a variable's type round it?")
    slow, fast = (race["nanoseconds_a_site"](name, sweep) for sweep in (getattr(tasks, name), compiled))
    assert slow > 10 * fast, (
        "Something in the loop is still a Python object: run `python race.py`, and look for yellow in tasks.html.\n"
        f"Compiling made it {slow / fast:.1f} times as fast."
    )


def test_plain_sweep():
    expect_a_sweep("plain_sweep", tasks.plain_sweep)


def test_typed_sweep():
    expect_a_sweep("typed_sweep", tasks.typed_sweep)
    expect_a_speed_up("typed_sweep")


def test_threshold_sweep():
    expect_a_sweep("threshold_sweep", tasks.threshold_sweep)
    expect_a_speed_up("threshold_sweep")
    hint = "At a low temperature a threshold is 2³², which does not fit 32 bits."
    expect_a_sweep("threshold_sweep", compile_tasks()[0].threshold_sweep, [0.1], hint)
