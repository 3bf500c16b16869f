"""A data file as batches of cells, before any column has a role."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from slimsvm.data.options import ColumnOptions
from slimsvm.data.read.damage import BadLine, Damage
from slimsvm.data.read.source import Source
from slimsvm.errors import InputError, option
from slimsvm.limits import MOST_FEATURES, MOST_ROWS, MOST_VALUES
from slimsvm.runtime.arrays import Floats, Ints

MISSING = ("", "?", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None")
LABEL_NAMES = ("class", "label", "target")
BATCH_VALUES = 2**20
FEWEST_BATCH_ROWS = 200
SAMPLE_ROWS = 5000
SURE_SHARE = 0.9
"""Of a file's estimated rows, those that it is taken to have for certain."""
MOST_COLUMNS = MOST_FEATURES + 1000
"""A label, groups, ids and ignored columns come on top of the features."""


@dataclass(frozen=True)
class BatchRequest:
    """How a file is to be read."""

    rows: int
    """About how many in a batch."""
    texts: Collection[str] = ()
    """The columns that must stay as they are written."""
    keep_empty: bool = False
    """Whether a line of separators alone is a row of missing values, or is blank."""
    read_ahead: bool = True
    """False if the first batch may be the only one that is wanted."""


@dataclass(frozen=True)
class Batch:
    """Some rows, indexed by their lines, and the lines among them that are no rows."""

    cells: pd.DataFrame
    bad: Sequence[BadLine] = ()


def is_number(text: str) -> bool:
    """Whether Python reads the text as one."""
    try:
        float(text)
    except ValueError:
        return False
    return True


def check_width(path: Path, columns: int) -> None:
    """Refuse a file that is too wide, whatever the roles of its columns."""
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{path} has over {MOST_FEATURES:,} features, or over {MOST_COLUMNS:,} columns in "
            "all, which are the limits"
        )


def twin_name(name: str, count: int) -> str:
    """The name of the second or a later column that a file calls `name`."""
    return f"{name} ({count})"


def distinct_names(given: Sequence[str]) -> list[str]:
    """A name for each column, where the file's own may be empty or equal."""
    names: dict[str, None] = {}
    counts: dict[str, int] = {}
    taken = set(given)
    for number, written in enumerate(given, 1):
        name = base = written or f"column {number}"
        while name in names or (name != written and name in taken):
            counts[base] = counts.get(base, 1) + 1
            name = twin_name(base, counts[base])
        names[name] = None
    return list(names)


def _text_columns(cells: pd.DataFrame) -> list[str]:
    return [str(name) for name, dtype in cells.dtypes.items() if dtype.kind not in "iufb"]


def _not_a_number(text: str, column: str) -> str:
    return f"{text[:60]!r} in column {column!r} is not a number"


@dataclass
class Table:
    """A file's columns, and its rows on demand."""

    source: Source
    options: ColumnOptions
    names: list[str]
    named: bool
    """Whether the file has a header."""
    read: Callable[[BatchRequest], Iterator[Batch]]
    expected_rows: int
    """An estimate, known before any batch is read."""
    sparse: bool = False
    """A LIBSVM file: a feature that it does not mention is zero."""
    decimal: str = "."
    unit: str = "line"
    """What the index of a batch counts."""
    remarks: tuple[str, ...] = ()
    """Notes that are known when the file is opened."""
    stored_index: tuple[str, ...] = ()
    """Columns that were a data frame's index. They may label or group rows, but are no features."""
    first_line: int | None = None
    """Of delimited text: where its rows start."""
    separator: str | None = None
    """Of delimited text."""
    _damage: Damage = field(default_factory=Damage, init=False)

    def __post_init__(self) -> None:
        check_width(self.path, len(self.names))

    @property
    def path(self) -> Path:
        """The file's."""
        return self.source.path

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know. It is complete once all batches have been read."""
        return (*self.source.notes(), *self.remarks, *self._damage.notes(self.unit))

    @property
    def skipped_lines(self) -> Ints:
        """The bad lines that the last reading of all batches left out, in order."""
        return np.array(self._damage.lines, np.int64)

    def check_size(self, features: int, rows: float | None = None) -> None:
        """Refuse too many `rows` to hold. Before any are read, it goes by the estimate."""
        rows = SURE_SHARE * self.expected_rows if rows is None else rows
        if rows > MOST_ROWS or rows * features > MOST_VALUES:
            raise InputError(
                f"{self.path} has {rows:,.0f} rows or more, of {features:,} features. The limits "
                f"are {MOST_ROWS:,} rows and {MOST_VALUES:,} values: take a sample"
            )

    def place(self, line: object) -> str:
        """A row, as messages name it."""
        return f"{self.path}, {self.unit} {line}"

    def batches(
        self,
        texts: Collection[str] = (),
        *,
        readings: Collection[str] | None = None,
        keep_empty: bool = False,
    ) -> Iterator[pd.DataFrame]:
        """All rows but the bad lines, which are counted and then refused or noted.

        `texts` are columns that stay as they are written. Text in one of `readings` makes a bad
        line; by default those are the other columns of numbers that no option sets aside. With
        `keep_empty`, a line of separators alone is a row of missing values.
        """
        checked = set(self._numeric_columns if readings is None else readings) - set(texts)
        self._damage = damage = Damage()
        rows = 0
        with closing(self.read(BatchRequest(self._batch_rows, texts, keep_empty))) as batches:  # type: ignore[type-var]
            for batch in batches:
                cells, stray = self._without_stray_text(batch.cells, checked)
                damage.add([*batch.bad, *stray])
                rows += len(cells)
                if len(cells) and (self.options.skip_bad_lines or not damage.count):
                    yield cells
        if not rows or (damage.count and not self.options.skip_bad_lines):
            raise self._refusal(damage, offer_skipping=rows > 0)

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The first rows, without bad lines."""
        cells = self._without_stray_text(self._first_rows, self._numeric_columns)[0]
        return cells if len(cells) else self._first_rows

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
        """Some columns of a batch, as [row, column]. NaN is a missing value."""
        cells = batch.reindex(columns=names, fill_value=0.0)
        for name in _text_columns(cells):
            cells[name], wrong = self.parsed(cells[name])
            if len(wrong):
                raise InputError(
                    f"{self.place(wrong.index[0])}: {_not_a_number(wrong.iloc[0], name)}. "
                    f"Correct it, or drop the column with {option('ignore')}"
                )
        return cells.to_numpy(np.float64, na_value=np.nan)

    def holds_text(self, column: pd.Series) -> bool:
        """Whether most of a column's values are not numbers."""
        numbers, texts = self.parsed(column)
        return len(texts) > numbers.count()

    @property
    def _batch_rows(self) -> int:
        return max(FEWEST_BATCH_ROWS, BATCH_VALUES // len(self.names))

    @cached_property
    def _first_rows(self) -> pd.DataFrame:
        damage = Damage()
        request = BatchRequest(min(SAMPLE_ROWS, self._batch_rows), read_ahead=False)
        with closing(self.read(request)) as batches:  # type: ignore[type-var]
            for batch in batches:
                if len(batch.cells):
                    return batch.cells
                damage.add(batch.bad)
        raise self._refusal(damage, offer_skipping=False)

    @cached_property
    def _numeric_columns(self) -> set[str]:
        """Those that start mostly with numbers, and that no option gives another role."""
        given = (self.options.label, self.options.group, *self.options.ignore)
        aside = {name.casefold() for name in given if name}
        first = self._first_rows
        words = {name for name in _text_columns(first) if self.holds_text(first[name])}
        return {
            name
            for number, name in enumerate(self.names, 1)
            if name not in words and aside.isdisjoint((name.casefold(), str(number)))
        }

    def _without_stray_text(
        self, cells: pd.DataFrame, readings: Collection[str]
    ) -> tuple[pd.DataFrame, Iterable[BadLine]]:
        """The rows in which all readings are numbers or missing, and the others."""
        stray: dict[int, BadLine] = {}
        numbers = {}
        for name in _text_columns(cells):
            if name in readings:
                numbers[name], texts = self.parsed(cells[name])
                for line, text in zip(texts.index, texts, strict=True):
                    if line not in stray:
                        self._check_not_header(cells, line, text)
                        stray[line] = BadLine(line, _not_a_number(text, name), name)
        if not numbers:
            return cells, ()
        cells = cells.copy()
        for name, column in numbers.items():
            cells[name] = column
        return cells.drop(index=list(stray)), stray.values()

    def _check_not_header(self, cells: pd.DataFrame, line: int, text: str) -> None:
        """Skipping a header that changes the columns' order would misread all rows below it."""
        if self.named and text in self.names:
            row = [str(cell).strip() for cell in cells.loc[line]]
            if row != self.names and set(row) == set(self.names):
                raise InputError(
                    f"{self.place(line)} names the columns again, in another order: put all rows "
                    "in one order"
                )

    def _refusal(self, damage: Damage, offer_skipping: bool) -> InputError:
        if not damage.count:
            return InputError(f"{self.path} has no rows of data")
        return InputError(damage.message(self.place(damage.first[0].line), offer_skipping))
