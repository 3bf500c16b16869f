"""The stage for one `Sums`: an input buffer, lanes, and a register that the sums leave by."""

from __future__ import annotations

import numpy as np

from slimsvm.targets.verilog.arithmetic import (
    Unit,
    adder_tree,
    difference_squarer,
    multiplier,
    squarer,
)
from slimsvm.targets.verilog.plan import Sums
from slimsvm.targets.verilog.span import Span
from slimsvm.targets.verilog.stage import Stage, Stream
from slimsvm.targets.verilog.tables import FETCH_CYCLES, Column, Table


def _entries(name: str, plan: Sums) -> Table:
    _, lanes, width = plan.words.shape
    about = f"The entries of the {name} stage, a word for each step."
    if plan.places is None and plan.buffered:
        about += f" Step p * {plan.inputs} + i takes beat i of the inputs in pass p."
    if lanes > 1:
        made = f"p * {lanes} + n" if plan.buffered else "n"
        about += f" Lane n makes sum {made}, and lane 0 has the lowest bits."
    entries = Column("entries", plan.words.reshape(-1, lanes * width))
    return Table(f"{name}_table", about, [entries])


def _order(name: str, plan: Sums) -> Table | None:
    if plan.places is None or plan.lengths is None:
        return None
    closes = np.isin(np.arange(len(plan.places)), np.cumsum(plan.lengths) - 1)
    return Table(
        f"{name}_order",
        f"For each step of the {name} stage: the input that it takes, and whether it closes a sum.",
        [Column("place", plan.places), Column("closes", closes.astype(np.int64))],
    )


def _units(name: str, plan: Sums, value: Span) -> dict[str, Unit]:
    """A lane's arithmetic, in order. All lanes are alike."""
    entry = Span.of(plan.words)
    if plan.entry_shift is None:
        term = multiplier(f"{name}_multiplier", value=value, entry=entry)
    else:
        term = difference_squarer(
            f"{name}_squarer", value=value, entry=entry, shift=plan.entry_shift
        )
    if plan.in_width == 1:
        return {"term": term}
    return {"term": term, "beat": adder_tree(f"{name}_adder", term.result.span, plan.in_width)}


def summing_stage(name: str, plan: Sums, source: Stream, *, gives: str, about: str) -> Stage:
    """The hardware for `plan`, fed by `source`. `gives` says in a word what each sum is."""
    tables = {"entries": _entries(name, plan)}
    order_cycles = 0
    if order := _order(name, plan):
        tables["order"] = order
        order_cycles = 1
    units = _units(name, plan, source.span)
    lane_cycles = sum(len(unit.cycles) for unit in units.values())
    total = output = Span(*plan.bounds)
    values: dict[str, object] = {"plan": plan, "total": total}
    lag = 0
    if plan.square_shift is not None:
        square = units["square"] = squarer(f"{name}_squarer", source.span)
        lag = len(square.cycles) - lane_cycles  # a squarer is deeper than a product of bytes
        squares = square.result.span * Span(plan.inputs, plan.inputs)
        deduction = squares >> plan.square_shift
        output = total - deduction
        values |= {"squares": squares, "deduction": deduction}
    depth = order_cycles + FETCH_CYCLES + lag + lane_cycles
    return Stage(
        name=name,
        about=about,
        template="stages/sums.v.jinja",
        source=source,
        output=Stream(gives, output, plan.out_width),
        cycles=depth + plan.wait,
        units=units,
        tables=tables,
        values=values | {"lag": lag, "depth": depth},
    )
