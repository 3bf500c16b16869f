"""The classes of a training file, and the checks that its label column is one."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.column import FEWEST_TO_JUDGE
from slimsvm.data.read.columns import (
    Declared,
    label_hint,
    looks_like_a_reading,
    names_a_source_or_clock,
    option_for,
)
from slimsvm.data.read.contents import Contents
from slimsvm.data.read.table import Table, is_number
from slimsvm.data.schema import ONE_CLASS_LABELS
from slimsvm.data.spelling import meaning
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_CLASSES
from slimsvm.runtime.arrays import Ints

NO_LABEL = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL")
"""What programs write for a missing value. "None" is as often a class."""
_FEWEST_LEVELS = 5
"""Of a reading, for its shape to show."""
_FEW_CLASSES, _MANY_CLASSES = 7, 20
_SLIP_ROWS, _SLIP_SHARE, _SLIP_LIKENESS = 2, 0.1, 0.75
"""A label with so few rows, and so small a share of one that is spelled so alike, is a slip."""
_SLIP_RATE = 0.02
"""Of a common label's rows: so many may be slips too, since a long file has more of them."""


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's class."""

    y: Ints
    names: tuple[str, ...]
    spent: tuple[str, ...] = ()
    """Further columns that belong to the label, and so are not features."""
    notes: tuple[str, ...] = ()
    all_normal: bool = False
    """As in `Recordings`."""


def training_labels(contents: Contents, declared: Declared, options: ColumnOptions) -> Labels:
    """The classes in the label column, or in the one-hot columns of which it is one."""
    table, column = contents.table, declared.label
    if not column:
        return _all_normal(contents)
    y, names = contents.categories(column)
    one_hot = one_hot_columns(contents, column, declared.numbers)
    others = tuple(name for name in one_hot if name != column and name not in declared.forced)
    if one_hot and declared.label_is_guessed and len(others) == len(one_hot) - 1:
        note = f"Columns {one_hot[0]!r} to {one_hot[-1]!r} are one label, with a 1 for the class."
        return Labels(*one_hot_classes(contents, one_hot), spent=others, notes=(note,))

    if len(names) > 1 or not options.anomaly:
        _check_count(table, column, y, names)
    if declared.label_is_guessed:
        _check_guess(table, column, y, names)
    if not options.exact_labels:
        _check_spelling(contents, column, y, names)
    notes = [f"Column {name!r} gives away the label: left out." for name in others]
    return Labels(y, names, spent=others, notes=tuple(notes))


def own_labels(contents: Contents, declared: Declared) -> Labels:
    """The classes of a one-class model's test rows, which the training rows need not have."""
    column = declared.label
    if not column:
        return _all_normal(contents)
    y, names = contents.categories(column)
    if len(names) > MOST_CLASSES:
        _check_count(contents.table, column, y, names)
    if not contents.table.options.exact_labels:
        _check_spelling(contents, column, y, names)
    return Labels(y, names)


def _all_normal(contents: Contents) -> Labels:
    """For a table without a label column."""
    note = (
        "No column is named as the label, so all rows count as normal. If one holds labels, name "
        f"it with {option('label')}."
    )
    return Labels(np.zeros(len(contents.lines), np.intp), ONE_CLASS_LABELS[:1], notes=(note,))


def one_hot_columns(
    contents: Contents, label: str, numbers: list[str], fewest_rows: int = FEWEST_TO_JUDGE
) -> list[str]:
    """The label and its adjacent `numbers`, if they hold exactly one 1 in each row; else none."""
    column = contents.columns[label]
    bits = [meaning(text) for text in column.texts or ()]
    if not {*bits} <= {0, 1} or len(column.values) < fewest_rows:
        return []
    names, usable = contents.table.names, set(numbers)
    first = last = names.index(label)
    total = np.array(bits, float)[contents.categories(label)[0]]

    def joins(at: int) -> bool:
        if not 0 <= at < len(names) or names[at] not in usable or total.min() == 1:
            return False
        values = contents.columns[names[at]].values
        return bool(np.all((values == 0) | ((values == 1) & (total == 0))))

    while joins(first - 1):
        first -= 1
        total += contents.columns[names[first]].values
    while joins(last + 1):
        last += 1
        total += contents.columns[names[last]].values
    return names[first : last + 1] if total.min() == 1 and first < last else []


def one_hot_classes(contents: Contents, columns: list[str]) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class, and the classes: the columns' names less a shared prefix, or 0, 1, ..."""
    names = [str(number) for number in range(len(columns))]
    if contents.table.named:
        prefixes = (columns[0][: mark.end()] for mark in re.finditer("[ _.=-]", columns[0]))
        shared = [each for each in prefixes if all(name.startswith(each) for name in columns)]
        names = [name.removeprefix(max(shared, default="")) or name for name in columns]
    # The label column was read as text, so it is the one that is hot where no other is.
    numbers = [at for at, name in enumerate(columns) if contents.columns[name].texts is None]
    hot = np.full(len(contents.lines), ({*range(len(columns))} - {*numbers}).pop())
    for at in numbers:
        hot[contents.columns[columns[at]].values == 1] = at
    present, y = np.unique(hot, return_inverse=True)
    return y, tuple(names[at] for at in present)


def _check_guess(table: Table, column: str, y: Ints, names: tuple[str, ...]) -> None:
    """The last column is the label only if nothing says that it is something else."""
    if names_a_source_or_clock(table, column):
        doubt = "is named like a source or a clock"
    elif looks_like_a_reading(table, column):
        doubt = "holds values like those of the other columns"
    elif _are_no_class_numbers(y, names):
        doubt = f"holds {len(names):,} different numbers from {names[0]} up"
    else:
        return
    raise InputError(
        f"{table.path} may have no label: its last column, {column!r}, {doubt}. If that is the "
        f"label, say so with {option_for(table, 'label', column)}. Else name another column"
        f"{label_hint(table, column)}, or add one for the label"
    )


def _are_no_class_numbers(y: Ints, names: tuple[str, ...]) -> bool:
    """Many numbers that are not counted from 0 or 1, or that thin out as readings do."""
    if not all(map(is_number, names)):
        return False
    if _peak_away_from_zero(y, names):
        return True
    if len(names) <= _FEW_CLASSES:
        return False
    return _many_are_rare(y) or (len(names) > _MANY_CLASSES and float(names[0]) not in (0, 1))


def _peak_away_from_zero(y: Ints, names: tuple[str, ...]) -> bool:
    """Near numbers that are rare at both ends. So are grades, but those start near 0."""
    low, high = float(names[0]), float(names[-1])
    if len(names) < _FEWEST_LEVELS or 0 <= low <= len(names) or high - low > 2 * len(names):
        return False
    counts = np.bincount(y)
    return bool(2 * max(counts[0], counts[-1]) <= counts.max())


def _many_are_rare(y: Ints) -> bool:
    return bool(np.mean(np.bincount(y) < 3) > 1 / 4)


def _check_count(table: Table, column: str, y: Ints, names: tuple[str, ...]) -> None:
    if len(names) == 1:
        raise InputError(
            f"every row of {table.path} has the label {names[0]!r} in column {column!r}: "
            f"a classifier needs two classes, or another column as {option('label')}"
        )
    values = [name.replace(",", ".") for name in names]
    numeric = all(map(is_number, values))
    fractional = numeric and any(float(value) % 1 for value in values)
    rare = _many_are_rare(y)
    many = len(names) > _MANY_CLASSES
    measured = (fractional or (numeric and rare)) if many else (fractional and rare)
    if len(names) > min(MOST_CLASSES, len(y) / 2) or measured:
        raise InputError(
            f"column {column!r} of {table.path} has {len(names):,} values in {len(y):,} rows, too "
            f"many for classes (at most {MOST_CLASSES}, with several rows each). If it is not the "
            f"label, name that column with {option('label')}{label_hint(table, column)}"
        )


def _check_spelling(contents: Contents, column: str, y: Ints, names: tuple[str, ...]) -> None:
    """A missing label, or a slip of the pen, must not become a class."""
    for number, doubt in doubtful_labels(y, names):
        rows = np.flatnonzero(y == number)
        raise InputError(
            f"{contents.place(rows[0])}: the label {names[number]!r} in column {column!r} "
            f"{doubt}. Correct or remove the rows that have it ({len(rows):,}), or give "
            f"{option('exact_labels', True)} if it is a class"
        )


def doubtful_labels(y: Ints, names: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """The index of each label that may be missing or misspelled, and the doubt in words."""
    counts = dict(zip(names, np.bincount(y).tolist(), strict=True))
    for number, name in enumerate(names):
        if name in NO_LABEL or _is_placeholder(name, counts):
            yield number, "may stand for a missing one"
        elif meant := next((other for other in names if _is_slip(name, other, counts)), None):
            yield number, f"may be a slip for {meant!r}"


def _is_placeholder(name: str, counts: dict[str, int]) -> bool:
    """A rare mark such as "-", where every other label has letters or digits."""
    marks = [label for label in counts if not any(map(str.isalnum, label))]
    return marks == [name] and counts[name] <= _SLIP_SHARE * max(counts.values())


def _is_slip(name: str, meant: str, counts: dict[str, int]) -> bool:
    if name == meant or counts[name] > counts[meant] or len(meant) == 1:
        return False
    if _plain(name) == _plain(meant):
        return True
    most_rows = max(min(_SLIP_ROWS, _SLIP_SHARE * counts[meant]), _SLIP_RATE * counts[meant])
    if counts[name] > most_rows or re.search(r"\d", name):
        return False
    return difflib.SequenceMatcher(None, name, meant).ratio() >= _SLIP_LIKENESS


def _plain(label: str) -> str:
    """Without a terminal's colours, letter case and width, quotes, and the marks between words."""
    label = unicodedata.normalize("NFKC", re.sub(r"\x1b\[[\d;]*m", "", label))
    return re.sub(r"(?<=[^\W\d])[\s_-]+|[\"']", "", label).casefold()
