import _thread
import signal
import threading

import numpy as np
import pytest

from mrfteach._runtime.interrupts import LARGE, PART, in_parts, interruptible


@pytest.mark.parametrize("size", [3, LARGE])
def test_results_and_errors_come_back(size):
    assert interruptible(np.sum, np.ones(size)) == size
    with pytest.raises(np.linalg.LinAlgError):
        interruptible(np.linalg.eigvals, np.ones(size))


@pytest.mark.parametrize("shape", [(0, 3), (5, 0), (7,), (2 * PART + 1,), (3, PART + 1), (PART, 2, 2)])
def test_parts_cover_every_row_once(shape):
    whole, seen = np.random.default_rng(0).random(shape), []

    def rows(part):
        seen.extend(range(part.start, part.stop))
        return whole[part]

    assert np.array_equal(in_parts(rows, np.empty(shape)), whole)
    assert seen == list(range(len(whole)))


def test_ctrl_c_does_not_wait_for_the_call():
    release, finished = threading.Event(), threading.Event()

    def deaf(_):
        assert threading.current_thread() is not threading.main_thread()
        _thread.interrupt_main()
        release.wait(60)
        finished.set()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interruptible(deaf, np.ones(LARGE))
        assert not finished.is_set()
    finally:
        release.set()
        signal.signal(signal.SIGINT, before)
