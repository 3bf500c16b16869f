"""Which of a training file's columns are readings, by what they hold."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from slimsvm.data.read.clocks import ClockVerdict, is_evenly_spread, judge_clock, times_of
from slimsvm.data.read.column import Column
from slimsvm.data.read.columns import Declared, ask_about, names_a_source_or_clock, option_for
from slimsvm.data.read.contents import Contents
from slimsvm.data.read.labels import Labels
from slimsvm.data.read.numbering import is_unlike, numbers_the_bouts, orders_a_recording
from slimsvm.data.read.sources import (
    GROUP_NAME,
    Readings,
    Suspect,
    coarsest,
)
from slimsvm.data.read.table import Table
from slimsvm.data.read.twins import is_fixed_by_class, tell_the_label
from slimsvm.data.splits import FEWEST_GROUPS
from slimsvm.errors import InputError, option
from slimsvm.runtime.arrays import Floats, Ints

EDGE_COLUMNS = 16
"""A source or an uneven clock without a name is looked for among so many first and last columns."""
MOST_READINGS = 32
MOST_SHUFFLED_CLOCKS = 3
"""More columns than this that are evenly spread are readings that were turned into ranks."""
_CLOCK = "looks like an id or a clock"
_SOURCE = "looks like the rows' source"


@dataclass
class Roles:
    """What the columns were found to be."""

    features: list[str] = field(default_factory=list)
    group: Suspect | None = None
    """The source to split by, where none was given."""
    clocks: dict[str, Floats] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """For each column that is no feature, what it is."""

    def notes(self) -> list[str]:
        """A sentence for each column that was left out."""
        return [f"Column {name!r} {what}." for name, what in self.left_out.items()]


def find_roles(contents: Contents, declared: Declared, labels: Labels, grouped: bool) -> Roles:
    """Sort the columns into features, copies of the label, clocks and sources.

    `grouped` says that the split is settled already, so that no source need be found for it.
    """
    return _Judge(contents, declared, labels).roles(grouped)


def find_structure(contents: Contents, declared: Declared, labels: Labels, to_split: bool) -> Roles:
    """The source and the clocks among the columns that a given model does not read.

    Rows that are only tested on, and not `to_split`, raise no questions.
    """
    return _Judge(contents, declared, labels).structure(to_split)


def label_copies(table: Table, columns: list[Column], y: Ints) -> list[Column]:
    """Those that repeat the label. One that tells only some classes apart is asked about."""
    fixed = [column for column in columns if is_fixed_by_class(column, y)]
    copies = [column for column in fixed if tell_the_label([column], y)]
    partial = [column for column in fixed if column not in copies and column.texts is None]
    partial = [c for c in partial if not names_a_source_or_clock(table, c.name)]
    if partial and not _are_indicators(partial, y):
        raise ask_about(
            table, partial[0], "has one value for each class, so it may repeat the label"
        )
    return fixed


def one_source(table: Table, sources: list[Suspect]) -> Suspect | None:
    """The coarsest with enough groups. Two that cross each other are asked about."""
    chosen = coarsest(sources)
    if len(chosen) > 1:
        first, second = (each.column.name for each in chosen[:2])
        raise InputError(
            f"both {first!r} and {second!r} of {table.path} name the rows' source, and "
            "neither lies within the other. Name the one that will be new in use, with "
            f"{option_for(table, 'group', first)} or "
            f"{option_for(table, 'group', second)}"
        )
    return chosen[0] if chosen else None


class _Judge:
    """Each step takes the columns that it recognises out of `open`."""

    def __init__(self, contents: Contents, declared: Declared, labels: Labels) -> None:
        self.table, self.declared, self.y = contents.table, declared, labels.y
        self.anomaly = self.table.options.anomaly
        self.trained_y = np.zeros_like(self.y) if self.anomaly else self.y
        """The classes that the model is to tell apart. A one-class model has no others."""
        self.found = Roles()
        self.possible_clocks: list[Column] = []
        settled = {*declared.forced, *labels.spent}
        unsettled = {*declared.numbers, *declared.texts} - settled
        self.edges = {*self.table.names[:EDGE_COLUMNS], *self.table.names[-EDGE_COLUMNS:]}
        self.spent = set(labels.spent)
        self.open = [contents.columns[name] for name in self.table.names if name in unsettled]
        self.forced = [contents.columns[name] for name in sorted(declared.forced)]

    def roles(self, grouped: bool) -> Roles:
        self._take_label_copies()
        if not self.table.sparse:  # such a file has features alone
            sources, doubtful = self._take_sources(self._take_clocks())
            if not grouped:
                self._choose_group(sources)
                self._take_pieces_of_groups()
            index = [column for column in self.open if column.name in self.table.stored_index]
            self._leave_out(index, "is the data frame's index")
            numbering = self._take_uneven_clocks()
            self._ask_about(doubtful, numbering, grouped=grouped or self.found.group is not None)
        for column in self.open:
            if column.texts is not None:
                self.found.left_out[column.name] = "holds text: left out"
        gone = {*self.found.left_out, *self.spent}
        self.found.features = [name for name in self.declared.numbers if name not in gone]
        if not self.found.features:
            beside = f" beside the label {self.declared.label!r}" if self.declared.label else ""
            causes = " ".join(self.found.notes()[:3])
            raise InputError(f"{self.table.path} has no feature columns{beside}. {causes}".strip())
        return self.found

    def structure(self, to_split: bool) -> Roles:
        self.open = [column for column in self.open if not is_fixed_by_class(column, self.y)]
        sources, doubtful = self._take_sources(self._take_clocks())
        self._take_uneven_clocks()
        if to_split:
            self._choose_group(sources + [each for each in doubtful if each.count >= FEWEST_GROUPS])
        elif chosen := coarsest(sources):
            self.found.group = chosen[0]
        return Roles(group=self.found.group, clocks=self.found.clocks)

    def _leave_out(self, columns: list[Column], what: str) -> None:
        for column in columns:
            keep = f" ({option('feature')} keeps it)" if column.texts is None else ""
            self.found.left_out[column.name] = f"{what}: left out{keep}"
        self.open = [column for column in self.open if column.name not in self.found.left_out]

    def _take_label_copies(self) -> None:
        self._leave_out(label_copies(self.table, self.open, self.y), "repeats the label")

    def _take_clocks(self) -> list[Column]:
        numbers = [column for column in self.open if column.texts is None]
        spread = [column for column in numbers if is_evenly_spread(column, len(numbers))]
        if len(spread) > MOST_SHUFFLED_CLOCKS or len(spread) == len(numbers):
            spread = [c for c in spread if names_a_source_or_clock(self.table, c.name)]
        clocks = []
        for column in self.open:
            if column.is_called(GROUP_NAME):
                continue
            verdict = judge_clock(column, self.trained_y, first=column.name == self.table.names[0])
            if verdict is ClockVerdict.CLOCK or column in spread:
                clocks.append(column)
            elif verdict is ClockVerdict.DOUBTFUL:
                self.possible_clocks.append(column)
        self._leave_out(clocks, _CLOCK)
        times = {clock.name: times_of(clock) for clock in clocks}
        self.found.clocks = {name: order for name, order in times.items() if order is not None}
        return clocks

    def _take_sources(self, clocks: list[Column]) -> tuple[list[Suspect], list[Suspect]]:
        """Those that could group the rows, and the columns that may be sources."""
        readings = self._readings()
        suspects = [Suspect(column, self.y, readings) for column in self.open]
        verdicts = {
            each: each.is_source()
            for each in suspects
            if each.column.name in self.edges or each.column.texts or each.has_a_sources_name
        }
        unnamed = [
            each for each in verdicts if not each.has_a_sources_name and not each.column.texts
        ]
        if sum(verdicts[each] is not False for each in unnamed) > max(2, len(unnamed) / 2):
            verdicts |= dict.fromkeys(unnamed, False)  # repeated measurements look like that
        sources = [each for each, verdict in verdicts.items() if verdict]
        self._leave_out([each.column for each in sources], _SOURCE)
        counters = (Suspect(clock, self.y, readings) for clock in clocks)
        sources += [each for each in counters if each.is_numbered_source()]
        doubtful = [each for each, verdict in verdicts.items() if verdict is None]
        return [each for each in sources if 1 < each.count < len(self.y)], doubtful

    def _take_pieces_of_groups(self) -> None:
        if group := self.found.group:
            suspects = (Suspect(column, self.y, group.readings) for column in self.open)
            pieces = [each.column for each in suspects if each.numbers_pieces_of(group)]
            self._leave_out(pieces, _SOURCE)

    def _take_uneven_clocks(self) -> list[Column]:
        """A shuffled one shows when it puts the readings in the order of a recording.

        Returns the other columns that number the bouts, which may be clocks, sources or readings.
        """
        numbers = [c for c in self.open if c.texts is None and c.name in self.edges]
        numbering = [column for column in numbers if numbers_the_bouts(column, self.y)]
        if not numbering:
            return []
        others = [column for column in self._readings().columns if column not in numbering]
        clocks = [column for column in numbering if orders_a_recording(column, others, self.y)]
        self._leave_out(clocks, _CLOCK)
        self.found.clocks |= {clock.name: clock.values for clock in clocks}
        return [c for c in numbering if c not in clocks and is_unlike(c, others, self.y)]

    def _ask_about(self, doubtful: list[Suspect], numbering: list[Column], grouped: bool) -> None:
        harm = "make all later rows strange" if self.anomaly else "give away the label"
        for column in self.possible_clocks:
            if column in self.open:
                raise ask_about(self.table, column, f"may be a clock, and would then {harm}")
        for each in doubtful:
            if each.column not in self.open:
                continue
            if each.is_pure:
                doubt = "has values that each belong to one class, so it may give away the label"
                raise ask_about(self.table, each.column, doubt, may_group=not grouped)
            if not grouped:
                doubt = "has values whose rows are much alike, as those of one subject are"
                raise ask_about(self.table, each.column, doubt, may_group=True)
        for column in numbering:
            doubt = "puts the labels in clean runs, as a clock or the number of a source would"
            repeats = 2 * len(column.counts) <= len(self.y)
            raise ask_about(self.table, column, doubt, may_group=repeats and not grouped)

    def _readings(self) -> Readings:
        numbers = [column for column in (*self.open, *self.forced) if column.texts is None]
        return Readings(numbers[:: 1 + len(numbers) // MOST_READINGS], self.y)

    def _choose_group(self, sources: list[Suspect]) -> None:
        if self.anomaly:  # it does not matter how few sources had a fault
            sources = [replace(each, y=self.trained_y) for each in sources]
        if chosen := one_source(self.table, sources):
            self.found.group = chosen
        elif sources:
            raise ask_about(
                self.table,
                sources[0].column,
                f"looks like the rows' source, but its {sources[0].count} values are too few to "
                "test on new ones and still train on every class",
            )


def _are_indicators(columns: list[Column], y: Ints) -> bool:
    """Whether they are the label, one-hot: no more columns than classes, which they tell."""
    return len(columns) <= y.max() + 1 and tell_the_label(columns, y)
