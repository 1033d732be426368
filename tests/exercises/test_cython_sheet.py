"""The optional sheet, through the grader, since its tasks are compiled."""

import shutil

import pytest

from tests.grading.classroom import graded, put, scores
from tests.support import ROOT, missing, peer

SOLUTION = (ROOT / "exercises" / "solutions" / "extra_cython" / "tasks.py").read_text(encoding="utf-8")


@pytest.fixture
def grade(tmp_path):
    peer("Cython")
    if not (shutil.which("cc") or shutil.which("cl")):
        missing("needs a C compiler")
    return lambda source: graded(tmp_path, put(tmp_path / "extra_cython", {"tasks.py": source}))


def test_the_solution_earns_everything(grade):
    assert scores(grade(SOLUTION)) == [2, 4, 4]


def test_a_sweep_without_types_and_a_threshold_that_overflows_fail(grade):
    results = grade(SOLUTION.replace("longlong", "uint") + "\ntyped_sweep = plain_sweep\n")
    assert scores(results) == [2, 0, 0]
    assert "still a Python object" in results["typed_sweep"]["output"]
    assert "does not fit 32 bits" in results["threshold_sweep"]["output"]
