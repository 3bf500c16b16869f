"""A model's answers for a file, which is never held whole."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slimsvm.api.inputs import Model
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.rows import missing_note, read_rows, stream_rows
from slimsvm.lower.units import check_units_to_predict
from slimsvm.model.integer_model import IntegerModel
from slimsvm.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """A class index for each row of a file."""

    batches: list[Ints]
    notes: tuple[str, ...]


def predict_file(model: Model, path: Path, columns: ColumnOptions, jobs: int | None) -> Predictions:
    """A byte a row is kept, so that a fault late in the file leaves nothing half printed."""
    batches: list[Ints] = []
    missing = 0
    for X in stream_rows(path, model.schema, columns, _training_range(model)):
        if not batches:
            check_units_to_predict(model, X)
        batches.append(model.class_indices(X, jobs).astype(np.uint8))
        missing += int(np.isnan(X).sum())
    return Predictions(batches, missing_note(missing))


def readings_for(model: Model, path: Path, columns: ColumnOptions) -> Floats:
    """[row, feature] the readings that the model takes, from a file with or without labels."""
    return read_rows(path, model.schema, columns, _training_range(model))


def _training_range(model: Model) -> tuple[Floats, Floats] | None:
    """It helps to place the features in a file without a header."""
    return (model.training_low, model.training_high) if isinstance(model, IntegerModel) else None
