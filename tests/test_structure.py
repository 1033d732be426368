"""The rules that make every topic look the same."""

import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest

import mrfteach as mt
from tests.support import ROOT

PACKAGE = ROOT / "mrfteach"
INNER = (
    "_runtime models _core exact trees mcmc ising labeling tv meanfield perturb restoration pictorial bayesnet modes"
)
LAYERS = [*INNER.split(), "io", "datasets", "viz", "demos", "grading", "cli", "__main__", "__init__"]
SOURCES = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".pyx", ".pxd", ".pyi"))
STUBS = [path for path in PACKAGE.glob("*/fast/*.pyi") if path.stem != "machine"]


def short(path):
    return path.relative_to(PACKAGE).as_posix()


def imported(path):
    """The absolute names that a file imports, by pattern, since Cython is not Python."""
    text = re.sub(r'"""[\s\S]*?"""', "", path.read_text(encoding="utf-8"))
    for dots, module, names in re.findall(r"^\s*(?:lazy )?from (\.*)([\w.]*) c?import \(?\s*([\w, ]+)", text, re.M):
        base = path.relative_to(ROOT).parts[: -len(dots)] if dots else ()
        yield from (
            ".".join(filter(None, [*base, module, name.split()[0]])) for name in names.split(",") if name.strip()
        )
    yield from re.findall(r"^\s*(?:lazy )?c?import ([\w.]+)", text, re.M)


def test_packages_import_only_from_earlier_layers():
    wrong = []
    for path in SOURCES:
        layer = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        allowed = {*LAYERS[: layer + 1], "__version__"}
        for name in imported(path):
            top, _, rest = name.partition(".")
            upward = top == "mrfteach" and rest and rest.split(".")[0] not in allowed
            if upward or (layer < len(INNER.split()) and (top == "matplotlib" or name == "mrfteach")):
                wrong.append(f"{short(path)} imports {name}")
    assert not wrong


def test_references_use_nothing_compiled():
    names = [(short(path), name) for path in PACKAGE.glob("*/reference/*.py") for name in imported(path)]
    assert len(names) > 20
    assert not [pair for pair in names if "fast" in pair[1].split(".")]


def test_every_kernel_has_a_stub():
    assert not [short(path) for path in PACKAGE.rglob("*.pyx") if not path.with_suffix(".pyi").exists()]


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


@pytest.mark.parametrize("stub", STUBS, ids=short)
def test_twins_offer_the_same_functions(stub):
    topic = stub.parts[-3]
    declared = [node for node in ast.parse(stub.read_bytes()).body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for node in declared:
        fast, reference = (
            getattr(import_module(f"mrfteach.{topic}.{side}.{stub.stem}"), node.name) for side in ("fast", "reference")
        )
        if isinstance(node, ast.FunctionDef):
            assert parameters(fast) == parameters(reference)
            continue
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and not method.decorator_list and method.name != "__init__":
                assert parameters(getattr(fast, method.name)) == parameters(getattr(reference, method.name))


def public_functions(module):
    own = [name for name, member in vars(module).items() if getattr(member, "__module__", None) == module.__name__]
    for name in getattr(module, "__all__", [name for name in own if not name.startswith("_")]):
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_functions(member)
        elif inspect.isfunction(member):
            yield f"{module.__name__}.{name}", member


def test_every_public_function_has_an_example():
    functions = dict(public_functions(mt))
    assert len(functions) > 60
    assert not [name for name, function in functions.items() if ">>>" not in (function.__doc__ or "")]


def test_import_and_help_load_no_library():
    code = "import sys, mrfteach.cli; mrfteach.cli.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "scipy", "matplotlib", "PIL", "tqdm", "pytest"} & set(loaded.split())
