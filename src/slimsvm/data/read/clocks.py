"""Columns that only count the rows or tell the time.

In a file that was recorded class by class, such a column gives away the label. Its values show
what it is: they run in one direction, apart from restarts, or they are spread more evenly than
measurements could be. A name only lowers the bar.
"""

from __future__ import annotations

import re
import warnings
from enum import Enum

import numpy as np
import pandas as pd

from slimsvm.data.read.column import FEWEST_TO_JUDGE, Column
from slimsvm.runtime.arrays import Floats, Ints

ID_NAME = re.compile(
    r"(row|sample|record)?[ _.-]?(id|idx|index|no|nr|number|#)|row|unnamed: \d+|.*[ _.-]id|uuid"
    r"|file[ _]?(name)?",
    re.I,
)
TIME_NAME = re.compile(
    r"(t|ts|time|time[ _]?stamp|date|datetime|epoch|elapsed|uptime|millis|micros|seconds|sample"
    r"|frame|tick|step|count|counter|seq)([ _(\[].*)?",
    re.I,
)
FALSE_ALARMS = 1e-3
TICKS_A_SECOND = 1.0, 1e3, 1e6, 1e9
_SECONDS_SINCE_1970 = 1e9, 2.5e9
"""From 2001 to 2049."""


class ClockVerdict(Enum):
    """What a column's values say of it."""

    READING = "reading"
    CLOCK = "clock"
    DOUBTFUL = "doubtful"
    """It may be a clock, and would then give away the label."""


def judge_clock(column: Column, y: Ints, *, first: bool) -> ClockVerdict:
    """By the order and the size of the values. `first` is for the table's first column."""
    if len(column.counts) < 2:
        return ClockVerdict.READING
    distinct = len(column.counts) / len(column.known)
    if column.texts is not None:
        return ClockVerdict.CLOCK if column.holds_dates or distinct > 0.9 else ClockVerdict.READING

    by_name = column.is_called(ID_NAME) or column.is_called(TIME_NAME)
    since_1970 = _counts_from_1970(column)
    steps = _forward_steps(column, fewest_rows=3 if by_name else FEWEST_TO_JUDGE)
    if steps is not None:
        serial = column.is_whole and distinct >= 0.8
        many = len(column.counts) >= FEWEST_TO_JUDGE
        if by_name or since_1970 or (serial and first) or (many and _ticks_evenly(column, steps)):
            return ClockVerdict.CLOCK
    elif by_name and (since_1970 or _never_repeats(column)):
        return ClockVerdict.CLOCK
    suspect = steps is not None or since_1970 or (by_name and _is_spelled_as_time(column))
    return ClockVerdict.DOUBTFUL if suspect and column.parts_classes(y) else ClockVerdict.READING


def is_evenly_spread(column: Column, columns: int) -> bool:
    """Whether it is a counter or a clock whose rows were shuffled, among so many columns.

    Sort independent readings, and a fifth or more of the gaps between them are well below the
    median gap, whatever their distribution and however they were rounded. A clock has no such gaps,
    or has each of its ticks equally often.
    """
    if column.texts is not None or len(column.counts) < FEWEST_TO_JUDGE:
        return False
    gaps = np.diff(column.ranked)
    if 2 * np.count_nonzero(column.counts > 1) >= len(column.counts):
        ticks = gaps[gaps > 0]
        return column.has_even_counts and bool(np.mean(ticks < 0.75 * np.median(ticks)) < 0.05)
    middle = len(gaps) // 2
    median_gap = np.partition(gaps, middle)[middle]
    if median_gap == 0 or np.count_nonzero(gaps < 0.75 * median_gap) >= 0.05 * len(gaps):
        return False
    if column.is_called(ID_NAME) or column.is_called(TIME_NAME):
        return True
    # A run of whole numbers with none repeated or left out is rarer still by chance.
    chance_of_a_gap = 0.4 if np.all(gaps == gaps[0]) else 0.8
    return bool(chance_of_a_gap ** len(gaps) < FALSE_ALARMS / columns)


def times_of(clock: Column) -> Floats | None:
    """[row] numbers that put the rows in time order, if the clock's values can."""
    if clock.texts is None or not np.isfinite(clock.values).all():
        return clock.values if clock.texts is None else None
    if not clock.holds_dates or re.match(r"\[?(\d{4}|\d\d:)", clock.texts[0]):
        return clock.values  # these sort as they are spelled
    with warnings.catch_warnings(action="ignore"):  # pandas says which form of date it took
        for day_first in (False, True):
            dates = pd.to_datetime(pd.Series(clock.texts), errors="coerce", dayfirst=day_first)
            if dates.notna().all():
                return np.asarray(dates.rank().to_numpy(float)[clock.codes])
    return clock.values


def _forward_steps(column: Column, fewest_rows: int) -> Floats | None:
    """The sizes of its steps in their main direction, if all others are restarts.

    A drifting sensor also turns back at times, but by no more than it moves on.
    """
    steps = np.diff(column.known)
    steps = steps[steps != 0]
    rises = np.count_nonzero(steps > 0)
    falls = len(steps) - rises
    too_few = len(column.known) < fewest_rows or len(column.counts) < 3
    if too_few or min(rises, falls) > 0.2 * len(steps):
        return None
    steps = steps if rises >= falls else -steps
    forward, back = steps[steps > 0], -steps[steps < 0]
    if len(back) and np.median(back) < 3 * np.median(forward):
        return None
    return np.asarray(forward)


def _ticks_evenly(column: Column, steps: Floats) -> bool:
    """Whether its steps are alike, and its values last alike, unlike those of a sorted reading."""
    if np.mean(np.abs(np.diff(steps)) <= 0.3 * steps[1:]) < 0.7:
        return False
    starts = np.flatnonzero(np.diff(column.known, prepend=-np.inf))
    lengths = np.diff(starts, append=len(column.known))
    usual = np.median(lengths)
    return bool(np.mean(np.abs(lengths - usual) <= max(1, 0.2 * usual)) >= 0.8)


def _never_repeats(column: Column) -> bool:
    """Whole numbers with a name such as "id", too large or too regular for measurements."""
    large = column.ranked[0] >= 10_000 or np.ptp(column.ranked) < 2 * len(column.known)
    unique = len(column.counts) == len(column.known)
    return column.is_whole and column.is_called(ID_NAME) and unique and bool(large)


def ticks_since_1970(low: float, high: float) -> float | None:
    """How many make a second, if times from `low` to `high` can be counted from 1970."""
    earliest, latest = _SECONDS_SINCE_1970
    fitting = (unit for unit in TICKS_A_SECOND if earliest * unit <= low and high <= latest * unit)
    return next(fitting, None)


def _counts_from_1970(column: Column) -> bool:
    """In seconds, or their thousandths, millionths or billionths, and over more than a moment."""
    low, high = column.ranked[0], column.ranked[-1]
    in_range = ticks_since_1970(low, high) is not None
    return in_range and (column.is_whole or high - low > 1e-6 * low)


def _is_spelled_as_time(column: Column) -> bool:
    """Short names such as T and NO are as often those of readings."""
    return len(column.name.strip()) > 2 or column.name.strip().lower() == "id"
