"""Opening a data file of any format as a `Table`. Each format's library is imported when needed."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path

import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.delimited import delimited_table
from slimsvm.data.read.source import Source, reading
from slimsvm.data.read.table import Table, check_width
from slimsvm.errors import InputError
from slimsvm.limits import MOST_FEATURES, MOST_SHEET_CELLS

EXAMPLES = Path(__file__).parents[1] / "examples"
_LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+\s+(qid:\d+\s+)?(\d+:[-+.\w]+(\s+|$))+(#.*\s*)?")


def _example(path: Path) -> Path:
    """`example:NAME` is a data set that ships with the package."""
    kind, _, name = str(path).partition(":")
    if kind != "example" or path.exists():
        return path
    known = {file.name.removesuffix(".csv.gz"): file for file in sorted(EXAMPLES.glob("*.csv.gz"))}
    if name not in known:
        raise InputError(f"there is no example {name!r}; there are {', '.join(known)}")
    return known[name]


def open_table(path: Path, options: ColumnOptions) -> Table:
    """The contents decide the format, not the name."""
    with reading(path):
        source = Source(_example(path))
        if source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _workbook(source)
        if source.head.startswith(b"PAR1"):
            return _parquet(source)
        if not source.head or not any(line.strip() for line in source.first_lines):
            raise InputError(f"{path} is empty")
        telling = (
            line for line in source.first_lines if line.strip() and line.lstrip()[0] not in "%#"
        )
        first = list(islice(telling, 20))
        if first and first[0].startswith("svm_type "):
            raise InputError(f"{path} is a LIBSVM model, and not data")
        if first and first[0].lstrip().lower().startswith("@relation"):
            return _arff(source)
        return (
            _libsvm(source) if any(map(_LIBSVM_LINE.fullmatch, first)) else delimited_table(source)
        )


def _check_sheets(path: Path, book: zipfile.ZipFile) -> None:
    """A sheet is held as its whole rectangle, which one stray cell can make vast."""
    for name in book.namelist():
        with book.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
        if (
            corner
            and reduce(lambda n, c: 26 * n + c - 64, corner[1], 0) * int(corner[2])
            > MOST_SHEET_CELLS
        ):
            raise InputError(
                f"a sheet of {path} reaches cell {(corner[1] + corner[2]).decode()}, past the "
                f"limit of {MOST_SHEET_CELLS:,} cells: clear stray cells, or save it as CSV"
            )


def _workbook(source: Source) -> Table:
    """The largest sheet, read as the CSV that it would be saved as."""
    from python_calamine import CalamineError

    with reading(source.path, CalamineError, zipfile.BadZipFile), source.binary() as file:
        if source.head.startswith(b"PK"):
            _check_sheets(source.path, zipfile.ZipFile(file))
            file.seek(0)
        sheets = pd.read_excel(
            file, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    name = max(sheets, key=lambda name: sheets[name].size)
    if sheets[name].empty:
        raise InputError(f"{source.path} is empty")
    text = sheets[name].to_csv(header=False, index=False, sep=";")
    table = delimited_table(Source(source.path, text.encode("utf-8-sig")))
    others = sum(not sheet.empty for sheet in sheets.values()) > 1
    return replace(
        table, unit="row", notes=table.notes + (f"Read the largest sheet, {name!r}.",) * others
    )


def _numbered(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    start = 1
    for frame in frames:
        yield frame.set_axis(pd.RangeIndex(start, start + len(frame)))
        start += len(frame)


def _parquet(source: Source) -> Table:
    from pyarrow import ArrowException, parquet

    with reading(source.path, ArrowException), source.binary() as file:
        opened = parquet.ParquetFile(file)
        names = [
            name for name in opened.schema_arrow.names if not name.startswith("__index_level_")
        ]

    def read(texts: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        with reading(source.path, ArrowException), source.binary() as file:
            batches = parquet.ParquetFile(file).iter_batches(rows, columns=names)
            yield from _numbered(batch.to_pandas(ignore_metadata=True) for batch in batches)

    return Table(source.path, names, True, read, opened.metadata.num_rows, unit="row")


def _arff(source: Source) -> Table:
    import arff

    def lines() -> Iterator[str]:
        attributes = 0
        with source.text() as file:
            for line in file:
                if line.lstrip()[:10].lower() == "@attribute":
                    check_width(source.path, attributes := attributes + 1)
                    # The library knows no dates, and wants spaces after a keyword.
                    line = re.sub(
                        r"\sdate(\s+['\"].*|\s+\S*-\S*)?\s*$", " string", line, flags=re.I
                    )
                yield line.replace("\t", " ") if line.lstrip().startswith("@") else line

    def load() -> tuple[list[str], Iterator[list[object]]]:
        contents = arff.load(lines(), return_type=arff.DENSE_GEN)
        return [name for name, _ in contents["attributes"]], contents["data"]

    def read(texts: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        with reading(source.path, arff.ArffException):
            names, data = load()
            batches = iter(lambda: list(islice(data, rows)), [])
            yield from _numbered(pd.DataFrame(batch, columns=names) for batch in batches)

    with reading(source.path, arff.ArffException):
        return Table(source.path, load()[0], True, read, source.expected_lines, unit="data row")


def _libsvm(source: Source) -> Table:
    def lines() -> Iterator[tuple[int, str]]:
        with source.text() as file:
            for number, line in enumerate(file, 1):
                if content := line.partition("#")[0].strip():
                    yield number, content

    # Indices rise along a line, so its ends give the width before anything is allocated.
    first, last, count = 1, 1, 0
    for number, line in lines():
        index = line.rsplit(maxsplit=1)[-1].partition(":")[0] if ":" in line else ""
        if index.isdecimal() and (last := max(last, int(index[:12]))) > MOST_FEATURES:
            raise InputError(
                f"{source.path}, line {number}: index {index[:20]} is past the "
                f"limit of {MOST_FEATURES:,} features"
            )
        first, count = min(first, " 0:" not in line and "\t0:" not in line), count + 1
    features = [f"f{index}" for index in range(first, last + 1)]

    def read(texts: Collection[str], rows: int) -> Iterator[pd.DataFrame]:
        from sklearn.datasets import load_svmlight_file

        remaining = lines()
        while batch := dict(islice(remaining, rows)):
            with reading(source.path):
                text = io.BytesIO("\n".join(batch.values()).encode())
                sparse, _ = load_svmlight_file(text, n_features=last + 1, zero_based=True)
            cells = pd.DataFrame(sparse[:, int(first) :].toarray(), list(batch), features)
            yield cells.assign(**{"class": [line.split(maxsplit=1)[0] for line in batch.values()]})

    return Table(source.path, [*features, "class"], False, read, count, sparse=True)
