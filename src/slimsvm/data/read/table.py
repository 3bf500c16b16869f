"""A data file as batches of cells, before any column has a role."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.errors import InputError
from slimsvm.limits import MOST_FEATURES
from slimsvm.runtime.arrays import Floats

MISSING = ("", "?", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None")
LABEL_NAMES = ("class", "label", "target")
BATCH_VALUES = 2**20
SAMPLE_ROWS = 5000

Reader = Callable[[Collection[str], int], Iterator[pd.DataFrame]]
"""From the columns that must stay text, and the rows in a batch. The index numbers the lines."""


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def check_width(path: Path, columns: int) -> None:
    if columns > MOST_FEATURES + 100:  # a label, groups and ids come on top
        raise InputError(f"{path} has over {MOST_FEATURES:,} features, which is the limit")


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    named: bool
    """Whether the file has a header."""
    read: Reader
    expected_rows: int
    """An estimate, known before any batch is read."""
    sparse: bool = False
    """A LIBSVM file: a feature that it does not mention is zero."""
    decimal: str = "."
    unit: str = "line"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_width(self.path, len(self.names))
        if (twice := pd.Index(self.names).duplicated()).any():
            raise InputError(f"{self.path} has two columns named {self.names[twice.argmax()]!r}")

    def batches(self, texts: Collection[str] = (), rows: int = 0) -> Iterator[pd.DataFrame]:
        empty = True
        with closing(self.read(texts, rows or max(200, BATCH_VALUES // len(self.names)))) as read:  # type: ignore[type-var]
            for batch in read:
                if len(batch):
                    empty = False
                    yield batch
        if empty:
            raise InputError(f"{self.path} has no rows of data")

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The first rows."""
        return next(self.batches(rows=min(SAMPLE_ROWS, max(200, BATCH_VALUES // len(self.names)))))

    def place(self, line: object) -> str:
        return f"{self.path}, {self.unit} {line}"

    def parsed(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The numbers in a column of cells, and the text of the cells that are neither that nor
        missing."""
        if column.dtype.kind in "iufb":
            return column, column.iloc[:0]
        text = column.dropna().astype(str).str.strip()
        text = text[~text.isin(MISSING)]
        plain = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-").str.lower()
        plain = plain.replace({"true": "1", "false": "0"})
        if self.decimal == ",":  # a point may then be a mark for thousands, so it must not parse
            plain = plain.str.translate(str.maketrans(",.", ".,"))
        numbers = pd.to_numeric(plain, errors="coerce").astype(float)
        return numbers.reindex(column.index), text[numbers.isna()]

    def numbers(self, batch: pd.DataFrame, names: list[str]) -> Floats:
        cells = batch.reindex(columns=names, fill_value=0.0)
        for name in [name for name, dtype in cells.dtypes.items() if dtype.kind not in "iufb"]:
            cells[name], wrong = self.parsed(cells[name])
            if len(wrong):
                raise InputError(
                    f"{self.place(wrong.index[0])}: {wrong.iloc[0][:60]!r} in column {name!r} is "
                    "not a number. Correct it, or drop the column with --ignore"
                )
        return cells.to_numpy(np.float64, na_value=np.nan)
