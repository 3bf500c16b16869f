"""Results as the few headed lines that a terminal or a notebook shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from slimsvm.errors import option
from slimsvm.report.words import Line, counted, some

if TYPE_CHECKING:
    from slimsvm.data.dataset import Dataset
    from slimsvm.data.recordings import Recordings
    from slimsvm.report.certificate import Proof
    from slimsvm.report.summary import Summary
    from slimsvm.targets.c.measure import Measurement
    from slimsvm.targets.verilog.measure import Synthesis


HEADING_WIDTH = 11


def as_text(lines: Sequence[Line]) -> str:
    """With the headings in a column of their own."""
    return "\n".join(f"{head:<{HEADING_WIDTH}}{text}" if head else text for head, text in lines)


def _label_line(data: Dataset | Recordings, column: str) -> Line:
    from slimsvm.data.one_class import present_labels

    return "Label", f"{column}: {some(present_labels(data))}" if column else "none: all are normal"


def columns_lines(data: Dataset) -> list[Line]:
    """What was read."""
    schema = data.schema
    lines = [
        ("Rows", f"{len(data):,}"),
        _label_line(data, schema.label_column),
        ("Features", f"{len(schema.features)}: {some(schema.features)}"),
    ]
    if data.group_column:
        lines.append(("Groups", f"{data.group_column}: {some(data.group_names)}"))
    return lines


def recordings_lines(data: Recordings) -> list[Line]:
    """What was read."""
    rate = f"at {data.rate:.5g} Hz" if data.rate else f"at a rate that {option('rate')} could name"
    lines = [
        ("Recordings", f"{len(data):,}, of {len(data.samples):,} samples in all {rate}"),
        _label_line(data, data.label_column),
        ("Channels", f"{len(data.channels)}: {some(data.channels)}"),
    ]
    if data.group_column:
        lines.append(("Groups", f"{data.group_column}: {some(data.group_names)}"))
    return lines


def model_line(
    *, vectors: int, vector_bits: int, guard_vectors: int | None, features: int, table_bytes: int
) -> Line:
    """A model's shape, and the size of its tables."""
    shape = f"{counted(vectors, 'vector')} of {vector_bits} bits"
    if guard_vectors:
        shape += f" and {guard_vectors} for the unknown"
    return "Model", f"{shape} on {counted(features, 'feature')}, {table_bytes:,} bytes of tables"


def cost_line(figures: Summary | Measurement) -> Line:
    """What the C takes on its target."""
    if figures.instructions_per_sample is None:
        cost = f"{figures.stack_bytes:,} of stack, {figures.instructions:,} instructions at worst"
    else:
        cost = (
            f"{figures.ram_bytes:,} of RAM, {figures.instructions_per_sample:,.0f} instructions a "
            f"sample, {figures.instructions:,} at worst"
        )
    cost = f"{figures.flash_bytes:,} bytes of flash, {cost}"
    if figures.decide_flash_bytes:
        cost += f"; {figures.decide_flash_bytes:,} bytes for the whole result"
    return figures.target, cost


def compiler_line(figures: Summary | Measurement) -> Line:
    """What built the C that was measured."""
    return "Compiler", f"{figures.compiler} {figures.flags}"


def measurement_lines(figures: Measurement | Synthesis) -> list[Line]:
    """What the C costs on a microcontroller, or the core on the FPGA."""
    from slimsvm.targets.verilog.measure import Synthesis

    if isinstance(figures, Synthesis):
        return _synthesis_lines(figures)
    unit = "rows" if figures.instructions_per_sample is None else "decisions"
    checked = f"the same answers as Python on {figures.rows_checked} {unit}"
    return [cost_line(figures), ("Simulated", checked), compiler_line(figures)]


def core_line(lanes: int, cycles: int, interval: int) -> Line:
    """An FPGA core's timing."""
    return "Core", f"lanes: {lanes}; {cycles:,} cycles for a row, and one every {interval:,}"


def _synthesis_lines(figures: Synthesis) -> list[Line]:
    core = core_line(figures.lanes, figures.cycles, figures.interval)
    if figures.luts is None:
        area = f"{figures.table_bits:,} bits of tables"
    else:
        area = (
            f"{figures.luts:,} LUTs, {figures.flip_flops:,} flip-flops, "
            f"{figures.ram_blocks} RAM and {figures.dsp_blocks} DSP blocks"
        )
    if not figures.fits:
        return [(figures.target, f"does not fit: {area}"), core]
    speed = (
        f"{figures.mhz} MHz: {figures.microseconds:.3g} us for a row, "
        f"and {figures.predictions_per_second:,} rows a second"
    )
    return [(figures.target, area), core, ("Speed", speed), ("Tools", figures.tools)]


def proof_lines(proof: Proof) -> list[Line]:
    """How many bits provably keep the labels."""
    if proof.proven_bits:
        every = f"{proof.proven_bits} bits keep all {proof.rows:,} labels"
    else:
        every = "some rows are too near a tie"
    lines = [
        ("Proven", f"{every}; the median row needs {proof.median_bits} bits"),
        ("Narrowest", f"{proof.narrowest_format or 'no named format'} is proven for all rows"),
    ]
    for name, bound in proof.range_bounds.items():
        error = "unbounded" if bound is None else f"at most {bound:.3g}"
        proven = proof.proven_rows[name]
        lines.append((name, f"{proven:,} rows proven; score error {error} over the whole range"))
    if proof.integer_proven_rows is not None:
        text = f"provably the real-valued model's label on {proof.integer_proven_rows:,} rows"
        lines.append(("Integer", text))
    return lines
