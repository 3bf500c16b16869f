"""Whether a first row that is mostly numbers names the columns, by wavelength or by count."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from slimsvm.data.read.dialect import Dialect, TextRecord
from slimsvm.data.read.table import LABEL_NAMES, MISSING

_SHORTEST_SCALE = 3
_LONG_SCALE = 6
"""Readings seldom come in order over so many columns."""
_FEWEST_TO_COMPARE = 10
"""Rows, before the first can be called unlike them."""


class HeaderInDoubtError(ValueError):
    """A row may be the header, and may be data."""

    def __init__(self, row: TextRecord) -> None:
        super().__init__(
            f"line {row.line} may number the columns, or may be data. Give the columns names "
            "in words, in its place or above it"
        )


def _value(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _values(cells: Sequence[str], dialect: Dialect) -> list[float]:
    return [_value(cell) for cell in cells if dialect.is_number(cell) and cell[-1] not in "eE"]


def _is_scale(values: Sequence[float]) -> bool:
    steps = [after - before for before, after in pairwise(values)]
    return len(values) >= _SHORTEST_SCALE and (min(steps) > 0 or max(steps) < 0)


def _counts_columns(first: TextRecord, below: Sequence[TextRecord], dialect: Dialect) -> bool:
    """Whether 0, 1, 2, ... is the header that pandas writes for columns without names."""
    if first.filled >= _LONG_SCALE:
        return True
    columns = [{row.cells[at] for row in below} - {*MISSING} for at in range(first.filled)]
    if any(column and not _values([*column], dialect) for column in columns):
        return True  # a number stands over words
    enough = len(below) >= _FEWEST_TO_COMPARE
    whole = [any(cell.lstrip("+-").isdecimal() for cell in column) for column in columns]
    if not all(has_whole or not column for has_whole, column in zip(whole, columns, strict=True)):
        if enough:
            return True  # a whole number stands over fractions
        raise HeaderInDoubtError(first)
    if not enough:
        return False
    labels = columns[-1]
    if first.cells[first.filled - 1] not in labels and 0 < 4 * len(labels) <= len(below):
        return True  # it would be alone in its class
    for cell, column in zip(first.cells, columns, strict=False):
        values = _values([*column], dialect)
        if values and not min(values) <= _value(cell) <= max(values):
            raise HeaderInDoubtError(first)
    return False


def is_header_of_numbers(first: TextRecord, below: Sequence[TextRecord], dialect: Dialect) -> bool:
    """`below` are rows of data with as many cells as `first`."""
    if not below:
        return False
    cells = first.cells[: first.filled]
    words = [cell for cell in cells if not dialect.is_number(cell) and cell not in MISSING]
    if not {cell for row in below for cell in row.cells}.isdisjoint(words):
        return False  # it has a label that other rows have
    if any(word.lower() in LABEL_NAMES for word in words):
        return True

    values = _values(cells, dialect)
    if not _is_scale(values):
        return False
    start = int(values[0]) if values[0] in (0, 1) else 0
    counting = [str(number) for number in range(start, start + len(values))]
    if [cell for cell in cells if dialect.is_number(cell)] == counting:
        return len(values) < len(cells) or _counts_columns(first, below, dialect)
    if not words or any(_is_scale(_values(row.cells, dialect)) for row in below):
        return False
    last_names_numbers = cells[-1] in words and dialect.is_number(below[0].cells[len(cells) - 1])
    return len(values) >= _LONG_SCALE or last_names_numbers
