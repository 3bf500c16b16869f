"""How a line of delimited text is cut into cells.

Tables here are mostly numbers, so the right dialect is the one that finds the most of them.
General sniffers go by the regularity of the rows, and cut `1,5 2,5` at its decimal commas.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from slimsvm.data.read.source import LONGEST_LINE

SPACES = " "
"""Any run of spaces and tabs."""
LONGEST_CELL_LINES = 100
_MARKED_SEPARATORS = "\t;|,"
"""A tie goes to the earlier, since the later is likelier to be part of a cell."""
_SAMPLE_LINES = 30
_NUMBER = r"[-+\N{MINUS SIGN}]?((\d+([.]\d*)?|[.]\d+)(e[-+]?\d+)?|inf)|true|false"
_NUMBERS = {mark: re.compile(_NUMBER.replace(".", mark), re.I) for mark in ".,"}
_RUN_TOGETHER = re.compile(r"[-+\d.,eE]*\d\s+[-+.]?\d[-+\d.,eE]*(\s.*)?")
_TIME_PREFIX = re.compile(r"^(\[[-\d/ T]*:[\d:.]+\] (?![,;|])|\d+:[\d:.]+ -?> ?)", re.M)
"""What a serial monitor puts before each line: `10:15:00.007 -> ` or `[10:15:00.007] `."""
_FINAL_SEMICOLON = re.compile(r";[ \t]*$", re.M)

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True)
class TextRecord:
    """A row as it is written: one line, or several if a quoted cell spans them."""

    line: int
    """The number of its first line."""
    text: str
    cells: list[str]

    @property
    def next_line(self) -> int:
        """The number of the line after it."""
        return self.line + self.text.count("\n") + 1

    @property
    def filled(self) -> int:
        """How many cells there are without the empty ones at the end."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)


@dataclass(frozen=True)
class Dialect:
    """A separator, a decimal mark, and what surrounds each line."""

    separator: str
    decimal: str = "."
    time_prefix: bool = False
    final_semicolon: bool = False

    def is_number(self, cell: str) -> bool:
        """Whether the cell is one, with this decimal mark."""
        return _NUMBERS[self.decimal].fullmatch(cell) is not None

    def bare(self, text: str) -> str:
        """Lines without what surrounds their cells."""
        if self.time_prefix:
            text = _TIME_PREFIX.sub("", text)
        return _FINAL_SEMICOLON.sub("", text) if self.final_semicolon else text

    def cells(self, text: str) -> list[str]:
        """The cells of one row, without quotes and padding."""
        if '"' not in text:
            cells = text.split(None if self.separator == SPACES else self.separator)
        else:
            text = text.strip().replace("\t", " ") if self.separator == SPACES else text
            lines = text.split("\n")
            cells = next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def ends_in_quotes(self, text: str) -> bool:
        """Whether a quoted cell is still open, so that it would swallow the next line."""
        if '"' not in text:
            return False
        text = text.replace("\t", " ") if self.separator == SPACES else text
        rows = csv.reader([text, "next"], delimiter=self.separator, skipinitialspace=True)
        return len(list(rows)) == 1

    def records(self, lines: Sequence[str], first_line: int = 1) -> Iterator[TextRecord]:
        """The rows of some lines. A quote that is not soon closed spoils only its own line."""
        start = 0
        while start < len(lines):
            text = lines[start]
            if self.ends_in_quotes(text):
                text = self._closed(lines[start : start + LONGEST_CELL_LINES])
            yield TextRecord(first_line + start, text, self.cells(text))
            start += text.count("\n") + 1

    def _closed(self, lines: Sequence[str]) -> str:
        """The first line, joined to those that its open cell spans if a proper quote ends that."""
        closing = re.compile(rf'([^"]|"")*"\s*($|{re.escape(self.separator)})')
        for end, line in enumerate(lines[1:], 2):
            if '"' in line.replace('""', ""):
                if not closing.match(line):
                    break
                if not self.ends_in_quotes(text := "\n".join(lines[:end])):
                    return text
        return lines[0]


def _most(lines: Sequence[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(pattern.search(line) is not None for line in lines) > len(lines)


def _cells(dialect: Dialect, lines: Sequence[str]) -> list[str]:
    return [cell for line in lines for cell in dialect.cells(line)]


def _numbers(dialect: Dialect, lines: Sequence[str]) -> int:
    return sum(map(dialect.is_number, _cells(dialect, lines)))


def _best(separators: str, lines: Sequence[str]) -> Dialect:
    """The dialect that finds the most numbers. A decimal comma needs one within some cell."""
    text = "".join(lines)
    dialects = []
    for separator in separators:
        dialects.append(Dialect(separator))
        if "," in text and (separator != "," or '"' in text):
            dialects.append(Dialect(separator, ","))
    if len(dialects) == 1:
        return dialects[0]
    return max(dialects, key=lambda dialect: _numbers(dialect, lines))


def _separator(lines: Sequence[str]) -> str:
    present = "".join(mark for mark in _MARKED_SEPARATORS if _most(lines, re.compile(f"[{mark}]")))
    spaced = _best(SPACES, lines)
    if not present:
        return SPACES if any(len(spaced.cells(line)) > 1 for line in lines) else ","
    marked = _best(present, lines)
    # Spaces also stand within labels, as in `gear 2`, so finding more numbers is not enough.
    found = _numbers(marked, lines)
    uncut = not found or any(map(_RUN_TOGETHER.fullmatch, _cells(marked, lines)))
    return SPACES if uncut and _numbers(spaced, lines) > found else marked.separator


def find_dialect(lines: Sequence[str]) -> Dialect:
    """From a file's first lines. The last of them count, since titles come first."""
    filled = [line for line in lines if line.strip()]
    rows = [line for line in filled if re.search(r"\d", line)] or filled
    # A title has digits too, and may be one of two lines. Rows of data have more of them.
    digits = [len(re.findall(r"\d+", row)) for row in rows[-_SAMPLE_LINES:]]
    usual = sorted(digits)[len(digits) // 2]
    last = [
        row for row, count in zip(rows[-_SAMPLE_LINES:], digits, strict=True) if 2 * count >= usual
    ]
    frame = Dialect(SPACES, ".", _most(last, _TIME_PREFIX), _most(last, _FINAL_SEMICOLON))
    separator = _separator([frame.bare(line) for line in last])
    return replace(
        frame,
        separator=separator,
        decimal=_best(separator, [frame.bare(row) for row in rows]).decimal,
        final_semicolon=frame.final_semicolon and separator != ";",
    )
