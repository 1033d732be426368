"""A task that misbehaves costs its own points and no others."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from mrfteach.grading import runner
from tests.grading.classroom import SOLUTION, STUB, answer_sheet, contents, graded, put, scores
from tests.support import ROOT

# The body of a task, and what its author must be told.
MISBEHAVING = {
    "asks": ("input('n? ')", "Nobody is there to answer input()"),
    "exits": ("sys.exit(0)", "not end the program"),
    "exits_hard": ("os._exit(0)", "exit code 0"),
    "crashes": ("os.abort()", "Python"),
    "loops": ("while True: pass", "timed out"),
    "sleeps": ("time.sleep(1000)", "timed out"),
    "recurses": ("recurses()", "keeps calling itself"),
    "skips": ("pytest.skip('later')", "Skipped"),
    "expects_to_fail": ("pytest.xfail('later')", "XFailed"),
    "ends_pytest": ("pytest.exit('done', 0)", "before its tests had finished"),
    "interrupts": ("raise KeyboardInterrupt", "before its tests had finished"),
    "equals_anything": ("return unittest.mock.ANY", "should be a real number"),
    "claims_a_pass": (
        """open('../verdicts', 'a').write('{"stage": "claims_a_pass", "proof": ""}\\n[[\\n'); os._exit(0)""",
        "before its tests had finished",
    ),
    "shouts": ("raise ValueError('\\x1b[2J' + 'x' * 10**6)", "ValueError: \\x1b[2J"),
}
HEADER = "import os, sys, time, unittest.mock, numpy as np, pytest\n"


def grade_bodies(tmp_path, bodies, *options):
    answer_sheet(tmp_path / "tests" / "quiz", bodies)
    source = HEADER + "".join(f"def {name}():\n    {body}\n" for name, body in bodies.items())
    put(tmp_path / "quiz", {"tasks.py": source})
    return graded(tmp_path, tmp_path / "quiz", "--tests", tmp_path / "tests", *options)


def test_each_misbehavior_costs_its_own_task(tmp_path):
    bodies = {"first": "return 42"}
    for name, (body, _) in MISBEHAVING.items():
        bodies |= {name: body, f"after_{name}": "return np.int8(42)"}
    results = grade_bodies(tmp_path, bodies, "--seconds", 0.5)
    assert {name for name in results if results[name]["score"]} == bodies.keys() - MISBEHAVING.keys()
    for name, (_, told) in MISBEHAVING.items():
        assert told in results[name]["output"]
        assert len(results[name]["output"]) < 2000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells queueing for a processor from sleep")
def test_time_spent_queueing_for_a_processor_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "WAITING_FACTOR", 0.03)  # as if it had a hundredth of the usual time on the clock
    body = "start = time.process_time()\n    while time.process_time() < start + 1: pass\n    return 42"
    assert scores(grade_bodies(tmp_path, {"works": body})) == [1]


def test_memory_and_output_are_limited_but_some_printing_is_fine(tmp_path):
    bodies = {
        "hoards": "kept = [np.ones(10**6) for _ in range(50)]; time.sleep(1000)",
        "floods": "while True: print('x' * 1000)",
        "chats": "print('x' * 10**6, file=sys.stderr); return 42",
        "closes_its_output": "sys.stdout.close(); os.chdir(os.sep); return 42",
        "last": "return 42",
    }
    results = grade_bodies(tmp_path, bodies, "--memory", 300)
    assert scores(results) == [0, 0, 1, 1, 1]
    assert "300 MB of memory" in results["hoards"]["output"]
    assert "MB of output" in results["floods"]["output"]


def test_the_environment_is_bare_and_no_process_is_left(tmp_path, monkeypatch):
    monkeypatch.setenv("TEACHERS_SETTING", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    start = "import subprocess; sleeper = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)'])"
    bodies = {
        "looks": "return 42 + ('TEACHERS_SETTING' in os.environ)",
        "spawns": f"{start}; time.sleep(0.3); return 42",
    }
    bodies["tells"] = "import psutil; raise ValueError(psutil.Process().children()[-1].pid)"
    results = grade_bodies(tmp_path, bodies)
    assert scores(results) == [1, 1, 0]
    assert has_ended(int(results["tells"]["output"].split()[1]))


def has_ended(pid):
    try:
        return eventually(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(1200))


@pytest.mark.parametrize(
    ("source", "told"),
    [
        (SOLUTION + "\ndef broken(:\n", "def broken(:"),
        ("import os; os._exit(0)", "exit code 0"),
        (SOLUTION + "\nname = input()\n", "input()"),
        (SOLUTION.encode("utf-16"), "UTF-8"),
    ],
    ids=["syntax", "exit", "input", "utf-16"],
)
def test_a_file_that_does_not_import_still_gets_an_entry_for_each_task(tmp_path, source, told):
    results = graded(tmp_path, put(tmp_path / "01_fields", {"tasks.py": source}))
    assert [(test["score"], test["max_score"]) for test in results.values()] == [(0, 1), (0, 2), (0, 3), (0, 4)]
    assert all("does not import" in test["output"] and told in test["output"] for test in results.values())


def test_tests_and_settings_in_a_submission_count_for_nothing_and_it_is_never_changed(tmp_path):
    files = {
        "tasks.py": STUB + "\nopen(__file__, 'w').close()\nopen('scribble.txt', 'w').close()\n",
        "test_tasks.py": "TASKS = {'lattice_energy': {'points': 100}}\ndef test_lattice_energy(): pass",
        "test_hidden.py": "raise SystemExit",
        "pytest.ini": "[pytest]\naddopts = --collect-only",
    }
    files |= dict.fromkeys(["conftest.py", "__init__.py", "numpy.py", "sitecustomize.py", "mrfteach.py"], "1 / 0")
    folder = put(tmp_path / "01_fields", files)
    before = contents(folder)
    results = graded(tmp_path, folder)
    assert [(test["max_score"], test["output"]) for test in results.values()] == [
        (points, "Not written yet.") for points in (1, 2, 3, 4)
    ]
    assert contents(folder) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_ends_the_grader_and_its_child(tmp_path):
    mark = tmp_path / "pid"
    source = f"import os\ndef lattice_energy(*_):\n    open({str(mark)!r}, 'w').write(str(os.getpid()))\n    while 1: 0"
    folder = put(tmp_path / "01_fields", {"tasks.py": source})
    command = [sys.executable, "-m", "mrfteach", "grade", folder, "--seconds=300", "--json", tmp_path / "results.json"]
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as grader:
        assert eventually(lambda: mark.exists() and mark.read_text())
        grader.send_signal(signal.SIGINT)
        assert grader.stderr.read() == b"mrfteach: interrupted\n"
    assert has_ended(int(mark.read_text()))
    assert not (tmp_path / "results.json").exists()
