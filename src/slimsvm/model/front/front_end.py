"""The stage that turns samples into rows of features. This is the specification of `model_push`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from slimsvm.data.recordings import INT16, are_int16
from slimsvm.errors import InputError
from slimsvm.limits import MOST_CHANNELS, MOST_OPEN_WINDOWS, MOST_WINDOW
from slimsvm.model.classifier import as_numbers
from slimsvm.model.fields import check_integer
from slimsvm.model.flags import Flag
from slimsvm.model.front.features import Feature, evaluate, logarithm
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

    @property
    def flags(self) -> Ints:
        """[window] the three as bits."""
        flags = np.zeros(len(self.missing), np.int64)
        flags[self.missing] |= Flag.MISSING.value
        flags[self.saturated] |= Flag.SATURATED.value
        flags[self.stuck] |= Flag.STUCK.value
        return flags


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
    """The channels that are flagged if they stand still for a whole window."""

    def __post_init__(self) -> None:
        check_integer(self, "window", 1, MOST_WINDOW)
        check_integer(self, "hop", math.ceil(self.window / MOST_OPEN_WINDOWS), INT32_MAX // 2)
        self._check_channels()
        is_number = isinstance(self.rate, int | float) and not isinstance(self.rate, bool)
        if self.rate is not None and not (is_number and 0 < float(self.rate) < math.inf):
            raise InputError("the rate must be a positive number")
        if not self.features or max(feature.end for feature in self.features) > self.window:
            raise InputError("the front end needs features that lie within its window")
        self._check_strides()
        totals = [each.largest_total(self.largest[each.signal]) for each in self.features]
        terms = [each.largest_term(self._of_sources(each, self.largest)) for each in self.signals]
        if max(*totals, *terms) >= INT32_MAX:
            raise InputError("the front end could overflow 32 bits")

    def _check_strides(self) -> None:
        """So that every window has the same thinned samples, and the C needs one counter."""
        alike = all(len({source.stride for source in each.sources}) < 2 for each in self.signals)
        if not alike or not {signal.stride for signal in self.signals} <= {1, self.stride}:
            raise InputError("the front end mixes signals of different strides")
        if self.window % self.stride or self.hop % self.stride:
            raise InputError("the window and the hop must be multiples of the signals' stride")

    def _check_channels(self) -> None:
        count = len(self.channels)
        are_names = isinstance(self.named, bool) and all(isinstance(c, str) for c in self.channels)
        if not (are_names and len(set(self.channels)) == count == len(self.sampler.offsets)):
            raise InputError("the front end needs one name for each channel")
        if count > MOST_CHANNELS:
            raise InputError(f"the front end can have at most {MOST_CHANNELS} channels")
        read = [*self.used_channels, *self.watched]
        if not all(type(channel) is int and 0 <= channel < count for channel in read):
            raise InputError("the front end reads a channel that it does not have")

    @cached_property
    def signals(self) -> list[Signal]:
        """All that the features need, with every source before its uses."""
        return in_order(feature.signal for feature in self.features)

    @cached_property
    def stride(self) -> int:
        """Thinned signals run on every so many samples. It is 1 if there are none."""
        return max(signal.stride for signal in self.signals)

    @cached_property
    def used_channels(self) -> list[int]:
        """The indices of the channels that are read."""
        return sorted(signal.index for signal in self.signals if isinstance(signal, Channel))

    @cached_property
    def largest(self) -> dict[Signal, int]:
        """The greatest size that each signal can have."""
        largest: dict[Signal, int] = {}
        for signal in self.signals:
            largest[signal] = signal.largest(self._of_sources(signal, largest))
        return largest

    @property
    def largest_features(self) -> Ints:
        """[feature] the greatest size that each can have."""
        totals = np.array([each.largest_total(self.largest[each.signal]) for each in self.features])
        return np.where([each.logarithmic for each in self.features], logarithm(totals), totals)

    def _of_sources(self, signal: Signal, largest: dict[Signal, int]) -> list[int]:
        return [largest[source] for source in signal.sources] or [self.sampler.limit]

    def keeping(self, columns: Sequence[int]) -> FrontEnd:
        """With these of its features alone, and only the filters that they need."""
        return replace(self, features=tuple(self.features[column] for column in columns))

    def samples(self, X: ArrayLike) -> Floats:
        """X as the chip would take it: [sample, channel] float32.

        X may be [sample] for one channel. A data frame's columns are matched by name.
        """
        array = as_numbers(X, self.channels if self.named else None)
        count = len(self.channels)
        if array.ndim == 1 and (count == 1 or not len(array)):
            array = array.reshape(-1, count)
        if array.ndim != 2 or array.shape[1] != count:
            raise InputError(f"X must have shape (samples, {count}), not {array.shape}")
        for channel in self.used_channels if self.sampler.whole else ():
            if not are_int16(array[:, channel]):
                raise InputError(
                    f"the model takes whole numbers from {INT16.min} to {INT16.max}, as in its "
                    f"training files, but the channel {self.channels[channel]!r} holds others"
                )
        with np.errstate(over="ignore"):
            return array.astype(np.float32, copy=False)

    def starts(self, bounds: Ints) -> Ints:
        """The first sample of each window that the chip decides on, in recordings that lie between
        these `bounds`."""
        return starts_within(bounds[:-1], bounds[1:], self.window, self.hop)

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


def starts_within(begins: Ints, ends: Ints, window: int, hop: int) -> Ints:
    """The first samples of the windows that fit in some stretches, `hop` apart from each begin."""
    counts = ((ends - begins - window) // hop + 1).clip(min=0)
    numbers = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.asarray(np.repeat(begins, counts) + numbers * hop)


def changes(codes: Ints, bounds: Ints) -> Bools:
    """[sample] whether its code differs from the one before it in its recording."""
    differs = np.diff(codes, prepend=0) != 0
    differs[bounds[:-1]] = False
    return np.asarray(differs)


def any_within(marks: Bools, starts: Ints, length: int) -> Bools:
    """[window] whether a marked sample lies in it."""
    marked = np.flatnonzero(marks)
    return np.asarray(np.searchsorted(marked, starts) < np.searchsorted(marked, starts + length))
