"""Settings for the tests and for the examples in docstrings."""

import signal
import sys

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # for the Ctrl-C tests: a background job ignores it
settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=["fast", "reference"])
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
