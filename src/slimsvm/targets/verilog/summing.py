"""The hardware for one `Sums`: an input buffer, lanes, and a register that the sums leave by."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from slimsvm.targets.verilog.pipeline import Addend, Pipeline, Wire, shape_of
from slimsvm.targets.verilog.plan import Sums


@dataclass(frozen=True, eq=False)
class Stream:
    """A beat passes when valid and ready are both high. Whoever takes the stream drives ready."""

    values: list[Wire]
    valid: Value
    delay: int
    """Cycles from a row's first code to its last beat here, when nothing stalls."""
    ready: Signal = field(default_factory=lambda: Signal(name="ready"))


def counter(m: Module, name: str, count: int, step: Value) -> tuple[Wire, Value]:
    """Counts round from 0. Also whether it is at the last."""
    if count == 1:
        return Wire(Const(0, 1), 0, 0), Const(1)
    value = Signal(range(count), name=name)
    last = Signal(name=f"{name}_last")
    with m.If(step):
        m.d.sync += [value.eq(Mux(last, 0, value + 1)), last.eq(value == count - 2)]
    return Wire(value, 0, count - 1), last


def _buffer(
    pipe: Pipeline,
    name: str,
    source: Stream,
    *,
    inputs: int,
    place: Wire,
    last_step: Value,
    going: Signal,
) -> list[Wire]:
    """Two banks: one row comes in while the passes go through the last."""
    m = pipe.m
    taken = source.valid & source.ready
    written, filling = counter(m, f"{name}_written", inputs, taken)
    full = Signal(2, name=f"{name}_full")
    write_bank = Signal(name=f"{name}_in")
    read_bank = Signal(name=f"{name}_out")
    with m.If(taken & filling):
        m.d.sync += write_bank.eq(~write_bank)
    with m.If(row_done := pipe.enable & going & last_step):
        m.d.sync += read_bank.eq(~read_bank)
    m.d.sync += full.eq(full + (taken & filling) - row_done)
    # If places come from a table, the last read follows a step later, and its bank must wait.
    reading = pipe.flag(going & last_step, place.age, f"{name}_reading") if place.age else Const(0)
    m.d.comb += [source.ready.eq(~full[1] & ~reading), going.eq(full.any())]
    word = Cat(wire.value for wire in source.values)
    memory = m.submodules[f"{name}_inputs"] = Memory(shape=len(word), depth=2 * inputs, init=[])
    write, read = memory.write_port(), memory.read_port()
    bank = pipe.at(Wire(read_bank, 0, 1), place.age).value
    m.d.comb += [
        write.addr.eq(Cat(write_bank, written.value)),
        write.data.eq(word),
        write.en.eq(taken),
    ]
    m.d.comb += [read.addr.eq(Cat(bank, place.value)), read.en.eq(pipe.enable)]
    values = []
    start = 0
    for wire in source.values:
        bits = read.data[start : start + len(wire.value)]
        start += len(wire.value)
        values.append(Wire.stored(bits, wire.low, wire.high, place.age + 1))
    return values


def add_sums(m: Module, name: str, plan: Sums, source: Stream) -> Stream:
    """Add the hardware for `plan` to `m`, with signals called `name`, fed by `source`."""
    moving = Signal(name=f"{name}_moving")  # the pipeline is not stalled
    going = Signal(name=f"{name}_going")  # there is an input to take
    pipe = Pipeline(m, moving)
    stepping = moving & going
    words = plan.words
    step, last_step = counter(m, f"{name}_step", len(words), stepping)

    # Which input each step takes, and whether the step closes a sum.
    if plan.places is None or plan.lengths is None:
        if plan.buffered:
            place, ending = counter(m, f"{name}_place", plan.inputs, stepping)
        else:
            place, ending = step, last_step
        closing = Wire(ending, 0, 1)
    else:
        ends = np.isin(np.arange(len(words)), np.cumsum(plan.lengths) - 1).astype(int)
        place, closing = pipe.read(f"{name}_order", [plan.places.tolist(), ends.tolist()], step)

    # Each lane's term, from the inputs and the table's entries.
    if plan.buffered:
        inputs = _buffer(
            pipe, name, source, inputs=plan.inputs, place=place, last_step=last_step, going=going
        )
    else:
        m.d.comb += [source.ready.eq(moving), going.eq(source.valid)]
        inputs = [pipe.register(wire, f"{name}_input") for wire in source.values]
    columns = words.reshape(len(words), -1).T.tolist()
    entries = iter(pipe.read(f"{name}_table", columns, pipe.at(step, place.age)))
    inputs = [pipe.register(wire, f"{name}_input") for wire in inputs]

    def term(value: Wire) -> Wire:
        entry = pipe.register(next(entries), f"{name}_entry")  # block RAM is slow to settle
        if plan.entry_shift is None:
            return pipe.product(value, entry)
        return pipe.squared_difference(value, entry.shifted(plan.entry_shift))

    terms = [pipe.total([Addend(term(value)) for value in inputs]) for _ in range(plan.lanes)]
    age = max(each.age for each in terms)
    valid = pipe.flag(going, age, f"{name}_valid")
    finishing = valid & pipe.at(closing, age, f"{name}_closing").value
    last_beats = pipe.at(Wire(last_step, 0, 1), age, f"{name}_final").value

    # The running sums. Finished ones move to a shift register, and leave it a beat at a time.
    shape = shape_of(*plan.bounds)
    width = plan.out_width
    leaving = [Signal(shape, name=f"{name}_sum", reset_less=True) for _ in terms]
    beats = Signal(int(plan.beats[0]), name=f"{name}_beats")  # a bit for each that is left
    out = Stream(
        [Wire(each, *plan.bounds) for each in leaving[:width]],
        beats[0],
        source.delay + age + plan.wait,
    )
    # This does not wait on the next stage's ready, which keeps the stages' timing paths apart.
    m.d.comb += moving.eq(~(finishing & out.valid))
    with m.If(out.valid & out.ready):
        m.d.sync += beats.eq(beats[1:])
        m.d.sync += [near.eq(far) for near, far in zip(leaving, leaving[width:], strict=False)]
    for each, held in zip(terms, leaving, strict=True):
        running = Signal(shape, name=f"{name}_running")
        total = running + pipe.at(each, age).value
        with m.If(moving & valid):
            m.d.sync += running.eq(Mux(finishing, 0, total))
        with m.If(moving & finishing):
            m.d.sync += held.eq(total)
    with m.If(moving & finishing):
        m.d.sync += beats.eq(Mux(last_beats, 2 ** int(plan.beats[-1]) - 1, 2 ** len(beats) - 1))
    return out
