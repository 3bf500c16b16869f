"""The signals that depend on earlier samples: filters, a delay, and thinning."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer
from slimsvm.model.front.signals import RESONANCE_BITS, Channel, Signal, Stream, thinned_bounds
from slimsvm.runtime.arrays import Ints


@dataclass(frozen=True)
class Smooth(Signal):
    """A one-pole low-pass filter: state += (source - state) >> shift, rounding down."""

    source: Signal
    shift: int
    kind = "smooth"
    state_words = 1
    primed = True
    instructions = 5

    def __post_init__(self) -> None:
        check_integer(self, "shift", 1, 14)

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """The state after each sample."""
        from slimsvm.model.front import loops

        values = np.empty_like(sources[0])
        loops.smooth(sources[0], bounds, self.shift, values)
        return values

    def largest(self, sources: list[int]) -> int:
        """Each step ends between the state and the source."""
        return sources[0]

    def largest_term(self, sources: list[int]) -> int:
        """That of source - state."""
        return 2 * sources[0]


@dataclass(frozen=True)
class Thinned(Signal):
    """A channel or a low-pass filter on every `period`-th sample, from the first after a reset.

    All that is made of it runs on those samples alone, which suits slow bands and saves work.
    """

    source: Signal
    period: int
    kind = "thinned"

    def __post_init__(self) -> None:
        check_integer(self, "period", 2, 255)
        if not isinstance(self.source, Channel | Smooth) or self.source.stride != 1:
            raise InputError("only a channel or a filter of every sample can be thinned")

    @cached_property
    def stride(self) -> int:
        """Its period."""
        return self.period

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """`bounds` are those of its source, whose stream is the longer."""
        thin = thinned_bounds(bounds, self.period)
        firsts = np.repeat(bounds[:-1] - self.period * thin[:-1], np.diff(thin))
        return np.asarray(sources[0][firsts + self.period * np.arange(thin[-1])])

    def largest(self, sources: list[int]) -> int:
        """Its source's."""
        return sources[0]

    def at_first(self, sources: list[Signal | None]) -> Signal | None:
        """Its source."""
        return sources[0]

    def c_expression(self, prefix: str, sources: list[str], state: str) -> str:
        """The source's word of state, which holds its value."""
        return sources[0]


@dataclass(frozen=True)
class Previous(Signal):
    """Its source, one of its own samples ago."""

    source: Signal
    kind = "previous"
    state_words = 1
    primed = True
    instructions = 2

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """A recording's first sample stands in for the one before it."""
        values = np.roll(sources[0], 1)
        values[bounds[:-1]] = sources[0][bounds[:-1]]
        return values

    def largest(self, sources: list[int]) -> int:
        """Its source's."""
        return sources[0]


@dataclass(frozen=True)
class Resonance(Signal):
    """A narrow band: y = clip((turn y' - decay y'' + gain source) >> 12), from its last two values.

    For poles r e^(+-iw), turn is 2 r cos w and decay is r^2.
    """

    source: Signal
    turn: int
    decay: int
    gain: int
    limit: int
    kind = "resonance"
    state_words = 2
    instructions = 23

    def __post_init__(self) -> None:
        one = 1 << RESONANCE_BITS
        check_integer(self, "turn", -2 * one, 2 * one)
        check_integer(self, "decay", 1, one)
        check_integer(self, "gain", 1, one)
        check_integer(self, "limit", 1, 2**30)

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """It starts at rest."""
        from slimsvm.model.front import loops

        values = np.empty_like(sources[0])
        loops.resonate(sources[0], bounds, (self.turn, self.decay, self.gain, self.limit), values)
        return values

    def largest(self, sources: list[int]) -> int:
        """It is clipped, so the proof does not rest on the filter's stability."""
        return self.limit

    def largest_term(self, sources: list[int]) -> int:
        """That of the sum before the shift."""
        return (abs(self.turn) + self.decay) * self.limit + self.gain * sources[0]
