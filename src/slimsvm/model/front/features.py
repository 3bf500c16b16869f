"""Features: one number for a signal over a stretch of the window."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from slimsvm.errors import InputError
from slimsvm.limits import MOST_WINDOW
from slimsvm.model.fields import check_integer
from slimsvm.model.front.signals import Channel, Signal, Stream, in_order, thinned_bounds
from slimsvm.runtime.arrays import Ints

LOG_BITS = 8
"""Fraction bits of a logarithm."""


class Statistic(Enum):
    """How a signal's values become one."""

    SUM = "sum"
    MAX = "max"

    @property
    def c_function(self) -> str:
        """The name, after the model's prefix, of the C that takes in one more value."""
        return "add" if self is Statistic.SUM else "raise"


@dataclass(frozen=True)
class Feature:
    """A statistic of a signal over the window's samples from `begin` up to `end`."""

    signal: Signal
    statistic: Statistic
    begin: int
    end: int
    logarithmic: bool = False
    """Whether it is given as `logarithm` of that, which turns ratios of sizes into distances."""

    def __post_init__(self) -> None:
        check_integer(self, "begin", 0, MOST_WINDOW - 1)
        check_integer(self, "end", self.begin + 1, MOST_WINDOW)
        if not isinstance(self.logarithmic, bool):
            raise InputError("logarithmic must be true or false")
        if self.begin % self.signal.stride or self.end % self.signal.stride:
            raise InputError("a stretch must begin and end at a multiple of its signal's stride")

    @property
    def rank(self) -> tuple[bool, bool]:
        """Sorts plain maxima first, then their logarithms, those of sums, and plain sums.

        The C keeps features in this order, and needs one table less if the model's is the same.
        """
        is_sum = self.statistic is Statistic.SUM
        return is_sum, self.logarithmic != is_sum

    @property
    def length(self) -> int:
        """How many of its signal's values it is taken from."""
        return (self.end - self.begin) // self.signal.stride

    def largest_total(self, largest_signal: int) -> int:
        """Bounds the statistic, and every partial one, before any logarithm."""
        terms = self.length if self.statistic is Statistic.SUM else 1
        return terms * largest_signal


def logarithm(values: Ints) -> Ints:
    """About 256 log2(1 + value): the place of the top bit, then the 8 bits after it (Mitchell).

    A negative value counts as 0.
    """
    fraction, exponent = np.frexp(np.maximum(values, 0) + 1.0)  # the fraction is from 1/2 up to 1
    top_bits = np.ldexp(fraction, LOG_BITS + 1).astype(np.int64)
    return np.asarray(((exponent - 2) << LOG_BITS) + top_bits)


def evaluate(
    features: Sequence[Feature], codes: Callable[[int], Stream], bounds: Ints, starts: Ints
) -> Ints:
    """[window, feature] the features' values.

    Parameters
    ----------
    codes : Gives a channel's codes, for recordings that lie one after another.
    bounds : Where each recording starts, and the last one ends. The filters are reset there.
    starts : The first sample of each window. None may cross a bound, and each lies a multiple of
        every signal's stride after one.
    """
    from slimsvm.model.front import loops

    loop_of = {Statistic.SUM: loops.sums, Statistic.MAX: loops.maxima}
    columns_of: dict[Signal, list[int]] = {}
    for column, feature in enumerate(features):
        columns_of.setdefault(feature.signal, []).append(column)
    signals = in_order(columns_of)
    uses_left = Counter(source for signal in signals for source in signal.sources)
    streams: dict[Signal, Stream] = {}
    table = np.empty((len(features), len(starts)), np.int32)
    recording = np.searchsorted(bounds, starts, side="right") - 1
    bounds_at = {stride: thinned_bounds(bounds, stride) for stride in {s.stride for s in signals}}
    starts_at = {
        stride: thin[recording] + (starts - bounds[recording]) // stride
        for stride, thin in bounds_at.items()
    }
    for signal in signals:
        if isinstance(signal, Channel):
            sources = [codes(signal.index)]
        else:
            sources = [streams[source] for source in signal.sources]
        source_stride = signal.sources[0].stride if signal.sources else 1
        streams[signal] = signal.evaluate(sources, bounds_at[source_stride])
        for column in columns_of.get(signal, ()):
            feature = features[column]
            firsts = starts_at[signal.stride] + feature.begin // signal.stride
            loop = loop_of[feature.statistic]
            loop(streams[signal], firsts, feature.length, table[column])
            if feature.logarithmic:
                table[column] = logarithm(table[column])
        uses_left.subtract(signal.sources)
        for each in (signal, *signal.sources):  # a stream is freed after its last use
            if not uses_left[each]:
                streams.pop(each, None)
    return table.T
