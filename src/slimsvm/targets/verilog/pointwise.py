"""The stages that are a function of each value: a projection's rounding, and the Gaussian."""

from __future__ import annotations

import numpy as np

from slimsvm.model.integer_kernels.exp_table import ExpTable
from slimsvm.model.projection import MatrixProjection
from slimsvm.targets.verilog.arithmetic import multiplier
from slimsvm.targets.verilog.span import Span
from slimsvm.targets.verilog.stage import Stage, Stream
from slimsvm.targets.verilog.tables import Column, Table

_BLEND_CYCLES = 2
"""One before the multiplier, while block RAM settles, and one after it to subtract."""


def rounding_stage(projection: MatrixProjection, source: Stream) -> Stage:
    """From the matrix's sums to the projected coordinates."""
    shift = projection.shift
    limit = projection.output.largest
    half = 1 << shift >> 1
    raised = source.span + Span(half, half)
    return Stage(
        name="rounding",
        about=f"Each sum over 2^{shift}, rounded, and clipped to {-limit} .. {limit}.",
        template="stages/rounding.v.jinja",
        source=source,
        output=Stream("coordinate", Span(-limit - 1, limit)),
        cycles=2,
        values={
            "argument": source.span,
            "shift": shift,
            "half": half,
            "limit": limit,
            "raised": raised,
            "rounded": raised >> shift,
        },
    )


def gaussian_stage(table: ExpTable, source: Stream) -> Stage:
    """From squared distances to the kernel's values."""
    about = "One octave of the Gaussian"
    columns = [Column("level", table.entries[: 2**table.index_bits])]
    units = {}
    lookup_cycles = 1
    if table.interpolates:
        about += ", and the drop from each level to the next"
        drop = Column("drop", -np.diff(table.entries))
        columns.append(drop)
        share = Span.below(2**table.blend_bits)
        units["blend"] = multiplier("gaussian_multiplier", drop=drop.span, share=share)
        lookup_cycles += _BLEND_CYCLES + len(units["blend"].cycles)
    return Stage(
        name="gaussian",
        about=f"The kernel's value, {table.largest} * 2^-(distance / 2^{table.octave_bits}).",
        template="stages/gaussian.v.jinja",
        source=source,
        output=Stream("kernel", Span(0, table.largest), source.width),
        cycles=lookup_cycles + 1,
        units=units,
        tables={"octave": Table("gaussian_table", f"{about}.", columns)},
        values={
            "argument": source.span | Span(0, 2**table.octave_bits),
            "gaussian": table,
            "lookup_cycles": lookup_cycles,
            "octaves": Span(0, table.zero_octave),
        },
    )
