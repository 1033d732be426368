"""Independent runs are the same in one process, on threads, on processes and on a Dask cluster."""

import contextlib
import multiprocessing
import pickle
import re
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import mrfteach as mt
from mrfteach._runtime import checks
from tests.support import ROOT, peer

FIELD = np.random.default_rng(0).normal(size=(9, 40))


@pytest.fixture(scope="module")
def dask():
    distributed = peer("distributed")
    # Even with no dashboard the scheduler answers health checks over HTTP, so that is kept on the loopback too.
    private = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
        distributed.Client(cluster, timeout=120) as client,
    ):
        yield client.get_executor()


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    pools = {
        "threads": partial(ThreadPoolExecutor, 3),
        "processes": partial(ProcessPoolExecutor, 2, multiprocessing.get_context("spawn")),
        "dask": lambda: contextlib.nullcontext(request.getfixturevalue("dask")),
    }
    with pools[request.param]() as pool:
        yield pool


@pytest.mark.parametrize("method", ["gibbs", "wolff", "swendsen-wang"])
def test_runs_are_the_same_on_any_executor(executor, method):
    run = partial(mt.ising.sample, FIELD.shape, 20, temperature=2.5, field=FIELD, method=method)
    here, there = mt.replicate(run, 5, rng=7), mt.replicate(run, 5, rng=7, executor=executor)
    np.testing.assert_equal([vars(result) for result in there], [vars(result) for result in here])
    assert len({result.energy for result in here}) == 5


def test_a_model_can_be_sent(executor):
    run = partial(mt.labeling.gibbs, mt.ising.model(FIELD.shape, field=FIELD), 3)
    here, there = mt.replicate(run, 3, rng=0), mt.replicate(run, 3, rng=0, executor=executor)
    np.testing.assert_equal([result.labels for result in there], [result.labels for result in here])


def test_an_array_from_the_middle_of_a_message_is_aligned_for_the_kernels():
    received = np.frombuffer(b"." + FIELD.tobytes(), offset=1)  # as Dask hands one to a worker
    checked = checks.finite_array("field", received)
    assert checked.flags.aligned and not received.flags.aligned
    np.testing.assert_array_equal(checked, FIELD.ravel())


def test_an_error_in_a_run_reaches_the_caller(executor):
    with pytest.raises(ValueError, match="temperature"):
        mt.replicate(partial(mt.ising.sample, (4, 4), 1, temperature=-1), 3, executor=executor)


def test_a_seeded_call_can_be_repeated_at_once_after_it_failed(dask, tmp_path):
    """Dask would take the second call's runs for those of the first, which it is still cancelling."""

    def run(rng):
        time.sleep(0.01)
        return (tmp_path / "input").read_text(), rng.random()

    for _ in range(10):
        with pytest.raises(FileNotFoundError):
            mt.replicate(run, 12, rng=0, executor=dask)
        (tmp_path / "input").touch()
        assert mt.replicate(run, 12, rng=0, executor=dask) == mt.replicate(run, 12, rng=0)
        (tmp_path / "input").unlink()


def test_the_documented_study_finds_tc_and_is_the_same_on_a_cluster(dask):
    script = {"__name__": "study"}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/cluster.md").read_text("utf-8"), re.S)[1], script)
    values, errors = script["study"]()
    assert np.all(abs(values - [mt.ising.CRITICAL_TEMPERATURE, 1.75]) < 4 * errors) and np.all(errors < [0.01, 0.05])
    np.testing.assert_array_equal(script["study"](dask), [values, errors])


def test_results_pickle():
    run = mt.ising.sample((4, 4), 20, temperature=3, keep_every=1, rng=0)
    measured = run, run.observables(), mt.ising.correlations(run.history), mt.ising.exact_sample(4, temperature=3)
    for result in *measured, mt.ising.onsager([2, 3]), mt.ising.exact_chain(4, temperature=1):
        np.testing.assert_equal(vars(pickle.loads(pickle.dumps(result))), vars(result))
