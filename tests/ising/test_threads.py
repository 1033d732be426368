"""Threads, forks and Ctrl-C, each in a process of its own."""

import os
import subprocess
import sys

import pytest

RUNS = """
import hashlib, multiprocessing, numpy as np, mrfteach as mt

def digest(_=None):
    rng, total = np.random.default_rng(0), hashlib.sha256()
    for shape in (1025, 1027), (1026, 1025), (1024, 1030):
        for options in {}, {"field": rng.normal(size=shape), "method": "metropolis"}:
            run = mt.ising.sample(shape, 3, temperature=2.3, rng=1, **options)
            total.update(run.spins.tobytes() + run.energies.tobytes() + run.magnetizations.tobytes())
    return total.hexdigest()

print(digest())
if "fork" in multiprocessing.get_all_start_methods():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map(digest, [0]))
"""
INTERRUPTED = """
import signal, threading, mrfteach as mt

signal.signal(signal.SIGINT, signal.default_int_handler)
mt.ising.sample(2, 1, temperature=1)
for options in {}, {"scan": "random"}, {"method": "swendsen-wang"}, {"method": "wolff", "clusters": 2**28}:
    try:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        mt.ising.sample((1500, 1500), 10**7, temperature=2.0, init="up", **options)
    except KeyboardInterrupt:
        print("stopped")
"""


def output_of(script, threads=1):
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_any_number_of_threads_and_a_forked_child_give_the_same_run():
    assert len({digest for threads in (1, 2, 3) for digest in output_of(RUNS, threads)}) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_runs_that_would_take_hours():
    assert output_of(INTERRUPTED) == 4 * ["stopped"]
