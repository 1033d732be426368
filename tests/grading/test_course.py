"""`mrfteach course`."""

import ast
import sys

import pytest

from tests.grading.classroom import contents, mrfteach, put
from tests.support import ROOT


@pytest.fixture
def source(tmp_path):
    names = (
        "01_a.ipynb",
        "02_b.ipynb",
        "02_b solutions.ipynb",
        "LectureSolutions.pdf",
        "exam.ipynb",
        "low_resolution.png",
        ".ipynb_checkpoints/01_a.ipynb",
    )
    files = {f"lectures/{name}": name for name in names}
    for sheet in "01_a", "02_b":
        files |= {f"exercises/{sheet}/{name}.py": name for name in ("tasks", "test_tasks", "test_hidden", "solution")}
        files[f"exercises/solutions/{sheet}/tasks.py"] = "answers"
    return put(tmp_path / "teacher", files)


def test_the_copy_has_every_lecture_and_sheet_and_no_solution(tmp_path):
    assert mrfteach("course", tmp_path) == 0
    copy = contents(tmp_path)
    for path in [*ROOT.glob("lectures/*.ipynb"), *ROOT.glob("exercises/*/*.py")]:
        assert copy[path.relative_to(ROOT).as_posix()] == path.read_bytes()
    assert not any("solutions" in name.split("/") for name in copy)
    everything = b"".join(copy.values()).decode()
    for path in ROOT.glob("exercises/solutions/*/tasks.py"):
        source, stub = path.read_text(encoding="utf-8"), copy[f"exercises/{path.parent.name}/tasks.py"].decode()
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef) and ast.get_source_segment(source, node) not in stub:
                body = "\n".join(source.splitlines()[node.body[0].lineno - 1 : node.end_lineno])
                assert body not in everything, f"the answer to {node.name} is handed out"


def test_a_teacher_releases_week_by_week(tmp_path, source, capsys):
    mine = tmp_path / "mine"
    first = {
        "lectures/01_a.ipynb",
        "lectures/low_resolution.png",
        "exercises/01_a/tasks.py",
        "exercises/01_a/test_tasks.py",
    }
    first |= {"exercises/pytest.ini", ".mrfteach-course.json"}
    assert mrfteach("course", mine, "--from", source, "--only", "1") == 0
    assert contents(mine).keys() == first
    assert mrfteach("course", mine, "--from", source, "--only", "01,02") == 0
    assert contents(mine).keys() - first == {
        "lectures/02_b.ipynb",
        "exercises/02_b/tasks.py",
        "exercises/02_b/test_tasks.py",
    }
    assert "02_b solutions.ipynb" in capsys.readouterr().out


def test_work_is_never_overwritten_and_only_a_correction_is_put_beside_it(tmp_path, source, capsys):
    def again(*options):
        capsys.readouterr()
        assert mrfteach("course", tmp_path / "mine", "--from", source, *options) == 0
        return contents(sheet), capsys.readouterr().out

    sheet = tmp_path / "mine" / "exercises" / "01_a"
    again()
    put(sheet, {"tasks.py": "my work"})
    (sheet / "test_tasks.py").unlink()
    mine = {"tasks.py": b"my work", "test_tasks.py": b"test_tasks"}
    files, said = again("--update")
    assert files == mine
    assert "Left alone, with your changes" in said

    put(source, {"exercises/01_a/tasks.py": "corrected"})
    files, said = again()
    assert files == mine
    assert "--update" in said
    assert again("--update")[0] == again("--update")[0] == mine | {"updated_tasks.py": b"corrected"}
    put(source, {"exercises/01_a/tasks.py": "corrected twice"})
    assert again("--update")[0] == mine | {"updated_tasks.py": b"corrected", "updated2_tasks.py": b"corrected twice"}


def test_open_starts_jupyterlab_on_the_finished_copy_with_the_commands_at_hand(tmp_path, source, monkeypatch):
    ready = "os.path.samefile(sys.argv[1], '.') and os.path.exists('lectures/01_a.ipynb') and shutil.which('pytest')"
    stand_in = f"import os, shutil, sys; sys.exit(7 if {ready} else 1)"
    monkeypatch.setenv("PATH", "")
    monkeypatch.syspath_prepend(put(tmp_path / "path", {"jupyterlab.py": stand_in}))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))
    assert mrfteach("course", tmp_path / "my course", "--from", source, "--open") == 7


def test_open_without_jupyterlab_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert mrfteach("course", tmp_path, "--open") == 1
    assert "[lab]" in capsys.readouterr().err


def test_a_bare_folder_of_sheets_is_a_source_too(tmp_path, source):
    assert mrfteach("course", tmp_path / "mine", "--from", source / "exercises", "--only", "02_b") == 0
    assert contents(tmp_path / "mine" / "exercises").keys() == {"pytest.ini", "02_b/tasks.py", "02_b/test_tasks.py"}


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("mine --only 1,77", "nothing is called '77'"),
        ("mine --from nowhere", "no folder"),
        ("mine --from teacher/lectures", "no sheet in"),
        ("mine --from teacher", "same as its solution"),
        ("teacher/lectures/exam.ipynb", "not a folder"),
        ("teacher --from teacher", "choose another folder"),
    ],
)
def test_after_a_mistake_nothing_is_written(tmp_path, source, monkeypatch, capsys, arguments, told):
    monkeypatch.chdir(tmp_path)
    put(source, {"exercises/02_b/tasks.py": "answers"})
    assert mrfteach("course", *arguments.split()) == 1
    assert told in capsys.readouterr().err
    assert not (tmp_path / "mine").exists()
