"""Columns that repeat the label."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from slimsvm.data.read.column import FEWEST_TO_JUDGE, Column
from slimsvm.runtime.arrays import Floats, Ints

CHANCE = 1e-5
"""How often a column may follow the classes by accident."""


def is_fixed_by_class(column: Column, y: Ints) -> bool:
    """Whether each class has one value, and more than chance would explain.

    Empty cells prove nothing, unless a whole class has them, as healthy rows have no fault code.
    """
    if not 1 <= len(column.counts) <= y.max() + 1 or len(y) < FEWEST_TO_JUDGE:
        return False
    known = np.isfinite(column.values)
    expected = _values_by_class(column, y)[y]
    if np.any(expected[known] != column.values[known]):
        return False
    counts = [*column.counts, np.isinf(expected).sum()]
    log_orderings = math.lgamma(sum(counts) + 1) - sum(math.lgamma(n + 1) for n in counts)
    return log_orderings > -math.log(CHANCE)


def _values_by_class(column: Column, y: Ints) -> Floats:
    """[class] one of its values, or infinity if all its cells are empty."""
    known = np.isfinite(column.values)
    of_class = np.full(y.max() + 1, np.inf)
    of_class[y[known]] = column.values[known]
    return of_class


def tell_the_label(columns: Sequence[Column], y: Ints) -> bool:
    """Whether columns that are fixed by the class differ between every two classes."""
    of_class = np.column_stack([_values_by_class(column, y) for column in columns])
    return len(np.unique(of_class, axis=0)) == len(of_class)
