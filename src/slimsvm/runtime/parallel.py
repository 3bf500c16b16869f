"""Running independent tasks on threads, with progress and prompt interruption.

The inner loops release the interpreter lock, so threads share the data without copies.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, wraps
from queue import Empty, SimpleQueue
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from slimsvm.errors import InputError

Given = ParamSpec("Given")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the tasks done and the tasks in all."""

POLL_SECONDS = 0.1
"""An endless wait would not wake for Ctrl-C on every system, nor for an enclosing run's end."""

_stop_flag: ContextVar[NDArray[np.uint8]] = ContextVar("stop_flag")
"""The flag of the run, that is the call of `Workers.map`, which this thread works for."""


def available_cores() -> int:
    """How many cores this process may run on, which may be fewer than the computer has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_thread_pools = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """A context in which BLAS uses one thread, for when the workers are the parallelism.

    One thread also keeps sums in a fixed order.
    """
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def with_one_blas_thread(function: Callable[Given, Result]) -> Callable[Given, Result]:
    """A decorator: each call of the function runs within `one_blas_thread`."""

    @wraps(function)
    def limited(*arguments: Given.args, **keywords: Given.kwargs) -> Result:
        with one_blas_thread():
            return function(*arguments, **keywords)

    return limited


def ahead(
    function: Callable[[Task], Result], tasks: Iterator[Task], count: int = 2
) -> Iterator[Result]:
    """Results in order, with only the next `count` under way."""
    with ThreadPoolExecutor(count) as pool:
        coming: deque[Future[Result]] = deque()
        for task in tasks:
            coming.append(pool.submit(function, task))
            if len(coming) > count:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


@dataclass(frozen=True)
class Workers:
    """How many tasks run at once, and who hears of their progress.

    It keeps nothing of a run, so it can be used again after a failure, and by several threads.
    For a Dask cluster, get one from `connect`.

    Parameters
    ----------
    jobs : How many threads work; by default one for each core. Results do not depend on it.
    progress : Called with a stage's name, the tasks done and the tasks in all.

    Examples
    --------
    >>> workers = Workers(jobs=2, progress=print)
    >>> workers.map(abs, [-1, -2])
    [1, 2]
    """

    jobs: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}")

    def __reduce__(self) -> tuple[type[Workers], tuple[int]]:
        """Inside a task that is sent elsewhere, there is one core and nobody to report to."""
        return Workers, (1,)

    @property
    def count(self) -> int:
        """How many threads work: `jobs`, or else the cores that are available."""
        return self.jobs or available_cores()

    @property
    def stop(self) -> NDArray[np.uint8]:
        """One byte, set when the calling task's run is abandoned. Read it inside the task.

        Compiled loops, which see no signals, poll it. Outside a task, nothing ever sets it.
        """
        return _stop_flag.get(np.zeros(1, np.uint8))

    def silent(self) -> Workers:
        """The same workers, reporting no progress."""
        return replace(self, progress=None)

    def alone(self) -> Workers:
        """One silent worker, for the work inside a task."""
        return Workers(1)

    def report(self, stage: str, done: int, total: int) -> None:
        """Tell `progress` that `done` of `total` tasks are done, unless the stage has no name."""
        if self.progress and stage:
            self.progress(stage, done, total)

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str = ""
    ) -> list[Result]:
        """`function(task)` for each task, in the tasks' order, whatever the number of workers.

        Progress is reported under the name `stage`, if there is one.

        The first task to fail ends the run with its error. The others are told to stop only then,
        so their interruptions never hide it.
        """
        stop = np.zeros(1, np.uint8)

        def run(task: Task) -> Result:
            _stop_flag.set(stop)
            return function(task)

        self.check()
        self.report(stage, 0, len(tasks))
        finished: SimpleQueue[Future[Result]] = SimpleQueue()
        # Even one job gets a thread: the caller's must stay free to receive Ctrl-C.
        pool = ThreadPoolExecutor(self.count)
        try:
            futures = [pool.submit(run, task) for task in tasks]
            for future in futures:
                future.add_done_callback(finished.put)
            for done in range(1, len(tasks) + 1):
                self._next_finished(finished).result()
                self.report(stage, done, len(tasks))
        except BaseException:
            stop[0] = 1
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [future.result() for future in futures]

    def _next_finished(self, finished: SimpleQueue[Future[Result]]) -> Future[Result]:
        """Wait for a task, unless the caller is itself a task of a run that is abandoned."""
        while True:
            self.check()
            with suppress(Empty):
                return finished.get(timeout=POLL_SECONDS)

    def spread(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str = ""
    ) -> list[Result]:
        """As `map`, for tasks that change nothing that they share, and so may run anywhere."""
        return self.map(function, tasks, stage)

    def call(self, function: Callable[[], Result]) -> Result:
        """The result of `function()`, run as one long task, so that Ctrl-C can still stop it."""
        return self.map(lambda _: function(), [None])[0]

    def check(self) -> None:
        """End the calling task, by KeyboardInterrupt, if its run was abandoned."""
        if self.stop[0]:
            raise KeyboardInterrupt
