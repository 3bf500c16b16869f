"""Users without a home. A folder below a plain file is one that not even root can write."""

import os
import pwd
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from slimsvm import InputError
from slimsvm.cli.run import LongRun, Run
from slimsvm.runtime import caches

NOWHERE = f"{os.devnull}/nowhere"


@pytest.fixture
def private(tmp_path, monkeypatch):
    """Where the fall-back belongs, for a user whose environment is only an unwritable home."""
    monkeypatch.setattr(os, "environ", {"HOME": NOWHERE})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"slimsvm-cache-{os.geteuid()}"


def test_a_good_home_is_left_alone(private, tmp_path):
    os.environ["HOME"] = str(tmp_path)
    before = dict(os.environ)
    caches.provide_caches()
    assert os.environ == before
    assert not list(tmp_path.iterdir())


def test_only_unwritable_folders_are_replaced(private, tmp_path):
    os.environ.update(ZIG_GLOBAL_CACHE_DIR=NOWHERE, YOWASP_CACHE_DIR=str(tmp_path))
    caches.provide_caches()
    moved = {name for name, value in os.environ.items() if Path(value).parent == private}
    assert moved == {"XDG_CACHE_HOME", "MPLCONFIGDIR", "ZIG_GLOBAL_CACHE_DIR"}
    assert stat.S_IMODE(private.stat().st_mode) == 0o700


def test_a_user_without_a_name_gets_a_home(private, monkeypatch):
    os.environ.clear()
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    caches.provide_caches()
    assert os.environ == {"HOME": str(private)}


@pytest.mark.parametrize("fault", ["open to all", "a link", "another user's"])
def test_a_folder_that_is_not_private_is_not_used(private, tmp_path, monkeypatch, fault):
    if fault == "another user's":
        other = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: other)
        private = tmp_path / f"slimsvm-cache-{other}"
    if fault == "a link":
        private.symlink_to(tempfile.mkdtemp())
    else:
        private.mkdir()
        private.chmod(0o777 if fault == "open to all" else 0o700)
    caches.provide_caches()
    used = Path(os.environ["XDG_CACHE_HOME"]).parent
    assert used.resolve() != private.resolve()
    assert stat.S_IMODE(used.stat().st_mode) == 0o700


def test_with_nowhere_to_write_work_is_refused(private, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: [NOWHERE])
    caches.provide_caches()
    with pytest.raises(InputError, match="set TMPDIR"):
        LongRun()
    monkeypatch.setattr(caches, "__file__", NOWHERE)
    with pytest.raises(InputError, match="compiled code"):
        Run()


def test_a_noexec_temporary_folder_is_refused(private, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "ST_NOEXEC", 8, raising=False)
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    with pytest.raises(InputError, match="noexec"):
        caches.require_loadable_builds()


TOOLS = """
import numba  # a caller may have imported it first
from slimsvm.runtime.simd import compiled
from slimsvm.targets.c.toolchain import zig
import matplotlib

@compiled
def one():
    return 1

with zig("-c").build({"one.c": "int one(void) { return 1; }"}) as built:
    print(one(), built.exists(), matplotlib.get_cachedir())
"""


def test_the_tools_run_from_a_read_only_install_without_a_home(tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    (tmp_path / "__pycache__").touch()
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment = kept | {"HOME": NOWHERE, "TMPDIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "tools.py"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    private = tmp_path / f"slimsvm-cache-{os.geteuid()}"
    assert run.stderr == ""
    assert run.stdout.startswith(f"1 True {private}")
    assert list(private.rglob("*.nbi"))
