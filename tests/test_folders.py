"""Output folders that are private, linked, mounted or not ours to move."""

import errno
import os
import stat
from pathlib import Path

import pytest

from slimsvm import InputError
from slimsvm.errors import options_as_flags
from slimsvm.runtime import folders


def write(folder, **files):
    folders.check_replaceable(folder, for_design=False)
    folders.write_folder(folder, files, {"slimsvm": "test"})


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def refuse(monkeypatch, method, code, when):
    """Make a method of Path fail as the system would, also for root."""
    real = getattr(Path, method)

    def refusing(path, *arguments, **keywords):
        if when(path):
            raise OSError(code, os.strerror(code))
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(Path, method, refusing)


@pytest.fixture(params=["mount point", "bind mount", "read-only parent"])
def fixed(request, tmp_path, monkeypatch):
    """An earlier run's folder, which cannot be swapped for another."""
    folder = tmp_path / "out"
    write(folder, first="1", second="1")
    if request.param == "mount point":
        monkeypatch.setattr(os.path, "ismount", lambda path: path == folder)
    elif request.param == "bind mount":
        monkeypatch.setattr(folders, "_exchange", lambda *_: False)
        refuse(monkeypatch, "rename", errno.EBUSY, lambda path: path == folder)
    else:
        refuse(monkeypatch, "mkdir", errno.EROFS, lambda path: path.parent == tmp_path)
    return folder


def test_a_folder_that_cannot_move_gets_new_contents(fixed):
    inode = fixed.stat().st_ino
    write(fixed, second="2", third="2")
    assert names(fixed) == ["second", "summary.json", "third"]
    assert (fixed / "second").read_text() == "2"
    assert fixed.stat().st_ino == inode
    assert names(fixed.parent) == ["out"]


def test_a_failed_move_puts_the_earlier_files_back(fixed, monkeypatch):
    refuse(monkeypatch, "rename", errno.ENOSPC, lambda path: path.name == "third")
    with pytest.raises(InputError, match="No space left"):
        write(fixed, second="2", third="2")
    assert names(fixed) == ["first", "second", "summary.json"]
    assert (fixed / "second").read_text() == "1"


@pytest.mark.parametrize("moves", range(6))
def test_the_run_after_a_kill_clears_up(fixed, monkeypatch, moves):
    move_all = folders._move_all

    def killed(planned):
        move_all(planned[:moves])
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(folders, "_move_all", killed)
        with pytest.raises(SystemExit):
            write(fixed, second="2", third="2")
    assert len({path.read_text() for path in fixed.iterdir() if path.suffix == ""}) <= 1
    write(fixed, fourth="3")
    assert names(fixed) == ["fourth", "summary.json"]


def test_a_fresh_disk_keeps_its_lost_and_found(tmp_path, monkeypatch):
    (tmp_path / "lost+found").mkdir()
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path)
    write(tmp_path, first="1")
    assert names(tmp_path) == ["first", "lost+found", "summary.json"]


@pytest.mark.parametrize("mode", [0o700, 0o2770])
def test_a_linked_folder_keeps_its_link_mode_and_group(tmp_path, mode):
    folder, link = tmp_path / "real", tmp_path / "link"
    folder.mkdir()
    link.symlink_to(folder)
    group = 4321 if os.geteuid() == 0 else max([os.getegid(), *os.getgroups()])
    os.chown(folder, -1, group)
    folder.chmod(mode)
    write(link, first="1")
    assert link.is_symlink()
    assert names(folder) == ["first", "summary.json"]
    assert (stat.S_IMODE(folder.stat().st_mode), folder.stat().st_gid) == (mode, group)
    if mode & stat.S_ISGID:
        assert (folder / "first").stat().st_gid == group


@pytest.mark.parametrize("place", ["loop", "file", "file/out", "/proc/out"])
def test_an_impossible_folder_is_refused_by_the_first_check(tmp_path, place):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write to"):
        folders.check_replaceable(tmp_path / place, for_design=True)


def test_a_refusal_names_the_folder_as_the_caller_gave_it(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=r"'notes\.txt'.*choose another `out`$"):
        folders.check_replaceable(tmp_path, for_design=True)
    with options_as_flags(), pytest.raises(InputError, match=r"choose another --out$"):
        folders.check_replaceable(tmp_path, for_design=True)
