"""All rows of the chosen columns of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slimsvm.data.read.column import Column
from slimsvm.data.read.table import Table
from slimsvm.errors import InputError
from slimsvm.limits import LARGEST_READING
from slimsvm.runtime.arrays import Floats, Ints

_BATCH_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Contents:
    """A table, read to its end."""

    table: Table
    columns: dict[str, Column]
    lines: Ints
    """[row] where it stands in the file."""

    @classmethod
    def of(cls, table: Table, numbers: list[str], texts: Sequence[str]) -> Contents:
        """Read some columns as numbers, and some as text."""
        table.check_size(len(numbers))
        number_parts, text_parts, line_parts = [], [], []
        rows = 0
        for batch in table.batches(texts, readings=numbers):
            rows += len(batch)
            table.check_size(len(numbers), rows)
            number_parts.append(table.numbers(batch, numbers).T)
            text_parts.append(batch[list(texts)])
            line_parts.append(batch.index.to_numpy())
        by_column = np.concatenate(number_parts, axis=1, out=np.empty((len(numbers), rows)))
        columns = {
            name: Column(name, values, named=table.named)
            for name, values in zip(numbers, by_column, strict=True)
        }
        cells = pd.concat(text_parts, ignore_index=True)
        columns |= {name: Column.of_texts(name, cells[name], table.named) for name in texts}
        return cls(table, columns, np.concatenate(line_parts))

    def place(self, row: int | np.integer) -> str:
        """The file and line of a row, for a message."""
        return self.table.place(self.lines[row])

    def readings(self, features: Sequence[str]) -> Floats:
        """[row, feature]"""
        X = np.empty((len(self.lines), len(features)))
        for start in range(0, len(X), _BATCH_ROWS):  # which keeps the transposition in the cache
            rows = slice(start, start + _BATCH_ROWS)
            X[rows] = np.array([self.columns[name].values[rows] for name in features]).T
        return X

    def check_trainable(self, features: Sequence[str]) -> None:
        """Refuse a reading that is too large to train on."""
        for name in features:
            values = self.columns[name].values
            if (huge := np.abs(values) > LARGEST_READING).any():
                raise InputError(
                    f"{self.place(huge.argmax())}: {values[huge.argmax()]:g} in column {name!r} is "
                    f"too large to train on; the limit is {LARGEST_READING:g}"
                )

    def categories(self, name: str) -> tuple[Ints, tuple[str, ...]]:
        """Each row's index into a column's distinct values, and those. None may be missing."""
        column = self.columns[name]
        if (blank := ~np.isfinite(column.values)).any():
            raise InputError(f"{self.place(blank.argmax())}: column {name!r} has no value")
        codes = column.codes if column.texts is None else column.values.astype(np.intp)
        return codes, column.value_names()
