"""A model's answers for files. No table is held whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slimsvm.api.inputs import Model
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.files import find_files
from slimsvm.data.read.rows import missing_note, read_rows, stream_rows
from slimsvm.data.recordings import Recordings
from slimsvm.errors import InputError
from slimsvm.lower.units import check_units_to_predict
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """A class index for each row or decision, file after file."""

    batches: list[Ints]
    notes: tuple[str, ...]


def predict_files(
    model: Model, paths: Sequence[Path], columns: ColumnOptions, jobs: int | None
) -> Predictions:
    """The answers for files, folders and zips.

    Two bytes a row are kept, so that a late fault leaves nothing half printed.
    """
    if isinstance(model, IntegerModel) and model.front_end:
        recordings = recordings_for(model, paths, columns)
        decisions = model.decisions(recordings.samples, recordings.bounds, jobs=jobs)
        return Predictions([decisions.classes], _decision_notes(model, recordings))
    found = find_files(paths)
    batches: list[Ints] = []
    missing = 0
    training_range = _training_range(model)
    for file in found.files:
        stream = stream_rows(
            file, model.schema, columns, training_range, among_others=not found.single
        )
        for number, X in enumerate(stream):
            if number == 0:
                check_units_to_predict(model, X)
            batches.append(model.class_indices(X, jobs).astype(np.int16))
            missing += int(np.isnan(X).sum())
    return Predictions(batches, (*found.notes, *missing_note(missing)))


def readings_for(model: Model, path: Path, columns: ColumnOptions) -> Floats | Recordings:
    """[row, feature] the readings that the model takes, from a file with or without labels.

    For a model of recordings they are recordings, of which some hold a window.
    """
    if isinstance(model, IntegerModel) and model.front_end:
        recordings = recordings_for(model, [path], columns)
        _check_lengths(model, recordings)
        return recordings
    return read_rows(path, model.schema, columns, _training_range(model))


def recordings_for(
    model: IntegerModel, paths: Sequence[Path], columns: ColumnOptions, *, labelled: bool = False
) -> Recordings:
    """The recordings in files, folders and zips, with the channels of a model that takes such."""
    from slimsvm.data.read.recordings import read_recordings_for

    front_end = model.front_end
    assert front_end is not None
    return read_recordings_for(
        paths,
        front_end.channels,
        front_end.named,
        columns,
        labels=model.schema.labels if labelled else None,
        rate=front_end.rate,
        label_column=model.schema.label_column,
    )


def _check_lengths(model: IntegerModel, recordings: Recordings) -> None:
    assert model.front_end is not None
    window = model.front_end.window
    if recordings.lengths.max() < window:
        raise InputError(
            f"a decision takes {window:,} samples, and the longest recording has "
            f"{recordings.lengths.max():,}"
        )


def _decision_notes(model: IntegerModel, recordings: Recordings) -> tuple[str, ...]:
    assert model.front_end is not None
    _check_lengths(model, recordings)
    window = model.front_end.window
    if short := int(np.sum(recordings.lengths < window)):
        return (
            *recordings.notes,
            f"Recordings of under {window:,} samples get no answer: {short:,}.",
        )
    return recordings.notes


def _training_range(model: Model) -> tuple[Floats, Floats] | None:
    """It helps to place the features in a file without a header."""
    return (model.training_low, model.training_high) if isinstance(model, IntegerModel) else None
