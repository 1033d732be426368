import dataclasses
import pickle
import sys

import numpy as np
import pytest

from mrfteach._runtime import driver
from mrfteach._runtime.backend import load_kernel
from mrfteach._runtime.driver import Watch
from mrfteach._runtime.results import Result


class Counter:
    def __init__(self, converges_at=None):
        self.value, self.batches, self.converges_at = np.zeros(1, int), 0, converges_at

    def advance(self, first, count):
        assert first == self.value[0]
        self.batches += 1
        if self.converges_at is not None and first + count >= self.converges_at:
            self.value[0] = self.converges_at
            return self.converges_at - first
        self.value += count
        return None

    def run(self, steps, **options):
        return Watch(**options).drive(self.advance, steps, lambda: self.value)


def test_steps_go_in_batches():
    counter = Counter()
    assert counter.run(100_000) == (100_000, False, None)
    assert counter.value == 100_000
    assert counter.batches < 1000


def test_slow_steps_still_go_in_the_least_batch(monkeypatch):
    monkeypatch.setattr("mrfteach._runtime.driver.BATCH_SECONDS", 0)
    counter = Counter()
    Watch().drive(counter.advance, 20, lambda: counter.value, least_batch=8)
    assert (counter.value[0], counter.batches) == (20, 3)


def test_history_has_every_kth_state():
    assert Counter().run(10, keep_every=3).history.tolist() == [[3], [6], [9]]
    assert Counter().run(2, keep_every=3).history.shape == (0, 1)


def test_a_callback_stops_the_run_and_cannot_change_it():
    seen = []

    def callback(step, state):
        seen.append((step, state[0]))
        state += 100
        return step == 3

    assert Counter().run(10, callback=callback) == (3, False, None)
    assert seen == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("step", [0, 1, 7, 50])
def test_convergence_ends_the_run(step):
    assert Counter(converges_at=step).run(50) == (step, True, None)


def test_a_history_past_the_limit_is_refused_before_the_first_step():
    with pytest.raises(ValueError, match="raise keep_every"):
        Watch(keep_every=1).drive(pytest.fail, 10**6, lambda: np.zeros(10**4))


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_progress_bar(monkeypatch, capsys, terminal, progress, shown):
    monkeypatch.setattr(driver, "PROGRESS_AFTER_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    Counter().run(50, progress=progress)
    assert ("/50" in capsys.readouterr().err) == shown


@pytest.mark.parametrize("options", [{"keep_every": 0}, {"callback": 3}, {"progress": "yes"}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Watch(**options)


def test_backend_errors_say_what_to_do():
    with pytest.raises(ValueError, match="'fast', 'reference'"):
        load_kernel("_runtime.threefry", "cython")
    with pytest.raises(ImportError, match="make build"):
        load_kernel("_runtime.unbuilt", "fast")


class Named(Result):
    name: str
    values: np.ndarray
    history: np.ndarray | None = None


def test_results_are_short_frozen_and_keep_text_as_text():
    result = pickle.loads(pickle.dumps(Named("<b>", np.arange(1000.0))))
    assert repr(result) == "Named(name='<b>', values=<float64 (1000,)>)"
    assert "&lt;b&gt;" in result._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.name = "other"
