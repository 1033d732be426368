"""Build the site into the folder given: the manual, the lectures as they run, and the API with its kernels."""

import inspect
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from sphinx.cmd.build import build_main

import mrfteach as mt

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = Path(mt.__file__).parent
INDEX = """
```{toctree}
:caption: Lectures
:glob:
:hidden:
lectures/*
```
```{toctree}
:caption: Manual
:hidden:
docs/students
docs/teachers
docs/demos
docs/install
docs/conventions
docs/performance
docs/cluster
docs/crf
docs/architecture
docs/contributing
CHANGELOG
```
```{toctree}
:caption: Topics
:glob:
:hidden:
docs/topics/*
```
```{toctree}
:caption: API and kernels
:glob:
:hidden:
api/*
```
"""


def heading(text: str, rule: str) -> str:
    return f"{text}\n{rule * len(text)}\n\n"


def entries(module: ModuleType) -> str:
    """Each public function and class of a module, and of the modules that it offers as its own."""
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    text = ""
    for name in getattr(module, "__all__", [name for name in own if name[0] != "_"]):
        member = getattr(module, name)
        if inspect.isclass(member):
            members = "" if module is mt.demos else "   :members:\n"
            text += f".. autoclass:: {module.__name__}.{name}\n{members}\n"
        elif inspect.ismodule(member):
            text += entries(member) if module is not mt else ""
        elif callable(member):
            text += f".. autofunction:: {module.__name__}.{name}\n\n"
    return text


def listing(path: Path, language: str) -> str:
    code = "".join(f"      {line}\n" for line in path.read_text(encoding="utf-8").splitlines())
    return f"   .. code-block:: {language}\n      :caption: ``{path.relative_to(PACKAGE).as_posix()}``\n\n{code}\n"


def twins(folder: Path) -> str:
    """Each reference kernel beside its Cython twin, then the inline code that the twins share."""
    text = ""
    for fast in sorted(folder.glob("fast/*.pyx")):
        reference = folder / "reference" / f"{fast.stem}.py"
        if reference.exists():
            text += heading(f"Kernel: {fast.stem}", "-") + ".. container:: twins\n\n"
            text += listing(reference, "python") + listing(fast, "cython")
    for shared in sorted(folder.glob("fast/*.pxd")):
        text += heading(f"Inline: {shared.stem}", "-") + ".. container:: inline\n\n" + listing(shared, "cython")
    return text


def api_pages() -> dict[str, str]:
    pages = {"00_models": heading("Models", "=") + entries(mt)}
    for name in mt.__all__:
        if inspect.ismodule(module := getattr(mt, name)):
            summary = f".. automodule:: {module.__name__}\n\n"
            pages[name] = heading(f"mt.{name}", "=") + summary + entries(module) + twins(PACKAGE / name)
    pages["zz_shared"] = heading("Shared kernels", "=") + twins(PACKAGE / "_runtime") + twins(PACKAGE / "_core")
    return pages


def gather(source: Path) -> None:
    """Lay the sources out as in the repository, so that the same links work in both. Exercises stay out."""
    shutil.copytree(ROOT / "docs", source / "docs", ignore=shutil.ignore_patterns("_*", "*.py"))
    shutil.copytree(ROOT / "lectures", source / "lectures", ignore=shutil.ignore_patterns(".*"))
    shutil.copy(ROOT / "CHANGELOG.md", source)
    (source / "index.md").write_text((ROOT / "README.md").read_text(encoding="utf-8") + INDEX, encoding="utf-8")
    (source / "api").mkdir()
    for name, text in api_pages().items():
        (source / "api" / f"{name}.rst").write_text(text, encoding="utf-8")


def main(out: str, *sphinx_options: str) -> int:
    os.environ.pop("MPLBACKEND", None)  # the lectures draw inline
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "html")
        gather(source)
        options = [
            "--quiet",
            "--fail-on-warning",
            "--conf-dir",
            str(ROOT / "docs"),
            "--doctree-dir",
            f"{scratch}/trees",
        ]
        status = build_main([*options, *sphinx_options, str(source), str(built)])
        if status == 0:
            shutil.copytree(built, out, dirs_exist_ok=True)
            print(f"Open {Path(out, 'index.html')}")
        return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
