"""Ctrl-C at awkward moments, and output that cannot be written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).parent / "format1" / "model.json"


def run_into(stdout, *words, unbuffered=""):
    command = [sys.executable, "-m", "slimsvm", *words]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    run = subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=environment, text=True, check=False
    )
    return run.returncode, run.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_stdout_gets_one_message(unbuffered):
    with open("/dev/full", "w") as full:
        ending = run_into(full, "--help", unbuffered=unbuffered)
    assert ending == (2, "slimsvm: cannot write the output: No space left on device\n")


def test_a_result_that_waits_in_the_buffer_fails_alike(tmp_path):
    with open("/dev/full", "w") as full:
        ending = run_into(full, "export", FORMAT_1, "--to", "c", "--out", tmp_path, "--json")
    assert ending == (2, "slimsvm: cannot write the output: No space left on device\n")


def test_a_closed_pipe_ends_the_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        assert run_into(pipe, "--help") == (141, "")


DURING_AN_IMPORT = """
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("as a compiled extension reports it")
sys.meta_path.insert(0, Finder())
"""
IN_A_FINALISER = """
import slimsvm.cli.options
class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
slimsvm.cli.options.app.callback()(lambda: Doomed() and None)
"""


@pytest.mark.parametrize(
    "moment",
    [*(DURING_AN_IMPORT.format(module=name) for name in ("typer", "numpy")), IN_A_FINALISER],
    ids=["importing typer", "importing numpy", "in a finaliser"],
)
def test_ctrl_c_gives_no_traceback(moment, tmp_path):
    script = f"import signal, sys\n{moment}\nfrom slimsvm.cli import main\nmain()"
    command = [sys.executable, "-c", script, "design", "example:iris", "--out", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (130, "slimsvm: interrupted\n")
