"""Ctrl-C, in a process of its own."""

import subprocess
import sys

import pytest

SCRIPT = """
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


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_runs_that_would_take_hours():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == 4 * ["stopped"], done.stderr
