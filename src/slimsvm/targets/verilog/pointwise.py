"""The stages that are a function of each value: rounding, the Gaussian, and its exponent."""

from __future__ import annotations

import numpy as np

from slimsvm.model.integer_kernels.exp_table import ExpTable
from slimsvm.model.projection import MatrixProjection
from slimsvm.targets.verilog.arithmetic import multiplier
from slimsvm.targets.verilog.plan import Exponents
from slimsvm.targets.verilog.span import Span
from slimsvm.targets.verilog.stage import Stage, Stream
from slimsvm.targets.verilog.tables import FETCH_CYCLES, Column, Table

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


def exponent_stage(plan: Exponents, source: Stream) -> Stage:
    """From the point's closeness to each vector, to the logarithm of that vector's Gaussian."""
    kernel = plan.kernel
    offsets = Column("offsets", kernel.offsets[plan.beats])
    columns = [offsets]
    units = {}
    scaled = source.span
    formula = "closeness"
    cycles = FETCH_CYCLES + 1
    if kernel.sharpness.max() > 1:
        sharpnesses = Column("sharpnesses", kernel.sharpness[plan.beats])
        columns.append(sharpnesses)
        factors = {"closeness": source.span, "sharpness": sharpnesses.span}
        units["scale"] = multiplier("exponents_multiplier", **factors)
        scaled = units["scale"].result.span
        formula += " * sharpness"
        cycles += len(units["scale"].cycles)
    formula += f" + offset * 2^{kernel.offset_shift}"
    about = "The settings of the vectors, a word for each beat."
    return Stage(
        name="exponents",
        about=f"The logarithm of each vector's Gaussian: {formula}.",
        template="stages/exponents.v.jinja",
        source=source,
        output=Stream("exponent", scaled + (offsets.span << kernel.offset_shift), source.width),
        cycles=cycles,
        units=units,
        tables={"settings": Table("exponents_table", about, columns)},
        values={"argument": source.span, "scaled": scaled, "shift": kernel.offset_shift},
    )
