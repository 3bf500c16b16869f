"""Replacing an output folder, whole or not at all."""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slimsvm.errors import InputError
from slimsvm.files import write_text

SUMMARY = "summary.json"
_HERE, _SWAP = -100, 2
"""AT_FDCWD, and RENAME_EXCHANGE or RENAME_SWAP."""
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def _is_design(summary: dict[str, Any]) -> bool:
    return "hash" in summary


def check_replaceable(folder: Path, for_design: bool) -> None:
    """The folder must be new, empty, or an earlier run's. A study never replaces a design."""
    try:
        folder = folder.resolve()
        if folder == Path.cwd():
            raise InputError("--out cannot be the working folder, since it is replaced whole")
        above = next((parent for parent in folder.parents if parent.exists()), folder)
        if not above.is_dir() or not os.access(above, os.W_OK):
            raise InputError(f"cannot write to {folder}: {above} is not a writable folder")
        present = {path.name: path for path in folder.iterdir()} if folder.exists() else {}
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        summary = json.loads(present[SUMMARY].read_bytes())
        same_kind = "slimsvm" in summary and _is_design(summary) == for_design
        own = [*map(str, summary["files"])] if same_kind else []
    except (KeyError, TypeError, ValueError, OSError):
        own = []
    others = [
        n for n, path in present.items() if n not in {*own, *_DESKTOP_LITTER} or path.is_dir()
    ]
    if others:
        raise InputError(
            f"{folder} holds {min(others)!r}, which no earlier "
            f"{'design' if for_design else 'study'} wrote, and would be lost: choose another --out"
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
    system, names = ctypes.CDLL(None) if os.name == "posix" else None, (bytes(first), bytes(second))
    if rename := getattr(system, "renameat2", None):  # Linux
        return not rename(_HERE, names[0], _HERE, names[1], _SWAP)
    rename = getattr(system, "renamex_np", None)  # macOS
    return rename is not None and not rename(*names, _SWAP)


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


def _replace_folder(folder: Path, files: dict[str, str], for_design: bool) -> None:
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}.new")
    try:
        draft.mkdir(parents=True)
        for name, text in files.items():
            write_text(draft / name, text)
        check_replaceable(folder, for_design)
        if not folder.exists():
            draft.rename(folder)
        elif not _exchange(draft, folder):
            _swap_by_renames(draft, folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_folder(folder: Path, files: dict[str, str], summary: dict[str, Any]) -> dict[str, Any]:
    summary = summary | {"files": [*files, SUMMARY]}
    text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    _replace_folder(folder.resolve(), files | {SUMMARY: text}, _is_design(summary))
    return summary
