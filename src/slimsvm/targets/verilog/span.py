"""The proven range of a signal, which sets its width and its sign."""

from __future__ import annotations

from dataclasses import dataclass

from slimsvm.runtime.arrays import Ints

_PLAIN_NUMBER_BITS = 31
"""A number without a width has 32 bits, and one is its sign."""


@dataclass(frozen=True)
class Span:
    """The values from `low` to `high`."""

    low: int
    high: int

    @classmethod
    def of(cls, values: Ints) -> Span:
        """From the least of the values to the largest."""
        return cls(int(values.min()), int(values.max()))

    @classmethod
    def below(cls, count: int) -> Span:
        """Of an index into so many things."""
        return cls(0, count - 1)

    @property
    def signed(self) -> bool:
        """Whether it is held in two's complement."""
        return self.low < 0

    @property
    def bits(self) -> int:
        """The fewest that hold every value."""
        bits = max(self.high, 0).bit_length()
        if self.signed:
            return 1 + max(bits, (~self.low).bit_length())
        return max(bits, 1)

    @property
    def type(self) -> str:
        """What stands between `wire` or `reg` and the name."""
        return f"{'signed ' if self.signed else ''}[{self.bits - 1}:0]"

    def as_signed(self, name: str) -> str:
        """The signal `name` as a signed operand. One unsigned operand makes a whole sum so."""
        return name if self.signed else f"$signed({{1'b0, {name}}})"

    def __add__(self, other: Span) -> Span:
        return Span(self.low + other.low, self.high + other.high)

    def __sub__(self, other: Span) -> Span:
        return Span(self.low - other.high, self.high - other.low)

    def __mul__(self, other: Span) -> Span:
        ends = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return Span(min(ends), max(ends))

    def __or__(self, other: Span) -> Span:
        return Span(min(self.low, other.low), max(self.high, other.high))

    def __lshift__(self, bits: int) -> Span:
        return Span(self.low << bits, self.high << bits)

    def __rshift__(self, bits: int) -> Span:
        return Span(self.low >> bits, self.high >> bits)


def number(value: int) -> str:
    """A signed constant in Verilog, with a width if it needs one."""
    bits = abs(value).bit_length()
    if bits <= _PLAIN_NUMBER_BITS:
        return str(value)
    return f"{'-' if value < 0 else ''}{bits + 1}'sd{abs(value)}"
