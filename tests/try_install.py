"""Use an installed mrfteach as a student would, outside the checkout and with no compiler on PATH.

Run it with the Python of the environment to try. It needs nothing but the install.
"""

import json
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

SOLUTIONS = Path(__file__).resolve().parents[1] / "exercises" / "solutions"
SCRIPTS = Path(sysconfig.get_path("scripts"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"PATH": str(SCRIPTS)}


def run(folder, *arguments, check=True):
    print("mrfteach", *arguments, flush=True)
    subprocess.run([SCRIPTS / "mrfteach", *arguments], cwd=folder, env=ENVIRONMENT, check=check)


def marks(folder, sheet):
    run(folder, "grade", sheet, "--json", "marks.json", check=False)
    tasks = json.loads((folder / "marks.json").read_text(encoding="utf-8"))["tests"]
    (folder / "marks.json").unlink()
    return sum(task["score"] for task in tasks), sum(task["max_score"] for task in tasks)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(folder, "info")
        run(folder, "demo", "--out", "slides")
        assert len(list(folder.glob("slides/*.png"))) == 7
        run(folder, "course", "course")
        assert len(list(folder.glob("course/lectures/*.ipynb"))) == 12
        assert not list(Path(sysconfig.get_path("platlib"), "mrfteach").rglob("solutions"))
        assert marks(folder, "course/exercises/01_fields") == (0, 10)
        assert marks(folder, str(SOLUTIONS / "01_fields")) == (10, 10)
        run(folder, "gradescope", "01")
        assert list(folder.glob("*.zip"))
    print("The install works.")


if __name__ == "__main__":
    main()
