"""Which uses of the library count as handing it the work."""

import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

import mrfteach as mt
from mrfteach._runtime.fast import machine
from mrfteach.grading.guard import GUARD
from mrfteach.grading.sheets import Task

MODEL = mt.chain([[0, 1], [1, 0]], mt.potts(2))


@pytest.fixture(autouse=True)
def stop_watching():
    yield
    GUARD.stop()


def hushed():
    with contextlib.suppress(BaseException):
        mt.exact.infer(MODEL)


def in_a_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: MODEL.energy([0, 1])).result()


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: mt.exact.infer(MODEL), "infer"),
        (functools.partial(mt.exact.infer, MODEL), "infer"),
        (lambda: list(map(MODEL.energy, [[0, 1]])), "energy"),
        (hushed, "infer"),
        (in_a_thread, "energy"),
        (lambda: machine.max_threads(), "max_threads"),
    ],
)
def test_a_call_is_seen_however_it_is_made(call, name):
    for _ in range(2):
        with pytest.raises(AssertionError, match=f"mine hands its work to the library: it calls mrfteach's `{name}`"):
            GUARD.run(Task("mine", 1, ("model.conditional",)), call)


def test_an_allowed_call_may_make_others():
    assert GUARD.run(Task("mine", 1, ("mt.exact.infer",)), lambda: mt.exact.infer(MODEL).energy) == 1


def test_the_result_of_an_allowed_call_can_be_read_but_its_methods_are_calls():
    task = Task("mine", 1, ("mt.trees.sum_product",))
    assert GUARD.run(task, lambda: mt.trees.sum_product(MODEL).pair_marginals).shape == (1, 2, 2)
    with pytest.raises(AssertionError, match="`sample`"):
        GUARD.run(task, lambda: mt.trees.sum_product(MODEL).sample(1))


def test_building_and_reading_a_model_is_free():
    def read():
        model = mt.GridMRF([[[0, 1], [1, 0]]], mt.potts(2)).replace(weights=2)
        mt.ising.model((2, 2))
        return repr(model), model.edges, list(model.bonds(0)), model.neighbors(0), model.n_nodes

    assert GUARD.run(Task("mine", 1), read)[-1] == 2
    assert MODEL.energy([0, 1]) == 1  # and outside a task, everything is


def test_a_function_from_the_tests_may_call_anything():
    energy = eval(compile("lambda x: MODEL.energy(x)", "sheet/test_tasks.py", "eval"))
    assert GUARD.run(Task("mine", 1), lambda: energy([0, 1])) == 1
