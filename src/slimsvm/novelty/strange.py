"""Made-up rows that stand in for the anomalies that nobody has recorded."""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints

LONGEST_STRIDE = 0.7
"""Of the difference between two other rows, that a row is moved by."""
FAULT_SPREADS = 3.0, 10.0
"""The least and the most that a fault moves a sensor's features, in standard deviations."""


def stray_rows(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """[count, feature] rows that vary as `points` [row, feature] do, but need not be like any.

    Half lie between two rows, and half beside one. A new class tends to lie in such places.
    """
    start, other, third = points[random.integers(len(points), size=(3, count))]
    between = np.arange(count)[:, None] % 2 == 0
    direction = np.where(between, other - start, LONGEST_STRIDE * (other - third))
    return np.asarray(start + random.random((count, 1)) * direction)


def faulty_rows(points: Floats, sensors: Ints, count: int, random: np.random.Generator) -> Floats:
    """[count, feature] standardised `points` [row, feature] in which one sensor has gone wrong.

    `sensors` [feature] says which features come from one sensor.
    """
    faulty = random.choice(np.unique(sensors), (count, 1))
    sizes = random.uniform(*FAULT_SPREADS, (count, 1)) * random.choice([-1, 1], (count, 1))
    return np.asarray(
        points[random.integers(len(points), size=count)] + sizes * (sensors == faulty)
    )
