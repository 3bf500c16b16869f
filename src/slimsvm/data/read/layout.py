"""Where the table lies in a text file: its header, its width and its first row.

The rows that hold the most numbers give the table's shape. Above the first of them may stand
titles, the header and a row of units, in that order.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from slimsvm.data.read.dialect import SPACES, Dialect, TextRecord
from slimsvm.data.read.numeric_header import is_header_of_numbers
from slimsvm.data.read.table import LABEL_NAMES, MISSING


class _Kind(Enum):
    NUMBER = auto()
    TEXT = auto()
    MISSING = auto()
    """A word such as NaN."""
    EMPTY = auto()


@dataclass(frozen=True)
class TextLayout:
    """What stands above the data, and how wide the rows are."""

    header: TextRecord | None
    names: list[str]
    """One for each column. It is empty where the file gives none."""
    usual_cells: int
    """In a row, with the empty ones that a final separator makes."""
    first_line: int
    """Where the data start."""
    others: list[TextRecord]
    """The titles and units."""

    @property
    def width(self) -> int:
        """How many columns the table has."""
        return len(self.names)


class _Rows:
    """A file's first rows that are not blank, and the shape of the table among them."""

    def __init__(self, records: Sequence[TextRecord], dialect: Dialect) -> None:
        self.dialect = dialect
        self.all = [record for record in records if record.filled]
        kind = cache(self._kind)
        self._kinds = {row.line: list(map(kind, row.cells)) for row in self.all}
        self.body = self._body()
        """Rows that are surely of the table's shape."""
        self.usual_cells = len(self.body[0].cells) if self.body else 0
        self.filled = max((row.filled for row in self.body), default=0)
        columns = zip(*map(self.kinds, self.body), strict=True)
        self.numeric = [
            at
            for at, kinds in enumerate(columns)
            if kinds.count(_Kind.NUMBER) >= max(kinds.count(_Kind.TEXT), 1)
        ]
        """The columns of numbers."""

    def _kind(self, cell: str) -> _Kind:
        if self.dialect.is_number(cell):
            return _Kind.NUMBER
        if cell in MISSING:
            return _Kind.MISSING if cell else _Kind.EMPTY
        return _Kind.TEXT

    def _body(self) -> list[TextRecord]:
        numbers = {row.line: self.kinds(row).count(_Kind.NUMBER) for row in self.all}
        lengths = {len(row.cells) for row in self.all if numbers[row.line]}
        weights: Counter[int] = Counter()
        for row in self.all:  # a header speaks for its length too
            weights[len(row.cells)] += numbers[row.line] or row.filled
        usual = max(lengths, key=lambda length: (weights[length], length), default=0)
        alike = [row for row in self.all if len(row.cells) == usual]
        most = max((numbers[row.line] for row in alike), default=0)
        return [row for row in alike if 2 * numbers[row.line] > most]

    def kinds(self, row: TextRecord) -> list[_Kind]:
        return self._kinds[row.line]

    def readings(self, row: TextRecord) -> list[_Kind]:
        """What a row has in the columns of numbers."""
        kinds = self.kinds(row)
        return [kinds[at] for at in self.numeric if at < len(kinds)]

    def names(self, row: TextRecord) -> list[str]:
        """A row's cells as names. NumPy puts `# ` before them, and aligned ones may hold spaces."""
        text = re.sub(r"^[#%] ", "", row.text)
        names = self.dialect.cells(text)
        if self.dialect.separator == SPACES and len(names) > self.filled:
            aligned = re.split(r"\s{2,}|\t", text.strip())
            names = aligned if len(aligned) >= self.filled - 1 else names
        return names


def _could_be_header(rows: _Rows, row: TextRecord) -> bool:
    """It has text over most columns of numbers. Only the name over an index may be lacking."""
    count = len(rows.names(row))
    if count < rows.filled - 1 or (rows.dialect.separator == SPACES and count > rows.filled + 1):
        return False
    return 2 * rows.readings(row).count(_Kind.TEXT) > len(rows.numeric)


def _find_header(rows: _Rows, known: Collection[str]) -> TextRecord | None:
    if not rows.body:
        return next((row for row in rows.all[:1] if _Kind.TEXT in rows.kinds(row)), None)
    first, *below = rows.body
    above = [row for row in rows.all if row.line < first.line]
    if known:
        for row in (*above, first):
            if set(known) <= set(rows.names(row)):
                return row

    def merit(row: TextRecord) -> tuple[int, bool, int]:
        """A name for each column, then one for the label, then few repeats, which units have."""
        names = [name.lower() for name in rows.names(row) if name]
        has_label = any(name in LABEL_NAMES for name in names)
        return -abs(len(names) - rows.filled), has_label, len(set(names))

    worded = max((row for row in above if _could_be_header(rows, row)), key=merit, default=None)
    if worded is not None and len(set(rows.names(worded)) - {""}) >= rows.filled - 1:
        return worded
    return first if is_header_of_numbers(first, below, rows.dialect) else worded


def _is_data(rows: _Rows, row: TextRecord, header: TextRecord | None) -> bool:
    """Whether a row above the body is meant as data. If it is damaged, it is a bad line."""
    readings = rows.readings(row)
    if header is None and rows.kinds(row)[0] is _Kind.TEXT:
        has_reading = _Kind.NUMBER in readings or _Kind.MISSING in readings
        if len(row.cells) < rows.filled or not has_reading:
            return False
    return _Kind.NUMBER in readings or _Kind.TEXT not in readings


def _column_names(rows: _Rows, header: TextRecord | None) -> list[str]:
    names = rows.names(header) if header else []
    while len(names) > rows.filled and not names[-1]:
        names.pop()
    if names and len(names) == rows.filled - 1:
        # R writes no name over its row names, which are distinct, and are words or whole numbers.
        firsts = {row.cells[0] for row in rows.body}
        measured = any(rows.dialect.is_number(cell) and not cell.isdecimal() for cell in firsts)
        if len(firsts) == len(rows.body) and not measured:
            names = ["", *names]
    return names + [""] * (max(rows.filled, 1) - len(names))


def find_layout(
    records: Sequence[TextRecord], dialect: Dialect, known: Collection[str] = ()
) -> TextLayout:
    """From a file's first rows. One that holds all the `known` names is the header."""
    rows = _Rows(records, dialect)
    header = _find_header(rows, known)
    after_header = header.next_line if header else 1
    data = (
        row
        for row in rows.all
        if row.line >= after_header and (row in rows.body[:2] or _is_data(rows, row, header))
    )
    first_line = next((row.line for row in data), records[-1].next_line)
    others = [row for row in rows.all if row.line < first_line and row is not header]
    if not others:  # empty rows may be data too
        first_line = after_header
    names = _column_names(rows, header)
    return TextLayout(header, names, max(rows.usual_cells, len(names)), first_line, others)
