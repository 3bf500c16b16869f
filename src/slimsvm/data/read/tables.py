"""Labelled rows of features, from one file or from several."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.files import Files, find_files, is_collection
from slimsvm.data.read.joined import joined_table
from slimsvm.data.read.labelled import (
    dataset_of,
    matched_dataset,
    read_dataset,
    read_for_model,
    read_test_set,
)
from slimsvm.data.schema import Schema


def read_tables(
    paths: Sequence[Path], options: ColumnOptions | None = None
) -> tuple[Dataset, Dataset | None]:
    """As `read_dataset`, for files, folders and zips of tables that have a label column.

    Returns the training rows, and the test rows if folders named training and testing make a split.
    """
    options = options or ColumnOptions()
    if _is_one_file(paths):
        return read_dataset(paths[0], options), None
    training, testing = find_files(paths).split()
    data = dataset_of(joined_table(training, options), options)
    return data, None if testing is None else _matched(testing, data.schema, options, data)


def read_tables_for_model(
    paths: Sequence[Path], schema: Schema, options: ColumnOptions | None = None
) -> Dataset:
    """As `read_for_model`. Of folders named training and testing, it reads the second."""
    if _is_one_file(paths):
        return read_for_model(paths[0], schema, options)
    return _matched(find_files(paths).to_test(), schema, options or ColumnOptions(), None)


def read_test_tables(
    paths: Sequence[Path], training: Dataset, options: ColumnOptions | None = None
) -> Dataset:
    """As `read_test_set`. Of folders named training and testing, it reads the second."""
    if _is_one_file(paths):
        return read_test_set(paths[0], training, options)
    files = find_files(paths).to_test()
    return _matched(files, training.schema, options or ColumnOptions(), training)


def _is_one_file(paths: Sequence[Path]) -> bool:
    return len(paths) == 1 and not is_collection(paths[0])


def _matched(
    files: Files, schema: Schema, options: ColumnOptions, training: Dataset | None
) -> Dataset:
    table = joined_table(files, options, schema.features if schema.named else ())
    return matched_dataset(table, schema, options, training)
