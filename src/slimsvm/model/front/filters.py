"""The straight-line C that every sample runs through, and the state that it keeps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.model.c_arrays import CRecords
from slimsvm.model.front.features import Statistic
from slimsvm.model.front.front_end import FrontEnd
from slimsvm.model.front.signals import Channel, Signal
from slimsvm.model.front.stateful import Smooth


@dataclass(frozen=True)
class Total:
    """An accumulator.

    Parameters
    ----------
    signal, statistic : What it gathers.
    features : The positions of the features that are taken from it.
    """

    signal: Signal
    statistic: Statistic
    features: tuple[int, ...]


@dataclass(frozen=True)
class Statement:
    """A line of C.

    Parameters
    ----------
    code : Without its indentation.
    features : The positions of the features that it serves, if it feeds an accumulator.
    """

    code: str
    features: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Filters:
    """A front end's signals, laid out in the C's array `filter`.

    It holds the used channels' codes, then the filters that a code primes, then the others.
    """

    front_end: FrontEnd

    @cached_property
    def _channels(self) -> dict[Signal, int]:
        """For each signal, the last channel that it is made of."""
        channels: dict[Signal, int] = {}
        for signal in self.front_end.signals:
            own = [signal.index] if isinstance(signal, Channel) else []
            channels[signal] = max(own or [channels[source] for source in signal.sources])
        return channels

    @cached_property
    def _order(self) -> list[Signal]:
        """Channel by channel, and down each cascade, so that few values are alive at once."""
        depth: dict[Signal, int] = {}
        for signal in self.front_end.signals:
            depth[signal] = max((depth[source] for source in signal.sources), default=0)
            if isinstance(signal, Smooth):
                depth[signal] += 1
        return sorted(self.front_end.signals, key=lambda each: (self._channels[each], depth[each]))

    @cached_property
    def _primers(self) -> dict[Signal, Signal]:
        """For each filter whose state does not start at 0, the signal at whose value it starts."""
        firsts: dict[Signal, Signal | None] = {}
        for signal in self._order:
            firsts[signal] = signal.at_first([firsts[source] for source in signal.sources])
        return {signal: first for signal, first in firsts.items() if signal.primed and first}

    @cached_property
    def primed_by_codes(self) -> list[Signal]:
        """The filters that start at a channel's code. A loop over a table primes them."""
        return [signal for signal, first in self._primers.items() if isinstance(first, Channel)]

    @cached_property
    def primed_in_line(self) -> set[Signal]:
        """The filters that start at some other value, which is known only on the way."""
        return set(self._primers) - set(self.primed_by_codes)

    @cached_property
    def _places(self) -> dict[Signal, int]:
        """The first word of each signal's state."""
        channels = [Channel(index) for index in self.front_end.used_channels]
        stateful = [signal for signal in self._order if signal.state_words]
        places = {}
        words = 0
        for signal in dict.fromkeys([*channels, *self.primed_by_codes, *stateful]):
            places[signal] = words
            words += signal.state_words
        return places

    @property
    def words(self) -> int:
        """The length of the array."""
        return sum(signal.state_words for signal in self._order)

    @cached_property
    def priming(self) -> CRecords:
        """For each of `primed_by_codes`, where its channel's code lies."""
        codes = [self._places[self._primers[signal]] for signal in self.primed_by_codes]
        return CRecords("primed", {"code": np.array(codes, np.int64)})

    @property
    def kinds(self) -> set[str]:
        """The kinds of signal that occur."""
        return {signal.kind for signal in self._order}

    def statements(
        self, totals: Sequence[Total], prefix: str, stride: int
    ) -> dict[int, list[Statement]]:
        """The C that steps each filter of one stride and feeds those of the `totals`, with names
        from the `prefix`: a paragraph for each channel."""
        order = [signal for signal in self._order if signal.stride == stride]
        sources = {source for signal in order for source in signal.sources}
        feeds: dict[Signal, list[int]] = {signal: [] for signal in self._order}
        for place, total in enumerate(totals):
            feeds[total.signal].append(place)
        names: dict[Signal, str] = {}
        counts: Counter[str] = Counter()
        by_channel: dict[int, list[Statement]] = {}
        for signal in order:
            statements = by_channel.setdefault(self._channels[signal], [])
            operands = [
                names[source] if source.stride == stride else f"filter[{self._places[source]}]"
                for source in signal.sources
            ]
            state = f"filter[{self._places[signal]}]" if signal.state_words else ""
            if signal in self.primed_in_line:
                statements.append(Statement(f"if (first) {state} = {operands[0]};"))
            value = signal.c_expression(prefix, operands, state)
            if signal not in sources and not feeds[signal]:  # only its state is read, thinned
                if not isinstance(signal, Channel):
                    statements.append(Statement(f"{value};"))
            elif state or signal in sources or len(feeds[signal]) > 1:
                number = signal.index if isinstance(signal, Channel) else counts[signal.kind]
                counts[signal.kind] += 1
                names[signal] = f"{signal.kind.replace(' ', '_')}{number}"
                statements.append(Statement(f"int32_t {names[signal]} = {value};"))
                value = names[signal]
            for place in feeds[signal]:
                total = totals[place]
                call = f"{prefix}_{total.statistic.c_function}(&total[{place}], {value});"
                statements.append(Statement(call, features=total.features))
        return {channel: statements for channel, statements in by_channel.items() if statements}
