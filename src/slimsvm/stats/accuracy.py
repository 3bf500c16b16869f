"""Accuracy on held-out rows, and how far to trust it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from slimsvm.data.dataset import Dataset
from slimsvm.data.splits import independent_units
from slimsvm.runtime.arrays import Bools, Floats, Ints
from slimsvm.runtime.record import Record

FEW_GROUPS = 5
"""An interval that rests on fewer independent groups deserves a warning."""
_UPPER_QUANTILE = 0.975
"""Of a two-sided 95% interval."""


def standard_error(values: Floats, weights: Floats, units: Ints) -> float:
    """Of a weighted mean, when whole units are drawn anew: the bootstrap's, in closed form.

    Parameters
    ----------
    values, weights : [row]
    units : [row] each row's independent group, as a number from 0.
    """
    count = len(np.unique(units))
    residuals = values - np.average(values, weights=weights)
    by_unit = np.bincount(units, weights * residuals)
    return float(np.sqrt(np.sum(by_unit**2) * count / max(count - 1, 1)) / weights.sum())


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How a classifier did on test rows. All shares are fractions."""

    confusion: Ints
    """[true class, predicted class]"""
    unknown: Ints
    """[true class] the rows that got no class. They count as wrong."""
    interval: tuple[float, float]
    """95%, around `value`."""
    units: int
    """How many independent rows, groups or blocks the interval rests on."""

    @property
    def value(self) -> float:
        """The share of the rows that got their true class."""
        return float(np.trace(self.confusion) / (self.confusion.sum() + self.unknown.sum()))

    @property
    def recall(self) -> list[float | None]:
        """For each class, the share of its rows that got it. None for one without test rows."""
        return _recalls(np.diag(self.confusion), self.confusion.sum(axis=1) + self.unknown)

    def caveats(self, unit: str) -> list[str]:
        """The note on an interval that rests on too few of these `unit`s, such as "groups"."""
        if self.units >= FEW_GROUPS:
            return []
        return [f"Too few test {unit} ({self.units}) for a reliable interval."]

    @property
    def balanced(self) -> float:
        """The mean recall of the classes that have test rows."""
        return float(np.mean([recall for recall in self.recall if recall is not None]))


def _recalls(right: Ints, rows: Ints) -> list[float | None]:
    """Both are counts [class]."""
    return [float(own / every) if every else None for own, every in zip(right, rows, strict=True)]


def _wilson_interval(p: float, *, n: float, z: float) -> tuple[float, float]:
    """For a share p of n independent rows, at z standard errors. It always holds p."""
    middle = p + z * z / (2 * n)
    half_width = z * np.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    ends = np.array([middle - half_width, middle + half_width]) / (1 + z * z / n)
    low, high = np.clip(ends, 0, 1).tolist()
    return min(low, p), max(high, p)


@dataclass(frozen=True)
class Share:
    """Of some test rows, as a fraction, with its 95% interval."""

    value: float
    interval: tuple[float, float]
    rows: int
    units: int
    """How many independent rows, groups or blocks the interval rests on."""


def share_of(marked: Bools, data: Dataset) -> Share:
    """The share of these rows that are `marked` [row], with Wilson's interval.

    For groups or near copies, the interval is on the number of rows that their spread is worth,
    with Student's t (Korn and Graubard, 1998).
    """
    units = independent_units(data)
    unit_count = int(units.max()) + 1
    share = float(marked.mean())
    if unit_count == 1:
        return Share(share, (0.0, 1.0), len(data), unit_count)
    variance = standard_error(marked.astype(float), np.ones(len(data)), units) ** 2
    if share in (0, 1):
        effective_rows: float = unit_count
    elif variance == 0:
        effective_rows = len(data)
    else:
        effective_rows = min(len(data), share * (1 - share) / variance)
    if data.groups is None and data.copies is None:
        z = special.ndtri(_UPPER_QUANTILE)
    else:
        z = special.stdtrit(unit_count - 1, _UPPER_QUANTILE)
    return Share(share, _wilson_interval(share, n=effective_rows, z=z), len(data), unit_count)


def share_among(chosen: Bools, marked: Bools, data: Dataset) -> Share | None:
    """As `share_of`, for the `chosen` rows alone. None if there are none."""
    rows = np.flatnonzero(chosen)
    return share_of(marked[rows], data.take(rows)) if len(rows) else None


def assess(predicted: Ints, data: Dataset) -> Accuracy:
    """The accuracy of the classes `predicted` [row] on these rows. A class of -1 is none."""
    counts = np.zeros((data.classes, data.classes + 1), np.intp)
    np.add.at(counts, (data.y, predicted), 1)
    right = share_of(predicted == data.y, data)
    return Accuracy(counts[:, :-1], counts[:, -1], right.interval, right.units)


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupAccuracy(Record):
    """How a classifier did on one subject or other group."""

    name: str
    rows: int
    accuracy: float
    recall: list[float | None]
    """For each class; None for one of which the group has no rows."""


def assess_groups(predicted: Ints, data: Dataset) -> list[GroupAccuracy]:
    """As `assess`, for each group that has a name and rows."""
    if data.groups is None or not data.group_names:
        return []
    rows = np.zeros((len(data.group_names), data.classes), np.intp)
    right = np.zeros_like(rows)
    np.add.at(rows, (data.groups, data.y), 1)
    np.add.at(right, (data.groups, data.y), predicted == data.y)
    return [
        GroupAccuracy(
            name=data.group_names[group],
            rows=int(rows[group].sum()),
            accuracy=float(right[group].sum() / rows[group].sum()),
            recall=_recalls(right[group], rows[group]),
        )
        for group in np.unique(data.groups)
    ]
