"""Reading training rows, test rows, and rows to predict."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.arrays import Floats, Ints
from slimsvm.data.artificial import named_problem
from slimsvm.data.columns import assign_roles, find_column, match_columns
from slimsvm.data.dataset import LARGEST_READING, Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.splits import in_blocks
from slimsvm.data.table import Table, is_number, read_table
from slimsvm.errors import InputError
from slimsvm.schema import MOST_CLASSES, Schema

EXAMPLES = Path(__file__).with_name("examples")


def _open(path: Path) -> Table:
    """`example:NAME` is a data set that ships with the package."""
    kind, _, name = str(path).partition(":")
    if kind != "example" or path.exists():
        return read_table(path)
    known = {file.name.removesuffix(".csv.gz"): file for file in sorted(EXAMPLES.glob("*.csv.gz"))}
    if name not in known:
        raise InputError(f"there is no example {name!r}; there are {', '.join(known)}")
    return read_table(known[name])


def _categories(table: Table, name: str) -> tuple[Ints, list[str]]:
    """Each row's index into the column's distinct texts, which are sorted; numbers by value."""
    text = table.text(name)
    if (blank := text.isin(["", "?"]) | text.isna()).any():
        raise InputError(f"{table.path}, line {blank.idxmax()}: column {name!r} has no value")
    distinct = sorted(text.unique())
    if all(map(is_number, distinct)):
        distinct.sort(key=float)
    return pd.Index(distinct).get_indexer(pd.Index(text)), distinct


def _value(label: str) -> float | str:
    """So that a test file's "1.0" finds the training file's "1"."""
    return float(label) if is_number(label) else label


def _readings(table: Table, names: list[str]) -> Floats:
    if not table.sparse:
        return table.numbers(names)
    return table.cells.reindex(columns=names, fill_value=0.0).to_numpy(np.float64)


def read_dataset(file: str | os.PathLike[str], options: ColumnOptions | None = None) -> Dataset:
    """Labelled rows, as the command line reads DATA."""
    path = Path(file)
    if artificial := named_problem(path):
        problem, rows = artificial
        note = f"No classifier can err on fewer than {problem.bayes_error:.2%} of such rows."
        return replace(problem.draw(rows, np.random.default_rng(0)), notes=(note,))
    options, table = options or ColumnOptions(), _open(path)
    roles = assign_roles(table, options)
    X = _readings(table, roles.features)
    if len(huge := np.argwhere(np.abs(X) > LARGEST_READING)):
        row, column = huge[0]
        raise InputError(
            f"{path}, line {table.cells.index[row]}: {X[row, column]:g} in column "
            f"{roles.features[column]!r} is too large to train on; the limit is {LARGEST_READING:g}"
        )
    y, labels = _categories(table, roles.label)
    if len(labels) == 1:
        raise InputError(
            f"every row of {path} has the label {labels[0]!r} in column {roles.label!r}: "
            "a classifier needs two classes, or another column as --label"
        )
    fractional = all(map(is_number, labels)) and any(float(label) % 1 for label in labels)
    if len(labels) > min(MOST_CLASSES, len(y) / 2) or (fractional and len(labels) > 20):
        raise InputError(
            f"column {roles.label!r} of {path} has {len(labels)} values in {len(y)} rows, "
            f"too many for classes (at most {MOST_CLASSES}, with several rows each). "
            "If it is not the label, name that column with --label"
        )
    if missing := np.count_nonzero(np.isnan(X)):
        roles.notes.append(f"{missing:,} missing values count as their feature's centre.")
    schema = Schema(
        tuple(roles.features), tuple(labels), roles.label, tuple(table.names), table.named
    )
    groups = _categories(table, roles.group)[0] if roles.group else None
    if groups is not None and not groups.any() and not options.group:
        groups = None  # one subject throughout
    group = None if groups is None else roles.group
    data = Dataset(schema, X, y, np.ones(len(y)), groups, group, notes=tuple(roles.notes))
    return in_blocks(data) if options.ordered and groups is None else data


def read_rows(path: Path, schema: Schema, options: ColumnOptions | None = None) -> Floats:
    """The readings that a model takes, from a file with or without labels."""
    table = _open(path)
    return _readings(table, match_columns(table, schema, options or ColumnOptions())[0])


def read_test_set(
    path: Path, schema: Schema, options: ColumnOptions | None = None, group: str | None = None
) -> Dataset:
    """Labelled rows with a model's features and classes. `group` is the training file's column."""
    options, table = options or ColumnOptions(), _open(path)
    features, places = match_columns(table, schema, options)
    label = places.get(schema.label_column)
    if label is None and options.label:
        label = find_column(table, options.label, "--label")
    if label is None:
        raise InputError(f"{path} has no label column {schema.label_column!r}")
    indices, labels = _categories(table, label)
    known: dict[object, int] = {}
    for index, text in enumerate(map(str, schema.labels)):
        known[text] = known[_value(text)] = index
    classes = [known.get(text, known.get(_value(text))) for text in labels]
    if None in classes:
        raise InputError(
            f"{path} has the label {labels[classes.index(None)]!r}, which no training row has"
        )
    group = places.get(group or "")
    groups = _categories(table, group)[0] if group else None
    y = np.array(classes)[indices]
    data = Dataset(schema, _readings(table, features), y, np.ones(len(y)), groups, group)
    return in_blocks(data) if options.ordered and groups is None else data
