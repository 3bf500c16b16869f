"""The signals that depend only on their sources' present values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slimsvm.model.front.signals import Signal, Stream
from slimsvm.runtime.arrays import Ints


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
        """Not by this kind's name, which a function of the wide kernels has."""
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
