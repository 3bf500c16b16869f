"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from slimsvm.errors import InputError


def write_text(path: Path, text: str) -> None:
    """Write through to the disk, so that a later rename cannot expose an empty file."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def write_files(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """Add files to a folder. None is put in place until all are written."""
    drafts = {folder / name: f".{uuid.uuid4().hex}.part" for name in files}
    try:
        for (path, draft), text in zip(drafts.items(), files.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            write_text(path.with_name(draft), text)
        for path, draft in drafts.items():
            path.with_name(draft).replace(path)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        for path, draft in drafts.items():
            if os.path.exists(path.with_name(draft)):
                path.with_name(draft).unlink()
    return list(drafts)
