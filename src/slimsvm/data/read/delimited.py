"""Delimited text as a `Table`. Blocks of whole lines are parsed side by side."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from slimsvm.data.read.layout import SPACES, Layout, find_layout
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import MISSING, Table, check_width
from slimsvm.errors import InputError
from slimsvm.runtime.parallel import ahead

LAYOUT_CHARACTERS = 100_000
LONGEST_CELL_LINES = 100


def _blocks(source: Source, skipped: int, size: int) -> Iterator[tuple[int, bytes]]:
    """Each with the number of its first line. None ends inside quotes."""
    with source.text() as file:
        line = 1 + len([*islice(file, skipped)])
        while text := file.read(size) + file.readline():
            if '"' in text and text.count('"') % 2:
                for more in islice(file, LONGEST_CELL_LINES):
                    text += more
                    if more.count('"') % 2:
                        break
            yield line, (block := text.encode())
            line += block.count(b"\n")


def _parse(
    source: Source, layout: Layout, texts: Collection[int], line: int, block: bytes
) -> pd.DataFrame:
    """Cells past the last column must be empty."""
    room = range(layout.most_cells + 1)
    try:
        cells: pd.DataFrame = pd.read_csv(
            io.BytesIO(block),
            sep=r"\s+" if layout.separator == SPACES else layout.separator,
            decimal=layout.decimal,
            names=room,
            dtype=dict.fromkeys(texts, str),
            na_values={at: ("",) if at in texts else MISSING for at in room},  # type: ignore[misc]
            keep_default_na=False,
            skipinitialspace=b" " in block,  # it takes a quarter of the parser's time
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:  # which counts lines from the block's start
        cause = re.sub(r"(?<=line )\d+", lambda at: str(line + int(at[0]) - 1), str(error).strip())
        raise InputError(f"cannot read {source.path}: {cause}") from error
    # pandas makes an index of a first row's excess.
    shifted = not isinstance(cells.index, pd.RangeIndex)
    cells.index = pd.RangeIndex(line, line + len(cells))
    if shifted or (long := cells.iloc[:, layout.width :].notna().any(axis=1)).any():
        at = line if shifted else long.idxmax()
        raise InputError(f"{source.path}, line {at}: there are more than {layout.width} cells")
    cells = cells.iloc[:, : layout.width]
    return cells.dropna(how="all") if cells[0].hasnans else cells


def delimited_table(source: Source) -> Table:
    path, lines = source.path, source.first_lines[:300]
    check_width(path, max(lines[0].count(separator) for separator in ",;\t"))
    lengths = np.cumsum([len(line) for line in lines])
    layout = find_layout(lines[: max(8, int(np.searchsorted(lengths, LAYOUT_CHARACTERS)))])
    if layout.ambiguous:
        raise InputError(
            f"in {path}, the comma of {layout.ambiguous!r} could be a decimal mark or one for "
            "thousands: save the numbers with a decimal point, and no other marks"
        )
    given = [*(layout.header or ()), *[""] * layout.width][: layout.width]
    names = [name or f"column {number}" for number, name in enumerate(given, 1)]

    def read(texts: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        places = [names.index(name) for name in texts]
        blocks = _blocks(source, layout.skipped_lines, rows * int(lengths[-1]) // len(lines))
        with reading(path):
            for cells in ahead(lambda block: _parse(source, layout, places, *block), blocks):
                yield cells.set_axis(names, axis=1)

    skipped = ", ".join(map(str, layout.other_lines[:10]))
    notes = (f"Left out, as neither names nor data: line {skipped}.",) if skipped else ()
    named = layout.header is not None
    return Table(
        path, names, named, read, source.expected_lines, decimal=layout.decimal, notes=notes
    )
