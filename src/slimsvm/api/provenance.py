"""Finding a design's provenance: its options, and the checksums of its inputs."""

from __future__ import annotations

import hashlib
import os
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from slimsvm.api.inputs import Files, Model, as_paths
from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.files import find_files
from slimsvm.data.read.formats import example_file
from slimsvm.data.recordings import Recordings
from slimsvm.designer.request import Duration, Request
from slimsvm.report.provenance import Provenance

Data = Dataset | Recordings
_RECORDED_OTHERWISE = "seed", "target", "priorities", "windowed"


def provenance(
    request: Request,
    columns: ColumnOptions,
    *,
    data: str,
    test: str | None = None,
    given: Model | None = None,
    test_folds: int | None = None,
) -> Provenance:
    """`data` and `test` are their checksums."""
    priorities = request.priorities
    weights = [f"{label}={weight!r}" for label, weight in priorities.weights]
    options = {
        "target": request.target,
        "window": "auto" if request.windowed else None,
        **_given_fields(request),
        "class_weight": ["balanced", *weights] if priorities.balanced else weights,
        "min_recall": [f"{label}={share!r}" for label, share in priorities.recalls],
        **_given_fields(columns),
        "test_folds": test_folds,
    }
    plain = {name: _plain(value) for name, value in options.items()}
    return Provenance(
        slimsvm=version("slimsvm"),
        seed=int(request.seed),
        options={name: value for name, value in plain.items() if value not in (None, [])},
        data_sha256=data,
        test_sha256=test,
        given_sha256=hashlib.sha256(given.to_json().encode()).hexdigest() if given else None,
    )


def _given_fields(options: Request | ColumnOptions) -> dict[str, Any]:
    """Those that differ from their defaults."""
    return {
        field.name: getattr(options, field.name)
        for field in fields(options)
        if field.name not in _RECORDED_OTHERWISE and getattr(options, field.name) != field.default
    }


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, Duration):
        return f"{value.amount!r}s" if value.in_seconds else int(value.amount)
    if isinstance(value, np.generic):
        return value.item()
    return list(value) if isinstance(value, tuple) else value


def checksum(source: Files | Data, read: Data) -> str:
    """The SHA-256 of one file's bytes, or of a list of the files' names and checksums.

    Data that is in no file, such as arrays or a pipe, has that of the values that were `read`.
    """
    if isinstance(source, Data):
        return _of_values(source)
    paths = [example_file(path) for path in as_paths(source, "data")]
    if not all(path.is_file() or path.is_dir() for path in paths):
        return _of_values(read)
    if len(paths) == 1 and paths[0].is_file():
        return _of_file(paths[0])
    listing = hashlib.sha256()
    for path in paths:
        folder = path if path.is_dir() else path.parent
        files = [file.path for file in find_files([path]).files] if path.is_dir() else [path]
        for file in files:
            listing.update(
                os.fsencode(f"{_of_file(file)}  {file.relative_to(folder).as_posix()}\n")
            )
    return listing.hexdigest()


def _of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_values(data: Data) -> str:
    if isinstance(data, Dataset):
        names, values = (data.schema.features, data.schema.labels), data.X
        numbers = [data.y] if data.groups is None else [data.y, data.groups]
    else:
        names, values = (data.channels, data.labels), data.samples
        numbers = [data.y, data.bounds, data.groups]
    digest = hashlib.sha256(ascii(names).encode())
    digest.update(np.ascontiguousarray(values).data)
    for each in numbers:
        digest.update(np.ascontiguousarray(each, "<i8").data)
    return digest.hexdigest()
