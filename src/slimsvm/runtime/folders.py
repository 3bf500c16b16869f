"""Replacing an output folder, whole or not at all."""

from __future__ import annotations

import ctypes
import errno
import json
import os
import re
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slimsvm.errors import InputError, option
from slimsvm.runtime.caches import try_writing
from slimsvm.runtime.files import write_text

SUMMARY = "summary.json"
_HERE = -100
"""AT_FDCWD."""
_SWAP = 2
"""RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS."""
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_VOLUME_FOLDER = "lost+found"
"""At the top of a mounted disk. It belongs to the file system, and stays."""
_LEFT_BY_A_KILL = re.compile(r"\.slimsvm\.[0-9a-f]{8}\.(new|old)")
_FIXED_IN_PLACE = {errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL}
"""What a system says when a folder cannot be moved, or no twin of it can be made beside it."""


def _is_design(summary: dict[str, Any]) -> bool:
    return "hash" in summary


def _entries(folder: Path) -> list[Path]:
    """All that a replacement of the folder removes."""
    try:
        entries = list(folder.iterdir())
    except FileNotFoundError:
        return []
    if os.path.ismount(folder):
        return [path for path in entries if path.name != _VOLUME_FOLDER]
    return entries


def _earlier_files(summary_file: Path, for_design: bool) -> set[str]:
    """The names in an earlier run's summary; none if it is unreadable or of the other kind."""
    try:
        summary = json.loads(summary_file.read_bytes())
        if "slimsvm" in summary and _is_design(summary) == for_design:
            return set(map(str, summary["files"]))
    except (KeyError, TypeError, ValueError, OSError):
        pass
    return set()


def check_replaceable(folder: Path, for_design: bool) -> None:
    """Raise InputError unless the folder can be written, and is new, empty, or an earlier run's.

    `for_design` is False for a study's folder. Neither kind replaces the other.
    """
    named = option("out")
    try:
        folder = Path(os.path.realpath(folder))
        if folder == Path.cwd():
            raise InputError(f"{named} cannot be the working folder, since it is replaced whole")
        present = {
            path.name: path for path in _entries(folder) if not _LEFT_BY_A_KILL.fullmatch(path.name)
        }
        try_writing(folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    expendable = _earlier_files(folder / SUMMARY, for_design) | _DESKTOP_LITTER
    others = [name for name, path in present.items() if name not in expendable or path.is_dir()]
    if others:
        kind = "design" if for_design else "study"
        raise InputError(
            f"{folder} holds {min(others)!r}, which no earlier {kind} wrote, and would be lost: "
            f"choose another {named}"
        )


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for the instant in which folders change places."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {s: signal.signal(s, signal.SIG_IGN) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system and the file system can."""
    if os.name != "posix":
        return False
    system = ctypes.CDLL(None)
    if rename := getattr(system, "renameat2", None):  # Linux
        return not rename(_HERE, bytes(first), _HERE, bytes(second), _SWAP)
    if rename := getattr(system, "renamex_np", None):  # macOS
        return not rename(bytes(first), bytes(second), _SWAP)
    return False


def _swap_by_renames(draft: Path, folder: Path) -> None:
    """A kill between the two leaves no folder, and the earlier output whole beside its place."""
    earlier = draft.with_suffix(".old")
    with _uninterrupted():
        folder.rename(earlier)
        try:
            draft.rename(folder)
        except OSError:
            earlier.rename(folder)
            raise
        earlier.rename(draft)


@contextmanager
def _draft(parent: Path, name: str) -> Iterator[Path]:
    """A new hidden folder. Whatever has its name at the end of the block is removed."""
    draft = parent / f".{name}.{uuid.uuid4().hex[:8]}.new"
    try:
        draft.mkdir(parents=True)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _fill(draft: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        write_text(draft / name, text)


def _copy_access(folder: Path, draft: Path) -> None:
    """Give the draft the folder's owner, group, mode and access lists."""
    wanted = folder.stat()
    made = draft.stat()
    if (made.st_uid, made.st_gid) != (wanted.st_uid, wanted.st_gid):
        shutil.chown(draft, wanted.st_uid, wanted.st_gid)
    shutil.copystat(folder, draft)


def _replace_whole(folder: Path, files: dict[str, str], for_design: bool) -> None:
    with _draft(folder.parent, folder.name) as draft:
        if folder.exists():
            # First, so that the files are never more public than the folder, and inherit from it.
            _copy_access(folder, draft)
        _fill(draft, files)
        check_replaceable(folder, for_design)
        if not folder.exists():
            draft.rename(folder)
        elif not _exchange(draft, folder):
            _swap_by_renames(draft, folder)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename each source to its target, or after a failure put all back."""
    for count, (source, target) in enumerate(moves):
        try:
            source.rename(target)
        except OSError:
            for origin, moved in reversed(moves[:count]):
                moved.rename(origin)
            raise


def _replace_contents(folder: Path, files: dict[str, str], for_design: bool) -> None:
    """For a folder that cannot move. All earlier files leave before any new one arrives.

    A summary leaves last and arrives first. So after a kill it lists every file that is there, and
    the next run accepts the folder.
    """
    with _draft(folder, "slimsvm") as draft:
        _fill(draft, files)
        check_replaceable(folder, for_design)
        leaving = [path for path in _entries(folder) if path != draft]
        leaving.sort(key=lambda path: path.name == SUMMARY)
        arriving = sorted(files, key=lambda name: name != SUMMARY)
        earlier = draft.with_suffix(".old")
        moves = [(path, earlier / path.name) for path in leaving]
        moves += [(draft / name, folder / name) for name in arriving]
        with _uninterrupted():
            earlier.mkdir()
            try:
                _move_all(moves)
            except OSError:
                earlier.rmdir()
                raise
            shutil.rmtree(earlier, ignore_errors=True)


def _replace_folder(folder: Path, files: dict[str, str], for_design: bool) -> None:
    try:
        if os.path.ismount(folder):
            _replace_contents(folder, files, for_design)
            return
        try:
            _replace_whole(folder, files, for_design)
        except OSError as error:
            # Only trying shows a bind mount within one file system, or a parent that is not ours.
            if error.errno not in _FIXED_IN_PLACE or not folder.exists():
                raise
            _replace_contents(folder, files, for_design)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def write_folder(folder: Path, files: dict[str, str], summary: dict[str, Any]) -> dict[str, Any]:
    """Replace the folder, or the one that it links to, by the files (name: text) and the summary.

    Returns the summary as written, with the names of the files.
    """
    summary = summary | {"files": [*files, SUMMARY]}
    text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    _replace_folder(Path(os.path.realpath(folder)), files | {SUMMARY: text}, _is_design(summary))
    return summary
