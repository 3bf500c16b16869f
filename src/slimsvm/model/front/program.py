"""A front end as the C has it: its tables, its state and its steps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from slimsvm.model.c_arrays import CType
from slimsvm.model.front.filters import Filters
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.front.schedules import Schedule, schedule_for
from slimsvm.model.part import PartCost

WORD_BYTES = 4
_COUNTER_WORDS = 2
"""The state's small members take about so many."""
_REACH_WORDS = 32
"""A Cortex-M0 loads a word in one instruction if it lies within so many of a pointer."""


@dataclass(frozen=True, eq=False)
class Program:
    """What the templates in targets/c/templates/front need to know of a front end."""

    front_end: FrontEnd

    @cached_property
    def filters(self) -> Filters:
        """The work of every sample."""
        return Filters(self.front_end)

    @cached_property
    def schedule(self) -> Schedule:
        """The work between samples."""
        return schedule_for(self.front_end)

    @property
    def watched_bits(self) -> int:
        """A bit for each used channel, the first one lowest, set if it is watched."""
        used = self.front_end.used_channels
        return sum(1 << bit for bit, index in enumerate(used) if index in self.front_end.watched)

    @property
    def still_type(self) -> CType:
        """Holds such bits."""
        return CType.holding(0, self.watched_bits)

    @property
    def filter_words(self) -> int:
        """The filters' state, and after it the earlier codes that a stuck channel is told by."""
        return self.filters.words + self.watched_bits.bit_length()

    @property
    def within_reach(self) -> bool:
        """Whether one pointer reaches all that a sample changes. Else the steps get two."""
        return _COUNTER_WORDS + self.filter_words + len(self.schedule.totals) <= _REACH_WORDS

    @property
    def state_bytes(self) -> int:
        """The size of the state, to within a few bytes for each open window."""
        words = self.filter_words + len(self.schedule.totals) + self.schedule.kept_words
        return WORD_BYTES * (_COUNTER_WORDS + words)

    @property
    def cost(self) -> PartCost:
        """Its tables. Its work is by the sample, and so adds nothing to a row's."""
        tables = self.filters.priming, *self.schedule.tables
        return PartCost(table_bytes=sum(table.bytes for table in tables))
