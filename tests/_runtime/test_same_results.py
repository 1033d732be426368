"""Every kernel gives the same answer on any number of threads, side by side, after a fork and at any vector level."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.workloads import workloads
from mrfteach._runtime.fast import machine
from tests.support import ROOT

SIDE = 330  # large enough for the kernels to start threads
SCRIPT = f"""
import multiprocessing, pickle, sys
from benchmarks.workloads import workloads
from mrfteach._runtime.fast import machine

def answers():
    return {{name: call() for name, call in workloads({SIDE}).items()}}

runs = [answers()]
if sys.argv[1] == "fork":
    with multiprocessing.get_context("fork").Pool(1) as pool:
        runs.append(pool.apply_async(answers).get(200))
pickle.dump((machine.vector_level(), runs), sys.stdout.buffer)
"""


def elsewhere(threads, mode="plain"):
    """A run of the checkout's own build, which under `make test-bounds` is not the one that this process has."""
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run([sys.executable, "-c", SCRIPT, mode], cwd=ROOT, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def differing(first, second):
    return [name for name in first if not np.array_equal(first[name], second[name])]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_thread_counts_and_a_forked_child():
    _, (three_threads, forked_child) = elsewhere(3, "fork")
    assert not differing(three_threads, forked_child)  # which runs on one thread


def test_several_python_threads_at_once():
    calls = workloads(SIDE // 3)
    with ThreadPoolExecutor(3) as pool:
        futures = {name: [pool.submit(call) for _ in range(3)] for name, call in calls.items()}
    alone = {name: call() for name, call in calls.items()}
    for turn in range(3):
        assert not differing(alone, {name: three[turn].result() for name, three in futures.items()})


def test_vector_levels_agree_to_rounding():
    level, (theirs,) = elsewhere(1)
    if level == machine.vector_level():
        pytest.skip("needs two builds at different vector levels, as `make test-bounds` has")
    for name, call in workloads(SIDE).items():
        tolerance = 1e-4 if name == "tv" else 1e-8  # a large picture's TV iterates in float32
        np.testing.assert_allclose(call(), theirs[name], rtol=1e-9, atol=tolerance, err_msg=name)
