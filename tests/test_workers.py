"""A failed or interrupted run stops its own tasks, and no others."""

import _thread
import threading
import time
from queue import SimpleQueue

import pytest

from slimsvm import Workers

PATIENCE = 60


def poll(workers, started, stopped):
    """As a compiled loop does: take the flag once, and work until it is set."""
    flag = workers.stop
    started.set()
    for _ in range(PATIENCE * 100):
        if flag[0]:
            break
        time.sleep(0.01)
    stopped.put(bool(flag[0]))
    workers.check()


@pytest.mark.parametrize("nested", [False, True])
def test_a_failure_stops_its_siblings_and_is_what_the_caller_sees(nested):
    workers, started, stopped = Workers(2), threading.Event(), SimpleQueue()
    alone = workers.alone()

    def sibling():
        poll(alone, started, stopped)

    def fail():
        started.wait(PATIENCE)
        raise ValueError("the cause")

    tasks = [(lambda: alone.call(sibling)) if nested else sibling, fail]
    with pytest.raises(ValueError, match="the cause"):
        workers.map(lambda task: task(), tasks)
    assert workers.map(abs, [-1, -2, -3]) == alone.map(abs, [-1, -2, -3]) == [1, 2, 3]
    assert stopped.get(timeout=PATIENCE)


def test_workers_serve_again_after_ctrl_c():
    workers, stopped = Workers(1), SimpleQueue()

    def interrupted():
        _thread.interrupt_main()
        poll(workers, threading.Event(), stopped)

    with pytest.raises(KeyboardInterrupt):
        workers.call(interrupted)
    workers.check()
    assert workers.map(abs, [-1, -2]) == [1, 2]
    assert stopped.get(timeout=PATIENCE)


def test_a_task_may_recover_from_a_failure_in_its_own_map():
    workers = Workers(2)

    def inverse(number):
        try:
            return workers.call(lambda: 1 / number)
        except ZeroDivisionError:
            return None

    assert workers.map(inverse, [0, 1, 2, 4]) == [None, 1, 0.5, 0.25]
