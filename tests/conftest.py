import os
import signal

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from helpers import run_cli
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job inherits an ignored Ctrl-C, which the tests of interruption need.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def ionosphere(tmp_path_factory):
    """The folder of a default design, and what the command printed."""
    folder = tmp_path_factory.mktemp("ionosphere") / "out"
    run = run_cli("design", "example:ionosphere", "--out", folder)
    assert run.returncode == 0, run.stderr
    return folder, run.stdout
