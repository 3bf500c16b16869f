"""A channel's one-pole filters in a row, each about an octave below the last, and their bands."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

from slimsvm.model.front.pointwise import Difference
from slimsvm.model.front.signals import Channel, Signal
from slimsvm.model.front.stateful import Smooth, Thinned

FULL_RATE_FILTERS = 2
"""So many run on every sample. What they pass is slow enough to be thinned."""


@dataclass(frozen=True)
class Cascade:
    """Level 0 is a channel's code, and each further level is a filter on the one before it.

    Band n is level n less level n + 1.

    Parameters
    ----------
    filters : How many there are, and so how many bands.
    stride : The later filters run on every so many samples.
    """

    filters: int
    stride: int

    def thin_levels(self, channel: int) -> list[Signal]:
        """All, on the thinned samples."""
        levels = self._full_rate_levels(channel)
        if self.stride > 1:
            levels = [Thinned(level, self.stride) for level in levels]
        for number in range(len(levels), self.filters + 1):
            levels.append(Smooth(levels[-1], self._shift(number)))
        return levels

    def thin_bands(self, channel: int) -> list[Signal]:
        """All, on the thinned samples. Those still tell a high band's size and sign, if roughly."""
        return _bands_of(self.thin_levels(channel))

    def bands(self, channel: int) -> list[Signal]:
        """Each on as many samples as it needs."""
        high = _bands_of(self._full_rate_levels(channel))
        return high + self.thin_bands(channel)[len(high) :]

    def cutoff(self, level: int) -> float:
        """In cycles a sample. A filter with the shift k passes up to -ln(1 - 2^-k) / (2 pi)."""
        if level == 0:
            return 0.5
        stride = self.stride if level > FULL_RATE_FILTERS else 1
        return -math.log(1 - 2.0 ** -self._shift(level)) / (2 * math.pi * stride)

    def _full_rate_levels(self, channel: int) -> list[Signal]:
        levels: list[Signal] = [Channel(channel)]
        for number in range(1, min(FULL_RATE_FILTERS, self.filters) + 1):
            levels.append(Smooth(levels[-1], self._shift(number)))
        return levels

    def _shift(self, level: int) -> int:
        """Of the filter that makes this level. A thinned one needs less for the same octave."""
        return level if level <= FULL_RATE_FILTERS else level - round(math.log2(self.stride))


def _bands_of(levels: list[Signal]) -> list[Signal]:
    return [Difference(*pair) for pair in pairwise(levels)]
