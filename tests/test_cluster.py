"""A Dask scheduler and two workers, started here on loopback."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from helpers import blobs, dataset, run_cli

import slimsvm
from slimsvm.studies.noise_sources import NoiseSource


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    address = free_address()

    def start(kind, *words):
        quiet = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *words, *quiet]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    scheduler = start("scheduler", "--host", address)
    worker = address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"
    workers = [start("worker", *worker) for _ in range(2)]
    try:
        from distributed import Client

        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


def test_a_study_survives_a_killed_worker(cluster):
    address, processes = cluster
    data, options = (
        dataset(*blobs(90, apart=0.7)),
        {"in_training": False, "sources": [NoiseSource.GAUSSIAN]},
    )

    def kill_one(stage, done, total):
        if done == 4:
            processes[0].kill()

    with slimsvm.connect(address, progress=kill_one) as workers:
        remote = slimsvm.study_noise(data, workers=workers, **options)
        # One thread is left, which joblib takes for no cluster at all.
        with pytest.raises(ZeroDivisionError):
            workers.spread(lambda task: 1 / task, range(3))
        assert workers.spread(lambda _: os.getpid(), range(3)) == [processes[1].pid] * 3
    local = slimsvm.study_noise(data, **options)
    assert [process.poll() for process in processes] == [-9, None]
    np.testing.assert_array_equal(remote.sweeps[0].errors, local.sweeps[0].errors)
    assert remote.comparisons == local.comparisons


class Counted:
    packed = 0

    def __reduce__(self):
        Counted.packed += 1
        return list, ([1, 2, 3],)


def test_grids_and_designs_equal_local_ones(cluster, tmp_path):
    address, shared = cluster[0], Counted()
    with slimsvm.connect(address) as workers:
        with pytest.raises(ZeroDivisionError):
            workers.spread(lambda task: 1 / task, range(9))
        assert workers.spread(lambda task: shared[task % 3], range(30)) == [1, 2, 3] * 10
        assert Counted.packed == 1
    X, y = blobs(120, classes=3)
    grid = X, y, [(np.arange(80), np.arange(80, 120))], np.logspace(-1, 3, 9), np.logspace(-3, 1, 7)
    remote, local = slimsvm.search_grid(*grid, scheduler=address), slimsvm.search_grid(*grid)
    np.testing.assert_array_equal([remote.errors, remote.vectors], [local.errors, local.vectors])
    runs = [
        run_cli("design", "example:iris", "--json", *more, cwd=tmp_path)
        for more in (["--scheduler", address], [])
    ]
    assert runs[0].returncode == 0, runs[0].stderr
    assert json.loads(runs[0].stdout) == json.loads(runs[1].stdout)


def test_an_unreachable_scheduler(tmp_path):
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        run = run_cli("study", "landscape", "example:iris", "--scheduler", address, cwd=tmp_path)
    assert run.returncode == 2
    assert run.stderr.startswith(f"slimsvm: cannot reach a Dask scheduler at '{address}'")
    assert len(run.stderr.splitlines()) == 1
