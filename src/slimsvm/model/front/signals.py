"""Signals: integer streams that are worked out anew for every sample.

Each kind owns its evaluation, which is the specification; its bound, which holds for any input and
any running time; its C; and its cost. Signals are equal if they are built alike, so features that
need the same filter share it. All kinds but `Channel` are in stateful.py and pointwise.py.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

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


def thinned_bounds(bounds: Ints, stride: int) -> Ints:
    """Where the recordings lie in a stream of this stride."""
    return np.asarray(np.r_[0, np.cumsum(-(-np.diff(bounds) // stride))])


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
