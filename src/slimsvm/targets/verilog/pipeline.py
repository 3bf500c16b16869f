"""Pipelined arithmetic in Amaranth. A value carries its proven range, which sets its width."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from amaranth import Const, Module, Mux, Shape, Signal, Value
from amaranth.lib.memory import Memory


def shape_of(low: int, high: int) -> Shape:
    """The narrowest shape for the values from `low` to `high`."""
    bits = max(high, 0).bit_length()
    if low < 0:
        return Shape(1 + max(bits, (~low).bit_length()), signed=True)
    return Shape(max(bits, 1), signed=False)


@dataclass(frozen=True, eq=False)
class Wire:
    """A value that is proven to lie from `low` to `high`."""

    value: Value
    low: int
    high: int
    age: int = 0
    """How many registers lie between it and the pipeline's input."""

    @classmethod
    def whole(cls, value: Value, age: int = 0) -> Wire:
        """With any number that its bits can hold."""
        low = -(1 << len(value) - 1) if value.shape().signed else 0
        return cls(value, low, low + (1 << len(value)) - 1, age)

    def shifted(self, bits: int) -> Wire:
        """Moved up by so many bits."""
        return Wire(self.value.shift_left(bits), self.low << bits, self.high << bits, self.age)


class Pipeline:
    """Registers that all move when `enable` is high."""

    def __init__(self, m: Module, enable: Value) -> None:
        self.m, self.enable = m, enable

    def register(self, wire: Wire, name: str = "step", control: bool = False) -> Wire:
        """Only control bits are reset. Data that no valid bit goes with does no harm."""
        held = Signal(shape_of(wire.low, wire.high), name=name, reset_less=not control)
        with self.m.If(self.enable):
            self.m.d.sync += held.eq(wire.value)
        return replace(wire, value=held, age=wire.age + 1)

    def at(self, wire: Wire, age: int, name: str = "delayed", control: bool = False) -> Wire:
        """The wire, delayed by registers of this `name` until it has that `age`."""
        while wire.age < age:
            wire = self.register(wire, name, control)
        return wire

    def flag(self, bit: Value, age: int, name: str) -> Value:
        """A control bit, delayed by `age` registers that are reset."""
        return self.at(Wire(bit, 0, 1), age, name, control=True).value

    def read(self, name: str, columns: Sequence[Sequence[int]], address: Wire) -> list[Wire]:
        """A row of constants from inferred memory. Each column is as narrow as its values."""
        shapes = [shape_of(min(column), max(column)) for column in columns]
        words, starts = [0] * len(columns[0]), [0]
        for column, shape in zip(columns, shapes, strict=True):
            mask = (1 << shape.width) - 1
            words = [
                word | (value & mask) << starts[-1]
                for word, value in zip(words, column, strict=True)
            ]
            starts.append(starts[-1] + shape.width)
        # A whole number of addresses, so that an idle pipeline reads nothing undefined.
        depth = max(len(words), address.high + 1, 2)
        memory = self.m.submodules[name] = Memory(shape=starts[-1], depth=depth, init=words)
        port: Any = memory.read_port()
        self.m.d.comb += [port.addr.eq(address.value), port.en.eq(self.enable)]
        fields = (
            port.data[start : start + shape.width]
            for start, shape in zip(starts, shapes, strict=False)
        )
        return [
            Wire(
                field.as_signed() if shape.signed else field,
                min(column),
                max(column),
                address.age + 1,
            )
            for field, shape, column in zip(fields, shapes, columns, strict=True)
        ]

    def total(self, terms: Sequence[tuple[Wire, int]]) -> Wire:
        """Of wires, each moved up by some bits, in rising order. A tree with a register after each
        adder maps onto carry chains, whose cells have the flip-flops to spare."""
        while len(terms) > 1:
            age, sums = max(wire.age for wire, _ in terms), []
            for at in range(0, len(terms), 2):
                (first, place), *others = (
                    (self.at(wire, age), place) for wire, place in terms[at : at + 2]
                )
                for other, higher in others:
                    other = other.shifted(higher - place)
                    first = Wire(
                        first.value + other.value,
                        first.low + other.low,
                        first.high + other.high,
                        age,
                    )
                sums.append((self.register(first, "partial"), place))
            terms = sums
        return terms[0][0].shifted(terms[0][1])

    def _chosen_rows(self, rows: Sequence[tuple[Wire, int]], bits: Value) -> Wire:
        """The total of the rows whose bits are set. The top bit of a signed number subtracts.

        Rows go in pairs, the second added or passed by. That choice fits in the adder's own LUTs.
        """
        pairs = []
        for at in range(0, len(rows), 2):
            place, pair = rows[at][1], Wire(Const(0), 0, 0, rows[at][0].age)
            for number, (row, higher) in enumerate(rows[at : at + 2], at):
                row = row.shifted(higher - place)
                if number == len(rows) - 1 and bits.shape().signed:
                    changed, ends = pair.value - row.value, (-row.high, -row.low)
                else:
                    changed = pair.value + row.value if number > at else row.value
                    ends = row.low, row.high
                value = Mux(bits[number], changed, pair.value)
                pair = Wire(
                    value, pair.low + min(ends[0], 0), pair.high + max(ends[1], 0), pair.age
                )
            pairs.append((self.register(pair, "partial"), place))
        return self.total(pairs)

    def product(self, a: Wire, b: Wire) -> Wire:
        """A row for each bit of the narrower."""
        age = max(a.age, b.age)
        b, a = sorted((self.at(a, age), self.at(b, age)), key=lambda wire: len(wire.value))
        total = self._chosen_rows([(a, place) for place in range(len(b.value))], b.value)
        ends = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return replace(total, low=min(ends), high=max(ends))

    def squared_difference(self, a: Wire, b: Wire) -> Wire:
        """x^2 is the sum, over the bits i that are set, of (4 (x >> i + 1) + 1) 4^i: half the
        rows' bits of a product."""
        low, high = a.low - b.high, a.high - b.low
        difference = self.register(Wire(a.value - b.value, low, high, a.age), "difference")
        size = self.register(
            Wire(abs(difference.value), 0, max(-low, high), difference.age), "size"
        )
        x = size.value
        rows = [
            (Wire(x[i + 1 :].shift_left(2) | 1, 1, (size.high >> i + 1) * 4 + 1, size.age), 2 * i)
            for i in range(len(x))
        ]
        return replace(self._chosen_rows(rows, x), low=0, high=size.high**2)
