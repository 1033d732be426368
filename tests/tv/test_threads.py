import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import mrfteach as mt

F = np.random.default_rng(0).normal(size=(151, 307))
JOBS = {
    "anisotropic": lambda: mt.tv.denoise(F, 0.5),
    "isotropic color": lambda: mt.tv.denoise(F[:150].reshape(3, 50, -1), 0.5, isotropic=True, channel_axis=0),
    "inpainting": lambda: mt.tv.denoise(F, 0.5, data_weights=F < 1, max_rounds=3),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_the_seams_between_threads_leave_no_trace(job):
    job()  # OpenMP has to be loaded before it can be limited
    results = []
    for threads in 1, 2, 3:
        with threadpool_limits(threads, user_api="openmp"):
            results.append(vars(job()))
    for result in results[1:]:
        np.testing.assert_equal(result, results[0])
