"""Reading the rows that a model is to classify."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from slimsvm.data.artificial import named_problem
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.files import DataFile
from slimsvm.data.read.formats import example_file, table_of
from slimsvm.data.read.matching import match_columns
from slimsvm.data.read.positions import TrainingRange
from slimsvm.data.read.table import Table
from slimsvm.data.schema import Schema
from slimsvm.runtime.arrays import Floats


def missing_note(count: int) -> tuple[str, ...]:
    """The note on so many missing readings, if there are any."""
    return (f"Missing values: {count:,}. Each counts as its feature's centre.",) if count else ()


def _open(
    file: DataFile, schema: Schema, options: ColumnOptions, training_range: TrainingRange | None
) -> tuple[Table, list[str]]:
    known = schema.features if schema.named else ()
    table = table_of(file.source(options.encoding), options, known)
    return table, match_columns(table, schema, options, training_range=training_range)[0]


def _readings(table: Table, features: list[str], lead: str = "") -> Iterator[Floats]:
    # Among features alone, separators alone are how a row of missing readings is written.
    keep_empty = len(table.names) == len(features)
    for batch in table.batches(readings=features, keep_empty=keep_empty):
        yield table.numbers(batch, features)
    for note in table.notes:
        warnings.warn(lead + note, stacklevel=2)


def stream_rows(
    file: DataFile,
    schema: Schema,
    options: ColumnOptions,
    training_range: TrainingRange | None = None,
    *,
    among_others: bool = False,
) -> Iterator[Floats]:
    """Batches of the readings that a model takes, from a file with or without labels.

    `training_range` helps to place the features in a file without a header. Notes on the file,
    such as the count of skipped lines, are issued as warnings after the last batch. Those on a
    file `among_others` start with its path.
    """
    if artificial := named_problem(file.path):
        problem, rows = artificial
        yield problem.draw(rows, np.random.default_rng(0)).X
    else:
        table, features = _open(file, schema, options, training_range)
        yield from _readings(table, features, lead=f"{file.path}: " if among_others else "")


def read_rows(
    path: Path,
    schema: Schema,
    options: ColumnOptions | None = None,
    training_range: TrainingRange | None = None,
) -> Floats:
    """All that `stream_rows` gives, as [row, feature]."""
    options = options or ColumnOptions()
    file = DataFile(example_file(path), folders=())
    if named_problem(path):
        return next(stream_rows(file, schema, options))
    table, features = _open(file, schema, options, training_range)
    table.check_size(len(features))
    parts = []
    rows = 0
    for part in _readings(table, features):
        rows += len(part)
        table.check_size(len(features), rows)
        parts.append(part)
    return np.concatenate(parts, out=np.empty((rows, len(features))))  # in C order
