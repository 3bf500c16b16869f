"""Opening a data file of any format as a `Table`. The contents decide the format, not the name."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.arff import arff_table
from slimsvm.data.read.delimited import delimited_table
from slimsvm.data.read.libsvm import LIBSVM_LINE, libsvm_table
from slimsvm.data.read.parquet import parquet_table
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import Table
from slimsvm.data.read.workbook import workbook_table
from slimsvm.errors import InputError

EXAMPLES = Path(__file__).parents[1] / "examples"
_TELLING_LINES = 20
_UNREAD_BINARY = {
    "a NumPy array": rb"\x93NUMPY",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a sound file": rb"RIFF[\s\S]{4}WAVE|fLaC|OggS",
    "an Arrow file": rb"ARROW1",
    "an SQLite database": rb"SQLite format 3",
    "a pickle": rb"\x80[\x02-\x05]",
}
_UNREAD_TEXT = {
    "XML or HTML": r"<[?!]\w|<\w[^,;\t|>]*>($|<\w+[^,;\t|]*$)",
    "JSON": r'\{\s*("|$)|\[\s*([\[{]|$)',
}


def example_file(path: Path) -> Path:
    """The file of `example:NAME`, which ships with the package. Any other path is itself."""
    kind, _, name = str(path).partition(":")
    if kind != "example" or path.exists():
        return path
    known = {file.name.partition(".")[0]: file for file in sorted(EXAMPLES.glob("*.csv.*"))}
    if name not in known:
        raise InputError(f"there is no example {name!r}; there are {', '.join(known)}")
    return known[name]


def _not_read(path: Path, kind: str) -> InputError:
    return InputError(f"{path} is {kind}, which is not read as data: save the rows as CSV")


def _text_table(source: Source, options: ColumnOptions, known: Collection[str]) -> Table:
    lines = [line.strip() for line in source.first_lines if line.strip()]
    if not lines:
        raise InputError(f"{source.path} is empty")
    telling = list(islice((line for line in lines if line[0] not in "%#"), _TELLING_LINES))
    first = telling[0] if telling else ""
    for kind, start in _UNREAD_TEXT.items():
        if re.match(start, first):
            raise _not_read(source.path, kind)
    if first.startswith("svm_type "):
        raise InputError(f"{source.path} is a LIBSVM model, and not data")
    if first.lower().startswith("@relation"):
        return arff_table(source, options)
    if any(map(LIBSVM_LINE.fullmatch, telling)):
        return libsvm_table(source, options)
    return delimited_table(source, options, known)


def open_table(path: Path, options: ColumnOptions, known: Collection[str] = ()) -> Table:
    """Find a file's format and columns.

    `known` are the names of a model's features. They mark the header even if they are numbers.
    """
    with reading(path):
        return table_of(Source(example_file(path), options.encoding), options, known)


def table_of(source: Source, options: ColumnOptions, known: Collection[str] = ()) -> Table:
    """As `open_table`, for a file that may be a member of an archive."""
    with reading(source.path):
        if source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return workbook_table(source, options, known)
        if source.head.startswith(b"PAR1"):
            return parquet_table(source, options)
        for kind, start in _UNREAD_BINARY.items():
            if re.match(start, source.head):
                raise _not_read(source.path, kind)
        return _text_table(source, options, known)
