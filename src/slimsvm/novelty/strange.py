"""Made-up rows that stand in for the anomalies that nobody has recorded."""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Floats

LONGEST_STRIDE = 0.7
"""Of the difference between two other rows, that a row is moved by."""
FAULT_SPREADS = 3.0, 10.0
"""The least and the most that a fault moves a feature, in standard deviations."""


def stray_rows(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """[count, feature] rows that vary as `points` [row, feature] do, but need not be like any.

    Half lie between two rows, and half beside one. A new class tends to lie in such places.
    """
    start, other, third = points[random.integers(len(points), size=(3, count))]
    between = np.arange(count)[:, None] % 2 == 0
    direction = np.where(between, other - start, LONGEST_STRIDE * (other - third))
    return np.asarray(start + random.random((count, 1)) * direction)


def faulty_rows(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """[count, feature] standardised `points` [row, feature] in which one feature has gone wrong."""
    rows = points[random.integers(len(points), size=count)]
    sizes = random.uniform(*FAULT_SPREADS, count) * random.choice([-1, 1], count)
    rows[np.arange(count), random.integers(points.shape[1], size=count)] += sizes
    return rows
