"""Accuracy on held-out rows, and how far to trust it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import independent_units
from slimsvm.runtime.arrays import Floats, Ints

FEW_GROUPS = 5


def standard_error(values: Floats, weights: Floats, units: Ints) -> float:
    """Of the weighted mean, when whole units are drawn anew: the bootstrap's, in closed form."""
    count = len(np.unique(units))
    sums = np.bincount(units, weights * (values - np.average(values, weights=weights)))
    return float(np.sqrt(np.sum(sums**2) * count / max(count - 1, 1)) / weights.sum())


@dataclass(frozen=True, eq=False)
class Accuracy:
    confusion: Ints
    """[true class, predicted class]"""
    interval: tuple[float, float]
    """95%."""
    units: int
    """How many independent rows, groups or blocks the interval rests on."""

    @property
    def value(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def recall(self) -> list[float | None]:
        """None for a class without test rows."""
        return [
            float(row[c] / row.sum()) if row.any() else None for c, row in enumerate(self.confusion)
        ]

    @property
    def balanced(self) -> float:
        return float(np.mean([recall for recall in self.recall if recall is not None]))


def assess(predicted: Ints, data: Dataset) -> Accuracy:
    """Wilson's interval. For groups, on the number of rows that their spread is worth, with
    Student's t (Korn and Graubard, 1998)."""
    confusion = np.zeros((data.classes, data.classes), np.intp)
    np.add.at(confusion, (data.y, predicted), 1)
    right, units = (predicted == data.y).astype(float), independent_units(data)
    p, count = float(right.mean()), int(units.max()) + 1
    if count == 1:
        return Accuracy(confusion, (0.0, 1.0), count)
    error = standard_error(right, np.ones(len(data)), units)
    n = count if p in (0, 1) else min(len(data), p * (1 - p) / max(error**2, 1e-300))
    z = special.ndtri(0.975) if data.groups is None else special.stdtrit(count - 1, 0.975)
    middle, half = p + z * z / (2 * n), z * np.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    low, high = np.clip(np.array([middle - half, middle + half]) / (1 + z * z / n), 0, 1)
    return Accuracy(confusion, (min(float(low), p), max(float(high), p)), count)
