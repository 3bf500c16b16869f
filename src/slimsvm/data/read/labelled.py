"""Reading training rows, test rows, and rows to predict."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.arrays import Floats, Ints
from slimsvm.data.artificial import named_problem
from slimsvm.data.dataset import Dataset
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.columns import GROUP_NAME, Roles, assign_roles, find_column, label_hint
from slimsvm.data.read.formats import open_table
from slimsvm.data.read.matching import match_columns
from slimsvm.data.read.rows import check_size, missing_note
from slimsvm.data.read.table import LABEL_NAMES, Table, is_number
from slimsvm.data.splits import in_blocks
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_READING, MOST_CLASSES
from slimsvm.schema import Label, Schema

_WHOLE = re.compile(r"\+?(-?\d+)(?:[.,]0*)?")


class _Categories:
    """The distinct texts of a column, gathered batch by batch. "+1", "1" and "1.0" are one."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.numbers: dict[str, int] = {}
        self.texts: list[str] = []
        self.batches: list[Ints] = []

    def add(self, batch: pd.DataFrame) -> None:
        indices, distinct = pd.factorize(batch[self.name])
        numbers = []
        for cell in distinct:
            text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
            key = whole[1] if (whole := _WHOLE.fullmatch(text)) else text
            if self.numbers.setdefault(key, len(self.texts)) == len(self.texts):
                self.texts.append(text)
            numbers.append(-1 if text in ("", "?") else self.numbers[key])
        self.batches.append(np.array([*numbers, -1], np.int32)[indices])
        if (blank := self.batches[-1] < 0).any():
            place = self.table.place(batch.index[int(blank.argmax())])
            raise InputError(f"{place}: column {self.name!r} has no value")

    def sorted(self) -> tuple[Ints, list[str]]:
        """Each row's index into the texts, which are in order; numbers by value."""
        texts = sorted(self.texts)
        if all(map(is_number, texts)):
            texts.sort(key=float)
        return pd.Index(texts).get_indexer(pd.Index(self.texts))[
            np.concatenate(self.batches)
        ], texts


def _gather(
    table: Table, features: list[str], categories: list[_Categories], most: float = np.inf
) -> Floats:
    """All rows' readings. The categories are filled on the way."""
    check_size(table, 0.9 * table.expected_rows, len(features))
    parts, rows = [], 0
    for batch in table.batches([each.name for each in categories]):
        check_size(table, (rows := rows + len(batch)) - 1, len(features))
        parts.append(X := table.numbers(batch, features))
        if len(huge := np.argwhere(np.abs(X) > most)):
            row, column = huge[0]
            raise InputError(
                f"{table.place(batch.index[row])}: {X[row, column]:g} in column "
                f"{features[column]!r} is too large to train on; the limit is {most:g}"
            )
        for each in categories:
            each.add(batch)
    return np.concatenate(parts, out=np.empty((rows, len(features))))  # in C order


def _check_classes(table: Table, column: str, y: Ints, labels: list[str]) -> None:
    if len(labels) == 1:
        raise InputError(
            f"every row of {table.path} has the label {labels[0]!r} in column {column!r}: "
            "a classifier needs two classes, or another column as --label"
        )
    values = [label.replace(",", ".") for label in labels]
    numeric = all(map(is_number, values))
    fractional = numeric and any(float(value) % 1 for value in values)
    rare = np.mean(np.bincount(y) < 3) > 1 / 4
    measured = (fractional or (numeric and rare)) if len(labels) > 20 else fractional and rare
    if len(labels) > min(MOST_CLASSES, len(y) / 2) or measured:
        raise InputError(
            f"column {column!r} of {table.path} has {len(labels):,} values in {len(y):,} rows, too "
            f"many for classes (at most {MOST_CLASSES}, with several rows each). If it is not the "
            f"label, name that column with --label{label_hint(table, column)}"
        )


def _labelled(
    table: Table, features: list[str], label: str, group: str | None, most: float
) -> tuple[Floats, Ints, list[str], Ints | None]:
    columns = [_Categories(table, name) for name in (label, group) if name]
    X = _gather(table, features, columns, most)
    groups = columns[1].sorted()[0] if group else None
    return X, *columns[0].sorted(), groups


def _finished(data: Dataset, options: ColumnOptions, notes: list[str]) -> Dataset:
    data = replace(data, notes=(*notes, *missing_note(int(np.isnan(data.X).sum()))))
    return in_blocks(data) if options.ordered and data.groups is None else data


def _without_lone_group(data: Dataset, options: ColumnOptions) -> Dataset:
    """One subject throughout is no reason to split by subject."""
    lone = data.groups is not None and not data.groups.any() and not options.group
    return replace(data, groups=None, group_column=None) if lone else data


def read_dataset(file: str | os.PathLike[str], options: ColumnOptions | None = None) -> Dataset:
    """Labelled rows, as the command line reads DATA."""
    if artificial := named_problem(Path(file)):
        problem, rows = artificial
        note = f"No classifier can err on fewer than {problem.bayes_error:.2%} of such rows."
        return replace(problem.draw(rows, np.random.default_rng(0)), notes=(note,))
    options = options or ColumnOptions()
    table = open_table(Path(file), options)
    roles = assign_roles(table, options)
    X, y, labels, groups = _labelled(
        table, roles.features, roles.label, roles.group, LARGEST_READING
    )
    _check_classes(table, roles.label, y, labels)
    schema = Schema(
        tuple(roles.features), tuple(labels), roles.label, tuple(table.names), table.named
    )
    data = Dataset(schema, X, y, np.ones(len(y)), groups, roles.group)
    return _finished(_without_lone_group(data, options), options, [*table.notes, *roles.notes])


def _class_indices(path: Path, texts: list[str], labels: tuple[Label, ...]) -> Ints:
    """A test file's "1.0" finds the training file's "1", and "TRUE" a model's True."""

    def value(text: str) -> object:
        return float(text) if is_number(text) else {"true": 1, "false": 0}.get(text.lower(), text)

    known = {value(str(label).strip()): at for at, label in enumerate(labels)}
    known |= {str(label): at for at, label in enumerate(labels)}
    classes = [known.get(text, known.get(value(text))) for text in texts]
    if None in classes:
        raise InputError(
            f"{path} has the label {texts[classes.index(None)]!r}, which no training row has"
        )
    return np.array(classes)


def read_test_set(
    path: Path, schema: Schema, options: ColumnOptions | None = None, to_train: bool = False
) -> Dataset:
    """Labelled rows with a model's features and classes. The schema takes the file's names."""
    options = options or ColumnOptions()
    if named_problem(path):
        data = read_dataset(path)
        y = _class_indices(path, ["0", "1"], schema.labels)[data.y]
        return replace(data, schema=replace(data.schema, labels=schema.labels), y=y)
    table = open_table(path, options)
    roles = match_roles(table, schema, options)
    most = LARGEST_READING if to_train else np.inf
    X, indices, texts, groups = _labelled(table, roles.features, roles.label, roles.group, most)
    y = _class_indices(path, texts, schema.labels)[indices]
    own = Schema(tuple(roles.features), schema.labels, roles.label, tuple(table.names), table.named)
    if schema.named and not table.named:
        renamed = dict(zip(roles.features, schema.features, strict=True))
        own = replace(
            schema, label_column=roles.label, columns=tuple(renamed.get(n, n) for n in table.names)
        )
    data = Dataset(own, X, y, np.ones(len(y)), groups, roles.group)
    data = _without_lone_group(data, options) if to_train else data
    return _finished(data, options, [*table.notes, *roles.notes])


def match_roles(table: Table, schema: Schema, options: ColumnOptions) -> Roles:
    features, places = match_columns(table, schema, options)
    taken = {*features, *options.ignore}
    rest = [name for name in table.names if name not in taken]

    def given(column: str | None, option: str) -> list[str]:
        """Options describe the training file, whose columns this one need not share."""
        if column and column in schema.columns and column not in table.names:
            return [places[column]] if column in places else []
        found = [find_column(table, column, option)] if column else []
        return [name for name in found if name in rest]

    named = [name for name in rest if table.named]
    groups = given(options.group, "--group") + [
        name for name in named if GROUP_NAME.fullmatch(name)
    ]
    groups += [
        places[name]
        for name in schema.columns
        if GROUP_NAME.fullmatch(name) and places.get(name) in rest
    ]
    known = [places[schema.label_column]] if places.get(schema.label_column) in rest else []
    # A model trained here knows its label's name. An imported one does not.
    guessed = [name for name in rest[-1:] if not (schema.columns and schema.named and table.named)]
    labels = known * bool(schema.columns) + given(options.label, "--label")
    labels += [name for name in named if name.lower() in LABEL_NAMES] + guessed
    if not labels:
        raise InputError(f"{table.path} has no label column: name it with --label")
    return Roles(
        labels[0], next((name for name in groups if name != labels[0]), None), features, []
    )
