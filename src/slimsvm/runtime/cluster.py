"""Workers that are a Dask cluster, as joblib's back end.

A stage's function, with all the data that it holds, is sent once. Its tasks then name it. The
scheduler keeps the recipe, so whatever a lost worker held is made again on another.
"""

from __future__ import annotations

import logging
import pickle
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata, util
from typing import Any

from slimsvm.errors import InputError, MissingToolError, option
from slimsvm.runtime.parallel import Progress, Result, Task, Workers, one_blas_thread

CONNECT_SECONDS = 5
"""The wait for a scheduler's answer."""
WORKER_SECONDS = 60
"""The wait for its first worker."""


class _Shared:
    """A function that is unpacked once on each worker, and passed between them still packed."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    def __reduce__(self) -> tuple[type[_Shared], tuple[bytes]]:
        return _Shared, (self.packed,)

    @cached_property
    def function(self) -> Callable[[Any], Any]:
        function: Callable[[Any], Any] = pickle.loads(self.packed)
        return function


def _run(shared: Any, task: object) -> object:
    """Run one task on a worker, where Dask has put the `_Shared` in place of its future."""
    if not isinstance(shared, _Shared):
        # If the cluster has one thread, joblib skips its back end and makes the call at home.
        return shared.client.submit(_run, shared, task, pure=False).result()
    with one_blas_thread():
        return shared.function(task)


@dataclass(frozen=True)
class ClusterWorkers(Workers):
    """Workers whose `spread` runs on a Dask `client`. All else stays on this computer's threads."""

    client: Any = None

    def spread(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str = ""
    ) -> list[Result]:
        """As `map`, on the cluster. Raises InputError if the cluster is lost or out of memory."""
        import cloudpickle
        import joblib
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        results: list[Result] = []
        self.report(stage, 0, len(tasks))
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                shared = self.client.submit(
                    _Shared, cloudpickle.dumps(function), key=f"data-{uuid.uuid4()}"
                )
            with joblib.parallel_config(
                "dask", client=self.client, wait_for_workers_timeout=WORKER_SECONDS
            ):
                parallel = joblib.Parallel(
                    n_jobs=-1, return_as="generator", batch_size=1, pre_dispatch="all"
                )
                for result in parallel(joblib.delayed(_run)(shared, task) for task in tasks):
                    results.append(result)
                    self.report(stage, len(results), len(tasks))
        except KilledWorker as error:
            raise InputError(
                "a task ended every worker that tried it: give them more memory"
            ) from error
        except (OSError, FutureCancelledError) as error:
            raise InputError(f"lost the scheduler or its workers: {error}") from error
        return results


def _check_workers(client: Any, address: str) -> None:
    """There must be a worker, and every worker must have this version of slimsvm."""
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        versions = set(client.run(metadata.version, "slimsvm").values())
    except TimeoutError as error:
        raise InputError(
            f"no worker joined the scheduler at {address} in {WORKER_SECONDS} s"
        ) from error
    except ImportError:
        versions = set()
    own = metadata.version("slimsvm")
    if versions != {own}:
        raise MissingToolError(f"every worker of {address} needs slimsvm {own} installed")


@contextmanager
def connect(
    scheduler: str | None, jobs: int | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """A context manager that gives `Workers` for grids and studies, and disconnects at its end.

    Parameters
    ----------
    scheduler : The address of a running Dask scheduler, or None to work on this computer. Every
        worker of the scheduler needs the same version of slimsvm.
    jobs : How many threads work on this computer; by default one for each core.
    progress : Called with a stage's name, the tasks done and the tasks in all.

    Raises
    ------
    InputError : If the scheduler does not answer, or has no worker within a minute.
    MissingToolError : If Dask is not installed here, or this slimsvm is not on every worker.

    Examples
    --------
    >>> with connect("tcp://scheduler:8786") as workers:
    ...     squares = workers.spread(lambda x: x * x, range(10))
    """
    if scheduler is None:
        yield Workers(jobs, progress)
        return
    if not util.find_spec("distributed"):
        raise MissingToolError(
            f"{option('scheduler')} needs the cluster extra "
            "(in a slimsvm checkout: pip install '.[cluster]')"
        )
    from distributed import Client

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # faults get one message
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from error
    try:
        _check_workers(client, scheduler)
        yield ClusterWorkers(jobs, progress, client=client)
    finally:
        client.close()
