"""Wall time and peak memory of a child process."""

import os
import subprocess
import sys
import time

SLIMSVM = sys.executable, "-m", "slimsvm"


def timed(*command, status=0, limit=None, **environment):
    """Seconds, peak MB, and what it printed. A child's peak starts from this process's, so the
    callers import nothing large."""
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "preexec_fn": limit}
    child = subprocess.Popen([*map(str, command)], env=os.environ | environment, **pipes)
    printed = child.stdout.read(200).decode()
    while child.stdout.read(2**16):
        pass
    _, ended, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(ended) == status, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.2g}"
