"""Pipelined arithmetic in Amaranth. A value carries its proven range, which sets its width."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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

    @classmethod
    def stored(cls, bits: Value, low: int, high: int, age: int) -> Wire:
        """From a field of a memory's word, which is in two's complement if it can be negative."""
        return cls(bits.as_signed() if low < 0 else bits, low, high, age)

    def shifted(self, bits: int) -> Wire:
        """Moved up by so many bits."""
        return Wire(self.value.shift_left(bits), self.low << bits, self.high << bits, self.age)

    def plus(self, other: Wire) -> Wire:
        """The sum with a wire of the same age."""
        return Wire(
            self.value + other.value, self.low + other.low, self.high + other.high, self.age
        )

    def minus(self, other: Wire) -> Wire:
        """The difference from a wire of the same age."""
        return Wire(
            self.value - other.value, self.low - other.high, self.high - other.low, self.age
        )

    def replaced_if(self, bit: Value, other: Wire) -> Wire:
        """The other wire, of the same age, while the bit is set, and else this one."""
        value = Mux(bit, other.value, self.value)
        return Wire(value, min(self.low, other.low), max(self.high, other.high), self.age)


class Addend(NamedTuple):
    """A term of a sum: the wire times 2^place. An adder needs no bits below its lowest place."""

    wire: Wire
    place: int = 0

    def counted_from(self, place: int) -> Wire:
        """In units of 2^place, for a place that is no higher than its own."""
        return self.wire.shifted(self.place - place)


class Pipeline:
    """Registers that all move when `enable` is high."""

    def __init__(self, m: Module, enable: Value) -> None:
        self.m = m
        self.enable = enable

    def register(self, wire: Wire, name: str = "step", *, control: bool = False) -> Wire:
        """Only control bits are reset. Data that no valid bit goes with does no harm."""
        held = Signal(shape_of(wire.low, wire.high), name=name, reset_less=not control)
        with self.m.If(self.enable):
            self.m.d.sync += held.eq(wire.value)
        return replace(wire, value=held, age=wire.age + 1)

    def at(self, wire: Wire, age: int, name: str = "delayed", *, control: bool = False) -> Wire:
        """The wire, delayed by registers of this `name` until it has that `age`."""
        while wire.age < age:
            wire = self.register(wire, name, control=control)
        return wire

    def flag(self, bit: Value, age: int, name: str) -> Value:
        """A control bit, delayed by `age` registers that are reset."""
        return self.at(Wire(bit, 0, 1), age, name, control=True).value

    def read(self, name: str, columns: Sequence[Sequence[int]], address: Wire) -> list[Wire]:
        """A row of constants from inferred memory. Each column is as narrow as its values."""
        words = [0] * len(columns[0])
        fields = []  # the bits of a word that hold each column
        width = 0
        for column in columns:
            bits = shape_of(min(column), max(column)).width
            mask = (1 << bits) - 1
            words = [
                word | (value & mask) << width for word, value in zip(words, column, strict=True)
            ]
            fields.append(slice(width, width + bits))
            width += bits
        # A word at every address, so that an idle pipeline reads nothing undefined.
        depth = max(len(words), address.high + 1, 2)
        memory = self.m.submodules[name] = Memory(shape=width, depth=depth, init=words)
        port: Any = memory.read_port()
        self.m.d.comb += [port.addr.eq(address.value), port.en.eq(self.enable)]
        return [
            Wire.stored(port.data[field], min(column), max(column), address.age + 1)
            for field, column in zip(fields, columns, strict=True)
        ]

    def total(self, addends: Sequence[Addend]) -> Wire:
        """The sum of addends whose places do not fall.

        Each level of the tree adds neighbours. A register after each adder maps onto carry chains,
        whose cells have the flip-flops to spare.
        """
        while len(addends) > 1:
            age = max(addend.wire.age for addend in addends)
            addends = [
                self._partial_sum(addends[at : at + 2], age) for at in range(0, len(addends), 2)
            ]
        return addends[0].counted_from(0)

    def _partial_sum(self, pair: Sequence[Addend], age: int) -> Addend:
        """One adder and its register, for inputs delayed to `age`. A lone addend needs no adder."""
        first, *others = (Addend(self.at(wire, age), place) for wire, place in pair)
        partial = first.wire
        for other in others:
            partial = partial.plus(other.counted_from(first.place))
        return Addend(self.register(partial, "partial"), first.place)

    def _chosen_total(self, rows: Sequence[Addend], bits: Value) -> Wire:
        """The total of the rows whose bits are set. The top bit of a signed number subtracts.

        Rows go in pairs, the second added or passed by. That choice fits in the adder's own LUTs.
        """
        subtracted = len(rows) - 1 if bits.shape().signed else None
        pairs = []
        for first in range(0, len(rows), 2):
            place = rows[first].place
            partial = Wire(Const(0), 0, 0, rows[first].wire.age)
            for number in range(first, min(first + 2, len(rows))):
                row = rows[number].counted_from(place)
                if number == subtracted:
                    with_row = partial.minus(row)
                elif number == first:
                    with_row = row
                else:
                    with_row = partial.plus(row)
                partial = partial.replaced_if(bits[number], with_row)
            pairs.append(Addend(self.register(partial, "partial"), place))
        return self.total(pairs)

    def product(self, a: Wire, b: Wire) -> Wire:
        """By long multiplication, with a row for each bit of the narrower factor."""
        age = max(a.age, b.age)
        factors = self.at(a, age), self.at(b, age)
        narrow, wide = sorted(factors, key=lambda wire: len(wire.value))
        rows = [Addend(wide, place) for place in range(len(narrow.value))]
        ends = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return replace(self._chosen_total(rows, narrow.value), low=min(ends), high=max(ends))

    def squared_difference(self, a: Wire, b: Wire) -> Wire:
        """(a - b)^2 for wires of one age, with half as many bits in its rows as a product has.

        With x = |a - b|, x^2 is the sum of (4 (x >> i + 1) + 1) 4^i over the bits i that are set.
        """
        difference = self.register(a.minus(b), "difference")
        largest = max(-difference.low, difference.high)
        x = self.register(Wire(abs(difference.value), 0, largest, difference.age), "size")
        rows = []
        for i in range(len(x.value)):
            row = x.value[i + 1 :].shift_left(2) | 1
            rows.append(Addend(Wire(row, 1, 4 * (largest >> i + 1) + 1, x.age), place=2 * i))
        return replace(self._chosen_total(rows, x.value), low=0, high=largest**2)
