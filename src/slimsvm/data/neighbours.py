"""Whether rows that follow each other in time are alike, and for how long.

Each row is paired with the one of its class that comes `lag` rows later. Among independent rows,
that partner is like any other row of the class, however the classes are sorted. Two tests look for
more likeness than that: one on whole rows, and one on each feature, since a classifier can learn
the time from a single drifting sensor.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from slimsvm.data.geometry import paired_distances, squared_distances, standardised
from slimsvm.runtime.arrays import Bools, Floats, Ints

NEAR = 0.2
"""A partner is near if it is among this nearest share of the class."""
MOSTLY_NEAR, STILL_NEAR = 0.5, 0.3
"""The share of near partners that shows dependence, and that below which it has faded."""
CORRELATED, STILL_CORRELATED = 0.7, 0.35
"""The same for one feature's rank correlation with its partner's."""
FALSE_ALARMS = 1e-3
MOST_PAIRS, MOST_RIVALS, MOST_FEATURES = 2000, 200, 256
FEWEST_ROWS = 6
"""Of a class, for it to take part."""


@dataclass(frozen=True, eq=False)
class _Likeness:
    """Of rows and their partners at one lag."""

    pairs: int
    near_share: float
    correlations: Floats
    """[feature]"""
    effective_pairs: Floats
    """[feature] fewer than the pairs, where a few rows hold most of the feature's variance."""

    @property
    def mostly_near(self) -> bool:
        # Chernoff's bound on so many near partners by chance.
        share = min(self.near_share, 1 - 1e-9)
        if share < MOSTLY_NEAR:
            return False
        divergence = share * np.log(share / NEAR) + (1 - share) * np.log((1 - share) / (1 - NEAR))
        return bool(self.pairs * divergence > -np.log(FALSE_ALARMS))

    @property
    def correlated(self) -> Bools:
        by_chance = np.sqrt(2 * np.log(len(self.correlations) / FALSE_ALARMS))
        significant = self.correlations * np.sqrt(self.effective_pairs) > by_chance
        return np.asarray(significant & (self.correlations >= CORRELATED))


class Neighbours:
    """Rows in one order of time.

    Parameters
    ----------
    X, y : [row, feature] and [row]
    order : the rows' indices, earliest first.
    units : numbers that copies or the rows of a group share. Those are not paired, since splits
        keep them together in any case.
    """

    def __init__(self, X: Floats, y: Ints, order: Ints, units: Ints) -> None:
        X = X[:, :: -(-X.shape[1] // MOST_FEATURES)]
        by_class = (order[y[order] == label] for label in np.unique(y))
        self.classes = [rows for rows in by_class if len(rows) >= FEWEST_ROWS]
        self.units = units
        self.points = standardised(X)
        if _sorted_by_all(X, self.classes):
            self.classes = []
        sort_keys = _sort_keys(X, self.classes)
        for rows in self.classes:
            self.points[rows] = _centred(self.points[rows], detrend=bool(sort_keys.any()))
        self.points[:, sort_keys] = 0
        self.adjacent = self._likeness(1)

    def depend(self) -> bool:
        """Whether each row is much like the next of its class."""
        first = self.adjacent
        return first is not None and (first.mostly_near or bool(first.correlated.any()))

    def memory(self) -> int:
        """How many rows of a class it takes for the likeness to fade; 0 if there is none."""
        first = self.adjacent
        if first is None or not self.depend():
            return 0
        lag = 1
        while later := self._likeness(longer := max(lag + 1, lag * 3 // 2)):
            still_correlated = later.correlations[first.correlated] >= STILL_CORRELATED
            if later.near_share < STILL_NEAR and not still_correlated.any():
                break
            lag = longer
        return lag

    def _likeness(self, lag: int) -> _Likeness | None:
        """None if no class is long enough."""
        random = np.random.default_rng(0)
        classes = [rows for rows in self.classes if len(rows) > 2 * lag]
        all_starts = [np.flatnonzero(self.units[r[:-lag]] != self.units[r[lag:]]) for r in classes]
        stride = 1 + sum(map(len, all_starts)) // MOST_PAIRS
        earlier, later, near = [], [], []
        for rows, starts in zip(classes, all_starts, strict=True):
            first, second = rows[starts[::stride]], rows[starts[::stride] + lag]
            rivals = random.choice(rows, min(len(rows), MOST_RIVALS), replace=False)
            to_rivals = squared_distances(self.points[first], self.points[rivals])
            to_partner = paired_distances(self.points, first, second)
            # A rival that is as near counts as nearer, so that ties prove nothing.
            nearer = (to_rivals <= to_partner[:, None] * 1.0001 + 1e-9) & (rivals != first[:, None])
            near.append(nearer.mean(axis=1) <= NEAR)
            ranks = _centred_ranks(self.points[np.r_[first, second]])
            earlier.append(ranks[: len(first)])
            later.append(ranks[len(first) :])
        if not (pairs := sum(map(len, near))):
            return None
        a, b = (_unit_variance(np.vstack(ranks)) for ranks in (earlier, later))
        return _Likeness(
            pairs,
            near_share=float(np.concatenate(near).mean()),
            correlations=np.mean(a * b, axis=0),
            effective_pairs=pairs / np.mean(a**4, axis=0).clip(min=3) * 3,
        )


def _centred_ranks(points: Floats) -> Floats:
    """From -1/2 to 1/2 in each feature, so that two wild rows in a row make no correlation."""
    ranks = pd.DataFrame(points).rank().to_numpy()
    return np.asarray(ranks / (len(points) + 1) - 0.5)


def _unit_variance(points: Floats) -> Floats:
    spread = np.sqrt(np.mean(np.square(points, dtype=np.float64), axis=0))
    return np.asarray(points / np.where(spread > 1e-4, spread, np.inf))


def _centred(points: Floats, detrend: bool) -> Floats:
    """Less their mean, or less a cubic in their position.

    Sorting by one reading also sorts whatever goes with it. The cubic takes that away, and leaves
    the wandering of a recording.
    """
    if not detrend:
        return np.asarray(points - points.mean(axis=0, dtype=np.float64))
    powers = np.vander(np.linspace(-1, 1, len(points)), 4)
    residuals = points - powers @ np.linalg.lstsq(powers, points)[0]
    # Of a feature that mostly has one value, only the smooth cubic itself would be left.
    low, high = np.quantile(points, [0.25, 0.75], axis=0)
    return np.where(low < high, residuals, 0)


def _sort_keys(X: Floats, classes: list[Ints]) -> Bools:
    """The features that only rise, or only fall, within every class."""
    rises, falls = np.zeros((2, X.shape[1]), bool)
    for rows in classes:
        steps = np.diff(X[rows[:: 1 + len(rows) // MOST_PAIRS]], axis=0)
        rises |= (steps > 0).any(axis=0)
        falls |= (steps < 0).any(axis=0)
    return np.asarray(rises != falls)


def _sorted_by_all(X: Floats, classes: list[Ints]) -> bool:
    """Whether the rows are in dictionary order, as a table of all combinations is."""
    deciding_columns, directions = set(), set()
    for rows in classes:
        steps = np.nan_to_num(np.diff(X[rows[:MOST_PAIRS]], axis=0))
        steps = steps[steps.any(axis=1)]
        columns = (steps != 0).argmax(axis=1)
        deciding_columns |= set(columns.tolist())
        directions |= set(np.sign(steps[np.arange(len(steps)), columns]).tolist())
    return len(directions) == 1 and len(deciding_columns) > 1
