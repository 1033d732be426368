"""Mean field for a Potts grid in NumPy, which beats JAX on one core."""

import numpy as np


def potts_updates(unary, weight, temperatures, strip, shift=0.0):
    """Parallel updates, or with a shift CCCP's, `strip` rows at a time. It computes no free energy."""
    rows, columns, k = unary.shape

    def run():
        score = np.ascontiguousarray(-unary.transpose(0, 2, 1))
        q, new = np.zeros((2, rows + 2, k, columns))
        q[1:-1] = 1 / k
        for temperature in temperatures:
            for i in range(0, rows, strip):
                j = min(i + strip, rows)
                a = q[i:j] + q[i + 2 : j + 2]
                a[..., 1:] += q[i + 1 : j + 1, :, :-1]
                a[..., :-1] += q[i + 1 : j + 1, :, 1:]
                a *= weight
                a += score[i:j]
                if shift:
                    a += shift * np.log(q[i + 1 : j + 1] + 1e-30)
                if temperature + shift != 1:
                    a *= 1 / (temperature + shift)
                a -= a.max(1, keepdims=True)
                np.exp(a, out=a)
                np.multiply(a, 1 / a.sum(1, keepdims=True), out=new[i + 1 : j + 1])
            q, new = new, q
        return q[1:-1].transpose(0, 2, 1)

    return run
