"""`mrfteach gradescope`: the zip file from which Gradescope builds an autograder."""

import importlib.metadata
import io
import shlex
import sys
import zipfile
from pathlib import Path

from .output import write
from .runner import Settings, run_sheet
from .sheets import (
    ANSWERS,
    PACKAGE,
    TESTS,
    Sheet,
    files_under,
    grading_material,
    read_sheet,
    select,
    sheet_folders,
    shipped_course,
)
from .templates import template

LIBRARIES = "numpy", "scipy", "matplotlib", "pillow", "tqdm", "pytest", "psutil"
BUILD_RECIPE = "setup.py", "pyproject.toml", "README.md"
COMPILED = ".so", ".pyd", ".pyc", ".c", ".cpp"


def find_sheet(wanted: str, tests: Path | None) -> Sheet:
    """A sheet by its folder, or by its name or number."""
    if tests is None and Path(wanted, TESTS).is_file():
        return read_sheet(Path(wanted))
    folders = sheet_folders(tests)
    match select(Path(wanted).name, folders):
        case [name]:
            return read_sheet(folders[name])
        case names:
            raise ValueError(f"an autograder is for one sheet: choose one of {', '.join(names)}")


def source_tree() -> dict[Path, bytes]:
    """This very mrfteach as source, since kernels that were compiled for this machine might not run on theirs."""
    paths = [path for path in files_under(PACKAGE) if path.suffix not in COMPILED and path.parts[0] != "_course"]
    files = {"mrfteach" / path: (PACKAGE / path).read_bytes() for path in paths if path.name != "REFERENCE_ONLY"}
    return files | {Path(name): (shipped_course() / name).read_bytes() for name in BUILD_RECIPE}


def write_autograder(sheet: Sheet, out: Path, seed: int) -> None:
    if out.is_file() and out.stat().st_size and b"run_autograder" not in out.read_bytes():
        raise ValueError(f"{out} exists and is not an autograder; move it, or choose another --out")
    run_sheet(sheet, {ANSWERS: b""}, Settings(seed))  # tests that do not load are refused here, not after the upload
    material = grading_material(sheet)
    pinned = "".join(f"{name}=={importlib.metadata.version(name)}\n" for name in LIBRARIES)
    scripts = {
        "setup.sh": template("setup.sh", python=f"{sys.version_info.major}.{sys.version_info.minor}"),
        "run_autograder": template("run_autograder", sheet=shlex.quote(sheet.name), seed=str(seed)),
    }
    files = {Path(name): text.encode() for name, text in scripts.items()}
    files[Path("requirements.txt")] = pinned.encode() + material.get(Path("requirements.txt"), b"")
    files |= {Path("sheets", sheet.name, path): content for path, content in material.items()}
    files |= {Path("library", path): content for path, content in source_tree().items()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path.as_posix())
            entry.create_system = 3  # Unix, or the permissions are ignored when the zip was made on Windows
            entry.external_attr = (0o100755 if entry.filename in scripts else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write(out, buffer.getvalue())
    points = sum(task.points for task in sheet.tasks.values())
    print(f"Wrote {out}. Upload it to a Gradescope programming assignment worth {points:g} points.")
