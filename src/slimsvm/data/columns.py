"""Which column is the label, which the group, and which are features."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.table import Table
from slimsvm.errors import InputError
from slimsvm.schema import Schema

LABEL_NAMES = ("class", "label", "target")
_GROUP_NAME = re.compile(
    r"(subject|session|batch|group|participant|patient|person|user|recording|trial)"
    r"[ _.-]?(id|no|nr|num|number|name)?",
    re.I,
)
_COUNTER_NAME = re.compile(
    r"(row|sample|record)?[ _.-]?(id|idx|index|no|nr|number|#)|row|time[ _]?stamp|datetime|date"
    r"|unnamed: \d+",
    re.I,
)
_CLOCK_NAME = re.compile(r"(t|ts|time|epoch|millis|micros|seconds|sample|frame)([ _(\[].*)?", re.I)


@dataclass(frozen=True)
class Roles:
    label: str
    group: str | None
    features: list[str]
    notes: list[str]


def find_column(table: Table, given: str, option: str) -> str:
    names = table.names
    if given in names:
        return given
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    shown = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
    raise InputError(f"{option} {given}: {table.path} has no such column. It has {shown}")


def _counts_rows(table: Table, name: str) -> bool:
    """Row numbers and clocks give away the label in any file that is sorted by class."""
    if table.named and _COUNTER_NAME.fullmatch(name):
        return True
    if not table.is_numeric(name) or len(table.cells) < 20:
        return False
    steps = np.diff(table.cells[name].to_numpy(np.float64))
    if table.named and _CLOCK_NAME.fullmatch(name):
        return bool(np.mean(steps >= 0) > 0.95)
    # Among several columns, one that only ever rises was not measured.
    return bool(np.all(steps > 0) and (len(table.names) > 3 or np.all(steps == 1)))


def assign_roles(table: Table, options: ColumnOptions) -> Roles:
    ignored = {find_column(table, name, "--ignore") for name in options.ignore}
    forced = {find_column(table, name, "--feature") for name in options.feature}
    label = options.label and find_column(table, options.label, "--label")
    group = options.group and find_column(table, options.group, "--group")
    taken = [*ignored, *forced, *filter(None, (label, group))]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise InputError(f"column {twice[0]!r} is given two roles")

    free = [name for name in table.names if name not in taken]
    if not label:
        likely = [name for name in free if name.lower() in LABEL_NAMES]
        if len(likely) > 1:
            raise InputError(
                f"both {likely[0]!r} and {likely[1]!r} could be the label: name one with --label, "
                "and the other with --ignore if it gives the label away"
            )
        if not free:
            raise InputError("no column is left for the label: name it with --label")
        label = (likely or free)[-1]
        free.remove(label)
    notes = []
    for name in list(free):
        if table.named and _GROUP_NAME.fullmatch(name):
            free.remove(name)
            if group:
                notes.append(f"Column {name!r} looks like a group: left out (--feature keeps it).")
            group = group or name
        elif _counts_rows(table, name):
            free.remove(name)
            notes.append(
                f"Column {name!r} looks like an id or a clock: left out (--feature keeps it)."
            )
    features = [name for name in table.names if name in forced or name in free]
    if not features:
        raise InputError(f"{table.path} has no feature columns beside the label {label!r}")
    return Roles(label, group or None, features, notes)


def match_columns(
    table: Table, schema: Schema, options: ColumnOptions
) -> tuple[list[str], dict[str, str]]:
    """The table's columns for a model's features, and for other training columns that it has."""
    features, names = list(schema.features), table.names
    if table.sparse or (table.named and schema.named):
        missing = [name for name in features if name not in names]
        if missing and (schema.named or not table.sparse):
            raise InputError(f"{table.path} has no column {missing[0]!r}, which the model reads")
        if table.sparse and len(missing) == len(features) and "f1" not in features:
            raise InputError(f"{table.path} is a LIBSVM file, but the model was not made from one")
        return features, {name: name for name in names}

    given: list[tuple[str, str | None]] = [("--ignore", name) for name in options.ignore]
    given += [("--label", options.label), ("--group", options.group)]
    dropped = {find_column(table, name, option) for option, name in given if name}
    rest = [name for name in names if name not in dropped]
    unlabelled = [name for name in schema.columns if name != schema.label_column]
    for own, layout in (
        (rest, features),
        (names, schema.columns),
        (names, unlabelled),
        (rest, [*features, schema.label_column]),
    ):
        if len(own) == len(layout):
            places = dict(zip(layout, own, strict=True))
            return [places[name] for name in features], places
    raise InputError(
        f"{table.path} has {len(names)} columns, but the model reads {len(features)} features"
    )
