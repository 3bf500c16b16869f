"""The stage that turns samples into rows of features. This is the specification of `model_push`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.limits import MOST_OPEN_WINDOWS, MOST_WINDOW
from slimsvm.model.fields import check_integer
from slimsvm.model.front.features import Feature, evaluate
from slimsvm.model.front.sampler import Sampler
from slimsvm.model.front.signals import Channel, Signal, in_order
from slimsvm.runtime.arrays import Bools, Floats, Ints

INT32_MAX = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Faults:
    """[window] signs of a failed sensor, among the channels that are used."""

    missing: Bools
    """A sample is NaN."""
    saturated: Bools
    """A code is at the sampler's limit."""
    stuck: Bools
    """No code of a watched channel differs from the one before it. The first after a reset has
    none before it, and so does not differ."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FrontEnd:
    """Filters that run on every sample, and statistics of them over each window.

    After a reset, windows start at samples 0, hop, 2 hop, ... The filters run on between them.
    Construction bounds every value over all inputs, and fails if 32 bits cannot hold one. Nothing
    else grows with time, since statistics start afresh in each window.
    """

    channels: tuple[str, ...]
    """All that a sample has, used or not."""
    named: bool
    """Whether those names came from the user's files."""
    rate: float | None
    """In Hz, if it is known."""
    window: int
    hop: int
    sampler: Sampler
    features: tuple[Feature, ...]
    watched: tuple[int, ...]
    """The channels that never stood still for a whole window in training."""

    def __post_init__(self) -> None:
        check_integer(self, "window", 1, MOST_WINDOW)
        check_integer(self, "hop", math.ceil(self.window / MOST_OPEN_WINDOWS), INT32_MAX // 2)
        count = len(self.channels)
        names_fit = len(set(self.channels)) == count == len(self.sampler.offsets)
        if not names_fit or not all(isinstance(name, str) for name in self.channels):
            raise InputError("the front end needs one name for each channel")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError("the rate must be a positive number")
        if not self.features or max(feature.end for feature in self.features) > self.window:
            raise InputError("the front end needs features that lie within its window")
        if not {*self.used_channels, *self.watched} <= set(range(count)):
            raise InputError("the front end reads a channel that it does not have")
        totals = [each.largest_total(self.largest[each.signal]) for each in self.features]
        terms = [each.largest_term(self._largest_sources(each)) for each in self.signals]
        if max(*totals, *terms) >= INT32_MAX:
            raise InputError("the front end could overflow 32 bits")

    @cached_property
    def signals(self) -> list[Signal]:
        """All that the features need, with every source before its uses."""
        return in_order(feature.signal for feature in self.features)

    @cached_property
    def used_channels(self) -> list[int]:
        """The indices of the channels that are read."""
        return sorted(signal.index for signal in self.signals if isinstance(signal, Channel))

    @cached_property
    def largest(self) -> dict[Signal, int]:
        """The greatest size that each signal can have."""
        largest: dict[Signal, int] = {}
        for signal in self.signals:
            sizes = [largest[source] for source in signal.sources] or [self.sampler.limit]
            largest[signal] = signal.largest(sizes)
        return largest

    def _largest_sources(self, signal: Signal) -> list[int]:
        return [self.largest[source] for source in signal.sources] or [self.sampler.limit]

    def keeping(self, columns: Sequence[int]) -> FrontEnd:
        """With these of its features alone, and only the filters that they need."""
        return replace(self, features=tuple(self.features[column] for column in columns))

    def starts(self, bounds: Ints) -> Ints:
        """The first sample of each window that the chip decides on, in recordings that lie between
        these `bounds`."""
        counts = ((np.diff(bounds) - self.window) // self.hop + 1).clip(min=0)
        numbers = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.asarray(np.repeat(bounds[:-1], counts) + numbers * self.hop)

    def rows(self, samples: Floats, bounds: Ints, starts: Ints) -> Ints:
        """[window, feature] as int32.

        Parameters
        ----------
        samples : [sample, channel] float32, of recordings that lie one after another.
        bounds : Where each recording starts, and the last one ends. None is empty.
        starts : The first sample of each window.
        """
        return evaluate(
            self.features, lambda channel: self.sampler.codes(samples, channel), bounds, starts
        )

    def faults(self, samples: Floats, bounds: Ints, starts: Ints) -> Faults:
        """For the same windows as `rows`."""
        missing, saturated, stuck = np.zeros((3, len(starts)), bool)
        for channel in self.used_channels:
            codes = self.sampler.codes(samples, channel)
            missing |= any_within(np.isnan(samples[:, channel]), starts, self.window)
            saturated |= any_within(np.abs(codes) == self.sampler.limit, starts, self.window)
            if channel in self.watched:
                stuck |= ~any_within(changes(codes, bounds), starts, self.window)
        return Faults(missing, saturated, stuck)


def changes(codes: Ints, bounds: Ints) -> Bools:
    """[sample] whether its code differs from the one before it in its recording."""
    differs = np.diff(codes, prepend=0) != 0
    differs[bounds[:-1]] = False
    return np.asarray(differs)


def any_within(marks: Bools, starts: Ints, length: int) -> Bools:
    """[window] whether a marked sample lies in it."""
    marked = np.flatnonzero(marks)
    return np.asarray(np.searchsorted(marked, starts) < np.searchsorted(marked, starts + length))
