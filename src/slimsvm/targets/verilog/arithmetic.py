"""Products, squares, totals and maxima as pipelined trees. Each is a module of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from slimsvm.targets.verilog.span import Span

_ZERO = Span(0, 0)


@dataclass(frozen=True)
class Addend:
    """A signal times 2^place. An adder needs no bits below its lowest place."""

    text: str
    span: Span
    place: int = 0
    rows: range = range(0)
    """The rows of the long multiplication, or the terms of the total, that it is the sum of."""

    def span_from(self, place: int) -> Span:
        """In units of 2^place, for a place that is no higher than its own."""
        return self.span << self.place - place

    def operand(self, place: int, *, signed: bool) -> str:
        """Its text in those units, for a sum that is `signed` or not."""
        text = self.span.as_signed(self.text) if signed else self.text
        return text if place == self.place else f"({text} << {self.place - place})"


def _combined(first: Addend, second: Addend, *, subtract: bool = False) -> Addend:
    """One adder, counting from the first's place."""
    signed = first.span.signed or second.span.signed
    left, right = (each.operand(first.place, signed=signed) for each in (first, second))
    span = second.span_from(first.place)
    if subtract:
        return Addend(f"{left} - {right}", first.span - span, first.place)
    return Addend(f"{left} + {right}", first.span + span, first.place)


def _larger(first: Addend, second: Addend) -> Addend:
    """One comparator, for two signals of one type."""
    return replace(first, text=f"{first.text} > {second.text} ? {first.text} : {second.text}")


@dataclass(frozen=True)
class Joint:
    """How a tree makes one value of two neighbours, and the words for that."""

    join: Callable[[Addend, Addend], Addend]
    about: str
    noun: str


_ADDING = Joint(_combined, "add neighbours", "sum")
_COMPARING = Joint(_larger, "keep the larger of neighbours", "max")


@dataclass(frozen=True)
class Signal:
    """A wire or a register, and the expression that it takes."""

    name: str
    span: Span
    source: str


@dataclass
class Cycle:
    """The logic between one rank of registers and the next."""

    about: str
    wires: list[Signal] = field(default_factory=list)
    registers: list[Signal] = field(default_factory=list)

    def wire(self, name: str, value: Addend) -> Addend:
        """The value under a name."""
        self.wires.append(Signal(name, value.span, value.text))
        return replace(value, text=name)

    def register(self, name: str, value: Addend) -> Addend:
        """The value a cycle later."""
        self.registers.append(Signal(name, value.span, value.text))
        return replace(value, text=name)

    def node(self, value: Addend, rows: range, level: int, joint: Joint = _ADDING) -> Addend:
        """A register in a tree, which is named after its level and the rows that it joins."""
        which = f"{rows[0]}_to_{rows[-1]}" if len(rows) > 1 else f"{rows[0]}"
        return self.register(f"level{level}_{joint.noun}_{which}", replace(value, rows=rows))


@dataclass(frozen=True, eq=False, kw_only=True)
class Unit:
    """A module of arithmetic, whose registers all move when `enable` is high."""

    name: str
    about: list[str]
    """The lines of the comment above it."""
    inputs: dict[str, Span]
    cycles: list[Cycle]
    result: Signal
    """The output port."""


def _tree(
    addends: Sequence[Addend], cycles: list[Cycle], *, level: int, joint: Joint = _ADDING
) -> str:
    """Append the cycles that join the addends, whose places do not fall. Returns the last register.

    Each level joins neighbours. A register after each adder maps onto carry chains, whose cells
    have the flip-flops to spare.
    """
    if len(addends) == 1:
        return addends[0].text
    cycle = Cycle(joint.about)
    nodes = []
    for at in range(0, len(addends), 2):
        pair = addends[at : at + 2]
        value = joint.join(pair[0], pair[1]) if len(pair) == 2 else pair[0]
        rows = range(pair[0].rows.start, pair[-1].rows.stop)
        nodes.append(cycle.node(value, rows, level, joint))
    cycles.append(cycle)
    return _tree(nodes, cycles, level=level + 1, joint=joint)


def _chosen_total(rows: Sequence[Addend], chooser: Addend, cycles: list[Cycle]) -> str:
    """Append the cycles that total the rows whose bits in `chooser` are set.

    Rows go in pairs, the second added or passed by. That choice fits in the adder's own LUTs.
    The top bit of a signed chooser subtracts. Returns the total's register.
    """
    subtracted = len(rows) - 1 if chooser.span.signed else None
    sign = ". Its sign bit subtracts" if chooser.span.signed else ""
    cycle = Cycle(f"a row for each set bit of {chooser.text}, added in pairs{sign}")
    sums = []
    for at in range(0, len(rows), 2):
        row = rows[at]
        text, span = (
            (f"-{row.text}", _ZERO - row.span) if at == subtracted else (row.text, row.span)
        )
        value = Addend(f"{chooser.text}[{at}] ? {text} : 0", span | _ZERO, row.place)
        pair = range(at, min(at + 2, len(rows)))
        if len(pair) == 2:
            alone = cycle.wire(f"row_{at}", value)
            both = _combined(alone, rows[at + 1], subtract=at + 1 == subtracted)
            text = f"{chooser.text}[{at + 1}] ? {both.text} : {alone.text}"
            value = Addend(text, both.span | alone.span, row.place)
        sums.append(cycle.node(value, pair, level=1))
    cycles.append(cycle)
    return _tree(sums, cycles, level=2)


def multiplier(name: str, **factors: Span) -> Unit:
    """The `product` of two named factors, with a row for each bit of the narrower."""
    first, second = (Addend(text, span) for text, span in factors.items())
    narrow, wide = sorted((first, second), key=lambda factor: factor.span.bits)
    rows = [replace(wide, place=place) for place in range(narrow.span.bits)]
    cycles: list[Cycle] = []
    register = _chosen_total(rows, narrow, cycles)
    return Unit(
        name=name,
        about=[
            f"product = {first.text} * {second.text}, by long multiplication.",
            f"Row i is {wide.text}, and counts in units of 2^i. A sum counts in its first row's.",
        ],
        inputs=factors,
        cycles=cycles,
        result=Signal("product", first.span * second.span, register),
    )


def _squaring(
    name: str, root: Addend, cycles: list[Cycle], *, formula: str, inputs: dict[str, Span]
) -> Unit:
    """The unit whose `cycles` give `root`, and which then squares it.

    With x = |root|, x^2 is the sum of (4 (x >> i + 1) + 1) 4^i over the bits i that are set. Those
    rows have half as many bits as a product's.
    """
    largest = max(-root.span.low, root.span.high)
    negative = f"{root.text}[{root.span.bits - 1}]"
    magnitude = f"{negative} ? -{root.text} : {root.text}" if root.span.signed else root.text
    cycles.append(Cycle("drop the sign"))
    size = cycles[-1].register("size", Addend(magnitude, Span(0, largest)))
    top = size.span.bits - 1
    rows = []
    for bit in range(top + 1):
        text = f"{{size[{top}:{bit + 1}], 2'b01}}" if bit < top else "1'b1"
        rows.append(Addend(text, Span(1, 4 * (largest >> bit + 1) + 1), place=2 * bit))
    register = _chosen_total(rows, size, cycles)
    return Unit(
        name=name,
        about=[
            f"square = {formula}^2.",
            "A square is the sum of (4 * (size >> i + 1) + 1) * 4^i over the set bits i of size.",
            "So row i counts in units of 4^i. A sum counts in its first row's.",
        ],
        inputs=inputs,
        cycles=cycles,
        result=Signal("square", Span(0, largest**2), register),
    )


def squarer(name: str, value: Span) -> Unit:
    """The `square` of a value."""
    return _squaring(name, Addend("value", value), [], formula="value", inputs={"value": value})


def difference_squarer(name: str, *, value: Span, entry: Span, shift: int) -> Unit:
    """The `square` of value - entry * 2^shift."""
    cycle = Cycle("subtract")
    unregistered = _combined(Addend("value", value), Addend("entry", entry, shift), subtract=True)
    difference = cycle.register("difference", unregistered)
    formula = f"(value - entry{f' * {2**shift}' if shift else ''})"
    inputs = {"value": value, "entry": entry}
    return _squaring(name, difference, [cycle], formula=formula, inputs=inputs)


def _joining(name: str, term: Span, count: int, *, joint: Joint, result: Span) -> Unit:
    """A tree over the inputs term_0, term_1 and so on. Its output has the joint's noun."""
    terms = [Addend(f"term_{at}", term, rows=range(at, at + 1)) for at in range(count)]
    cycles: list[Cycle] = []
    register = _tree(terms, cycles, level=1, joint=joint)
    return Unit(
        name=name,
        about=[f"The {joint.noun} of {count} terms."],
        inputs={each.text: term for each in terms},
        cycles=cycles,
        result=Signal(joint.noun, result, register),
    )


def adder_tree(name: str, term: Span, count: int) -> Unit:
    """The `sum` of so many terms."""
    return _joining(name, term, count, joint=_ADDING, result=term * Span(count, count))


def comparator_tree(name: str, term: Span, count: int) -> Unit:
    """The `max` of so many terms."""
    return _joining(name, term, count, joint=_COMPARING, result=term)
