"""What the grader's tests share: made-up sheets and submissions, and the command itself."""

import io
import json
import zipfile

from mrfteach.cli import main
from tests.support import ROOT

SOLUTION = (ROOT / "exercises" / "solutions" / "01_fields" / "tasks.py").read_text(encoding="utf-8")
STUB = (ROOT / "exercises" / "01_fields" / "tasks.py").read_text(encoding="utf-8")


def mrfteach(*arguments):
    return main(list(map(str, arguments)))


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def answer_sheet(folder, names):
    """A sheet on which each task must return 42."""
    lines = ["from mrfteach.grading import expect, student_tasks", "tasks = student_tasks(__file__)"]
    lines += [f"TASKS = { {name: {'points': 1} for name in names} }"]
    lines += [f"def test_{name}(): expect(tasks.{name}(), 42)" for name in names]
    return put(folder, {"test_tasks.py": "\n".join(lines), "tasks.py": ""})


def graded(tmp_path, *arguments):
    """{task: its entry in the JSON}."""
    assert mrfteach("grade", *arguments, "--json", tmp_path / "results.json") == 0
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert results["score"] == sum(test["score"] for test in results["tests"])
    return {test["name"].partition(": ")[2]: test for test in results["tests"]}


def scores(results):
    return [test["score"] for test in results.values()]
