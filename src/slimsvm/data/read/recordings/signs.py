"""The signs by which a column in a table of samples is a clock or a source.

The tests for a table of features would take a slow channel for a clock, and one that moves in steps
for a source. Here a clock must keep pace with the rows, and a source must not change while the
recording is seen to run on.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slimsvm.data.read.clocks import ID_NAME, TIME_NAME, ticks_since_1970
from slimsvm.data.read.column import FEWEST_TO_JUDGE, Column
from slimsvm.data.read.recordings.rates import TIME_WORD, stated_unit, tells_time
from slimsvm.data.read.sources import GROUP_NAME, SOURCE_ID_NAME, Suspect
from slimsvm.data.recordings import SAME_RATE
from slimsvm.data.splits import FEWEST_GROUPS
from slimsvm.runtime.arrays import Bools, Floats, Ints

_SHORTEST_HOLD = 8
_MOSTLY = 0.9
_JITTER = 0.3
_JUMP = 3
"""Times the usual square of a step."""
_RESTART_STEPS = 3
"""A clock restarts by more than so many steps. A drifting sensor turns back by less."""


def changes_in(values: Floats | Ints) -> Bools:
    """[row] whether it differs from the one before. Missing values are equal."""
    before, after = values[:-1], values[1:]
    differs = before != after
    if values.dtype.kind == "f":
        differs &= ~(np.isnan(before) & np.isnan(after))
    return np.concatenate([[False], differs])


def is_held(changes: Bools) -> bool:
    """Whether a column with these changes keeps each value for a stretch of rows."""
    return bool(_SHORTEST_HOLD * np.count_nonzero(changes) <= len(changes))


def are_even(steps: Floats) -> bool:
    """Whether most of a column's steps are forward, and alike."""
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= _JITTER * usual) >= _MOSTLY)


def is_named_source(column: Column) -> bool:
    """An id that counts the samples, through the file or anew in each recording, is none."""
    if not (column.is_called(GROUP_NAME) or column.is_called(SOURCE_ID_NAME)):
        return False
    count = len(pd.unique(column.values))
    if count > len(column.values) / 2 or not column.is_whole:
        return False
    if column.texts is not None or column.is_called(GROUP_NAME):
        return True
    takes_turns = count < FEWEST_TO_JUDGE and not column.name.lower().startswith(("sample", "row"))
    return takes_turns or is_held(changes_in(column.values))


def is_unnamed_source(
    column: Column, suspect: Suspect, breaks: Bools, *, timed: bool
) -> bool | None:
    """For a column of words or whole numbers that are held. None if the data cannot settle it.

    Parameters
    ----------
    suspect : The column at some of its rows.
    breaks : [row] whether a recording or a label is known to end before it.
    timed : Whether a clock shows that the recording runs on at all other rows.
    """
    changes = changes_in(column.values)
    at_breaks = np.mean(breaks[changes])
    if column.texts is not None:
        return bool(at_breaks == 1 or suspect.runs == suspect.count or suspect.is_source())
    values = suspect.column.ranked
    numbered = values[0] in (0, 1) and FEWEST_GROUPS <= suspect.count == np.ptp(values) + 1
    if at_breaks == 1:
        verdict = suspect.is_source()
        if numbered:
            return verdict or None
        return False if verdict is False else None
    if timed or not numbered:
        return False
    if _counts_up(column, changes) and suspect.is_source():
        return True
    return None if at_breaks >= 1 / 2 and suspect.is_held else False


def _counts_up(column: Column, changes: Bools) -> bool:
    """Whether each change adds one, or starts again. A gear or a level also goes down by one."""
    after = column.values[changes]
    before = column.values[np.flatnonzero(changes) - 1]
    restarts = (after == column.values[0]) & (before > after + 1)
    return bool(np.all((after == before + 1) | restarts))


def runs_on(signals: Sequence[Floats], places: Bools) -> bool:
    """Whether some signals are smooth, and none of those jumps at the `places`."""
    jumps = []
    for signal in map(np.nan_to_num, signals):
        squares = np.diff(signal) ** 2
        usual = squares[~places[1:]].mean()
        # Between unrelated samples, the mean square is twice the variance.
        if usual < signal.var() and places.any():
            jumps.append(squares[places[1:]].mean() > _JUMP * usual)
    return bool(jumps) and not any(jumps)


def is_named_time(column: Column) -> bool:
    """Whether it has a name that no channel is likely to have, unlike T or count."""
    return column.is_called(TIME_NAME) and TIME_WORD.search(column.name) is not None


def stamps_captures(time: Column, starts: Bools) -> bool:
    """Whether it tells when each capture began: it is held, and for longer than a second."""
    changes = changes_in(time.values)
    if not len(time.known) or not is_held(changes):
        return False
    steps = np.abs(np.diff(time.values))[(changes & ~starts)[1:]]
    if not len(steps):
        return True
    unit = stated_unit(time, 0)
    return unit is not None and bool(np.median(steps) > unit * (1 + SAME_RATE))


def is_clock(column: Column, breaks: Bools, *, first: bool) -> bool:
    """Whether it runs forward at the pace of the rows. A name lowers the bar.

    `breaks` are as for `is_unnamed_source`, and `first` is for the table's first column.
    """
    known = np.isfinite(column.values)
    steps = np.diff(column.known)[~breaks[known][1:]]
    moves = steps[steps != 0]
    if len(moves) < 2 or np.mean(moves > 0) < _MOSTLY:
        return False
    spelled = column.named and TIME_WORD.search(column.name) is not None
    if spelled or ticks_since_1970(column.known.min(), column.known.max()):
        return True
    forward = moves[moves > 0]
    back = -moves[moves < 0]
    drifts = len(back) > 0 and np.median(back) < _RESTART_STEPS * np.median(forward)
    if drifts or len(moves) < _MOSTLY * len(steps):
        return False
    if column.is_called(TIME_NAME) or column.is_called(ID_NAME):
        return first or are_even(forward)
    if len(moves) < FEWEST_TO_JUDGE:
        return False
    if len(back):  # an angle also rises evenly, and keeps falling back within a recording
        return first and column.name == "column 1" and are_even(forward)
    return are_even(forward) or (first and column.is_whole)


def clock_merit(clock: Column) -> tuple[bool, bool, int]:
    """Of several clocks, the best has a unit, then a time's name, then the most ticks."""
    ticks = int(np.count_nonzero(changes_in(clock.values)))
    return stated_unit(clock, 0) is not None, tells_time(clock), ticks
