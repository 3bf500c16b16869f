"""Making up rows like the real ones, on which the reference model can show what it knows."""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Floats, Ints

ROWS_PER_CANDIDATE = 32
FEWEST_CANDIDATES = 8
MOST_CANDIDATES = 256
"""A row's partner is the nearest of a few random ones, which keeps the cost linear in the rows."""
BLOCK = 32
"""Rows that share one draw of candidates."""
ACROSS_SHARE = 0.5
"""Of the rows, that take a partner of another class, since boundaries lie on the way to it."""
LEAST_SHARE, MOST_SHARE = -0.1, 0.6
"""Of the way to its partner, that a row goes."""
SHARE_SPREAD = 0.18
"""The standard deviation of each feature's own share about the row's."""
MIXED_SHIFTS = 3
SHIFT_SPREAD = 0.6
"""A made-up group mixes MIXED_SHIFTS real shifts, by factors of this standard deviation."""


def interpolated_rows(
    points: Floats, y: Ints, origins: Ints, random: np.random.Generator
) -> Floats:
    """[origin, feature] each of `points[origins]`, moved part of the way to a near point.

    Each feature goes its own share of the way. `y` holds the points' classes.
    """
    made = points[origins]
    wanted = np.clip(len(points) // ROWS_PER_CANDIDATE, FEWEST_CANDIDATES, MOST_CANDIDATES)
    candidates = min(len(points), int(wanted))
    for start in range(0, len(made), BLOCK):
        own = made[start : start + BLOCK]
        drawn = random.integers(len(points), size=candidates)
        others = points[drawn]
        # Squared distances, less each row's own squared norm, which decides nothing.
        distances = (others**2).sum(axis=1) - 2 * own @ others.T
        is_barred = y[origins[start : start + BLOCK], None] == y[drawn]
        is_barred &= random.random((len(own), 1)) < ACROSS_SHARE
        distances[is_barred] = np.inf
        partner = others[distances.argmin(axis=1)]
        row_share = random.uniform(LEAST_SHARE, MOST_SHARE, (len(own), 1))
        share = row_share + random.normal(0, SHARE_SPREAD, own.shape)
        own += share * (partner - own)
    return made


def group_shifts(
    points: Floats, y: Ints, groups: Ints, *, count: int, random: np.random.Generator
) -> Floats:
    """[count, feature] mixtures of the ways in which a group's rows differ from their class's.

    A new person or batch will lie where no training row does. The small model has no reason to
    follow the reference there unless it is shown such places. `points` is [row, feature], and `y`
    and `groups` hold each row's class and group as indices.
    """
    cell = np.unique(groups * (y.max() + 1) + y, return_inverse=True)[1]  # one class of one group
    by_cell = _means(points, cell)
    by_class = _means(points, y)
    shifts = np.zeros((count, points.shape[1]))
    for rows in random.integers(len(y), size=(MIXED_SHIFTS, count)):
        factors = random.normal(0, SHIFT_SPREAD, (count, 1))
        shifts += factors * (by_cell[cell[rows]] - by_class[y[rows]])
    return shifts


def _means(points: Floats, owners: Ints) -> Floats:
    """[owner, feature] the mean of each owner's points; zeros if it has none."""
    sums = np.zeros((owners.max() + 1, points.shape[1]))
    np.add.at(sums, owners, points)
    return np.asarray(sums / np.bincount(owners).clip(1)[:, None])
