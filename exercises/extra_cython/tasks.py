"""An optional sheet, graded apart: make your own Gibbs sweep a hundred times faster with Cython.

Do it after lecture 2. It needs a C compiler and `pip install -r requirements.txt`.

Cython compiles ordinary Python files. That alone gains little, because every number is still a Python object. Tell it
the types, and the same loop becomes plain C:

    @cython.boundscheck(False)  # only once the loop is right: a wrong index now crashes
    def total(values: cython.double[:, :]):  # a typed view of a 2-D array of float64
        result: cython.double = 0
        row: cython.Py_ssize_t
        column: cython.Py_ssize_t
        for row in range(values.shape[0]):
            for column in range(values.shape[1]):
                result += values[row, column]
        return result

The file still runs without being compiled, so you can debug it as usual. `python race.py` compiles it, times each
function both ways, and writes tasks.html, in which the lines that still talk to Python are yellow. `pytest` checks
your work, and `mrfteach grade .` gives your points.
"""

import cython  # noqa: F401
import numpy as np  # noqa: F401
from cython.cimports.libc.math import exp  # noqa: F401  (math.exp until compiled, then the C library's own)


def plain_sweep(spins, uniforms, temperature):
    """One Gibbs sweep of the Ising model on a torus, with J = 1 and no field, in plain Python loops.

    `spins` is (H, W), of int8 ±1, with H and W at least 3. Visit the sites row by row, from left to right. Let m be
    the sum of a site's four neighbors as they are at that moment. The site becomes +1 if
    uniforms[row, column] < 1 / (1 + exp(−2m/T)), and −1 otherwise. Change `spins` in place, and return it.

    Points: 2. Library calls allowed: none.

    >>> np.asarray(plain_sweep(np.ones((3, 3), np.int8), np.diag([0.9, 0.5, 0.5]), 4.0)).tolist()
    [[-1, 1, 1], [1, 1, 1], [1, 1, 1]]
    """
    raise NotImplementedError


def typed_sweep(spins, uniforms, temperature):
    """The same sweep, with a type for each argument and variable. Compiled, it must run at least 10 times as fast.

    An int8 is a `cython.schar`, and `uniforms` holds float64. Call the `exp` imported above, not NumPy's.

    Points: 4. Library calls allowed: none.

    >>> np.asarray(typed_sweep(np.ones((3, 3), np.int8), np.diag([0.9, 0.5, 0.5]), 4.0)).tolist()
    [[-1, 1, 1], [1, 1, 1], [1, 1, 1]]
    """
    raise NotImplementedError


def threshold_sweep(spins, words, temperature):
    """The same sweep without exp in its loop, as the library does it. Compiled, it too must gain a factor of 10.

    A generator makes random 32-bit words, so `words` is (H, W), of uint32 (`cython.uint`), and a site's uniform is its
    word / 2³². As m takes only five values, work out five whole-number thresholds first, and compare each word with
    one of them. Mind that at a low temperature a threshold is 2³² itself. `cython.declare(cython.longlong[5])` makes
    a C array.

    Points: 4. Library calls allowed: none.

    >>> words = np.diag([2**32 - 1, 0, 0]).astype(np.uint32)
    >>> np.asarray(threshold_sweep(np.ones((3, 3), np.int8), words, 4.0)).tolist()
    [[-1, 1, 1], [1, 1, 1], [1, 1, 1]]
    """
    raise NotImplementedError
