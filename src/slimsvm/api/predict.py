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
from slimsvm.errors import InputError, option
from slimsvm.lower.units import check_units_to_predict
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.novelty import NOVELTY_THRESHOLD
from slimsvm.runtime.arrays import Floats, Ints

NO_FEATURE = -1


@dataclass(frozen=True, eq=False)
class Predictions:
    """The answers for each row or decision, file after file.

    A batch is [row] class indices. With details it is [row, 4]: the class, the confidence, the
    novelty, and the feature that makes the row strangest, or NO_FEATURE if it is not strange.
    """

    batches: list[Ints]
    notes: tuple[str, ...]


def predict_files(
    model: Model,
    paths: Sequence[Path],
    columns: ColumnOptions,
    jobs: int | None,
    *,
    details: bool = False,
) -> Predictions:
    """The answers for files, folders and zips.

    They are kept until all are known, so that a late fault leaves nothing half printed.
    """
    detailed = _with_details(model) if details else None

    def answer(X: Floats) -> Ints:
        if detailed:
            return _details(detailed.of_rows, X, jobs)
        return model.of_rows.class_indices(X, jobs).astype(np.int16)

    if isinstance(model, IntegerModel) and model.front_end:
        recordings = recordings_for(model, paths, columns)
        rows = model.decisions(recordings.samples, recordings.bounds, jobs=jobs).rows
        return Predictions([answer(rows)], _decision_notes(model, recordings))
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
            batches.append(answer(X))
            missing += int(np.isnan(X).sum())
    return Predictions(batches, (*found.notes, *missing_note(missing)))


def _with_details(model: Model) -> IntegerModel:
    """Confidence and novelty are the chip's, so they come from the integer form."""
    from slimsvm.lower.whole import to_integer

    integer = to_integer(model)
    if not (integer.calibration or integer.detector):
        raise InputError(
            f"this model has no confidence and no novelty for {option('details', True)} to give: "
            "design it afresh, or import it with its probabilities"
        )
    return integer


def _details(model: IntegerModel, X: Floats, jobs: int | None) -> Ints:
    answers = model.answers(X, jobs=jobs)
    blamed = np.full(len(X), NO_FEATURE)
    if (strange := answers.novelty >= NOVELTY_THRESHOLD).any():
        blamed[strange] = model.blame(X[strange]).argmax(axis=1)
    columns = answers.classes, answers.confidence, answers.novelty, blamed
    return np.column_stack(columns).astype(np.int32)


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
        group_column=columns.group if labelled else None,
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
