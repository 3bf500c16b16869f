"""Where the table lies in a text file: its separator, its decimal mark, its header, its first row.

Tables here are mostly numbers, which settles each of these.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from slimsvm.data.read.table import LABEL_NAMES, MISSING

SPACES = " "
_NUMBER = r"[-+\N{MINUS SIGN}]?((\d+([.]\d*)?|[.]\d+)(e[-+]?\d+)?|inf)|true|false"
_NUMBERS = {mark: re.compile(_NUMBER.replace(".", mark), re.I) for mark in ".,"}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
NUMBER, TEXT, BLANK = "nt-"


@dataclass(frozen=True)
class _Row:
    first_line: int
    """From 0."""
    cells: list[str]
    kinds: str

    def count(self, kind: str, columns: Sequence[int]) -> int:
        return sum(self.kinds[column : column + 1] == kind for column in columns)


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    header: list[str] | None
    width: int
    most_cells: int
    """In a row, with the empty ones at its end."""
    skipped_lines: int
    """All that come before the first row of data."""
    other_lines: list[int]
    """Those of them, from 1, that hold something else than the header."""
    ambiguous: str | None
    """A number whose comma could be a decimal mark or one for thousands, if all are like that."""


def _rows(lines: Sequence[str], separator: str, decimal: str) -> list[_Row]:
    if separator == SPACES:
        lines = [line.strip().replace("\t", " ") for line in lines]
    reader, rows, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), [], 0
    number = _NUMBERS[decimal].fullmatch
    for raw in reader:
        if any(cells := [cell.strip() for cell in raw]):
            kinds = (
                NUMBER if number(cell) else BLANK if cell in MISSING else TEXT for cell in cells
            )
            rows.append(_Row(start, cells, "".join(kinds)))
        start = reader.line_num
    return rows


def _dialect(lines: Sequence[str]) -> tuple[str, str]:
    """The one in which the most cells are numbers, and after that in which the most are cells."""
    last = [line for line in lines if re.search(r"\d", line)] or list(lines)
    last = last[-max(1, min(30, 30_000 * len(last) // sum(map(len, last)))) :]

    def merit(dialect: tuple[str, str]) -> tuple[int, int]:
        kinds = "".join(row.kinds for row in _rows(last, *dialect))
        return kinds.count(NUMBER), len(kinds) * (dialect[0] != SPACES)

    return max(((separator, mark) for mark in ".," for separator in ",;\t| "), key=merit)


def _values(row: _Row) -> list[float]:
    digits = (cell for cell, kind in zip(row.cells, row.kinds, strict=True) if kind == NUMBER)
    plain = (cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") for cell in digits)
    return [float(cell) for cell in plain if not cell.isalpha()]


def _is_scale(values: Sequence[float]) -> bool:
    return (
        len(values) > 2
        and len({(a < b) - (a > b) for a, b in pairwise(values)}) == 1
        and values[0] != values[1]
    )


def _is_header_of_numbers(first: _Row, below: Sequence[_Row], numeric: Sequence[int]) -> bool:
    """Columns may be named by wavelength, or merely counted."""
    if any(cell.lower() in LABEL_NAMES for cell in first.cells):
        return True
    values = _values(first)
    if not below or not _is_scale(values):
        return False
    seen = {cell for row in below for cell in row.cells}
    texts = [cell for cell, kind in zip(first.cells, first.kinds, strict=True) if kind == TEXT]
    if values[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(values)):
        digits = all(len(row.cells[0]) == 1 for row in below) and not texts
        return not digits and not seen.intersection(texts)
    new_text = texts and not seen.intersection(texts)
    usual = sum(_is_scale(_values(row)) for row in below[:20]) > 0
    return bool(new_text) and not usual and (len(values) > 5 or first.kinds[numeric[-1]] == TEXT)


def _names(row: _Row, line: str, separator: str, width: int) -> list[str]:
    """As NumPy's, R's and aligned files write them."""
    names = (
        [row.cells[0].lstrip("#% "), *row.cells[1:]] if line.startswith(("# ", "% ")) else row.cells
    )
    if separator == SPACES:
        names = names if names[0] else names[1:]
        spaced = re.split(r"\s{2,}|\t", line.lstrip("#%").strip())
        names = spaced if len(names) > width else names
    return names


def find_layout(lines: Sequence[str]) -> Layout:
    """From the file's first lines, of which one at least must hold something."""
    separator, decimal = _dialect(lines)
    rows = _rows(lines, separator, decimal)
    if not rows:
        return Layout(separator, decimal, None, 1, 1, len(lines), [], None)
    most = max(row.kinds.count(NUMBER) for row in rows)
    body = [row for row in rows if 2 * row.kinds.count(NUMBER) > most] or rows
    width = Counter(len(row.cells) for row in reversed(body)).most_common(1)[0][0]
    by_column = [
        "".join(kinds)
        for kinds in zip(*(row.kinds.ljust(width, BLANK) for row in body), strict=False)
    ]
    numeric = [
        at for at, kinds in enumerate(by_column) if kinds.count(NUMBER) >= max(kinds.count(TEXT), 1)
    ]
    filled = max(
        at + 1 for row in body for at, cell in enumerate(row.cells[:width]) if cell or not at
    )
    solid = rows.index(body[0]) if numeric else 1

    def merit(row: _Row) -> tuple[int, int, bool]:
        names = {cell.lower() for cell in row.cells if cell}
        return -abs(len(names) - filled), -abs(len(row.cells) - width), bool(names & {*LABEL_NAMES})

    def names_of(row: _Row) -> list[str]:
        return _names(row, lines[row.first_line], separator, width)

    headers = [
        row
        for row in rows[:solid]
        if filled - 1 <= len(names_of(row))
        and 2 * row.count(TEXT, numeric) + (not numeric) > len(numeric)
        and not any(names_of(row)[width + 1 :])
    ]
    header = max(headers, key=merit, default=None)
    if numeric and _is_header_of_numbers(rows[solid], rows[solid + 1 :], numeric):
        header, solid = rows[solid], solid + 1
    start = rows.index(header) + 1 if header else 0
    # Rows of units, or of anything else without numbers, lie between the header and the data.
    while start < solid and not (
        len(rows[start].cells) >= filled
        and (
            rows[start].count(NUMBER, numeric) or (header and not rows[start].count(TEXT, numeric))
        )
    ):
        start += 1
    names = names_of(header) if header else None
    if names and len(names) == filled - 1:  # over row names, there is nothing
        names = ["", *names] if len({row.cells[0] for row in body}) == len(body) else names
    while names and len(names) > filled and not names[-1]:
        names = names[:-1]
    commas = [
        cell for row in body for cell in row.cells if "," in cell and _NUMBERS[","].fullmatch(cell)
    ]
    doubtful = decimal == "," and commas and all(map(_THOUSANDS.fullmatch, commas))
    return Layout(
        separator,
        decimal,
        names,
        max(filled, len(names or ())),
        max(len(row.cells) for row in rows),
        rows[start].first_line if start < len(rows) else len(lines),
        [row.first_line + 1 for row in rows[:start] if row is not header],
        commas[0] if doubtful else None,
    )
