"""A workbook's largest sheet as a `Table`, read as the CSV that it would be saved as."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.delimited import delimited_table
from slimsvm.data.read.encoding import UTF8
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import Table
from slimsvm.errors import InputError
from slimsvm.limits import MOST_SHEET_CELLS

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_archive(path: Path, book: zipfile.ZipFile) -> None:
    """A sheet is held as its whole rectangle, which one stray cell can make vast."""
    if WORKBOOK_PARTS.isdisjoint(book.namelist()):
        raise InputError(f"{path} is a zip archive, which is not read as data: give one CSV file")
    for name in book.namelist():
        with book.open(name) as part:
            corner = _LAST_CELL.search(part.read(4096))
        if corner and _column_number(corner[1]) * int(corner[2]) > MOST_SHEET_CELLS:
            raise InputError(
                f"a sheet of {path} reaches cell {(corner[1] + corner[2]).decode()}, past the "
                f"limit of {MOST_SHEET_CELLS:,} cells: clear stray cells, or save it as CSV"
            )


def workbook_table(source: Source, options: ColumnOptions, known: Collection[str]) -> Table:
    """A table from xlsx, xls or ods. A row that holds all the `known` names is its header."""
    from python_calamine import CalamineError

    with reading(source.path, CalamineError, zipfile.BadZipFile), source.binary() as file:
        if source.head.startswith(b"PK"):
            _check_archive(source.path, zipfile.ZipFile(file))
            file.seek(0)
        sheets = pd.read_excel(
            file, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    name = max(sheets, key=lambda name: sheets[name].size)
    text = sheets[name].to_csv(header=False, index=False, sep=";")
    if not text.strip():
        raise InputError(f"{source.path} is empty")
    table = delimited_table(Source(source.path, UTF8, text.encode()), options, known)
    remarks = table.remarks
    if sum(not sheet.empty for sheet in sheets.values()) > 1:
        remarks += (f"Read the largest sheet, {name!r}.",)
    return replace(table, unit="row", remarks=remarks)
