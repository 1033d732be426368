"""The optional sheet on Cython. Solutions."""

import cython
from cython.cimports.libc.math import ceil, exp


def plain_sweep(spins, uniforms, temperature):
    rows, columns = spins.shape
    for r in range(rows):
        for c in range(columns):
            m = spins[r - 1, c] + spins[(r + 1) % rows, c] + spins[r, c - 1] + spins[r, (c + 1) % columns]
            spins[r, c] = 1 if uniforms[r, c] < 1 / (1 + exp(-2 * m / temperature)) else -1
    return spins


@cython.cfunc
@cython.inline
@cython.boundscheck(False)
@cython.exceptval(check=False)
def neighbor_sum(spins: cython.schar[:, :], r: cython.Py_ssize_t, c: cython.Py_ssize_t) -> cython.int:
    below: cython.Py_ssize_t = r + 1 if r + 1 < spins.shape[0] else 0
    right: cython.Py_ssize_t = c + 1 if c + 1 < spins.shape[1] else 0
    return spins[r - 1, c] + spins[below, c] + spins[r, c - 1] + spins[r, right]


@cython.boundscheck(False)
def typed_sweep(spins: cython.schar[:, :], uniforms: cython.double[:, :], temperature: cython.double):
    r: cython.Py_ssize_t
    c: cython.Py_ssize_t
    for r in range(spins.shape[0]):
        for c in range(spins.shape[1]):
            spins[r, c] = 1 if uniforms[r, c] < 1 / (1 + exp(-2 * neighbor_sum(spins, r, c) / temperature)) else -1
    return spins


@cython.boundscheck(False)
def threshold_sweep(spins: cython.schar[:, :], words: cython.uint[:, :], temperature: cython.double):
    r: cython.Py_ssize_t
    c: cython.Py_ssize_t
    m: cython.int
    thresholds = cython.declare(cython.longlong[5])
    for m in range(-4, 5, 2):
        thresholds[m // 2 + 2] = cython.cast(cython.longlong, ceil(2.0**32 / (1 + exp(-2 * m / temperature))))
    for r in range(spins.shape[0]):
        for c in range(spins.shape[1]):
            spins[r, c] = 2 * (words[r, c] < thresholds[neighbor_sum(spins, r, c) // 2 + 2]) - 1
    return spins
