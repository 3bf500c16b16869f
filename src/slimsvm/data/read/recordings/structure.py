"""Where the recordings of a table of samples begin, and which of its columns are no channels."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slimsvm.data.read.column import Column
from slimsvm.data.read.columns import ask_about
from slimsvm.data.read.contents import Contents
from slimsvm.data.read.labels import doubtful_labels
from slimsvm.data.read.recordings.rates import GAP_STEPS, MixedRatesError, tells_time, timing
from slimsvm.data.read.recordings.signs import (
    are_even,
    changes_in,
    clock_merit,
    is_clock,
    is_held,
    is_named_source,
    is_named_time,
    is_unnamed_source,
    runs_on,
    stamps_captures,
)
from slimsvm.data.read.roles import label_copies
from slimsvm.data.read.sources import Readings, Suspect
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Bools, Floats, Ints

JUDGED_ROWS = 20_000
"""About so many are enough for the statistical tests."""
_LONGEST_BURST = 32
"""Sources that keep coming back after fewer rows than this are interleaved."""
_MOST_SPELLINGS = 256
"""Of sources, to compare each with each."""
_MOST_RESTARTS = 0.3
"""A clock that goes back in a larger share of its steps is out of order."""


@dataclass(frozen=True, eq=False)
class Clock:
    """The column that tells the time best."""

    name: str
    times: Column
    """Its name states the unit, where that is known from how the times are spelled."""
    period: float
    """From one sample to the next, in its unit."""


def _after_blank_lines(lines: Ints, file_starts: Bools) -> Bools:
    """[row] whether blank lines come before it. Some files have a blank one after every row."""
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
        self.clock: Clock | None = None
        self.order: Ints | slice = slice(None)
        """The table's rows in the order of the samples, which the arrays below are in."""
        self.y = y
        self.files = files
        self.starts = changes_in(files)
        """[sample] whether a capture begins there."""
        self.starts[0] = True
        skipped = np.searchsorted(self.table.skipped_lines, contents.lines)
        self.starts |= _after_blank_lines(contents.lines - skipped, self.starts)
        self.gaps = changes_in(skipped) & ~self.starts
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
        chosen = self.starts | self.gaps | changes_in(self.y)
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
        self.open.remove(name)
        self.left_out[name] = "names the recordings' source, and is no channel"

    def _sort(self, keys: Sequence[Floats | Ints]) -> None:
        """By the last key first. Each capture is then all rows that share that key."""
        order = np.lexsort(keys)
        self.order = order if isinstance(self.order, slice) else self.order[order]
        self.y = self.y[order]
        self.files = self.files[order]
        self.starts = changes_in(keys[-1][order])
        self.starts[0] = True
        self.gaps = self.gaps[order] & ~self.starts

    def take_named_sources(self, given: str | None) -> None:
        """End recordings where these change, after sorting interleaved ones apart."""
        self.sources += filter(None, [given])
        for name in list(self.open):
            if is_named_source(self.column(name)):
                self._take_source(name)
        columns = {name: self.column(name).values for name in self.sources}
        changes = np.logical_or.reduce([self.starts, *map(changes_in, columns.values())])
        runs = np.count_nonzero(changes)
        # Without a clock, nothing would show that two bursts of one source do not join.
        timed = any(is_named_time(self.column(name)) for name in self.open)
        bursts = timed and runs * _LONGEST_BURST > len(changes)
        if columns and (bursts or not is_held(changes)):
            keys = [np.cumsum(self.starts, dtype=float), *columns.values()]
            frame = pd.DataFrame(dict(enumerate(keys)))
            captures = frame.groupby(list(frame), sort=False, dropna=False).ngroup().to_numpy()
            if runs > 2 * (captures.max() + 1):
                self._sort([captures])
                return
        self.starts = changes

    def take_clocks(self, dated: Collection[str], *, ask: bool) -> None:
        """End recordings where the best of them jumps. `dated` columns hold seconds."""
        numbers = [name for name in self.open if self.column(name).texts is None]
        times = [name for name in numbers if name in dated or is_named_time(self.column(name))]
        if times:
            self._put_in_time_order(times[0], ask=ask)
        clocks = []
        for name in numbers:
            column = self.column(name)
            if name in dated:
                column = replace(column, name=f"{name} (s)")
            breaks = self.starts | changes_in(self.y)
            if name in times and stamps_captures(column, self.starts):
                self.starts |= changes_in(column.values)
            elif is_clock(column, breaks, first=name == self.table.names[0]):
                clocks.append((name, column))
            elif name not in dated:
                continue
            self._leave_out(name, "is a clock or a counter")
        if clocks:
            self._follow(*max(clocks, key=lambda named: clock_merit(named[1])))

    def _follow(self, name: str, clock: Column) -> None:
        try:
            found = timing(clock.values, self.starts)
        except MixedRatesError as mixed:
            fast, slow = map(self.place, mixed.rows)
            raise InputError(
                f"by column {name!r}, samples come {mixed.ratio:.3g} times as fast at {fast} as at "
                f"{slow}: all recordings need one rate. If the times are wrong, drop them with "
                f"{option('ignore', name)}"
            ) from None
        self.starts |= found.restarts
        self.gaps |= found.gaps
        if found.period:
            self.clock = Clock(name, clock, found.period)
            if tells_time(clock):
                self._rejoin(np.diff(clock.values, prepend=np.nan) / found.period)

    def _rejoin(self, steps: Floats) -> None:
        """A blank line begins no new capture if the time runs on. `steps` are in periods."""
        sources = [changes_in(self.column(name).values) for name in self.sources]
        same_origin = ~np.logical_or.reduce([changes_in(self.files), *sources])
        joined = self.starts & same_origin & (steps > 0) & (steps <= GAP_STEPS)
        self.starts &= ~joined
        self.gaps |= joined

    def check_subjects(self, name: str) -> None:
        """A subject that is missing, or spelled in two ways, would sit on both sides of a split."""
        codes, names = self.contents.categories(name)
        if self.table.options.exact_labels or len(names) > _MOST_SPELLINGS:
            return
        for number, doubt in doubtful_labels(codes, names):
            raise InputError(
                f"{self.contents.place(np.argmax(codes == number))}: {names[number]!r} in "
                f"column {name!r} {doubt}. Correct it, or give {option('exact_labels', True)} if "
                "it is a source of its own"
            )

    def _put_in_time_order(self, name: str, *, ask: bool) -> None:
        """Rows may be shuffled, or have the newest first. An echo's time is in no order either."""
        column = self.column(name)
        steps = np.diff(column.values)[~self.starts[1:]]
        if np.sum(steps < 0) <= _MOST_RESTARTS * np.count_nonzero(steps):
            return
        keys = [column.values, np.cumsum(self.starts, dtype=float)]
        order = np.lexsort(keys)
        sorted_steps = np.diff(column.values[order])[~self.starts[1:]]
        if not np.any(steps > 0) or are_even(sorted_steps):
            self._sort(keys)
        elif ask:
            doubt = (
                "is named like a clock, but the rows are not in its order, nor evenly apart in it"
            )
            raise ask_about(self.table, column, doubt)

    def take_label_copies(self) -> None:
        """Leave out the columns that have one value for each class."""
        rows = self.judged_rows()
        judged = [self.column(name, rows) for name in self.open]
        # A channel that moves at all within a class is no copy, though the judged rows may miss it.
        same_class = ~changes_in(self.y)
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
        changes = changes_in(column.values)
        classes = len(pd.unique(column.values))
        for name in list(self.open) if classes > 1 else ():
            values = self.column(name).values
            if np.array_equal(changes_in(values), changes) and len(pd.unique(values)) == classes:
                self._leave_out(name, "repeats the label")

    def take_other_sources(self, *, ask: bool) -> None:
        """Those without a telling name. A column of numbers that may be either is asked about."""
        rows = self.judged_rows()
        readings = self.readings(self.open, rows)
        breaks = self.starts | self.gaps | changes_in(self.y)
        for name in list(self.open):
            column = self.column(name)
            changes = changes_in(column.values)
            if not changes.any() or not is_held(changes) or not column.is_whole:
                continue
            judged = next((each for each in readings.columns if each.name == name), None)
            suspect = Suspect(judged or self.column(name, rows), readings.y, readings)
            verdict = is_unnamed_source(column, suspect, breaks, timed=self.clock is not None)
            if verdict and column.texts is None and np.any(changes & ~breaks):
                verdict = self._parts_the_signal(name, changes)
            if verdict:
                self._take_source(name)
                self.starts |= changes
            elif verdict is None and ask:
                doubt = "holds still through each recording, so it may tell them apart"
                raise ask_about(self.table, column, doubt, may_group=True)

    def _parts_the_signal(self, name: str, changes: Bools) -> bool | None:
        """Whether a column that counts up numbers recordings, and not steps or turns.

        It then changes wherever a capture begins. If the channels run on smoothly through its other
        changes, it may be either.
        """
        if np.any((self.starts & ~changes)[1:]):
            return False
        others = (self.column(other) for other in self.open if other != name)
        signals = [each.values for each in others if each.texts is None]
        return None if runs_on(signals, changes & ~self.starts) else True

    def take_texts(self) -> None:
        """Leave out the columns of text that are left."""
        for name in [name for name in self.open if self.column(name).texts is not None]:
            self._leave_out(name, "holds text")
