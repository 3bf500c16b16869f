"""Reading labelled rows: to train on, or to test a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from slimsvm.data.artificial import named_problem
from slimsvm.data.copies import near_copies
from slimsvm.data.dataset import Dataset
from slimsvm.data.dependence import examined, groups_run_into_each_other
from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import Column
from slimsvm.data.read.columns import Declared, declare, find_column
from slimsvm.data.read.contents import Contents
from slimsvm.data.read.formats import open_table
from slimsvm.data.read.joined import JoinedTable
from slimsvm.data.read.labels import (
    Labels,
    one_hot_classes,
    one_hot_columns,
    own_labels,
    training_labels,
)
from slimsvm.data.read.matching import match_columns
from slimsvm.data.read.roles import Roles, find_roles, find_structure
from slimsvm.data.read.rows import missing_note
from slimsvm.data.read.sources import GROUP_NAME, Readings, Suspect
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.data.schema import ONE_CLASS_LABELS, Label, Schema, padded_labels
from slimsvm.data.spelling import class_indices, with_new_labels
from slimsvm.data.splits import FEWEST_GROUPS
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_FEATURES


def read_dataset(file: str | os.PathLike[str], options: ColumnOptions | None = None) -> Dataset:
    """Labelled rows, as the command line reads DATA.

    Parameters
    ----------
    file : A data file, `example:NAME` or `artificial:NAME`.
    options : What is known of its columns and rows. The rest is found from the data.
    """
    if artificial := named_problem(Path(file)):
        problem, rows = artificial
        note = f"No classifier can err on fewer than {problem.bayes_error:.2%} of such rows."
        drawn = examined(problem.draw(rows, np.random.default_rng(0)), independent=True)
        return replace(drawn, notes=(note,))
    options = options or ColumnOptions()
    return dataset_of(open_table(Path(file), options), options)


def dataset_of(table: Table, options: ColumnOptions) -> Dataset:
    """As `read_dataset`, for a table that is open."""
    declared = declare(table, options)
    contents = declared_contents(table, declared)
    labels = training_labels(contents, declared, options)
    roles = find_roles(contents, declared, labels, grouped=_split_is_given(declared, options))
    if len(roles.features) > MOST_FEATURES:
        raise InputError(f"{table.path} has over {MOST_FEATURES:,} features, which is the limit")
    contents.check_trainable(roles.features)
    classes = padded_labels(labels.names)
    schema = Schema(tuple(roles.features), classes, declared.label, tuple(table.names), table.named)
    X = contents.readings(roles.features)
    data = Dataset(schema, X, labels.y, np.ones(len(X)), notes=labels.notes)
    data = _with_structure(data, contents, declared, roles, options)
    return replace(data, one_class=len(labels.names) == 1)


def read_for_model(path: Path, schema: Schema, options: ColumnOptions | None = None) -> Dataset:
    """Labelled rows with a model's features and classes, to train on or to study.

    The result's schema takes the file's names.
    """
    return _read_matched(path, schema, options or ColumnOptions(), training=None)


def read_test_set(path: Path, training: Dataset, options: ColumnOptions | None = None) -> Dataset:
    """Labelled rows with the features, the classes and the group column of the training rows."""
    return _read_matched(path, training.schema, options or ColumnOptions(), training)


def declared_contents(table: Table, declared: Declared) -> Contents:
    """All rows of the columns that have a role, or may get one."""
    texts = [*filter(None, [declared.label, declared.group]), *declared.texts]
    return Contents.of(table, declared.numbers, texts)


def _split_is_given(declared: Declared, options: ColumnOptions) -> bool:
    return declared.group is not None or options.independent


def _with_structure(
    data: Dataset, contents: Contents, declared: Declared, roles: Roles, options: ColumnOptions
) -> Dataset:
    """With the groups or the blocks that splits must respect, and all notes."""
    if declared.group:
        data = _grouped(data, contents, declared.group)
    elif source := roles.group:
        name = source.column.name
        by_name = source.column.is_called(GROUP_NAME)
        grouped = _grouped(data, contents, name)
        # Numbered pieces of one recording are no independent sources.
        interleaved = source.runs > len(data) / 2 and not source.matters
        if (by_name and not interleaved) or not groups_run_into_each_other(grouped):
            data = grouped
            roles.left_out.pop(name, None)
    if not _split_is_given(declared, options) and isinstance(contents.table, JoinedTable):
        for origin in contents.table.origins(contents.lines):
            data = _grouped_by_origin(data, origin)
    missing = missing_note(int(np.isnan(data.X).sum()))
    data = replace(data, notes=(*contents.table.notes, *data.notes, *roles.notes(), *missing))
    return examined(
        data, independent=options.independent, ordered=options.ordered, clocks=roles.clocks
    )


def _grouped(data: Dataset, contents: Contents, column: str) -> Dataset:
    groups, names = contents.categories(column)
    return replace(data, groups=groups, group_names=names, group_column=column)


def _grouped_by_origin(data: Dataset, origin: Column) -> Dataset:
    """With the files or the folders as groups, if they are enough and the coarsest so far."""
    readings = Readings([], data.y)
    source = Suspect(origin, data.y, readings)
    # Two files of each of two classes would leave none to validate on.
    spare_groups = np.sum(np.count_nonzero(source.by_class, axis=0) - 1)
    if not source.can_group or (spare_groups < FEWEST_GROUPS and data.y.any()):
        return data
    if data.groups is not None:
        found = Suspect(Column("group", data.groups.astype(float)), data.y, readings)
        if found.count <= source.count or not found.lies_within(source):
            return data
    grouped = replace(
        data,
        groups=origin.codes,
        group_names=origin.value_names(),
        group_column=None,
        split_reason=f"rows from one {origin.name} may be alike",
    )
    if groups_run_into_each_other(grouped):
        return data
    return replace(grouped, copies=near_copies(data.X, data.y))  # `examined` passes over these


def _read_matched(
    path: Path, schema: Schema, options: ColumnOptions, training: Dataset | None
) -> Dataset:
    if named_problem(path):
        data = read_dataset(path)
        if options.anomaly:
            return data
        y = class_indices(data.schema.labels, schema.labels, path)[data.y]
        return replace(data, schema=replace(data.schema, labels=schema.labels), y=y)
    table = open_table(path, options, schema.features if schema.named else ())
    return matched_dataset(table, schema, options, training)


def matched_dataset(
    table: Table, schema: Schema, options: ColumnOptions, training: Dataset | None
) -> Dataset:
    """As `read_test_set`, or without `training` as `read_for_model`, for a table that is open.

    Under `options.anomaly` the rows keep their own labels, and need none.
    """
    if options.anomaly:
        schema = replace(schema, labels=ONE_CLASS_LABELS)
        position = options.label or ""
        if training is not None and position.isdecimal() and int(position) > len(table.names):
            options = replace(options, label=None)  # only the training file has that column
    features, places = match_columns(table, schema, options, labelled=not options.anomaly)
    declared = _declare_matched(table, schema, options, features, places, training)
    contents = declared_contents(table, declared)
    if options.anomaly:
        labels = own_labels(contents, declared)
        schema = replace(schema, labels=padded_labels(labels.names))
    else:
        labels = matched_labels(contents, declared, schema.labels)
        schema = replace(schema, labels=(*schema.labels, *labels.names[len(schema.labels) :]))
    roles = Roles()
    if not _split_is_given(declared, options):
        roles = find_structure(contents, declared, labels, to_split=training is None)
    if training is None:
        contents.check_trainable(features)

    own = Schema(tuple(features), schema.labels, declared.label, tuple(table.names), table.named)
    if schema.named and not table.named:
        renamed = dict(zip(features, schema.features, strict=True))
        columns = tuple(renamed.get(name, name) for name in table.names)
        own = replace(schema, label_column=declared.label, columns=columns)
    elif options.anomaly and training is not None:  # names may differ in letter case
        own = replace(own, features=schema.features, named=schema.named)
    X = contents.readings(features)
    data = Dataset(own, X, labels.y, np.ones(len(X)), notes=labels.notes)
    return _with_structure(data, contents, declared, roles, options)


def _declare_matched(
    table: Table,
    schema: Schema,
    options: ColumnOptions,
    features: list[str],
    places: dict[str, str],
    training: Dataset | None,
) -> Declared:
    """Options describe the training file, whose columns this one need not share."""
    taken = set(features)
    rest = [name for name in table.names if name not in taken]

    def here(column: str | None, keyword: str) -> list[str]:
        """This file's column for one that is named, if it has it."""
        if column in places:
            found = places[column]
        elif column in schema.columns and column not in table.names:
            alike = (name for name in rest if name.casefold() == str(column).casefold())
            found = next(alike, "")
        else:
            found = find_column(table, column, keyword) if column else ""
        return [found] if found in rest else []

    # A model trained here knows its label's name. An imported one does not.
    labels = here(schema.label_column, "label") if schema.label_column in schema.columns else []
    labels = labels or here(options.label, "label")
    labels += [name for name in rest if table.named and name.lower() in LABEL_NAMES]
    if not (options.anomaly or (schema.columns and schema.named and table.named)):
        labels += rest[-1:]
    if not labels and not options.anomaly:
        raise InputError(f"{table.path} has no label column: name it with {option('label')}")
    label = labels[0] if labels else ""

    groups = here(training.group_column if training else options.group, "group")
    group = next((name for name in groups if name != label), None)
    ignored = {found for name in options.ignore for found in here(name, "ignore")}
    others = [name for name in rest if name not in (label, group, *ignored)]
    texts = [name for name in others if table.sample[name].dtype.kind not in "iufb"]
    numbers = [*features, *(name for name in others if name not in texts)]
    return Declared(label, False, group, frozenset(features), numbers, texts)


def matched_labels(contents: Contents, declared: Declared, labels: Sequence[Label]) -> Labels:
    """Each row's class among a model's `labels`."""
    others = [name for name in declared.numbers if name not in declared.forced]
    one_hot = one_hot_columns(contents, declared.label, others, fewest_rows=1)
    codes, texts = contents.categories(declared.label)
    if one_hot:
        hot, names = one_hot_classes(contents, one_hot)
        if len(labels) > 2 or not contents.table.named or {*names} <= {*labels}:
            codes, texts = hot, names
    if contents.table.options.new_labels:
        labels = with_new_labels(texts, labels, contents.table.path)
    y = class_indices(texts, labels, contents.table.path)[codes]
    return Labels(y, tuple(map(str, labels)), spent=tuple(one_hot))
