"""`python race.py` compiles tasks.py, times each sweep as Python and as C, and writes tasks.html."""

import importlib.util
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np

TASKS = Path(__file__).with_name("tasks.py")


def compile_tasks():
    """tasks.py as a compiled module, and Cython's page about it. It is built elsewhere, so that no stale copy stays."""
    assert importlib.util.find_spec("Cython"), "This sheet needs Cython: run `pip install -r requirements.txt`."
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source = Path(shutil.copy(TASKS, Path(folder, "compiled_tasks.py")))
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", "--annotate", "--quiet", source.name]
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        library = source.with_suffix(sysconfig.get_config_var("EXT_SUFFIX"))
        assert library.exists(), f"tasks.py does not compile.\n{built.stderr.partition('Traceback')[0][-1000:]}"
        spec = importlib.util.spec_from_file_location(source.stem, library)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module, source.with_suffix(".html").read_bytes()


def random_case(name, shape, rng):
    """Spins, and the kind of random numbers that a task takes."""
    words = rng.integers(2**32, size=shape, dtype=np.uint32)
    return rng.choice(np.array([-1, 1], np.int8), shape), words if name == "threshold_sweep" else words / 2**32


def nanoseconds_a_site(name, sweep):
    spins, noise = random_case(name, (100, 100), np.random.default_rng(0))
    sweeps, start = 0, time.process_time()  # processor time, which other programs do not disturb
    while (spent := time.process_time() - start) < 0.1:
        sweep(spins, noise, 2.3)
        sweeps += 1
    return 1e9 * spent / (sweeps * spins.size)


if __name__ == "__main__":
    interpreted, (compiled, page) = runpy.run_path(TASKS), compile_tasks()
    TASKS.with_suffix(".html").write_bytes(page)
    for name in "plain_sweep", "typed_sweep", "threshold_sweep":
        try:
            slow, fast = (nanoseconds_a_site(name, sweep) for sweep in (interpreted[name], getattr(compiled, name)))
            print(f"{name:16} {slow:6.0f} ns a site as Python, {fast:6.1f} compiled: {slow / fast:4.0f} times as fast")
        except NotImplementedError:
            print(f"{name:16} not written yet")
    print("Open tasks.html: yellow lines still talk to Python.")
