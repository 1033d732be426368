"""`mrfteach grade`, for a student and for a class."""

import csv
import os
import subprocess
import sys

import pytest

from tests.grading.classroom import SOLUTION, STUB, contents, graded, mrfteach, put, scores, zipped
from tests.support import ROOT


def test_the_solutions_earn_everything(tmp_path, capsys):
    results = graded(tmp_path, ROOT / "exercises" / "solutions")
    assert {name: test["output"] for name, test in results.items() if test["score"] < test["max_score"]} == {}
    assert "extra_cython is optional" in capsys.readouterr().out
    assert "typed_sweep" not in results


def test_a_fresh_copy_earns_nothing_and_plain_pytest_agrees_with_the_grader(tmp_path):
    def run_pytest():
        command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
        return subprocess.run(command, cwd=sheet, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode

    mrfteach("course", tmp_path / "mine", "--only", "01")
    sheet = tmp_path / "mine" / "exercises" / "01_fields"
    assert (scores(graded(tmp_path, tmp_path / "mine")), run_pytest()) == ([0, 0, 0, 0], 1)
    put(sheet, {"tasks.py": SOLUTION.replace("\n", "\r\n").encode("utf-8-sig")})
    assert (scores(graded(tmp_path, sheet / "tasks.py")), run_pytest()) == ([1, 2, 3, 4], 0)


def test_each_failure_says_what_is_probably_wrong(tmp_path, capsys):
    source = SOLUTION.replace("across * cut_across + down * cut_down", "2 * across * cut_across + 2 * down * cut_down")
    source = source.replace("log_p = np.log(joint)", "log_p = joint[99]")
    source += "\nfrom helpers import pair_conditional\nprint(np.ones(3))\n"
    helpers = "def pair_conditional(model, labels, i, j, temperature):\n    return model.conditional(labels, i)\n"
    put(tmp_path, {"work.zip": zipped({"01_fields/tasks.py": source, "01_fields/helpers.py": helpers})})
    results = graded(tmp_path, tmp_path / "work.zip")
    assert scores(results) == [0, 2, 0, 0]
    printed = capsys.readouterr().out
    for told in "counted twice", "calls mrfteach's `conditional`", "IndexError", "log_p = joint[99]", "Total: 2/10":
        assert told in printed


@pytest.mark.parametrize("name", ["tasks.py", "tasks (1).py", "homework 1.py"])
def test_a_file_that_is_named_is_graded_whatever_lies_round_it(tmp_path, name):
    others = dict.fromkeys(["tasks.py", "tasks (1).py", "old/tasks.py"], STUB)
    folder = put(tmp_path / "Downloads", others | {name: "from helpers import *", "helpers.py": SOLUTION})
    assert scores(graded(tmp_path, folder / name, "--sheet", 1)) == [1, 2, 3, 4]


def test_a_class(tmp_path):
    files = {
        "Zoë Roux/01_fields/tasks.py": SOLUTION,
        "=cmd.zip": zipped({"work/tasks.py": STUB, "__MACOSX/work/._tasks.py": ""}),
        "bo_LATE_7_91_tasks.py": "def broken(:",
        "cy/tasks.py": SOLUTION,
        "cy/old/tasks.py": STUB,
    }
    (put(tmp_path / "class", files) / "di").mkdir()
    before = contents(tmp_path / "class")
    assert mrfteach("grade", tmp_path / "class", "--class", "--out", tmp_path / "marks") == 0
    assert contents(tmp_path / "class") == before
    with (tmp_path / "marks" / "gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["student"], row["id"], row["late"], row["score"], row["markov_graph"]) for row in rows] == [
        ("'=cmd", "", "", "0", "0"),
        ("bo", "7", "late", "0", "0"),
        ("cy", "", "", "0", "0"),
        ("di", "", "", "0", "0"),
        ("Zoë Roux", "", "", "10", "4"),
    ]
    for row, told in zip(rows[1:], ["SyntaxError", "more than one", "Nothing was handed in"]):
        assert told in row["problem"]
    feedback = contents(tmp_path / "marks" / "feedback")
    assert feedback.keys() == {"cmd.txt", "bo_7.txt", "cy.txt", "di.txt", "Zoë_Roux.txt"}
    assert b"Not written yet." in feedback["cmd.txt"]
    assert b"Total: 10/10" in feedback["Zoë_Roux.txt"]


def test_a_folder_without_tests_is_not_passed_over_in_silence(tmp_path, capsys):
    assert scores(graded(tmp_path, put(tmp_path, {"01_fields/notes.txt": "", "13_exam/tasks.py": ""}))) == [0, 0, 0, 0]
    assert "no tests of that name: 13_exam" in capsys.readouterr().out


def test_with_several_sheets_a_loose_file_is_not_guessed_at(tmp_path):
    put(tmp_path, {"class/ann/tasks.py": SOLUTION})
    assert mrfteach("grade", tmp_path / "class", "--class", "--sheet", "01,extra_cython", "--out", tmp_path) == 0
    assert (tmp_path / "feedback" / "ann.txt").read_text().count("tasks.py is missing") == 2


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("nowhere", "no file or folder"),
        ("class", "--class"),
        ("class/ann/tasks.py", "--sheet"),
        ("class/ann --sheet 99", "choose from 01_fields"),
        ("class/ann --tests class", "no sheet in"),
        ("class/ann --sheet 1 --json class/ann/tasks.py", "--json must name"),
        ("class --class", "--sheet"),
        ("class --class --sheet 1 --out class/marks", "never changed"),
        ("class --class --json r.json", "one student"),
        ("class --out marks", "needs --class"),
        ("notes.txt", "not a zip file"),
    ],
)
def test_a_users_mistake_gets_one_line_and_leaves_no_file(tmp_path, monkeypatch, capsys, arguments, told):
    monkeypatch.chdir(put(tmp_path, {"class/ann/tasks.py": STUB, "notes.txt": ""}))
    before = contents(tmp_path)
    assert mrfteach("grade", *arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert told in line
    assert contents(tmp_path) == before


def test_grading_again_keeps_the_earlier_marks(tmp_path):
    put(tmp_path / "class", {"Ada/tasks.py": STUB})
    put(tmp_path / "marks", {"gradebook.csv": "edited", "feedback/Bo.txt": "last week", "earlier-1/kept": ""})
    assert mrfteach("grade", tmp_path / "class", "--class", "--sheet", "01", "--out", tmp_path / "marks") == 0
    assert (tmp_path / "marks/earlier-2/gradebook.csv").read_text() == "edited"
    assert (tmp_path / "marks/earlier-2/feedback/Bo.txt").read_text() == "last week"
    assert [path.name for path in (tmp_path / "marks/feedback").iterdir()] == ["Ada.txt"]
