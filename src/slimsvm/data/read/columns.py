"""What the options, the header and the first rows say of the columns, before all rows are read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.clocks import ID_NAME, TIME_NAME
from slimsvm.data.read.column import DATE_OR_TIME, FEWEST_TO_JUDGE, Column
from slimsvm.data.read.sources import GROUP_NAME, SOURCE_ID_NAME
from slimsvm.data.read.table import LABEL_NAMES, Table
from slimsvm.errors import InputError, option

_THIN = "\N{NARROW NO-BREAK SPACE}"
_MEASURE = rf"[(<>~$€£ -]*\d*[.,]\d+[^-/.:\d]*$|[-+]?[\d,.' \xa0{_THIN}]+[^\d\s]{{0,4}}$"
"""A number with a unit or an odd mark is a reading to correct, and must not pass for a name."""
_MOST_HINTED_CLASSES = 30


@dataclass(frozen=True)
class Declared:
    """The columns of a training file, by name."""

    label: str
    """Empty if no column holds the labels."""
    label_is_guessed: bool
    """It was taken for being the last, with neither an option nor its name to say so."""
    group: str | None
    forced: frozenset[str]
    """Features, whatever they look like."""
    numbers: list[str]
    """Columns of numbers that may be features, in the file's order."""
    texts: list[str]
    """Columns of text, which may be sources or clocks."""


def find_column(table: Table, given: str, keyword: str) -> str:
    """The column that the option `keyword` gives by name, in any letter case, or by position."""
    names = table.names
    if given in names:
        return given
    if len(alike := [name for name in names if name.casefold() == given.casefold()]) == 1:
        return alike[0]
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    shown = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
    raise InputError(f"{option(keyword, given)}: {table.path} has no such column. It has {shown}")


def option_for(table: Table, keyword: str, name: str) -> str:
    """The option as a user would give it for this column."""
    return option(keyword, table.names.index(name) + 1)


def label_hint(table: Table, unlike: str) -> str:
    """The end of a message, which points to the first column that could be the label instead."""
    for name in table.names:
        cells = table.sample[name].dropna()
        few = 1 < cells.nunique() <= min(_MOST_HINTED_CLASSES, len(cells) / 5)
        whole = cells.dtype.kind != "f" or np.all(cells % 1 == 0)
        if few and whole and name != unlike and not looks_like_a_reading(table, name):
            return f" (perhaps {option_for(table, 'label', name)})"
    return ""


def looks_like_a_reading(table: Table, name: str) -> bool:
    """Whether a column's numbers are distributed as those of several other columns are.

    The test is Kolmogorov and Smirnov's, at the level of 1%. Yes-or-no columns all look alike, so
    they are not judged. Nor is a column by which the rows are sorted.
    """
    numbers = table.sample.select_dtypes("number")
    if name not in numbers or len(numbers) < FEWEST_TO_JUDGE or numbers[name].nunique() < 3:
        return False
    if numbers[name].is_monotonic_increasing:
        return False
    own = numbers[name].to_numpy(float)
    others = numbers.drop(columns=name).iloc[:, -100:].to_numpy(float)
    marks = np.unique(np.nanquantile(own, np.linspace(0, 1, 21), method="nearest"))
    distance = np.zeros(others.shape[1])
    for mark in marks:
        for below in (np.less, np.less_equal):
            gap = np.abs(below(others, mark).mean(axis=0) - below(own, mark).mean())
            distance = np.maximum(distance, gap)
    alike = np.sum(distance < max(0.1, 1.63 * np.sqrt(2 / len(own))))
    return bool(alike >= max(2, others.shape[1] / 4))


def names_a_source_or_clock(table: Table, name: str) -> bool:
    """Whether the header calls the column something like "subject", "id" or "time"."""
    patterns = GROUP_NAME, SOURCE_ID_NAME, ID_NAME, TIME_NAME
    return table.named and any(pattern.fullmatch(name.strip()) for pattern in patterns)


def declare(table: Table, options: ColumnOptions, *, labelled: bool = True) -> Declared:
    """Apply the options, find the label, and tell columns of numbers from those of text."""
    ignored = {find_column(table, name, "ignore") for name in options.ignore}
    forced = {find_column(table, name, "feature") for name in options.feature}
    label = find_column(table, options.label, "label") if options.label else None
    group = find_column(table, options.group, "group") if options.group else None
    taken = [*ignored, *forced, *filter(None, (label, group))]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise InputError(f"column {twice[0]!r} is given two roles")
    if table.sparse and label not in (None, "class"):
        raise InputError(f"{table.path} is a LIBSVM file, so each line starts with its label")

    free = [name for name in table.names if name not in taken and not _is_margin(table, name)]
    guessed = False
    if options.anomaly:  # such data needs no label, so being last does not make a column one
        labelled = labelled and any(name.lower() in LABEL_NAMES for name in free)
    if label is None and labelled:
        label = _default_label(free, table.stored_index)
        guessed = label.lower() not in LABEL_NAMES
        free.remove(label)
    not_numeric = {name for name, kind in table.sample.dtypes.items() if kind.kind not in "iuf"}
    texts = [
        name
        for name in free
        if name in not_numeric
        and _holds_text(table, name, may_be_the_label=guessed and name not in table.stored_index)
    ]
    for name in forced:
        if _holds_text(table, name, may_be_the_label=False):
            raise _not_numbers(table, name)
    candidates = {*free, *forced} - {*texts}
    numbers = [name for name in table.names if name in candidates]
    return Declared(label or "", guessed, group, frozenset(forced), numbers, texts)


def ask_about(table: Table, column: Column, doubt: str, may_group: bool = False) -> InputError:
    """The question of what a column is, with the option for each answer."""
    choices = {"group": "names the rows' source"} if may_group else {}
    if column.texts is None:
        choices["feature"] = "is a reading that the chip will have"
    cases = [
        f"{option_for(table, keyword, column.name)} if it {case}, "
        for keyword, case in choices.items()
    ]
    return InputError(
        f"column {column.name!r} of {table.path} {doubt}. Give {''.join(cases)}"
        f"or {option_for(table, 'ignore', column.name)} to leave it out"
    )


def _default_label(free: list[str], index: tuple[str, ...]) -> str:
    likely = [name for name in free if name.lower() in LABEL_NAMES]
    if len(likely) > 1:
        raise InputError(
            f"both {likely[0]!r} and {likely[1]!r} could be the label: name one with "
            f"{option('label')}"
        )
    free = [name for name in free if name not in index]
    if not likely and not free:
        raise InputError(f"no column is left for the label: name it with {option('label')}")
    return (likely or free)[-1]


def _is_margin(table: Table, name: str) -> bool:
    """A spreadsheet's column with neither a name nor values."""
    return table.named and name.startswith("column ") and not table.sample[name].count()


def _holds_text(table: Table, name: str, may_be_the_label: bool) -> bool:
    """Names, dates or words. A column of words is asked about while the label is only a guess."""
    cells = table.sample[name]
    texts = table.parsed(cells)[1]
    if not len(texts):
        return False
    if table.named and (GROUP_NAME.fullmatch(name) or SOURCE_ID_NAME.fullmatch(name)):
        return True
    if 2 * len(texts) <= cells.count() or texts.str.match(_MEASURE).all():
        return False  # readings, of which the faulty ones are named when they are read
    all_text = len(texts) > 0.9 * cells.count()
    unique = texts.is_unique and len(texts) >= FEWEST_TO_JUDGE
    if all_text and (unique or texts.str.match(DATE_OR_TIME).all()):
        return True
    if names_a_source_or_clock(table, name):
        return True
    if may_be_the_label or not all_text or texts.str.match(_MEASURE).any():
        raise _not_numbers(table, name)
    return True


def _not_numbers(table: Table, name: str) -> InputError:
    texts = table.parsed(table.sample[name])[1]
    label, group, ignore = (option_for(table, o, name) for o in ("label", "group", "ignore"))
    return InputError(
        f"column {name!r} of {table.path} holds text, such as {texts.iloc[0][:60]!r} in "
        f"{table.unit} {texts.index[0]}, and features must be numbers. Name it with {label} or "
        f"{group} if it is that, or drop it with {ignore}"
    )
