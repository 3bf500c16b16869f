"""Reading the rows that a model is to classify."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from slimsvm.data.artificial import named_problem
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.formats import open_table
from slimsvm.data.read.matching import match_columns
from slimsvm.data.read.table import Table
from slimsvm.data.schema import Schema
from slimsvm.errors import InputError
from slimsvm.limits import MOST_ROWS, MOST_VALUES
from slimsvm.runtime.arrays import Floats


def check_size(table: Table, rows: float, features: int) -> None:
    if rows > MOST_ROWS or rows * features > MOST_VALUES:
        raise InputError(
            f"{table.path} has over {rows:,.0f} rows of {features:,} features. The limits are "
            f"{MOST_ROWS:,} rows and {MOST_VALUES:,} values: take a sample"
        )


def missing_note(count: int) -> tuple[str, ...]:
    return (f"Missing values: {count:,}. Each counts as its feature's centre.",) if count else ()


def stream_rows(path: Path, schema: Schema, options: ColumnOptions) -> Iterator[Floats]:
    """Batches of the readings that a model takes, from a file with or without labels."""
    if artificial := named_problem(path):
        problem, rows = artificial
        yield problem.draw(rows, np.random.default_rng(0)).X
        return
    table = open_table(path, options)
    features = match_columns(table, schema, options)[0]
    for batch in table.batches():
        yield table.numbers(batch, features)


def read_rows(path: Path, schema: Schema, options: ColumnOptions | None = None) -> Floats:
    """All of those readings, as [row, feature]."""
    options = options or ColumnOptions()
    if named_problem(path):
        return next(stream_rows(path, schema, options))
    table = open_table(path, options)
    features = match_columns(table, schema, options)[0]
    check_size(table, 0.9 * table.expected_rows, len(features))
    parts, rows = [], 0
    for batch in table.batches():
        rows += len(batch)
        check_size(table, rows - 1, len(features))
        parts.append(table.numbers(batch, features))
    return np.concatenate(parts, out=np.empty((rows, len(features))))  # in C order
