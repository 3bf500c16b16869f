"""The whole core: codes, the projection, distances, the Gaussian, scores, the class."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.back import verilog

from slimsvm.model.decision import RuleKind, Ties
from slimsvm.model.integer_kernels.exp_table import ExpTable
from slimsvm.model.integer_model import IntegerModel
from slimsvm.model.projection import MatrixProjection
from slimsvm.targets.verilog.pipeline import Pipeline, Wire, shape_of
from slimsvm.targets.verilog.plan import CorePlan
from slimsvm.targets.verilog.summing import Stream, add_sums, counter


def _each(
    m: Module, name: str, source: Stream, function: Callable[[Pipeline, int, Wire], Wire]
) -> Stream:
    """A function of every value, given its place in the beat."""
    pipe = Pipeline(m, source.ready)
    values = [function(pipe, place, wire) for place, wire in enumerate(source.values)]
    age = values[0].age
    valid = pipe.flag(source.valid, age, f"{name}_valid")
    return Stream(
        [replace(wire, age=0) for wire in values], valid, source.delay + age, source.ready
    )


def _rounded(pipe: Pipeline, total: Wire, shift: int, limit: int) -> Wire:
    """A projected coordinate: the total over 2^shift, rounded, and clipped at the limit."""
    half = 1 << shift >> 1
    ends = ((end + half) >> shift for end in (total.low, total.high))
    point = pipe.register(Wire((total.value + half).shift_right(shift), *ends), "rounded").value
    clipped = Mux(point > limit, limit, Mux(point < -limit, -limit, point))
    return pipe.register(Wire(clipped, -limit - 1, limit, 1), "point")


def _gaussian(pipe: Pipeline, name: str, table: ExpTable, distance: Wire) -> Wire:
    """The table's value for a distance, whose bits are: octave, index, and share to blend by."""
    top = table.octave_bits
    count = 2**table.index_bits
    bits = Signal(max(len(distance.value), top + 1), name="distance")
    pipe.m.d.comb += bits.eq(distance.value)
    index = bits[top - table.index_bits : top]
    entries = table.entries.tolist()
    columns = [entries[:count], (-np.diff(entries)).tolist()] if table.blend_bits else [entries]
    value, *drop = pipe.read(name, columns, Wire(index, 0, count - 1))
    if drop:
        end = top - table.index_bits
        part = pipe.product(pipe.register(drop[0]), Wire.whole(bits[end - table.blend_bits : end]))
        less = pipe.at(value, part.age).value - part.value.shift_right(table.blend_bits)
        value = pipe.register(Wire(less, 0, value.high, part.age), "blended")
    octaves = Mux(bits[top:] > table.zero_octave, table.zero_octave, bits[top:])
    shift = pipe.at(Wire(octaves, 0, table.zero_octave), value.age, "octaves").value
    kernel = value.value.shift_left(table.headroom) >> shift
    return pipe.register(Wire(kernel, 0, table.largest, value.age), "kernel")


def _voter(pipe: Pipeline, model: IntegerModel, score: Wire, pair: Wire) -> Wire:
    """The class that gains the vote of the score with the number `pair`."""
    sides = [side.tolist() for side in np.triu_indices(model.rule.classes, 1)]
    first, second = (pipe.at(side, score.age) for side in pipe.read("pairs", sides, pair))
    vote = Mux(score.value > 0, first.value, second.value)
    return pipe.register(Wire(vote, 0, model.rule.classes - 1, score.age), "voter")


def _woken_at_start(text: str) -> str:
    """Make every `always @*` block run once at time zero, in SystemVerilog too.

    Yosys has each block read one dummy register, whose initial value wakes it in Verilog-2005. In
    SystemVerilog an initial value is no event, so a block whose inputs stay put would give x. A
    non-blocking assignment is an event in both, and comes after every block has begun to wait.
    """
    dummy = re.search(r"reg (\\\S*dump_module\S* ) = 0;", text)
    if dummy is None:
        return text
    text = text.replace(dummy[0], "reg time_zero;\n  initial time_zero <= 0;")
    return text.replace(dummy[1], "time_zero")


class Core:
    """A row's scores leave one a beat. The class is valid with the last."""

    def __init__(self, plan: CorePlan) -> None:
        model = self.model = plan.model
        m = self.module = Module()
        in_code = Signal(signed(model.encoder.code_bits), name="in_code")
        in_valid = Signal(name="in_valid")
        stream = Stream(
            [Wire.whole(in_code)], in_valid, len(model.encoder.features), Signal(name="in_ready")
        )
        inputs = in_code, in_valid, stream.ready
        if plan.projection and isinstance(model.projection, MatrixProjection):
            shift = model.projection.shift
            limit = model.projection.output.largest
            stream = add_sums(m, "projection", plan.projection, stream)
            stream = _each(
                m, "point", stream, lambda pipe, _, total: _rounded(pipe, total, shift, limit)
            )
        stream = add_sums(m, "vectors", plan.vectors, stream)
        if plan.table and plan.weights:
            table = plan.table
            stream = _each(
                m, "kernel", stream, lambda pipe, n, d: _gaussian(pipe, f"octave_{n}", table, d)
            )
            stream = add_sums(m, "weights", plan.weights, stream)
        self.ports = [*inputs, *self._answer(stream, plan.bias.tolist())]

    def _answer(self, sums: Stream, biases: list[int]) -> list[Signal]:
        """Add the biases and decide. Returns the output ports, and sets the width and latency."""
        m = self.module
        model = self.model
        rule = model.rule
        out_valid, out_ready, out_last = (
            Signal(name=f"out_{n}") for n in ("valid", "ready", "last")
        )
        pipe = Pipeline(m, sums.ready)
        total = sums.values[0]
        m.d.comb += sums.ready.eq(out_ready | ~out_valid)
        number, last = counter(m, "score_number", rule.score_count, sums.valid & sums.ready)
        ends = total.low + min(biases), total.high + max(biases)
        if rule.score_count == 1:
            score = pipe.register(Wire(total.value + biases[0], *ends), "score")
        else:
            (bias,) = pipe.read("bias", [biases], number)
            score = pipe.register(Wire(pipe.at(total, 1).value + bias.value, *ends, 1), "score")
        voting = rule.kind is RuleKind.VOTES
        entrant = _voter(pipe, model, score, number) if voting else pipe.at(number, score.age)
        age = entrant.age
        score = pipe.at(score, age)
        valid = pipe.flag(sums.valid, age, "score_valid")
        ending = pipe.at(Wire(last, 0, 1), age).value

        self.score_bits = shape_of(min(ends[0], -1), ends[1]).width
        self.latency = sums.delay + age + 1
        out_score = Signal(signed(self.score_bits), name="out_score", reset_less=True)
        out_class = Signal(range(rule.classes), name="out_class", reset_less=True)
        with m.If(sums.ready):
            m.d.sync += [out_valid.eq(valid), out_score.eq(score.value), out_last.eq(ending)]
        with m.If(sums.ready & valid):
            if rule.kind is RuleKind.SIGN:
                least_of_second_class = 1 if rule.ties is Ties.FIRST else 0
                m.d.sync += out_class.eq(score.value >= least_of_second_class)
            elif voting:
                self._count_vote(entrant.value, ending, out_class)
            else:
                best = Signal.like(score.value, name="best")
                with m.If((entrant.value == 0) | (score.value > best)):
                    m.d.sync += [best.eq(score.value), out_class.eq(entrant.value)]
        return [out_score, out_class, out_last, out_valid, out_ready]

    def _count_vote(self, voter: Value, ending: Value, leader: Signal) -> None:
        """Only the class that gains a vote can take the lead."""
        m = self.module
        classes = self.model.rule.classes
        votes = Array(Signal(range(classes), name=f"votes_{label}") for label in range(classes))
        most = Signal(range(classes), name="most_votes")
        before = Signal(range(classes), name="own_votes")
        m.d.comb += before.eq(votes[voter])
        for label, count in enumerate(votes):
            m.d.sync += count.eq(Mux(ending, 0, count + (voter == label)))
        with m.If((before == most) | ((before + 1 == most) & (voter < leader))):
            m.d.sync += leader.eq(voter)
        m.d.sync += most.eq(Mux(ending, 0, most + (before == most)))

    def verilog(self, name: str) -> str:
        """The text of the core as the module `name`."""
        text: str = verilog.convert(
            self.module, name, ports=self.ports, emit_src=False, strip_internal_attrs=True
        )
        without_banner = text[text.index("*/") + 2 :].lstrip()
        return _woken_at_start(without_banner)
