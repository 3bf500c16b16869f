"""Signals: integer streams that are worked out anew for every sample.

Each kind owns its evaluation, which is the specification; its bound, which holds for any input and
any running time; its C; and its cost. Signals are equal if they are built alike, so features that
need the same filter share it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from slimsvm.errors import InputError
from slimsvm.model.fields import check_integer
from slimsvm.runtime.arrays import Ints

Stream = NDArray[np.int32]
"""[sample] of one or more recordings, one after another."""

RESONANCE_BITS = 12
"""Fraction bits of a resonator's coefficients."""


@dataclass(frozen=True)
class Signal(ABC):
    """A node of the front end. Its fields are its sources, then its constants.

    A model file holds both by position, so their order must stay.
    """

    kind: ClassVar[str]
    """Its name in a model file."""
    state_words: ClassVar[int] = 0
    primed: ClassVar[bool] = False
    """Whether the first sample after a reset sets its state to its source's value. Else it is 0."""
    instructions: ClassVar[int] = 1
    """On a Cortex-M0, fitted over many front ends. With its constants, each takes 2.5 bytes."""

    @property
    def sources(self) -> tuple[Signal, ...]:
        """The signals that it is made of."""
        values = (getattr(self, field.name) for field in fields(self))
        return tuple(value for value in values if isinstance(value, Signal))

    @cached_property
    def stride(self) -> int:
        """It has a value on every so many samples, from the first after a reset."""
        return max((source.stride for source in self.sources), default=1)

    @property
    def constants(self) -> tuple[int, ...]:
        """Its other fields."""
        return tuple(getattr(self, field.name) for field in fields(self)[len(self.sources) :])

    @classmethod
    def arity(cls) -> tuple[int, int]:
        """How many sources, and how many constants, a signal of this kind has."""
        types = [field.type for field in fields(cls)]
        return types.count("Signal"), types.count("int")

    @abstractmethod
    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """Its values. The state is reset at each of the `bounds` but the last."""

    @abstractmethod
    def largest(self, sources: list[int]) -> int:
        """The greatest size that it can have, from those of its sources."""

    def largest_term(self, sources: list[int]) -> int:
        """The same for anything that is worked out on the way."""
        return max(self.largest(sources), sum(sources))

    def at_first(self, sources: list[Signal | None]) -> Signal | None:
        """A signal that equals it on the first sample, or None for 0, from the same of its sources.

        This tells the C how to prime a filter on it. Every kind makes 0 of zeros.
        """
        if self.primed:
            return sources[0]
        return self if any(sources) else None

    def c_expression(self, prefix: str, sources: list[str], state: str) -> str:
        """Its value in C, from the model's prefix, its sources' names and its first state word.

        As a rule it calls the function for its kind in the template front/signals.c.jinja.
        """
        pointers = [f"&{state}"] if self.state_words else []
        arguments = ", ".join([*pointers, *sources, *map(str, self.constants)])
        return f"{prefix}_{self.kind.replace(' ', '_')}({arguments})"


@dataclass(frozen=True)
class Channel(Signal):
    """One channel's code, which the front end's sampler gives."""

    index: int
    kind = "channel"
    state_words = 1
    instructions = 25
    """For floats. An int16 channel takes 10."""

    def __post_init__(self) -> None:
        check_integer(self, "index", 0, 2**15)

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """The sampler's codes are passed in as its one source."""
        return sources[0]

    def largest(self, sources: list[int]) -> int:
        """The sampler's limit is passed in likewise."""
        return sources[0]

    def at_first(self, sources: list[Signal | None]) -> Signal | None:
        """Itself."""
        return self

    def c_expression(self, prefix: str, sources: list[str], state: str) -> str:
        """The sampler has left it in its state."""
        return state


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


def thinned_bounds(bounds: Ints, stride: int) -> Ints:
    """Where the recordings lie in a stream of this stride."""
    return np.asarray(np.r_[0, np.cumsum(-(-np.diff(bounds) // stride))])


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


@dataclass(frozen=True)
class Difference(Signal):
    """first - second"""

    first: Signal
    second: Signal
    kind = "difference"
    instructions = 2

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """Sample by sample."""
        return sources[0] - sources[1]

    def largest(self, sources: list[int]) -> int:
        """The two sizes together."""
        return sum(sources)

    def at_first(self, sources: list[Signal | None]) -> Signal | None:
        """0 if the two start alike, as a band's do."""
        return None if sources[0] == sources[1] else self

    def c_expression(self, prefix: str, sources: list[str], state: str) -> str:
        """C's own operator."""
        return " - ".join(sources)


@dataclass(frozen=True)
class Negative(Signal):
    """-source"""

    source: Signal
    kind = "negative"

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """Sample by sample."""
        return -sources[0]

    def largest(self, sources: list[int]) -> int:
        """Its source's."""
        return sources[0]

    def c_expression(self, prefix: str, sources: list[str], state: str) -> str:
        """C's own operator."""
        return f"-{sources[0]}"


@dataclass(frozen=True)
class Size(Signal):
    """|source|"""

    source: Signal
    kind = "size"
    instructions = 2

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """Sample by sample."""
        return np.abs(sources[0])

    def largest(self, sources: list[int]) -> int:
        """Its source's."""
        return sources[0]

    def c_expression(self, prefix: str, sources: list[str], state: str) -> str:
        """The wide kernels have a function by this kind's name."""
        return f"{prefix}_abs({sources[0]})"


@dataclass(frozen=True)
class BelowZero(Signal):
    """1 where the source is negative, else 0: its sign bit."""

    source: Signal
    kind = "below zero"

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """Sample by sample."""
        return (sources[0] < 0).astype(np.int32)

    def largest(self, sources: list[int]) -> int:
        """It is a bit."""
        return 1


@dataclass(frozen=True)
class Opposed(Signal):
    """1 where just one of the two is negative, else 0: the sign bit of first ^ second."""

    first: Signal
    second: Signal
    kind = "opposed"
    instructions = 3

    def evaluate(self, sources: list[Stream], bounds: Ints) -> Stream:
        """Sample by sample."""
        return ((sources[0] ^ sources[1]) < 0).astype(np.int32)

    def largest(self, sources: list[int]) -> int:
        """It is a bit."""
        return 1


KINDS: dict[str, type[Signal]] = {kind.kind: kind for kind in Signal.__subclasses__()}


def in_order(signals: Iterable[Signal]) -> list[Signal]:
    """These and all that they are made of, once each, with every source before its uses."""
    ordered: dict[Signal, None] = {}

    def add(signal: Signal) -> None:
        if signal not in ordered:
            for source in signal.sources:
                add(source)
            ordered[signal] = None

    for signal in signals:
        add(signal)
    return list(ordered)
