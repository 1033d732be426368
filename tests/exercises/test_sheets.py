"""Hold every sheet to the same standard. `-k 01_fields` checks one."""

import ast
import doctest
import functools
import inspect
import os
import runpy

import numpy as np
import pytest

from mrfteach.grading.guard import GUARD
from mrfteach.grading.sheets import SEED_VARIABLE, read_sheet, sheet_folders
from mrfteach.grading.student import explain
from tests.exercises.catalog import answers_to, solution_of
from tests.support import ROOT

FOLDERS = sheet_folders()
# Other seeds show that a verdict is no accident of the default one. SHEET_SEEDS=20 tries more of them.
SEEDS = range(int(os.environ.get("SHEET_SEEDS", "2")))
answers_to = functools.cache(answers_to)

pytestmark = pytest.mark.filterwarnings("ignore:Module globals is missing")  # said of every traceback through runpy


@pytest.fixture(params=FOLDERS)
def name(request):
    return request.param


@pytest.fixture(autouse=True)
def as_in_the_grader():
    with np.errstate(all="ignore"):
        yield
    GUARD.stop()


def first_failure(sheet, task, function, seed):
    """What the student would be told if `function` were their answer, or None."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SEED_VARIABLE, str(seed))
        module = runpy.run_path(sheet.folder / "test_tasks.py")
        patch.setattr(module["tasks"], "_function", lambda name: function)
        for test in (value for key, value in module.items() if sheet.task_of(key) == task):
            try:
                test()
            except (Exception, pytest.fail.Exception) as error:
                return explain(error, sheet.folder)
    return None


def test_every_lecture_has_a_sheet_and_there_are_enough_tasks():
    required = [sheet for sheet in map(read_sheet, FOLDERS.values()) if not sheet.optional]
    assert [sheet.name for sheet in required] == sorted(path.stem for path in ROOT.glob("lectures/*.ipynb"))
    assert sum(len(sheet.tasks) for sheet in required) >= 45


def test_layout(name):
    sheet = read_sheet(FOLDERS[name])
    assert 3 <= len(sheet.tasks) <= 5
    assert sum(task.points for task in sheet.tasks.values()) == 10
    tests = {key: test for key, test in runpy.run_path(sheet.folder / "test_tasks.py").items() if key[:5] == "test_"}
    assert {sheet.task_of(key) for key in tests} == set(sheet.tasks), "each test is named test_TASK or test_TASK_..."
    assert not any(inspect.signature(test).parameters for test in tests.values()), "use loops, not fixtures"


def test_each_stub_states_its_task_and_its_example_is_right(name):
    sheet, solution = read_sheet(FOLDERS[name]), solution_of(name)
    stubs = runpy.run_path(sheet.folder / "tasks.py")
    for task in sheet.tasks.values():
        stub, answer = stubs[task.name], getattr(solution, task.name)
        assert list(inspect.signature(stub).parameters) == list(inspect.signature(answer).parameters)
        allowed = ", ".join(f"`{call}`" for call in task.allows) or "none"
        assert f"Points: {task.points}. Library calls allowed: {allowed}." in " ".join(stub.__doc__.split())
        example = doctest.DocTestParser().get_doctest(stub.__doc__, stubs | {task.name: answer}, task.name, None, 0)
        outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
        assert outcome.attempted and not outcome.failed, task.name


def test_stubs_fail_and_give_nothing_away(name):
    sheet = read_sheet(FOLDERS[name])
    stubs = runpy.run_path(sheet.folder / "tasks.py")
    source = ast.parse((sheet.folder / "tasks.py").read_bytes())
    bodies = {node.name: node.body for node in source.body if isinstance(node, ast.FunctionDef)}
    for task in sheet.tasks:
        assert first_failure(sheet, task, stubs[task], 0) == "Not written yet."
        assert [ast.unparse(statement) for statement in bodies[task][1:]] == ["raise NotImplementedError"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [name for name in FOLDERS if name != "extra_cython"])  # that one has to be compiled
def test_the_solution_passes(name, seed):
    sheet, solution = read_sheet(FOLDERS[name]), solution_of(name)
    failures = {task: first_failure(sheet, task, getattr(solution, task), seed) for task in sheet.tasks}
    assert failures == dict.fromkeys(sheet.tasks)


def test_each_task_has_other_answers_on_file(name):
    sheet, answers = read_sheet(FOLDERS[name]), answers_to(name)
    assert {answer.task for answer in answers} == set(sheet.tasks)
    assert any(answer.kind == "delegated" for answer in answers)
    for task in sheet.tasks:
        kinds = [answer.kind for answer in answers if answer.task == task]
        assert kinds.count("wrong") >= 2, f"{task} needs two plausible wrong answers"
        if "rng" in inspect.signature(getattr(solution_of(name), task)).parameters:
            assert "right" in kinds, f"{task} draws samples, so it needs a right answer written another way"


@pytest.mark.parametrize("seed", SEEDS)
def test_other_answers_get_the_verdict_on_file(name, seed):
    sheet, surprises = read_sheet(FOLDERS[name]), []
    for answer in answers_to(name):
        told = first_failure(sheet, answer.task, answer.function, seed)
        # Under another seed two mistakes may look alike, but a wrong answer must still fail.
        caught = told is not None and (answer.hint in told or seed > 0)
        if not (told is None if answer.kind == "right" else caught):
            surprises.append(f"{answer.function.__name__} ({answer.kind}, {answer.hint!r}): {told or 'passed'}")
    assert not surprises, "\n".join(surprises)
