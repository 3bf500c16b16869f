"""Where the recordings of a table of samples begin, and which of its columns are no channels.

The tests for a table of features would take a slow channel for a clock, and one that moves in steps
for a source. Here a clock must keep pace with the rows, and a source must not change while the
recording is seen to run on.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from slimsvm.data.read.clocks import ID_NAME, TIME_NAME, ticks_since_1970
from slimsvm.data.read.column import FEWEST_TO_JUDGE, Column
from slimsvm.data.read.columns import ask_about
from slimsvm.data.read.contents import Contents
from slimsvm.data.read.recordings.rates import (
    TIME_WORD,
    MixedRatesError,
    stated_unit,
    tells_time,
    timing,
)
from slimsvm.data.read.roles import label_copies
from slimsvm.data.read.sources import GROUP_NAME, SOURCE_ID_NAME, Readings, Suspect
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Bools, Floats, Ints

JUDGED_ROWS = 20_000
"""About so many are enough for the statistical tests."""
_SHORTEST_HOLD = 8
"""A source that is not interleaved keeps its value for at least so many rows, on average."""
_LONGEST_BURST = 32
"""Sources that keep coming back after fewer rows than this are interleaved."""
_MOSTLY = 0.9
_JITTER = 0.3


def _changes(values: Floats | Ints) -> Bools:
    """[row] whether it differs from the one before. Missing values are equal."""
    before, after = values[:-1], values[1:]
    return np.r_[False, (before != after) & ((before == before) | (after == after))]


def _after_blank_lines(lines: Ints, file_starts: Bools) -> Bools:
    """[row] whether lines are left out before it. Some files have a blank one after every row."""
    steps = np.diff(lines, prepend=0)
    steps[file_starts] = np.iinfo(steps.dtype).max
    starts = np.flatnonzero(file_starts)
    usual = np.repeat(np.minimum.reduceat(steps, starts), np.diff(starts, append=len(lines)))
    return np.asarray(steps > usual)


class Structure:
    """Each step takes the columns that it recognises out of `open`.

    Parameters
    ----------
    y, files : [row] the class, and the index of the file.
    undecided : The columns that may be channels, sources or clocks.
    """

    def __init__(self, contents: Contents, y: Ints, files: Ints, undecided: Collection[str]):
        self.contents = contents
        self.table = contents.table
        self.open = [name for name in self.table.names if name in undecided]
        self.left_out: dict[str, str] = {}
        self.sources: list[str] = []
        self.clock: Column | None = None
        self.period: float | None = None
        """Of the clock, in its unit."""
        self.order: Ints | slice = slice(None)
        """The table's rows in the order of the samples, which the arrays below are in."""
        self.y = y
        self.files = files
        self.starts = _changes(files)
        """[sample] whether a capture begins there."""
        self.starts[0] = True
        self.starts |= _after_blank_lines(contents.lines, self.starts)
        self.gaps = np.zeros(len(y), bool)
        """[sample] whether its capture goes on there after a gap."""

    def column(self, name: str, rows: Ints | slice = slice(None)) -> Column:
        """In the order of the samples, or at some of them."""
        column = self.contents.columns[name]
        taken = rows if isinstance(self.order, slice) else self.order[rows]
        return replace(column, values=column.values[taken])

    def place(self, sample: int) -> str:
        """Its file and line, for a message."""
        return self.contents.place(sample if isinstance(self.order, slice) else self.order[sample])

    def judged_rows(self) -> Ints:
        """Samples from all over, with the first of every recording and of every label in it."""
        chosen = self.starts | self.gaps | _changes(self.y)
        chosen[:: 1 + len(chosen) // JUDGED_ROWS] = True
        return np.flatnonzero(chosen)

    def readings(self, names: Sequence[str], rows: Ints) -> Readings:
        """The columns of numbers among `names`, at some samples."""
        columns = [self.column(name, rows) for name in names]
        return Readings([each for each in columns if each.texts is None], self.y[rows])

    def _leave_out(self, name: str, what: str) -> None:
        keep = f" ({option('feature')} keeps it)" if self.column(name).texts is None else ""
        self.left_out[name] = f"{what}: left out{keep}"
        self.open.remove(name)

    def _take_source(self, name: str) -> None:
        self.sources.append(name)
        self._leave_out(name, "looks like the recordings' source")

    def _sort(self, keys: Sequence[Floats | Ints]) -> None:
        """By the last key first. Each capture is then all rows that share that key."""
        order = np.lexsort(keys)
        self.order = order if isinstance(self.order, slice) else self.order[order]
        self.y = self.y[order]
        self.files = self.files[order]
        self.starts = _changes(keys[-1][order])
        self.starts[0] = True

    def take_named_sources(self, given: str | None) -> None:
        """End recordings where these change, after sorting interleaved ones apart."""
        self.sources += filter(None, [given])
        for name in list(self.open):
            if _is_named_source(self.column(name)):
                self._take_source(name)
        columns = {name: self.column(name).values for name in self.sources}
        changes = np.logical_or.reduce([self.starts, *map(_changes, columns.values())])
        runs = np.count_nonzero(changes)
        if columns and runs * _LONGEST_BURST > len(changes):
            keys = [np.cumsum(self.starts), *columns.values()]
            frame = pd.DataFrame(dict(enumerate(keys)))
            captures = frame.groupby(list(frame), sort=False, dropna=False).ngroup().to_numpy()
            if runs > 2 * (captures.max() + 1):
                self._sort([captures])
                return
        self.starts = changes

    def take_clocks(self, dated: Collection[str]) -> None:
        """End recordings where the best of them jumps. `dated` columns are known to hold times."""
        numbers = [name for name in self.open if self.column(name).texts is None]
        self._put_in_time_order([name for name in numbers if self._is_time(name, dated)])
        clocks = []
        for name in numbers:
            column = self.column(name)
            if _is_clock(column, self.starts | _changes(self.y), name == self.table.names[0]):
                clocks.append(column)
            if name in dated or column in clocks:
                self._leave_out(name, "is a clock or a counter")
        if not clocks:
            return

        def merit(clock: Column) -> tuple[bool, bool, int]:
            stated = clock.name in dated or stated_unit(clock) is not None
            return stated, tells_time(clock), np.count_nonzero(np.diff(clock.values[:JUDGED_ROWS]))

        self.clock = max(clocks, key=merit)
        try:
            found = timing(self.clock.values, self.starts)
        except MixedRatesError as mixed:
            fast, slow = map(self.place, mixed.rows)
            raise InputError(
                f"by column {self.clock.name!r}, samples come {mixed.ratio:.3g} times as fast at "
                f"{fast} as at {slow}: all recordings need one rate. If the times are wrong, drop "
                f"them with {option('ignore', self.clock.name)}"
            ) from None
        self.starts |= found.restarts
        self.gaps = found.gaps
        self.period = found.period

    def _is_time(self, name: str, dated: Collection[str]) -> bool:
        spelled = self.table.named and TIME_NAME.fullmatch(name) and TIME_WORD.search(name)
        return name in dated or bool(spelled)

    def _put_in_time_order(self, times: Sequence[str]) -> None:
        """Rows may be shuffled, or have the newest first."""
        for name in times[:1]:
            values = self.column(name).values
            steps = np.diff(values)[~self.starts[1:]]
            if np.sum(steps < 0) > (1 - _MOSTLY) * 3 * np.count_nonzero(steps):
                self._sort([values, np.cumsum(self.starts)])
                ties = ~_changes(self.column(name).values) & ~self.starts
                if ties.mean() > 1 - _MOSTLY:
                    raise InputError(
                        f"the rows of {self.table.path} are not in the order of {name!r}, whose "
                        "times repeat: sort them by recording and time, or name the recordings' "
                        f"column with {option('group')}"
                    )

    def take_label_copies(self) -> None:
        """Leave out the columns that have one value for each class."""
        rows = self.judged_rows()
        judged = [self.column(name, rows) for name in self.open]
        # A channel that moves at all within a class is no copy, though the judged rows may miss it.
        same_class = ~_changes(self.y)
        still = [
            column
            for column in judged
            if len(column.counts) <= self.y.max() + 1
            and not np.any((np.abs(np.diff(self.column(column.name).values)) > 0) & same_class[1:])
        ]
        for column in label_copies(self.table, still, self.y[rows]):
            self._leave_out(column.name, "repeats the label")

    def take_twins_of(self, label: str) -> None:
        """In later files, leave out the columns that change with the label and only with it."""
        column = self.column(label)
        changes = _changes(column.values)
        classes = len(pd.unique(column.values))
        for name in list(self.open) if classes > 1 else ():
            values = self.column(name).values
            if np.array_equal(_changes(values), changes) and len(pd.unique(values)) == classes:
                self._leave_out(name, "repeats the label")

    def take_other_sources(self, *, ask: bool) -> None:
        """Those without a telling name. A column of numbers that may be either is asked about."""
        rows = self.judged_rows()
        readings = self.readings(self.open, rows)
        breaks = self.starts | self.gaps | _changes(self.y)
        for name in list(self.open):
            column = self.column(name)
            changes = _changes(column.values)
            held = _SHORTEST_HOLD * np.count_nonzero(changes) <= len(changes)
            if not held or not changes.any() or not column.is_whole:
                continue
            judged = next((each for each in readings.columns if each.name == name), None)
            suspect = Suspect(judged or self.column(name, rows), readings.y, readings)
            at_breaks = not np.any(changes & ~breaks)
            if column.texts is not None:
                is_source = at_breaks or suspect.runs == suspect.count or suspect.is_source()
            elif at_breaks or (self.clock is None and _numbers_stretches(column, changes)):
                is_source = suspect.is_source()
                if is_source is not False and not (is_source and _counts_up(suspect.column)):
                    if ask:
                        doubt = "has one value in each recording, so it may tell them apart"
                        raise ask_about(self.table, column, doubt, may_group=True)
                    is_source = False
            else:
                is_source = False
            if is_source:
                self._take_source(name)
                self.starts |= changes

    def take_texts(self) -> None:
        """Leave out the columns of text that are left."""
        for name in [name for name in self.open if self.column(name).texts is not None]:
            self._leave_out(name, "holds text")


def _is_named_source(column: Column) -> bool:
    """An id that counts the samples, through the file or anew in each recording, is none."""
    if not (column.is_called(GROUP_NAME) or column.is_called(SOURCE_ID_NAME)):
        return False
    count = len(pd.unique(column.values))
    if count > len(column.values) / 2 or not column.is_whole:
        return False
    held = _SHORTEST_HOLD * np.count_nonzero(_changes(column.values)) <= len(column.values)
    few = count < FEWEST_TO_JUDGE and not column.name.lower().startswith(("sample", "row"))
    return held or few or column.texts is not None or column.is_called(GROUP_NAME)


def _counts_up(column: Column) -> bool:
    """Whether its values are 0 or 1 and those that follow, as numbers of sources are."""
    return column.ranked[0] in (0, 1) and np.ptp(column.ranked) < len(column.counts)


def _numbers_stretches(column: Column, changes: Bools) -> bool:
    """Whether each change adds one, or starts again. A gear or a level also goes down by one."""
    values = column.values[changes]
    before = column.values[np.flatnonzero(changes) - 1]
    restarts = (values == column.values[0]) & (before > values + 1)
    return column.values[0] in (0, 1) and bool(np.all((values == before + 1) | restarts))


def _is_clock(column: Column, breaks: Bools, first: bool) -> bool:
    """Whether it runs forward at the pace of the rows. A name lowers the bar."""
    known = np.isfinite(column.values)
    steps = np.diff(column.values[known])[~breaks[known][1:]]
    moves = steps[steps != 0]
    if len(moves) < 2 or np.mean(moves > 0) < _MOSTLY:
        return False
    forward = moves[moves > 0]
    usual = np.median(forward)
    back = -moves[moves < 0]
    spelled = column.named and TIME_WORD.search(column.name) is not None
    if spelled or ticks_since_1970(column.known.min(), column.known.max()):
        return True
    if len(back) and np.median(back) < 3 * usual:  # a drifting sensor turns back by little
        return False
    every_row = len(moves) >= _MOSTLY * len(steps)
    even = np.mean(np.abs(forward - usual) <= _JITTER * usual) >= _MOSTLY
    if column.is_called(TIME_NAME) or column.is_called(ID_NAME):
        return every_row and bool(even or first)
    # An angle also rises evenly, but keeps falling back within a recording.
    unbroken = len(back) == 0 or (first and not column.named)
    steady = even or (first and column.is_whole and len(back) == 0)
    return every_row and bool(steady) and unbroken and len(moves) >= FEWEST_TO_JUDGE
