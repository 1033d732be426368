"""The sdist, the wheel and the site hold the course and none of its solutions."""

import ast
import html
import os
import re
import subprocess
import sys
import tarfile
import zipfile

from tests.support import ROOT, peer


def squeezed(text):
    return re.sub(r"\s+", "", text)


def solutions_in(texts):
    """The tasks of which some text holds the whole body of the answer."""
    everything, found = squeezed("".join(texts)), []
    for path in ROOT.glob("exercises/solutions/*/tasks.py"):
        source = path.read_text(encoding="utf-8")
        for task in ast.parse(source).body:
            if isinstance(task, ast.FunctionDef):
                body = task.body[ast.get_docstring(task) is not None :]
                code = squeezed("".join(source.splitlines()[body[0].lineno - 1 : task.end_lineno]))
                found += [task.name] * (len(code) > 60 and code in everything)
    return found


def test_the_search_finds_solutions():
    assert len(solutions_in(path.read_text("utf-8") for path in ROOT.glob("exercises/solutions/*/tasks.py"))) >= 45


def test_sdist_and_reference_only_wheel(tmp_path):
    peer("Cython")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"MRFTEACH_KERNELS": "none", "CC": "false"}, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "sdist")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "wheel")
    for kind in "sdist", "wheel":
        files = [path for path in (tmp_path / kind).rglob("*") if path.is_file()]
        assert sum(path.suffix == ".ipynb" for path in files) == 12
        assert not [path for path in files if {"solutions", "answers"} & set(path.parts) or path.suffix == ".so"]
        assert not solutions_in(path.read_bytes().decode(errors="ignore") for path in files)

    code = "import mrfteach as mt, mrfteach.cli; mt.cli.main(['info']); print(mt.tv.denoise([1, 2, 6], 1).image)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "wheel", capture_output=True, text=True)
    assert "reference-only install" in done.stdout
    assert "reference-only install" in done.stderr
    assert "[2. 2. 5.]" in done.stdout


def test_a_build_with_no_compiler_fails_and_says_why(tmp_path):
    peer("Cython")
    command = [sys.executable, "setup.py", "build", "--build-lib", tmp_path]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"CC": "no-such-cc"}, capture_output=True, text=True)
    assert done.returncode and "need a C compiler" in done.stderr
    assert not list(tmp_path.rglob("REFERENCE_ONLY"))


def test_site_builds_without_warnings_solutions_or_the_network(tmp_path):
    peer("myst_nb")
    # tests/test_lectures.py runs the lectures.
    subprocess.run([sys.executable, ROOT / "docs" / "build.py", tmp_path, "-D", "nb_execution_mode=off"], check=True)
    pages = [path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.html")]
    assert len(list(tmp_path.glob("lectures/*.html"))) == 12
    assert not solutions_in(html.unescape(re.sub(r"<[^>]+>", "", page)) for page in pages)
    assert not [tag for page in pages for tag in re.findall(r'<(?:script|link|img)[^>]+="(?:https?:)?//[^>]+>', page)]
