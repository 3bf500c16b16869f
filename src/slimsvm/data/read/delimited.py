"""Delimited text as a `Table`. Blocks of whole lines are parsed side by side.

pandas parses a block at once, but pads a short row without a word. So the rows that end in a
missing value are looked at again, as is every row of a block that pandas cannot take line by line.
"""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.damage import BadLine
from slimsvm.data.read.dialect import LONGEST_CELL_LINES, SPACES, Dialect, TextRecord, find_dialect
from slimsvm.data.read.layout import TextLayout, find_layout
from slimsvm.data.read.source import (
    FEWEST_FIRST_LINES,
    UNREADABLE,
    Source,
    reading,
    split_lines,
    unreadable_cause,
)
from slimsvm.data.read.table import MISSING, Batch, BatchRequest, Table, check_width, distinct_names
from slimsvm.errors import InputError
from slimsvm.runtime.parallel import ahead

LAYOUT_LINES = 300
LAYOUT_CHARACTERS = 100_000
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def _open_quote_line(text: str) -> int:
    """Where the row starts that the text ends within, or the text's length if it ends none."""
    start = len(text)
    if '"' in text and text.count('"') % 2:
        for _ in range(LONGEST_CELL_LINES):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            if text.count('"', start) % 2:
                return start
    return len(text)


@dataclass(frozen=True)
class _Parser:
    """Turns blocks of a file's lines into batches."""

    source: Source
    dialect: Dialect
    layout: TextLayout
    names: list[str]

    def read(self, request: BatchRequest) -> Iterator[Batch]:
        blocks = self._blocks(int(request.rows * self.source.line_length))
        with reading(self.source.path):
            if request.read_ahead:
                yield from ahead(lambda block: self._parse(request, *block), blocks)
            else:
                yield from (self._parse(request, *block) for block in blocks)

    def _texts(self, size: int) -> Iterator[str]:
        """The file from its first row of data, without the headers of files joined to it."""
        to_skip = self.layout.first_line - 1
        header = self.layout.header
        for block in self.source.blocks(size):
            *skipped, text = self.dialect.bare(block).split("\n", to_skip)
            to_skip -= len(skipped)
            if header and f"{header.text}\n" in text:
                above = "|".join(re.escape(row.text) for row in (header, *self.layout.others))
                text = re.sub(f"^({above})$", lambda at: "\n" * at[0].count("\n"), text, flags=re.M)
            yield text

    def _blocks(self, size: int) -> Iterator[tuple[int, str]]:
        """Each with the number of its first line. Empty rows at the file's end are left out."""
        line = self.layout.first_line
        held = ""
        for more in self._texts(size):
            text = held + more
            end = min(_open_quote_line(text), self._end_of_data(text))
            held = text[end:]
            if end:
                yield line, text[:end]
                line += text.count("\n", 0, end)
        if end := self._end_of_data(held):
            yield line, held[:end]

    def _end_of_data(self, text: str) -> int:
        last = len(text.rstrip(" \t\n" + self.dialect.separator))
        return text.index("\n", last) + 1 if last else 0

    def _frame(self, text: str, texts: Collection[str], cells: int) -> pd.DataFrame:
        places = {self.names.index(name) for name in texts}
        separator = self.dialect.separator
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if separator == SPACES else separator,
            decimal=self.dialect.decimal,
            names=range(cells),
            dtype=dict.fromkeys(places, str),
            na_values={at: ("",) if at in places else MISSING for at in range(cells)},  # type: ignore[misc]
            keep_default_na=False,
            skipinitialspace=" " in text,  # it takes a quarter of the parser's time
            skip_blank_lines=False,
            low_memory=False,
        )
        return frame

    def _line_by_line(self, text: str, texts: Collection[str]) -> pd.DataFrame | None:
        """A row for each line, or None if some line is no row of its own, or is too long."""
        first = text[: text.index("\n")]
        # pandas would cut a cell at a zero byte, and make an index of a first row's excess.
        if "\0" in text or len(self.dialect.cells(first)) > self.layout.usual_cells + 1:
            return None
        try:
            frame = self._frame(text, texts, self.layout.usual_cells + 1)
        except (pd.errors.ParserError, UnicodeError):
            return None
        return frame if len(frame) == text.count("\n") else None

    def _suspects(self, frame: pd.DataFrame, text: str, first_line: int) -> Iterator[TextRecord]:
        """The rows of a frame that may be short, long or empty."""
        width = self.layout.width
        is_long = frame.iloc[:, width:].notna().any(axis=1).to_numpy()
        suspects = np.flatnonzero(is_long | frame[width - 1].isna().to_numpy()).tolist()
        lines = split_lines(text) if suspects else []
        separator = self.dialect.separator
        for at in suspects:
            line = lines[at]
            # Most of them merely lack their last reading, which is quickly seen.
            plain = separator != SPACES and '"' not in line and line[:1] not in separator + " \t"
            if is_long[at] or not plain or line.count(separator) + 1 != self.layout.usual_cells:
                yield TextRecord(first_line + at, line, self.dialect.cells(line))

    def _fault(self, record: TextRecord) -> str | None:
        width = self.layout.width
        if UNREADABLE.search(record.text):
            return unreadable_cause()
        if self.dialect.ends_in_quotes(record.text):
            return "a quote is not closed"
        # Where every row ends in a separator, a short row has as many cells as there are columns.
        short = len(record.cells) < self.layout.usual_cells and 0 < record.filled < width
        if short or record.filled > width:
            found = f"{record.filled} cell{'s' if record.filled > 1 else ''}"
            return f"{record.text[:60]!r} has {found}, but the table has {width}"
        return None

    def _sorted(
        self, records: Iterator[TextRecord], request: BatchRequest
    ) -> tuple[list[TextRecord], list[int], list[BadLine]]:
        """The rows of data, the lines of the other rows, and the bad lines among those."""
        kept, dropped, bad = [], [], []
        for record in records:
            fault = self._fault(record)
            if fault:
                bad.append(BadLine(record.line, fault))
            is_row = record.text.strip(" ") and len(record.cells) >= self.layout.width
            if not fault and (record.filled or (request.keep_empty and is_row)):
                kept.append(record)
            else:
                dropped.append(record.line)
        return kept, dropped, bad

    def _parse(self, request: BatchRequest, first_line: int, text: str) -> Batch:
        frame = self._line_by_line(text, request.texts)
        if frame is not None:
            _, dropped, bad = self._sorted(self._suspects(frame, text, first_line), request)
            frame.index = pd.RangeIndex(first_line, first_line + len(frame))
            frame = frame.drop(index=dropped) if dropped else frame
        else:
            records = self.dialect.records(split_lines(text), first_line)
            kept, _, bad = self._sorted(records, request)
            if not kept:
                return Batch(pd.DataFrame(columns=self.names), bad)
            cells = 1 + max(len(record.cells) for record in kept)
            frame = self._frame("".join(f"{row.text}\n" for row in kept), request.texts, cells)
            frame.index = pd.Index([record.line for record in kept])
        return Batch(frame.iloc[:, : self.layout.width].set_axis(self.names, axis=1), bad)


def _check_commas(source: Source, dialect: Dialect, rows: Sequence[TextRecord]) -> None:
    commas = [cell for row in rows for cell in row.cells if "," in cell and dialect.is_number(cell)]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"in {source.path}, the comma of {commas[0]!r} could be a decimal mark or one for "
            "thousands: save the numbers with a decimal point, and no other marks"
        )


def delimited_table(source: Source, options: ColumnOptions, known: Collection[str] = ()) -> Table:
    """A table of text. A row that holds all the `known` names is its header."""
    start = next(at for at, line in enumerate(source.first_lines) if line.strip())
    lines = source.first_lines[start : start + LAYOUT_LINES]
    within = int(np.searchsorted(np.cumsum([len(line) for line in lines]), LAYOUT_CHARACTERS))
    lines = lines[: max(FEWEST_FIRST_LINES, within)]
    dialect = find_dialect(lines)
    records = list(dialect.records([dialect.bare(line) for line in lines], start + 1))
    check_width(source.path, max(record.filled for record in records))
    layout = find_layout(records, dialect, known)
    _check_commas(source, dialect, [row for row in records if row.line >= layout.first_line])
    if layout.header and UNREADABLE.search(layout.header.text):
        raise InputError(f"{source.path}, line {layout.header.line}: {unreadable_cause()}")

    remarks = []
    if layout.others:
        numbers = ", ".join(str(row.line) for row in layout.others[:10])
        remarks.append(f"Left out, as neither names nor data: line {numbers}.")
    if layout.header and 2 * sum(map(dialect.is_number, layout.names)) > layout.width:
        remarks.append(f"The numbers in line {layout.header.line} are taken as the columns' names.")
    if dialect.time_prefix:
        remarks.append("The time before each line is left out.")
    names = distinct_names(layout.names)
    return Table(
        source,
        options,
        names,
        named=layout.header is not None,
        read=_Parser(source, dialect, layout, names).read,
        expected_rows=source.expected_lines,
        decimal=dialect.decimal,
        remarks=tuple(remarks),
        first_line=layout.first_line,
        separator=dialect.separator,
    )
