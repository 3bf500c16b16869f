"""A data file as columns of cells, before any column has a role."""

from __future__ import annotations

import gzip
import io
import re
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.arrays import Floats
from slimsvm.errors import InputError

MOST_FEATURES = 20_000
MOST_VALUES = 400_000_000
MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")
_LIBSVM_LINE = re.compile(rb"^[ \t]*[-+.\deE]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\deE]+(\s|$)", re.M)


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """A column is numbers or text. The index is the line's number in the file."""
    named: bool
    """Whether the file has a header."""
    sparse: bool = False
    """A LIBSVM file: a feature that it does not mention is zero."""
    source: bytes = b""

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def is_numeric(self, name: str) -> bool:
        return self.cells[name].dtype.kind in "iuf"

    def text(self, name: str) -> pd.Series[str]:
        """The column as it is spelled in the file."""
        column = self.cells[name]
        if not self.sparse:
            position = self.names.index(name)
            raw = _parse(self.source, usecols=[position], dtype=str, na_filter=False)
            column = raw[position].set_axis(raw.index + 1)[self.cells.index]
        return column.str.strip()

    def numbers(self, names: list[str]) -> Floats:
        X = np.empty((len(self.cells), len(names)))
        for at, name in enumerate(names):
            column = self.cells[name]
            if not self.is_numeric(name):
                text = column.astype(str).str.strip()
                numbers = pd.to_numeric(text, errors="coerce")
                wrong = numbers.isna() & column.notna() & ~text.isin(MISSING)
                if wrong.any():
                    raise InputError(
                        f"{self.path}, line {wrong.idxmax()}: {text[wrong].iloc[0]!r} in column "
                        f"{name!r} is not a number. Correct it, or drop the column with --ignore"
                    )
                column = numbers
            X[:, at] = column
        return X


def _parse(source: bytes, **options: object) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame: pd.DataFrame = pd.read_csv(  # type: ignore[call-overload]
            io.BytesIO(source),
            header=None,
            encoding="utf-8-sig",
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            **options,
        )
    return frame


def read_table(path: Path) -> Table:
    try:
        source = path.read_bytes()
        if path.suffix.lower() == ".gz":
            source = gzip.decompress(source)
        if not source.strip():
            raise InputError(f"{path} is empty")
        if _LIBSVM_LINE.search(source[:65536]):
            return _read_libsvm(path, source)
        return _read_csv(path, source)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, OverflowError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {str(error).strip()}") from error


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _has_header(top: pd.DataFrame) -> bool:
    """A header has text above numbers, or merely counts the columns."""
    first = [cell.strip() for cell in top.iloc[0]]
    counted = [cell for cell in first if is_number(cell)]
    if len(counted) > 2 and len(top) > 1 and counted[0] in ("0", "1"):
        counts = counted == [str(int(counted[0]) + step) for step in range(len(counted))]
        label_is_new = len(counted) == len(first) or first[-1] not in set(top.iloc[1:, -1])
        if counts and label_is_new and not top.iloc[1:, 0].str.fullmatch(r"\d").all():
            return True
    for cell, (_, column) in zip(first, top.iloc[1:].items(), strict=True):
        below = [is_number(value) for value in column if value.strip() not in MISSING]
        if cell not in MISSING and not is_number(cell) and below and all(below):
            return True
    return not counted


def _read_csv(path: Path, source: bytes) -> Table:
    source = source.lstrip(b"\r\n")
    first_line = source.partition(b"\n")[0].decode("utf-8-sig")
    if first_line.count(",") > MOST_FEATURES:
        raise InputError(f"{path} has more than {MOST_FEATURES:,} columns")
    line = re.sub(r'"[^"]*"', "", first_line)
    if "," not in line or re.search(r"\d[;\t]-?\d", line):
        raise InputError(
            f"the first line of {path} is not separated by commas: "
            "save the table as comma-separated CSV, with no title above it"
        )
    top = _parse(source, nrows=200, dtype=str, na_filter=False)
    named = _has_header(top)
    names = [
        (named and cell.strip()) or f"column {number}" for number, cell in enumerate(top.iloc[0], 1)
    ]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{path} has two columns named {twice!r}")
    cells = _parse(source, names=names, skiprows=int(named), na_values=MISSING)
    cells = cells.set_axis(np.arange(len(cells)) + 1 + named).dropna(how="all")
    if names[-1] == f"column {len(names)}" and cells[names[-1]].isna().all():
        cells = cells.iloc[:, :-1]  # every line ends with a comma
    if cells.empty:
        raise InputError(f"{path} has no rows of data")
    return Table(path, cells, named, source=source)


def _read_libsvm(path: Path, source: bytes) -> Table:
    from sklearn.datasets import load_svmlight_file  # slow to import, and seldom needed

    sparse, values = load_svmlight_file(io.BytesIO(source), zero_based=True)
    rows, width = sparse.shape
    if width > MOST_FEATURES or rows * width > MOST_VALUES:
        raise InputError(
            f"{path} has {rows:,} rows of {width - 1:,} features; the limits are "
            f"{MOST_FEATURES:,} features and {MOST_VALUES:,} values"
        )
    first = 0 if 0 in sparse.indices else 1
    lines = {
        number: words[0].decode()
        for number, line in enumerate(source.split(b"\n"), 1)
        if (words := line.partition(b"#")[0].split(maxsplit=1))
    }
    cells = pd.DataFrame(
        sparse[:, first:].toarray(), list(lines), [f"f{index}" for index in range(first, width)]
    )
    # Labels are numbers here, so "+1" and "1" are one class, spelled as it first appears.
    cells["class"] = pd.Series(lines).groupby(values).transform("first")
    return Table(path, cells, named=False, sparse=True)
