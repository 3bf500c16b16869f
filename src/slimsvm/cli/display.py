"""What the command line prints."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

if TYPE_CHECKING:
    from slimsvm.data.dataset import Dataset
    from slimsvm.runtime import parallel
    from slimsvm.runtime.arrays import Ints

Line = tuple[str, str]
"""A heading and its text."""


def printable(text: str) -> str:
    """Control characters in a user's text must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def show(lines: Sequence[Line], stream: TextIO) -> None:
    for heading, text in lines:
        print(printable(f"{heading:<11}{text}" if heading else text), file=stream)
    stream.flush()


def show_labels(labels: Sequence[object], batches: Sequence[Ints], as_json: bool) -> None:
    """A label that holds a line break has it escaped, so that lines stay rows."""
    spell = json.dumps if as_json else lambda text: text.replace("\n", r"\n").replace("\r", r"\r")
    texts, between = [spell(str(label)) for label in labels], ", " if as_json else "\n"
    for number, classes in enumerate(batches):
        start = between if number else '{"labels": [' * as_json
        sys.stdout.write(start + between.join(map(texts.__getitem__, classes.tolist())))
    print("]}" * as_json)


@contextmanager
def progress_bars() -> Iterator[parallel.Progress]:
    """Bars on a terminal; in a log, one line for each stage."""
    console, tasks = Console(stderr=True), dict[str, TaskID]()
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                if not console.is_terminal:
                    console.print(f"{stage}...", highlight=False)
            bars.update(tasks[stage], completed=done, total=total)

        yield update


def _some(names: Sequence[object], most: int = 8) -> str:
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(map(str, shown))


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def columns_lines(data: Dataset) -> list[Line]:
    schema = data.schema
    lines = [
        ("Rows", f"{len(data):,}"),
        ("Label", f"{schema.label_column}: {_some(schema.labels)}"),
        ("Features", f"{len(schema.features)}: {_some(schema.features)}"),
    ]
    if data.group_column:
        lines.append(("Groups", f"{data.group_column}: {_some(data.group_names)}"))
    return lines


def measurement_lines(figures: Mapping[str, Any]) -> list[Line]:
    return [
        (
            figures["target"],
            f"{figures['flash_bytes']:,} bytes of flash, {figures['stack_bytes']:,} of stack, "
            f"{figures['instructions']:,} instructions at worst",
        ),
        ("Compiler", f"{figures['compiler']} {figures['flags']}"),
        ("Simulated", f"the same answers as Python on {figures['rows_checked']} rows"),
    ]


def _core_line(figures: Mapping[str, Any]) -> Line:
    return (
        "Core",
        "lanes: {lanes}; {cycles:,} cycles for a row, and one every {interval:,}".format_map(
            figures
        ),
    )


def synthesis_lines(figures: Mapping[str, Any]) -> list[Line]:
    area = "{luts:,} LUTs, {flip_flops:,} flip-flops, {ram_blocks} RAM and {dsp_blocks} DSP blocks"
    area = ("{table_bits:,} bits of tables" if figures["luts"] is None else area).format_map(
        figures
    )
    if not figures["fits"]:
        return [(figures["target"], f"does not fit: {area}"), _core_line(figures)]
    speed = (
        "{mhz} MHz: {microseconds:.3g} us for a row, and {predictions_per_second:,} rows a second"
    )
    return [
        (figures["target"], area),
        _core_line(figures),
        ("Speed", speed.format_map(figures)),
        ("Tools", figures["tools"]),
    ]


def _accuracy(value: float, interval: Sequence[float]) -> str:
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"


def _recalls(summary: Mapping[str, Any], most: int = 5) -> str:
    """From the lowest, and what a model that has learnt nothing would score."""
    tested = zip(summary["recall"], summary["classes"], strict=True)
    ranked = sorted((recall, label) for recall, label in tested if recall is not None)
    shown = ", ".join(f"{label} {recall:.1%}" for recall, label in ranked[:most])
    if len(ranked) > most:
        shown += f", and {len(ranked) - most} no lower"
    commonest, accuracy = summary["commonest_class"], summary["commonest_class_accuracy"]
    return f"{shown}; always answering {commonest} would score {accuracy:.1%}"


def design_lines(summary: Mapping[str, Any], folder: Path) -> list[Line]:
    s, dropped = summary, summary["dropped_features"]
    rows, vectors = f"{s['test_rows']:,}", f"{s['reference_vectors']:,} vectors"
    if s["test_accuracy"] is None:
        agreement = _accuracy(s["agreement"], s["agreement_interval"])
        lines = [
            ("Agreement", f"{agreement} with the given model, on {rows} rows"),
            ("Reference", f"{vectors}. It may have seen these rows: for an accuracy, give --test"),
        ]
    else:
        seen = s["seen_test_rows"]
        which = f"rows, of which {seen:,} are not new to the model" if seen else "held-out rows"
        reference = _accuracy(s["reference_accuracy"], s["reference_interval"])
        lines = [
            (
                "Accuracy",
                f"{_accuracy(s['test_accuracy'], s['test_interval'])} on {rows} {which}",
            ),
            ("Recall", _recalls(s)),
            ("Reference", f"{reference} for an SVM of {vectors}"),
        ]
    lines.append(("Split", s["split_description"]))
    if s["class_weight"] and s["test_accuracy"] is not None:
        both = f"{s['test_balanced_accuracy']:.1%}, and {s['reference_balanced_accuracy']:.1%}"
        lines.append(("Balanced", f"{both} for the reference"))
    if s["noisy_accuracy"] is not None:
        both = f"{s['noisy_accuracy']:.1%}, and {s['reference_noisy_accuracy']:.1%}"
        lines.append(("With noise", f"{both} for the reference"))
    vectors, used = _counted(s["vectors"], "vector"), _counted(len(s["used_features"]), "feature")
    shape = f"{vectors} of {s['vector_bits']} bits on {used}"
    lines.append(("Model", f"{shape}, {s['table_bytes']:,} bytes of tables"))
    if dropped:
        lines.append(("Dropped", f"{_counted(len(dropped), 'feature')}: {_some(dropped, 12)}"))
    if s["flash_bytes"]:
        lines += measurement_lines(s)[:2]
    if checked := s["c_rows_checked"]:
        lines.append(
            ("Checked", f"the compiled C gives Python's scores on all {checked:,} rows tried")
        )
    lines += [("Note", note) for note in s["notes"]]
    return [*lines, ("Wrote", f"{folder}: {', '.join(s['files'])}")]


def export_lines(summary: Mapping[str, Any]) -> list[Line]:
    lines = [_core_line(summary)] if "lanes" in summary else []
    if ranges := summary.get("input_range"):
        lines.append(
            ("Range", f"from {summary['range_from']}, with headroom. Readings saturate outside:")
        )
        shown = [f"{name}: {low:.4g} to {high:.4g}" for name, (low, high) in ranges.items()]
        lines += [(" ", text) for text in shown[:12]]
        lines += [(" ", f"and {len(shown) - 12} more, which --json lists")] * (len(shown) > 12)
    if (differing := summary.get("differing_rows")) is not None:
        lines.append(
            ("Checked", f"{differing:,} of {summary['rows']:,} rows get another label in integers")
        )
    return lines + [("Wrote", path) for path in summary["files"]]


def certificate_lines(summary: Mapping[str, Any]) -> list[Line]:
    rows, bits = summary["rows"], summary["proven_bits"]
    every = f"{bits} bits keep all {rows:,} labels" if bits else "some rows are too near a tie"
    lines = [
        ("Proven", f"{every}; the median row needs {summary['median_bits']} bits"),
        ("Narrowest", f"{summary['narrowest_format'] or 'no named format'} is proven for all rows"),
    ]
    for name, bound in summary["range_bounds"].items():
        error = "unbounded" if bound is None else f"at most {bound:.3g}"
        proven = summary["proven_rows"][name]
        lines.append((name, f"{proven:,} rows proven; score error {error} over the whole range"))
    if (proven := summary["integer_proven_rows"]) is not None:
        lines.append(("Integer", f"provably the real-valued model's label on {proven:,} rows"))
    return lines
