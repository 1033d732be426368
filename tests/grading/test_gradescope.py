"""The autograder zip, in a local copy of the layout that Gradescope's specification describes."""

import json
import os
import re
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile

import pytest

from mrfteach.grading.gradescope import LIBRARIES
from tests.grading.classroom import mrfteach, put, zipped
from tests.support import ROOT


@pytest.fixture
def autograder(tmp_path):
    """The folder /autograder, as it is just before setup.sh runs, with a right answer to one task handed in."""
    sheet, root = tmp_path / "private" / "13_exam", tmp_path / "autograder"
    mrfteach("sheet", "new", sheet)
    put(sheet, {"requirements.txt": "packaging\n", "Solution notes.md": "private"})
    assert mrfteach("gradescope", sheet, "--out", tmp_path / "upload.zip", "--seed", 7) == 0
    with zipfile.ZipFile(tmp_path / "upload.zip") as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
        archive.extractall(root / "source")
    (root / "source" / "run_autograder").copy_into(root).chmod(0o755)
    (root / "results").mkdir()
    answer = "def ring_energy(s, coupling): return -coupling * sum(s[i - 1] * s[i] for i in range(len(s)))"
    return put(root, {"submission/my work/tasks.py": answer})


def expect_results(root):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([root / "run_autograder"], cwd=root, env=environment, check=True)
    results = json.loads((root / "results" / "results.json").read_bytes())
    assert [(test["score"], test["max_score"], test["status"]) for test in results["tests"]] == [
        (4, 4, "passed"),
        (0, 6, "failed"),
    ]


def test_the_zip_has_the_hidden_cases_and_no_solution(autograder):
    source = autograder / "source"
    assert {path.name for path in (source / "sheets" / "13_exam").iterdir()} == {
        "test_tasks.py",
        "test_hidden.py",
        "requirements.txt",
    }
    assert not [path for path in source.rglob("*") if path.name in ("solutions", "tasks.py") or path.suffix == ".so"]
    assert len(list(source.rglob("*.pyx"))) == len(list(ROOT.glob("mrfteach/**/*.pyx")))
    assert (source / "requirements.txt").read_text().splitlines()[-1] == "packaging"
    assert "--python 3.15 " in (source / "setup.sh").read_text()


def test_only_an_autograder_is_replaced(autograder, tmp_path, capsys):
    assert mrfteach("gradescope", "01", "--out", tmp_path / "upload.zip") == 0
    submissions = zipped({"ann/tasks.py": "mine"})
    assert mrfteach("gradescope", "01", "--out", put(tmp_path, {"class.zip": submissions}) / "class.zip") == 1
    assert "not an autograder" in capsys.readouterr().err
    assert (tmp_path / "class.zip").read_bytes() == submissions


def test_it_installs_every_dependency_of_the_package():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    assert {re.match(r"[\w-]+", line)[0] for line in needed} == set(LIBRARIES)


@pytest.mark.skipif(sys.platform == "win32", reason="the scripts are for Linux")
def test_run_autograder_grades_with_the_library_from_the_zip(autograder):
    """Offline: the libraries that setup.sh would fetch are borrowed, and this sheet needs no compiled kernel."""
    environment = autograder / "source" / "environment"
    venv.create(environment, symlinks=True)
    packages = sysconfig.get_path("purelib", vars={"base": environment})
    with open(f"{packages}/borrowed.pth", "w") as file:
        print(autograder / "source" / "library", *site.getsitepackages(), sep="\n", file=file)
    expect_results(autograder)


@pytest.mark.skipif(not os.environ.get("MRFTEACH_TEST_GRADESCOPE"), reason="slow: set MRFTEACH_TEST_GRADESCOPE=1")
def test_both_scripts(autograder):
    subprocess.run(["bash", autograder / "source" / "setup.sh"], check=True)
    expect_results(autograder)
