"""Reading a file of bounded size, and writing one whole or not at all."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_MODEL_FILE


def read_limited(path: Path) -> bytes:
    """The bytes of a model's file. Raises InputError if it cannot be read, or is past the limit.

    A device or a pipe may have no end, so no size is trusted.
    """
    try:
        with path.open("rb") as file:
            large = path.stat().st_size > LARGEST_MODEL_FILE
            content = b"" if large else file.read(LARGEST_MODEL_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if large or len(content) > LARGEST_MODEL_FILE:
        raise InputError(
            f"{path} is larger than {LARGEST_MODEL_FILE >> 20} MB, the limit for a model"
        )
    return content


def write_text(path: Path, text: str) -> None:
    """Write through to the disk, so that a later rename cannot expose an empty file."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def write_files(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """Add files (name: text) to a folder, and return their paths.

    None is put in place until all are written. Raises InputError if any cannot be.
    """
    paths = [folder / name for name in files]
    drafts = [path.parent / f".{uuid.uuid4().hex}.part" for path in paths]
    try:
        for path, draft, text in zip(paths, drafts, files.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            write_text(draft, text)
        for path, draft in zip(paths, drafts, strict=True):
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    finally:
        for draft in drafts:
            if os.path.exists(draft):
                draft.unlink()
    return paths
