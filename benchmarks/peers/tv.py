"""The fastest known ways to do the TV jobs without mrfteach. Each function sets up, and returns the timed call."""

import numpy as np


def fastprox_tv(image, weight, isotropic=False, gap=0.0):
    """fastprox, run to an absolute duality gap. Its own tol is relative to ½‖image‖²."""
    import fastprox

    if image.ndim == 1:
        return lambda: fastprox.tv1d(image, weight, threads=1)
    solve = fastprox.tv_iso if isotropic else fastprox.tv_aniso
    tol = gap / (0.5 * np.sum(image**2))
    return lambda: solve(image, weight, tol=tol, max_iter=100_000, threads=1, warn=False)[0]


def sparse_smoothing(image, weight, order, w):
    """The normal equations, by SuperLU in its symmetric mode."""
    from scipy import sparse
    from scipy.sparse import linalg

    def gram(n, k):
        d = sparse.diags_array(np.poly(np.ones(k)) if k else [1.0], offsets=range(k + 1), shape=(n - k, n))
        return d.T @ d

    def run():
        (height, width), counts = image.shape, [1, 1] if order == 1 else [1, 2, 1]
        prior = sum(count * sparse.kron(gram(height, k), gram(width, order - k)) for k, count in enumerate(counts))
        matrix = (sparse.diags_array(w.ravel()) + weight * prior).tocsc()
        factors = linalg.splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        return factors.solve((w * image).ravel()).reshape(image.shape)

    return run


def metropolis_numba(image, weight, temperature, sweeps):
    """Single-pixel Metropolis for anisotropic TV with our step size; it returns the mean of the second half."""
    import numba

    @numba.njit(fastmath=True)
    def run(f, reach, rng):
        (height, width), u, total = f.shape, f.copy(), np.zeros(f.shape)
        for sweep in range(sweeps):
            for y in range(height):
                for x in range(width):
                    old = u[y, x]
                    new = old + reach * (2 * rng.random() - 1)
                    change = ((new - f[y, x]) ** 2 - (old - f[y, x]) ** 2) / 2
                    for b, a in (y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x):
                        if 0 <= b < height and 0 <= a < width:
                            change += weight * (abs(new - u[b, a]) - abs(old - u[b, a]))
                    u[y, x] = new if change < temperature * rng.standard_exponential() else old
            if sweep >= sweeps // 2:
                total += u
        return total / (sweeps - sweeps // 2)

    reach = 3 / np.hypot(temperature**-0.5, 2 * weight / temperature)
    return lambda: run(image, reach, np.random.default_rng(0))
