"""The switch between a reference kernel and its compiled twin."""

import functools
import importlib
import os
import warnings
from types import ModuleType
from typing import Literal

from . import checks

type Backend = Literal["fast", "reference"]

# The build leaves this file only when it was asked for no kernels, so a failed build is never mistaken for one.
REFERENCE_ONLY = os.path.exists(os.path.join(os.path.dirname(__file__), "REFERENCE_ONLY"))


def load_kernel(name: str, backend: Backend) -> ModuleType:
    """Return one twin: ``load_kernel("labeling.maxflow", "fast")`` is ``mrfteach.labeling.fast.maxflow``."""
    return _load(name, checks.choice("backend", backend, ("fast", "reference")))


@functools.cache
def _load(name: str, backend: Backend) -> ModuleType:
    if backend == "fast" and REFERENCE_ONLY:
        warnings.warn("this is a reference-only install of mrfteach: results are the same, but slow", stacklevel=1)
        backend = "reference"
    package, _, kernel = name.rpartition(".")
    module = f"mrfteach.{package}.{backend}.{kernel}"
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ImportError(
            f"{module} is not compiled: run `make build` or `pip install -e .` in the checkout, "
            'or pass backend="reference"'
        ) from error
