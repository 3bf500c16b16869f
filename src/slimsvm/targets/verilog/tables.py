"""A table of constants, which becomes a module of its own around one inferred memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from slimsvm.runtime.arrays import Ints
from slimsvm.targets.verilog.span import Span

FETCH_CYCLES = 2
"""One reads a memory. Block RAM is slow to settle, so a register follows."""
_LINE_WIDTH = 92
_MOST_DECIMAL_FIELDS = 2
"""A word with more is written in hexadecimal."""


@dataclass(frozen=True, eq=False)
class Column:
    """An output port of a table."""

    name: str
    values: Ints
    """[address], or [address, field] for several fields of one width, the first lowest."""

    @cached_property
    def span(self) -> Span:
        """Of each field."""
        return Span.of(self.values)

    @property
    def fields(self) -> int:
        """How many values it gives at once."""
        return self.values.size // len(self.values)

    @property
    def type(self) -> str:
        """What stands between `wire` or `reg` and the name."""
        return self.span.type if self.fields == 1 else f"[{self.bits - 1}:0]"

    @property
    def bits(self) -> int:
        """Of all its fields."""
        return self.fields * self.span.bits


@dataclass(frozen=True, eq=False)
class Table:
    """Its columns give an address's values a cycle later. The first is highest in a word."""

    name: str
    about: str
    columns: list[Column]

    @property
    def depth(self) -> int:
        """How many words it has."""
        return len(self.columns[0].values)

    @property
    def address(self) -> Span:
        """Of its input."""
        return Span.below(self.depth)

    @property
    def bits(self) -> int:
        """Of a word."""
        return sum(column.bits for column in self.columns)

    def _word(self, address: int) -> str:
        fields = [
            (value, column.span.bits)
            for column in self.columns
            for value in column.values[address].ravel()[::-1].tolist()
        ]
        if len(fields) <= _MOST_DECIMAL_FIELDS:
            sized = [f"{'-' if value < 0 else ''}{bits}'d{abs(value)}" for value, bits in fields]
            return sized[0] if len(sized) == 1 else f"{{{', '.join(sized)}}}"
        word = 0
        for value, bits in fields:
            word = word << bits | value % (1 << bits)
        return f"{self.bits}'h{word:0{-(-self.bits // 4)}X}"

    @property
    def lines(self) -> list[str]:
        """The assignments that fill the memory `rom`, in columns, a power of two to a line."""
        words = [f"rom[{address}] = {self._word(address)};" for address in range(self.depth)]
        width = max(map(len, words)) + 1
        across = 1 << max(_LINE_WIDTH // width, 1).bit_length() - 1
        return [
            "".join(word.ljust(width) for word in words[at : at + across]).rstrip()
            for at in range(0, self.depth, across)
        ]
