"""The grader, as whole commands, beside plain pytest on the same answers."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from ..harness import Race, add

ROOT = Path(__file__).parents[2]
SHEET = "01_fields"


def python(*arguments, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, "-m", *arguments], cwd=folder, env=environment, capture_output=True)


def grading(students):
    scratch = tempfile.TemporaryDirectory()  # lives as long as the functions below
    folders = [Path(scratch.name, "class", f"student {number}", SHEET) for number in range(students)]
    for folder in folders:
        shutil.copytree(ROOT / "exercises" / SHEET, folder)
        shutil.copy(ROOT / "exercises" / "solutions" / SHEET / "tasks.py", folder)

    def grade_one():
        return int(b"Total: 10/10" in python("mrfteach", "grade", folders[0], folder=scratch.name).stdout)

    def grade_class():
        python("mrfteach", "grade", "class", "--class", folder=scratch.name).check_returncode()
        rows = csv.DictReader(Path(scratch.name, "marks", "gradebook.csv").read_text("utf-8-sig").splitlines())
        return sum(row["score"] == row["max_score"] for row in rows)

    def pytest_in_each():
        return sum(python("pytest", "--disable-plugin-autoload", folder=folder).returncode == 0 for folder in folders)

    def compare(ours, theirs):
        return ours == theirs == students, f"full marks for {ours} of {students}"

    return Race(grade_one if students == 1 else grade_class, {"plain pytest": pytest_in_each}, compare)


add("Grading", "one sheet", partial(grading, 1))
add("Grading", "a class of 10", partial(grading, 10))
