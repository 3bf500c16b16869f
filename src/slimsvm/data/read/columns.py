"""Which column is the label, which the group, and which are features."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.errors import InputError

FEWEST_TO_JUDGE = 20
GROUP_NAME = re.compile(
    r"(subject|session|batch|group|participant|patient|person|user|recording|trial)"
    r"[ _.-]?(id|no|nr|num|number|name)?",
    re.I,
)
_COUNTER_NAME = re.compile(
    r"(row|sample|record)?[ _.-]?(id|idx|index|no|nr|number|#)|row|time[ _]?stamp|datetime|date"
    r"|unnamed: \d+|.*[ _.-]id|uuid|file[ _]?(name)?",
    re.I,
)
_CLOCK_NAME = re.compile(r"(t|ts|time|epoch|millis|micros|seconds|sample|frame)([ _(\[].*)?", re.I)

_TIME = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d"
_THIN = "\N{NARROW NO-BREAK SPACE}"
_MEASURE = rf"[(<>~$€£ -]*\d*[.,]\d+[^-/.:\d]*$|[-+]?[\d,.' \xa0{_THIN}]+[^\d\s]{{0,4}}$"
"""A number with a unit or an odd mark is a reading to correct, and must not pass for an id."""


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
    if len(alike := [name for name in names if name.casefold() == given.casefold()]) == 1:
        return alike[0]
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    shown = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
    raise InputError(f"{option} {given}: {table.path} has no such column. It has {shown}")


def _counts_rows(table: Table, name: str) -> bool:
    """Row numbers, ids and clocks give away the label in any file that is sorted by class."""
    if table.named and _COUNTER_NAME.fullmatch(name):
        return True
    column = table.sample[name].dropna()
    if table.sparse or len(column) < FEWEST_TO_JUDGE:
        return False
    if column.dtype.kind not in "iufb":  # a time, or a name that no two rows share
        texts = table.parsed(column)[1]
        told = texts.is_unique or texts.str.match(_TIME).all()
        return len(texts) > 0.9 * len(column) and bool(told) and not texts.str.match(_MEASURE).all()
    values = column.to_numpy(np.float64)
    with np.errstate(invalid="ignore"):
        steps, whole = np.diff(values), bool(np.all(values % 1 == 0))
    if table.named and _CLOCK_NAME.fullmatch(name):
        return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.95)
    several, distinct = len(table.names) > 3, len(np.unique(values)) / len(values)
    # Among several columns, one that only ever rises or falls was not measured.
    if np.all(steps > 0) or np.all(steps < 0):
        return several or bool(np.all(steps == 1))
    if values.min() > 1e8 and np.all(steps >= 0):  # seconds since 1970, or the like
        return bool(np.any(steps))
    if not whole or not several or distinct < 0.8:
        return False
    # Serial numbers: in order but for a few restarts, or shuffled with hardly a gap.
    # Readings in so narrow a range would repeat, but for a chance of exp(-rows^2 / (2 range)).
    room = min(1.1 * max(len(values), table.expected_rows), len(values) ** 2 / 18)
    dense = distinct == 1 and np.ptp(values) < room
    return bool(dense or (np.mean(steps >= 0) > 0.8 and name == table.names[0]))


def _is_margin(table: Table, name: str) -> bool:
    """A spreadsheet's column with neither a name nor values."""
    return table.named and name.startswith("column ") and not table.sample[name].count()


def label_hint(table: Table, unlike: str) -> str:
    """The first column that could be the label instead."""
    for number, name in enumerate(table.names, 1):
        column = table.sample[name]
        counted = column.dtype.kind != "f" and 1 < column.nunique() <= min(30, len(column) / 5)
        if counted and name != unlike:
            return f" (perhaps --label {number})"
    return ""


def _is_words(table: Table, name: str) -> bool:
    texts = table.parsed(table.sample[name])[1]
    return len(texts) > 0.9 * table.sample[name].count() and not texts.str.match(_MEASURE).any()


def _check_numeric(table: Table, name: str) -> None:
    column = table.sample[name]
    texts = table.parsed(column)[1]
    if 2 * len(texts) > column.count() and not texts.str.match(_MEASURE).all():
        number = table.names.index(name) + 1
        raise InputError(
            f"column {name!r} of {table.path} holds text, such as {texts.iloc[0][:60]!r} in "
            f"{table.unit} {texts.index[0]}, and features must be numbers. Name it with --label "
            f"{number} or --group {number} if it is that, or drop it with --ignore {number}"
        )


def assign_roles(table: Table, options: ColumnOptions) -> Roles:
    ignored = {find_column(table, name, "--ignore") for name in options.ignore}
    forced = {find_column(table, name, "--feature") for name in options.feature}
    label = options.label and find_column(table, options.label, "--label")
    group = options.group and find_column(table, options.group, "--group")
    taken = [*ignored, *forced, *filter(None, (label, group))]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise InputError(f"column {twice[0]!r} is given two roles")

    free = [name for name in table.names if name not in taken and not _is_margin(table, name)]
    if table.sparse and label not in (None, "class"):
        raise InputError(f"{table.path} is a LIBSVM file, so each line starts with its label")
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
    notes, sure_of_label = [], options.label or label.lower() in LABEL_NAMES
    for name in free:
        if table.named and GROUP_NAME.fullmatch(name):
            if group:
                notes.append(f"Column {name!r} looks like a group: left out (--feature keeps it).")
            group = group or name
        elif _counts_rows(table, name):
            notes.append(
                f"Column {name!r} looks like an id or a clock: left out (--feature keeps it)."
            )
        elif sure_of_label and _is_words(table, name):
            notes.append(
                f"Column {name!r} holds text: left out. If it names a subject or the like, give "
                "it as --group."
            )
        else:
            forced.add(name)
    features = [name for name in table.names if name in forced]
    for name in features:
        _check_numeric(table, name)
    if not features:
        raise InputError(f"{table.path} has no feature columns beside the label {label!r}")
    return Roles(label, group or None, features, notes)
