"""A teacher's private sheet."""

import pytest

from mrfteach.grading import authoring
from mrfteach.grading.sheets import read_sheet
from tests.grading.classroom import answer_sheet, contents, graded, mrfteach, put, scores


@pytest.fixture
def sheet(tmp_path):
    assert mrfteach("sheet", "new", tmp_path / "private" / "13_exam") == 0
    return read_sheet(tmp_path / "private" / "13_exam")


def test_a_new_sheet_is_sound_and_is_never_overwritten(sheet, tmp_path):
    before = contents(tmp_path)
    assert mrfteach("sheet", "check", sheet.folder) == 0
    assert mrfteach("sheet", "new", sheet.folder) == 1
    assert contents(tmp_path) == before


def test_check_finds_a_stub_that_earns_and_a_solution_that_does_not(sheet, capsys, monkeypatch):
    monkeypatch.setattr(authoring, "SEEDS_CHECKED", 1)
    solution = sheet.solution.read_text(encoding="utf-8")
    put(sheet.solution.parent, {"tasks.py": solution.replace("-coupling", "coupling")})
    assert mrfteach("sheet", "check", sheet.folder.parent) == 1
    assert "The solution must earn everything" in capsys.readouterr().out
    put(sheet.folder, {"tasks.py": solution})
    assert mrfteach("sheet", "check", sheet.folder) == 1
    assert "The stub must import, and earn nothing" in capsys.readouterr().out


def test_hidden_cases_count_but_give_no_numbers_away(sheet, tmp_path):
    source = sheet.solution.read_text(encoding="utf-8").replace("-coupling", "-abs(coupling)")
    source = source.replace("    weights =", "    assert costs.max() < 9, costs\n    weights =")
    results = graded(tmp_path, put(tmp_path / "work", {"tasks.py": source}), "--tests", sheet.folder)
    assert [test["output"] for test in results.values()] == [
        "A hidden case failed. The sign seems to be reversed.",
        "A hidden case failed with AssertionError.",
    ]


def test_a_seed_chooses_the_cases(sheet, tmp_path):
    folder = put(tmp_path / "13_exam", {"tasks.py": "def ring_energy(spins, coupling): raise ValueError(coupling)"})
    told = [graded(tmp_path, folder, "--tests", sheet.folder, "--seed", n)["ring_energy"]["output"] for n in (5, 6, 5)]
    assert told[0] == told[2] != told[1]


def test_a_teacher_may_use_all_of_pytest(tmp_path):
    tests = """
import pytest
from mrfteach.grading import student_tasks
TASKS = {"double": {"points": 0.5}, "double_up": {"points": 1.5}}
tasks = student_tasks(__file__)
@pytest.mark.parametrize("n", [1, 2])
def test_double(n, factor):
    assert tasks.double(n) == pytest.approx(factor * n)
class TestMore:
    def test_double_up_twice(self):
        assert tasks.double_up(1) == 4
"""
    conftest = "import pytest\n@pytest.fixture\ndef factor(): return 2"
    put(tmp_path / "private" / "quiz", {"test_tasks.py": tests, "conftest.py": conftest})
    folder = put(tmp_path / "quiz", {"tasks.py": "double = double_up = lambda n: 2 * n"})
    results = graded(tmp_path, folder, "--tests", tmp_path / "private")
    assert scores(results) == [0.5, 0]
    assert results["double_up"]["output"] == "This check failed: assert tasks.double_up(1) == 4"


@pytest.mark.parametrize(
    ("addition", "told"),
    [
        ("import no_such_module", "no_such_module"),
        ("def test_other(): pass", "test_other is not named"),
        ("del test_one", "no test is named test_one"),
        ("def (", "line 5"),
        ("TASKS = dict(one=1)", "written out"),
        ("TASKS = {'one': {'point': 1}}", '"points"'),
        ("TASKS = {'one': {'points': -1}}", "positive number"),
        ("TASKS = {'one': {'points': 1, 'allows': 'energy'}}", "list of names"),
    ],
)
def test_a_fault_in_the_tests_is_the_teachers_and_gives_no_marks(tmp_path, capsys, addition, told):
    folder = answer_sheet(tmp_path / "quiz", ["one"])
    put(folder, {"test_tasks.py": (folder / "test_tasks.py").read_text() + f"\n{addition}"})
    assert mrfteach("grade", folder, "--tests", folder) == 1
    assert told in capsys.readouterr().err
