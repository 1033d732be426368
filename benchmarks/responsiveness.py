"""How long a user waits: for Ctrl-C in each kernel, and for the import, the commands and the lectures. POSIX only."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nbclient
import nbformat
import numpy as np

from .harness import best_times
from .workloads import workloads

LECTURES = sorted(Path(__file__).parents[1].glob("lectures/*.ipynb"))


def longest_deafness(call: Callable[[], Any]) -> float:
    """The longest stretch of a call in which Python ran no signal handler, though a signal came every 5 ms."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*heard, time.perf_counter()]).max())


def python_seconds(*arguments: str, cwd: str | None = None) -> float:
    def run() -> None:
        subprocess.run([sys.executable, *arguments], cwd=cwd, check=True, stdout=subprocess.DEVNULL)

    return best_times([run], budget=0.5)[0]


def lecture_seconds(path: Path, folder: str) -> float:
    """From starting a Jupyter kernel to the end of the last cell, with the figures drawn as in a notebook."""
    client = nbclient.NotebookClient(nbformat.read(path, as_version=4), resources={"metadata": {"path": folder}})
    start = time.perf_counter()
    client.execute(env={name: value for name, value in os.environ.items() if name != "MPLBACKEND"})
    return time.perf_counter() - start


def main() -> None:
    waits = {name: longest_deafness(call) for name, call in workloads(2048, spins=22).items()}
    print(
        "Ctrl-C on 2048², longest waits:",
        ", ".join(f"{name} {waits[name]:.2f} s" for name in sorted(waits, key=waits.__getitem__, reverse=True)),
    )
    numpy, both = python_seconds("-c", "import numpy"), python_seconds("-c", "import numpy, mrfteach")
    print(f"import mrfteach adds {1e3 * (both - numpy):+.0f} ms to NumPy's {1e3 * numpy:.0f} ms")
    print(f"mrfteach --help: {python_seconds('-m', 'mrfteach', '--help'):.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        print(f"mrfteach demo: {python_seconds('-m', 'mrfteach', 'demo', '--out', folder):.1f} s")
        for path in LECTURES:
            print(f"lecture {path.stem}: {lecture_seconds(path, folder):.1f} s", flush=True)


if __name__ == "__main__":
    main()
