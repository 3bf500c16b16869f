"""The stages from the vectors' exponents to scores: each class's largest, and a difference."""

from __future__ import annotations

import numpy as np

from slimsvm.runtime.arrays import Ints
from slimsvm.targets.verilog.arithmetic import comparator_tree
from slimsvm.targets.verilog.stage import Stage, Stream
from slimsvm.targets.verilog.tables import Column, Table


def strongest_stage(owners: Ints, source: Stream) -> Stage:
    """One value for each class. `owners` is [beat] the class of its vectors, in rising order."""
    units = {}
    cycles = 1
    if source.width > 1:
        units["beat"] = comparator_tree("strongest_comparator", source.span, source.width)
        cycles += len(units["beat"].cycles)
    closed = Column("closed", np.diff(owners, append=owners[-1] + 1))
    about = "For each beat, whether it is the last of its class."
    return Stage(
        name="strongest",
        about="Each class's peak, which is the largest exponent among its own vectors.",
        template="stages/strongest.v.jinja",
        source=source,
        output=Stream("peak", source.span),
        cycles=cycles,
        units=units,
        tables={"ends": Table("strongest_table", about, [closed])},
    )


def contrast_stage(source: Stream) -> Stage:
    """From the values of two classes to their one score."""
    return Stage(
        name="contrast",
        about=f"The second class's {source.name} less the first's.",
        template="stages/contrast.v.jinja",
        source=source,
        output=Stream("difference", (source.span - source.span) | source.span),
        cycles=1,
    )
