"""Writing a design's folder, whole or not at all, and exporting single files."""

from __future__ import annotations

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

from slimsvm.design.pipeline import Design
from slimsvm.errors import InputError
from slimsvm.files import write_text
from slimsvm.report.page import design_page
from slimsvm.report.summary import summarise
from slimsvm.targets.c.writer import c_files

SUMMARY = "summary.json"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def _file_names(name: str) -> list[str]:
    return [f"{name}.json", f"{name}.h", f"{name}.c", f"{name}_selftest.c", "report.html", SUMMARY]


def check_replaceable(folder: Path) -> None:
    """A design replaces its folder, so that must be new, empty, or an earlier design's."""
    try:
        folder = folder.resolve()
        if folder == Path.cwd():
            raise InputError(
                "--out cannot be the working folder, since a design replaces its folder"
            )
        above = next((parent for parent in folder.parents if parent.exists()), folder)
        if not above.is_dir() or not os.access(above, os.W_OK):
            raise InputError(f"cannot write to {folder}: {above} is not a writable folder")
        present = {path.name: path for path in folder.iterdir()} if folder.exists() else {}
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        summary = json.loads(present[SUMMARY].read_bytes())
        own = _file_names(summary["name"]) if "slimsvm" in summary else []
    except (KeyError, TypeError, ValueError, OSError):
        own = []
    others = [
        n for n, path in present.items() if n not in {*own, *_DESKTOP_LITTER} or path.is_dir()
    ]
    if others:
        raise InputError(
            f"{folder} holds {min(others)!r}, which no design wrote, and a design replaces its "
            "whole folder: choose another --out"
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


def _replace_folder(folder: Path, files: dict[str, str]) -> None:
    token = uuid.uuid4().hex[:8]
    draft, earlier = (folder.with_name(f".{folder.name}.{token}.{end}") for end in ("new", "old"))
    try:
        draft.mkdir(parents=True)
        for name, text in files.items():
            write_text(draft / name, text)
        check_replaceable(folder)
        with _uninterrupted():
            if folder.exists():
                folder.rename(earlier)
            try:
                draft.rename(folder)
            except OSError:
                if earlier.exists():
                    earlier.rename(folder)
                raise
            shutil.rmtree(earlier, ignore_errors=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_design(design: Design, folder: Path, name: str) -> dict[str, Any]:
    """Returns the summary."""
    summary = summarise(design, name) | {"files": _file_names(name)}
    files = {
        f"{name}.json": design.model.to_json(),
        **c_files(design.model, name, design.training.X),
        "report.html": design_page(design, summary),
        SUMMARY: json.dumps(summary, indent=2, allow_nan=False) + "\n",
    }
    _replace_folder(folder.resolve(), files)
    return summary
