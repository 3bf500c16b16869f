"""One whole column of a table, before it has a role."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from slimsvm.data.read.table import is_number
from slimsvm.runtime.arrays import Floats, Ints

FEWEST_TO_JUDGE = 20
"""Rows, or distinct values, below which a pattern may well be chance."""
_WHOLE = r"^\+?(-?\d+)(?:[.,]0*)?$"
DATE_OR_TIME = re.compile(r"\[?(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d)")


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or texts by their rank."""

    name: str
    values: Floats
    """[row] NaN where a cell is empty."""
    texts: Sequence[str] | None = None
    """For a column of text, what each value stands for."""
    named: bool = True
    """Whether the name comes from a header."""

    @classmethod
    def of_texts(cls, name: str, cells: pd.Series, named: bool) -> Column:
        """A column of cells as written. "+1", "1" and "1.0" are one text, spelled as at first.

        Texts are ranked alphabetically, or by value if all are numbers.
        """
        first_codes, distinct = pd.factorize(cells)
        spelled = pd.Series([_spelled(cell) for cell in distinct.tolist()], dtype=object)
        keys = spelled.str.replace(_WHOLE, r"\1", regex=True).mask(spelled.isin(("", "?")))
        codes = pd.factorize(keys)[0]
        texts = spelled[keys.notna() & ~keys.duplicated()].tolist()
        ranked = sorted(texts)
        if all(map(is_number, ranked)):
            ranked.sort(key=float)
        ranks = np.r_[pd.Index(ranked).get_indexer(pd.Index(texts)), np.nan]
        return cls(name, ranks[np.r_[codes, -1][first_codes]], ranked, named)

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        """Whether the header's name for it matches."""
        return self.named and pattern.fullmatch(self.name.strip()) is not None

    @cached_property
    def known(self) -> Floats:
        """The values that are not missing, in the file's order."""
        finite = np.isfinite(self.values)
        return self.values if finite.all() else self.values[finite]

    @cached_property
    def ranked(self) -> Floats:
        """The known values in rising order."""
        return np.sort(self.known)

    @cached_property
    def counts(self) -> Ints:
        """How often each distinct value occurs, from the lowest."""
        is_edge = np.ones(len(self.ranked) + 1, bool)
        is_edge[1:-1] = self.ranked[1:] != self.ranked[:-1]
        return np.diff(np.flatnonzero(is_edge))

    @cached_property
    def distinct(self) -> Floats:
        """The known values without repeats, from the lowest."""
        return self.ranked[np.cumsum(self.counts) - 1]

    @cached_property
    def codes(self) -> Ints:
        """[row] the rank of its value among the distinct ones. Missing values come last."""
        return np.asarray(pd.factorize(self.values, sort=True, use_na_sentinel=False)[0])

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers or text, as names and counts do."""
        return bool(np.all(self.known == np.rint(self.known)))

    @cached_property
    def has_even_counts(self) -> bool:
        """Whether its values occur more evenly than draws of a reading could."""
        usual = np.median(self.counts)
        slack = np.floor(0.4 * np.sqrt(usual))  # two thirds of a Poisson count lie outside it
        return bool(np.mean(np.abs(self.counts - usual) <= slack) >= 0.8)

    @cached_property
    def holds_dates(self) -> bool:
        """Whether its texts are dates or times of day."""
        return self.texts is not None and all(map(DATE_OR_TIME.match, self.texts[:100]))

    def value_names(self) -> tuple[str, ...]:
        """The distinct values as text, from the lowest."""
        if self.texts is not None:
            return tuple(self.texts)
        return tuple(map(_spelled, self.distinct.tolist()))

    def parts_classes(self, y: Ints) -> bool:
        """Whether the labels come in long runs once the rows are sorted by this column."""
        ties = np.random.default_rng(0).random(len(y))
        changes = np.mean(np.diff(y[np.lexsort((ties, self.values))]) != 0)
        by_chance = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
        return bool(changes <= by_chance / 3)


def _spelled(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
