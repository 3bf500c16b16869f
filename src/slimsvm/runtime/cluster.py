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

from slimsvm.errors import InputError, MissingToolError
from slimsvm.runtime.parallel import Progress, Result, Task, Workers, one_blas_thread

CONNECT_SECONDS, WORKER_SECONDS = 5, 60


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
    client: Any = None

    def spread(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], stage: str = ""
    ) -> list[Result]:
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
                    -1, return_as="generator", batch_size=1, pre_dispatch="all"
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
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        versions = set(client.run(metadata.version, "slimsvm").values())
    except TimeoutError as error:
        raise InputError(
            f"no worker joined the scheduler at {address} in {WORKER_SECONDS} s"
        ) from error
    except ImportError:
        versions = set()
    if versions != {own := metadata.version("slimsvm")}:
        raise MissingToolError(f"every worker of {address} needs slimsvm {own} installed")


@contextmanager
def connect(
    scheduler: str | None, jobs: int | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Workers for grids and studies: a Dask scheduler's, or without an address this computer's."""
    if scheduler is None:
        yield Workers(jobs, progress)
        return
    if not util.find_spec("distributed"):
        raise MissingToolError(
            "--scheduler needs the cluster extra (in a slimsvm checkout: pip install '.[cluster]')"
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
