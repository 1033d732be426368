import numpy as np
from numpy.typing import NDArray

from ..._runtime.checks import Floats

def add(groups: NDArray[np.intp], chances: Floats, weight: float, matrix: Floats) -> None: ...
def precede(groups: NDArray[np.intp], chances: Floats, matrix: Floats) -> None: ...
