"""Results as the few headed lines that a terminal or a notebook shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from slimsvm.errors import option
from slimsvm.report.answer_lines import anomaly_lines, answer_lines
from slimsvm.report.words import Line, with_interval

if TYPE_CHECKING:
    from slimsvm.data.dataset import Dataset
    from slimsvm.data.recordings import Recordings
    from slimsvm.report.certificate import Proof
    from slimsvm.report.summary import Summary
    from slimsvm.targets.c.measure import Measurement
    from slimsvm.targets.verilog.measure import Synthesis


HEADING_WIDTH = 11
MOST_RECALLS = 5
MOST_FEATURES = 8


def as_text(lines: Sequence[Line]) -> str:
    """With the headings in a column of their own."""
    return "\n".join(f"{head:<{HEADING_WIDTH}}{text}" if head else text for head, text in lines)


def _some(names: Sequence[object], most: int = 8) -> str:
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(map(str, shown))


def _counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def _label_line(data: Dataset | Recordings, column: str) -> Line:
    from slimsvm.data.one_class import present_labels

    return "Label", f"{column}: {_some(present_labels(data))}" if column else "none: all are normal"


def columns_lines(data: Dataset) -> list[Line]:
    """What was read."""
    schema = data.schema
    lines = [
        ("Rows", f"{len(data):,}"),
        _label_line(data, schema.label_column),
        ("Features", f"{len(schema.features)}: {_some(schema.features)}"),
    ]
    if data.group_column:
        lines.append(("Groups", f"{data.group_column}: {_some(data.group_names)}"))
    return lines


def _span(samples: int, rate: float | None) -> str:
    counted = _counted(samples, "sample")
    return f"{counted} ({samples / rate:.3g} s)" if rate else counted


def recordings_lines(data: Recordings) -> list[Line]:
    """What was read."""
    rate = f"at {data.rate:.5g} Hz" if data.rate else f"at a rate that {option('rate')} could name"
    lines = [
        ("Recordings", f"{len(data):,}, of {len(data.samples):,} samples in all {rate}"),
        _label_line(data, data.label_column),
        ("Channels", f"{len(data.channels)}: {_some(data.channels)}"),
    ]
    if data.group_column:
        lines.append(("Groups", f"{data.group_column}: {_some(data.group_names)}"))
    return lines


def _window_lines(summary: Summary) -> list[Line]:
    if summary.window is None or summary.hop is None:
        return []
    text = _span(summary.window, summary.rate)
    if summary.hop != summary.window:
        text += f", with a decision every {_span(summary.hop, summary.rate)}"
    first, *others = summary.used_features[:MOST_FEATURES]
    lines = [("Window", text), ("Features", first), *((" ", words) for words in others)]
    if (more := len(summary.used_features) - MOST_FEATURES) > 0:
        lines.append((" ", f"and {more} more, which the report lists"))
    if dropped := summary.dropped_channels:
        lines.append(("Dropped", f"{_counted(len(dropped), 'channel')}: {_some(dropped, 12)}"))
    return lines


def design_lines(summary: Summary) -> list[Line]:
    """How good the model is, what it is, and what it costs."""
    if summary.anomaly:
        lines = anomaly_lines(summary)
    else:
        lines = _accuracy_lines(summary) + answer_lines(summary)
    lines.append(("Split", summary.split_description))
    lines += _window_lines(summary)
    vectors = _counted(summary.vectors, "vector")
    used = _counted(len(summary.used_features), "feature")
    shape = f"{vectors} of {summary.vector_bits} bits"
    if summary.guard_vectors:
        shape += f" and {summary.guard_vectors} for the unknown"
    lines.append(("Model", f"{shape} on {used}, {summary.table_bytes:,} bytes of tables"))
    if dropped := summary.dropped_features:
        lines.append(("Dropped", f"{_counted(len(dropped), 'feature')}: {_some(dropped, 12)}"))
    if summary.flash_bytes:
        lines += _cost_lines(summary)
    if checked := summary.c_rows_checked:
        what = (
            f"answers in all {checked:,} decisions"
            if summary.window
            else f"scores on all {checked:,} rows"
        )
        text = f"the compiled C gives Python's {what} tried"
        lines.append(("Checked", text))
    return lines + [("Note", note) for note in summary.notes]


def _accuracy_lines(summary: Summary) -> list[Line]:
    rows = f"{summary.test_rows:,}"
    vectors = f"{summary.reference_vectors:,} vectors"
    if summary.test_accuracy is None or summary.reference_accuracy is None:
        agreement = with_interval(summary.agreement, summary.agreement_interval)
        advice = f"It may have seen these rows: for an accuracy, give {option('test')}"
        lines = [
            ("Agreement", f"{agreement} with the given model, on {rows} rows"),
            ("Reference", f"{vectors}. {advice}"),
        ]
    else:
        seen = summary.seen_test_rows
        unit = "windows" if summary.window else "rows"
        which = (
            f"{unit}, of which {seen:,} are not new to the model" if seen else f"held-out {unit}"
        )
        if summary.pool_features:
            vectors += (
                f" on all {summary.pool_features:,} features"
                if summary.pool_features > 1
                else " on 1 feature"
            )
        accuracy = with_interval(summary.test_accuracy, summary.test_interval)
        reference = with_interval(summary.reference_accuracy, summary.reference_interval)
        lines = [
            ("Accuracy", f"{accuracy} on {rows} {which}"),
            ("Recall", _recalls(summary)),
            ("Reference", f"{reference} for an SVM of {vectors}"),
        ]
        if summary.class_weight == "balanced":
            ours, theirs = summary.test_balanced_accuracy, summary.reference_balanced_accuracy
            lines.append(("Balanced", f"{ours:.1%}, and {theirs:.1%} for the reference"))
    if summary.noisy_accuracy is not None:
        ours, theirs = summary.noisy_accuracy, summary.reference_noisy_accuracy
        lines.append(("With noise", f"{ours:.1%}, and {theirs:.1%} for the reference"))
    return lines


def _recalls(summary: Summary) -> str:
    """From the lowest, and what a model that has learnt nothing would score."""
    tested = zip(summary.recall, summary.classes, strict=True)
    ranked = sorted((recall, label) for recall, label in tested if recall is not None)
    shown = ", ".join(f"{label} {recall:.1%}" for recall, label in ranked[:MOST_RECALLS])
    if len(ranked) > MOST_RECALLS:
        shown += f", and {len(ranked) - MOST_RECALLS} no lower"
    accuracy = summary.commonest_class_accuracy
    return f"{shown}; always answering {summary.commonest_class} would score {accuracy:.1%}"


def _cost_lines(figures: Summary | Measurement) -> list[Line]:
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
    return [(figures.target, cost), ("Compiler", f"{figures.compiler} {figures.flags}")]


def measurement_lines(figures: Measurement | Synthesis) -> list[Line]:
    """What the C costs on a microcontroller, or the core on the FPGA."""
    from slimsvm.targets.verilog.measure import Synthesis

    if isinstance(figures, Synthesis):
        return _synthesis_lines(figures)
    unit = "rows" if figures.instructions_per_sample is None else "decisions"
    checked = f"the same answers as Python on {figures.rows_checked} {unit}"
    return [*_cost_lines(figures), ("Simulated", checked)]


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
