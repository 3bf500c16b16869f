"""Columns that number the bouts of a shuffled file: uneven clocks, and sources in their order.

Sorted by such a column, the labels come in clean bouts. So they do for a reading that parts the
classes well. But a reading thins out, toward its ends or between the classes, and time does not.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slimsvm.data.neighbours import Neighbours
from slimsvm.data.read.column import FEWEST_TO_JUDGE, Column
from slimsvm.runtime.arrays import Floats, Ints

SHORTEST_BOUT, MOST_SHORTER = 3, 0.15
"""Where the classes overlap, over that share of the runs of one label have fewer rows."""
RETURNS = 3
"""Classes with so many bouts, on average, keep coming back. Gaps between those prove nothing."""
FLAT_ODDS = 100.0
_BELL_WIDTH = np.sqrt(2 * np.pi * np.e)
"""In standard deviations: that of a uniform distribution with the entropy of a normal one."""
_UNIFORM_LIMIT = 1.63
"""Kolmogorov's, at the level of 1%."""
_JUDGED_ROWS = 2000


def numbers_the_bouts(column: Column, y: Ints) -> bool:
    """Whether its values are flat, and put the labels y in clean runs."""
    if len(column.counts) < FEWEST_TO_JUDGE or len(column.known) < len(y):
        return False
    if not _is_flatter_than([column.values[_judged(y)]], FLAT_ODDS):
        return False
    bouts = _bouts(column, y)
    if len(bouts) == 1 or np.mean([len(bout) < SHORTEST_BOUT for bout in bouts]) > MOST_SHORTER:
        return False
    if len(bouts) >= RETURNS * len(np.unique(y)):
        return True
    return _has_no_clumps(column) and _is_flatter_than(bouts, FLAT_ODDS)


def orders_a_recording(column: Column, readings: Sequence[Column], y: Ints) -> bool:
    """Whether it is shuffled, and the `readings` are much alike from row to row in its order."""
    shuffled = np.mean(np.abs(np.diff(column.values))) > column.values.std() / 2
    if not (readings and shuffled and _has_no_clumps(column)):
        return False
    X = np.column_stack([each.values for each in (column, *readings)])
    order = np.argsort(column.values, kind="stable")
    return Neighbours(X, y, order, units=column.codes).depend()


def is_unlike(column: Column, readings: Sequence[Column], y: Ints) -> bool:
    """Whether the `readings` do not explain such a column.

    They do if they are mostly flat too, as made-up ones are, or if one has runs nearly as long, as
    those of repeated measurements have.
    """
    flat = sum(_is_flatter_than([each.known[_judged(y)]], odds=1) for each in readings)
    if 2 * flat >= len(readings):
        return False
    return min(len(_bouts(each, y)) for each in readings) > 2 * len(_bouts(column, y))


def _judged(y: Ints) -> slice:
    return slice(None, None, 1 + len(y) // _JUDGED_ROWS)


def _bouts(column: Column, y: Ints) -> list[Floats]:
    """Its sorted values, cut where the label changes. Equal values come in any order."""
    values, y = column.values[_judged(y)], y[_judged(y)]
    order = np.lexsort((np.random.default_rng(0).random(len(y)), values))
    return np.split(values[order], 1 + np.flatnonzero(np.diff(y[order])))


def _has_no_clumps(column: Column) -> bool:
    """Kolmogorov and Smirnov's test of whether its distinct values are uniform."""
    values = column.distinct
    distance = np.abs((values - values[0]) / np.ptp(values) - np.linspace(0, 1, len(values))).max()
    return bool(distance * np.sqrt(min(len(values), _JUDGED_ROWS)) < _UNIFORM_LIMIT)


def _is_flatter_than(bells: Sequence[Floats], odds: float) -> bool:
    """Whether one uniform distribution is likelier, by these odds, than a normal one for each."""
    if not all(len(bell) and np.ptp(bell) for bell in bells):
        return False
    sizes = np.array([len(bell) for bell in bells])
    # In the geometric mean, a value's likelihood is its bell's share of the rows over its width.
    widths = _BELL_WIDTH * np.array([bell.std(ddof=1) for bell in bells])
    log_odds = sizes @ np.log(widths * sizes.sum() / sizes / np.ptp(np.concatenate(bells)))
    return bool(log_odds > np.log(odds))
