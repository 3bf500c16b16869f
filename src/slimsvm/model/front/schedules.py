"""How the C gets each window's features out of its accumulators.

Every sample feeds the accumulators and counts down. All else waits for a pause, when that count
runs out. The three schedules give the same answers; the first two are cheaper where they apply.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from slimsvm.model.c_arrays import CRecords
from slimsvm.model.front.features import Feature, Statistic
from slimsvm.model.front.filters import Total
from slimsvm.model.front.front_end import FrontEnd


@dataclass(frozen=True, eq=False)
class Schedule(ABC):
    """A window's features lie in an array of values, in the order of their `Feature.rank`.

    So two bounds tell the maxima and the logarithms. Among the accumulators too, maxima come first.
    """

    front_end: FrontEnd
    template: ClassVar[str]
    """Its macros, under targets/c/templates, where front/model.c.jinja lists them."""

    @cached_property
    def order(self) -> list[int]:
        """[value] the position of its feature."""
        features = self.front_end.features
        return sorted(range(len(features)), key=lambda position: features[position].rank)

    @cached_property
    def values(self) -> list[Feature]:
        """[value] its feature."""
        return [self.front_end.features[position] for position in self.order]

    @cached_property
    def places(self) -> CRecords:
        """For each feature, where its value lies."""
        return CRecords("places", {"value": np.argsort(self.order)}, counting=("value",))

    @property
    def logarithms(self) -> range:
        """The values of which a logarithm is taken."""
        places = [place for place, feature in enumerate(self.values) if feature.logarithmic]
        return range(places[0], places[-1] + 1) if places else range(0)

    @abstractmethod
    def shares(self, feature: Feature) -> bool:
        """Whether it can share an accumulator with others of the same signal and statistic."""

    @cached_property
    def totals(self) -> list[Total]:
        """The accumulators."""
        groups: dict[object, list[int]] = {}
        for position, feature in zip(self.order, self.values, strict=True):
            key = (feature.signal, feature.statistic) if self.shares(feature) else position
            groups.setdefault(key, []).append(position)
        firsts = [self.front_end.features[group[0]] for group in groups.values()]
        return [
            Total(first.signal, first.statistic, tuple(group))
            for first, group in zip(firsts, groups.values(), strict=True)
        ]

    @cached_property
    def total_of(self) -> list[int]:
        """[value] its accumulator."""
        places = {each: at for at, total in enumerate(self.totals) for each in total.features}
        return [places[position] for position in self.order]

    @property
    def maxima(self) -> int:
        """How many accumulators keep a maximum."""
        return sum(total.statistic is Statistic.MAX for total in self.totals)

    @property
    def longest_wait(self) -> int:
        """Bounds the samples from one pause to the next."""
        return self.front_end.hop

    @property
    def tables(self) -> tuple[CRecords, ...]:
        """Those that its C reads."""
        return (self.places,)

    @property
    def kept_words(self) -> int:
        """The values that it keeps beside the accumulators."""
        return 0


class WholeWindows(Schedule):
    """Windows follow each other, and each feature spans its window: it is its own accumulator."""

    template = "front/schedules/whole_windows.c.jinja"

    def shares(self, feature: Feature) -> bool:
        """Never."""
        return False


class Mark(NamedTuple):
    """After so many of the window's samples, an accumulator is read into a value."""

    at: int
    total: int
    value: int


class Stretches(Schedule):
    """Windows follow each other, and features span parts of them.

    A sum over a stretch is the running sum at its end less that at its start, so one accumulator
    serves all stretches of a signal.
    """

    template = "front/schedules/stretches.c.jinja"

    def shares(self, feature: Feature) -> bool:
        """A maximum starts afresh with its stretch, so it needs its own."""
        return feature.statistic is Statistic.SUM

    @cached_property
    def marks(self) -> list[Mark]:
        """The starts and ends of the stretches, in time. One at the window's start needs none."""
        return sorted(
            Mark(at, self.total_of[place], place)
            for place, feature in enumerate(self.values)
            for at in (feature.begin, feature.end)
            if at
        )

    @cached_property
    def mark_records(self) -> CRecords:
        """The marks, each with the samples from it to the next, or to the window's end."""
        ats, totals, values = np.array(self.marks).T
        waits = np.diff(ats, append=self.front_end.window)
        return CRecords("marks", {"total": totals, "value": values, "wait": waits})

    @property
    def tables(self) -> tuple[CRecords, ...]:
        """With the marks."""
        return self.places, self.mark_records

    @property
    def kept_words(self) -> int:
        """One window's."""
        return len(self.values)


class Pieces(Schedule):
    """For any hop. The stream is cut wherever a window or a stretch starts or ends, and each
    piece's statistics are handed to all the open windows that it lies in."""

    template = "front/schedules/pieces.c.jinja"

    def shares(self, feature: Feature) -> bool:
        """Always."""
        return True

    @property
    def open_windows(self) -> int:
        """The most at a time."""
        return math.ceil(self.front_end.window / self.front_end.hop)

    @cached_property
    def pieces(self) -> CRecords:
        """The lengths of the pieces in one hop, from a window's start."""
        hop = self.front_end.hop
        ends = [at for feature in self.values for at in (feature.begin, feature.end)]
        cuts = np.unique(np.array([0, self.front_end.window, *ends]) % hop)
        return CRecords("pieces", {"length": np.diff(cuts, append=hop)})

    @cached_property
    def stretches(self) -> CRecords:
        """For each value, its stretch and its accumulator."""
        settings = {
            "begin": np.array([feature.begin for feature in self.values]),
            "end": np.array([feature.end for feature in self.values]),
            "total": np.array(self.total_of),
        }
        return CRecords("stretches", settings, counting=("total",))

    @property
    def tables(self) -> tuple[CRecords, ...]:
        """With the pieces and the stretches."""
        return self.places, self.pieces, self.stretches

    @property
    def kept_words(self) -> int:
        """Each open window's."""
        return self.open_windows * len(self.values)


def schedule_for(front_end: FrontEnd) -> Schedule:
    """The cheapest that applies."""
    if front_end.hop != front_end.window:
        return Pieces(front_end)
    spans = {feature.end - feature.begin for feature in front_end.features}
    return WholeWindows(front_end) if spans == {front_end.window} else Stretches(front_end)
