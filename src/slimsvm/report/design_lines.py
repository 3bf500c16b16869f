"""A design as printed lines: first what decides, and then what the model is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slimsvm.errors import option
from slimsvm.report.answer_lines import anomaly_lines, answer_lines, confidence_lines
from slimsvm.report.lines import compiler_line, cost_line, model_line
from slimsvm.report.scores import confusion_lines, group_lines, lowest_first
from slimsvm.report.words import Line, counted, some, under, with_interval

if TYPE_CHECKING:
    from slimsvm.report.summary import Summary

MOST_FEATURES = 8
MOST_DROPPED = 12
MUCH_SMALLER = 1.5
"""A factor, between the exported model and the smallest of the folds' models."""


def design_lines(summary: Summary) -> list[Line]:
    """How good the model is, what it costs, and what it is."""
    lines = anomaly_lines(summary) if summary.anomaly else _accuracy_lines(summary)
    if summary.flash_bytes:
        lines.append(cost_line(summary))
    if not summary.anomaly:
        lines += _reference_lines(summary)
    if summary.folds:
        column = summary.group_column
        lines += group_lines(summary.by_group, column, summary.unit, one_class=summary.anomaly)
    lines.append(("Split", summary.split_description))
    if summary.folds:
        lines.append(("Folds", folds_sentence(summary)))
    lines += _model_lines(summary) + confidence_lines(summary) + _checked_lines(summary)
    if summary.flash_bytes:
        lines.append(compiler_line(summary))
    return lines + [("Note", note) for note in (*summary.notes, *folds_advice(summary))]


def folds_sentence(summary: Summary) -> str:
    """Whose figures those of a design with test folds are."""
    flash = [fold.flash_bytes for fold in summary.folds if fold.flash_bytes]
    sizes = flash or [fold.table_bytes for fold in summary.folds]
    span = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
    data = "normal data" if summary.anomaly else "data"
    text = (
        f"each was tested on a model designed without it, with {span} bytes of "
        f"{'flash' if flash else 'tables'}. The exported model is made from all the {data}"
    )
    if MUCH_SMALLER * (summary.flash_bytes or summary.table_bytes) < min(sizes):
        text += ". It is much smaller than those, so it may do worse: a budget makes them alike"
    return text


def folds_advice(summary: Summary) -> list[str]:
    """The sentence that suggests test folds, if they would help."""
    if summary.suggested_test_folds is None:
        return []
    folds = option("test_folds", summary.suggested_test_folds)
    return [f"The interval is wide. To narrow it, test on all of the data with {folds}."]


def _accuracy_lines(summary: Summary) -> list[Line]:
    rows = f"{summary.test_rows:,}"
    matrix = summary.classes, summary.confusion, summary.unknown_rows
    if summary.test_accuracy is None:
        agreement = with_interval(summary.agreement, summary.agreement_interval)
        return [
            ("Agreement", f"{agreement} with the given model, on {rows} rows"),
            *answer_lines(summary),
            *confusion_lines(*matrix, truth="given"),
        ]
    which = f"held-out {summary.unit}"
    if seen := summary.seen_test_rows:
        which = f"{summary.unit}, of which {seen:,} are not new to the model"
    accuracy = with_interval(summary.test_accuracy, summary.test_interval)
    recalls = lowest_first(zip(summary.classes, summary.recall, strict=True))
    commonest, guessed = summary.commonest_class, summary.commonest_class_accuracy
    return [
        ("Accuracy", f"{accuracy} on {rows} {which}{summary.in_folds}"),
        ("Recall", f"{recalls}; always answering {commonest} would score {guessed:.1%}"),
        *answer_lines(summary),
        *confusion_lines(*matrix),
    ]


def _reference_lines(summary: Summary) -> list[Line]:
    vectors = f"{summary.reference_vectors:,} vectors"
    if summary.reference_accuracy is None:
        advice = f"It may have seen these rows: for an accuracy, give {option('test')}"
        lines = [("Reference", f"{vectors}. {advice}")]
    else:
        if pool := summary.pool_features:
            vectors += f" on all {pool:,} features" if pool > 1 else " on 1 feature"
        reference = with_interval(summary.reference_accuracy, summary.reference_interval)
        lines = [("Reference", f"{reference} for an SVM of {vectors}")]
        if summary.class_weight == "balanced":
            ours, theirs = summary.test_balanced_accuracy, summary.reference_balanced_accuracy
            lines.append(("Balanced", f"{ours:.1%}, and {theirs:.1%} for the reference"))
    if summary.noisy_accuracy is not None:
        ours, theirs = summary.noisy_accuracy, summary.reference_noisy_accuracy
        lines.append(("With noise", f"{ours:.1%}, and {theirs:.1%} for the reference"))
    return lines


def _model_lines(summary: Summary) -> list[Line]:
    shape = model_line(
        vectors=summary.vectors,
        vector_bits=summary.vector_bits,
        guard_vectors=summary.guard_vectors,
        features=len(summary.used_features),
        table_bytes=summary.table_bytes,
    )
    return [*_window_lines(summary), shape, *_dropped_lines(summary.dropped_features, "feature")]


def _dropped_lines(names: list[str] | None, thing: str) -> list[Line]:
    if not names:
        return []
    return [("Dropped", f"{counted(len(names), thing)}: {some(names, MOST_DROPPED)}")]


def _span(samples: int, rate: float | None) -> str:
    text = counted(samples, "sample")
    return f"{text} ({samples / rate:.3g} s)" if rate else text


def _window_lines(summary: Summary) -> list[Line]:
    if summary.window is None or summary.hop is None:
        return []
    text = _span(summary.window, summary.rate)
    if summary.hop != summary.window:
        text += f", with a decision every {_span(summary.hop, summary.rate)}"
    features = summary.used_features[:MOST_FEATURES]
    if (more := len(summary.used_features) - MOST_FEATURES) > 0:
        features.append(f"and {more} more, which the report lists")
    dropped = _dropped_lines(summary.dropped_channels, "channel")
    return [("Window", text), *under("Features", features), *dropped]


def _checked_lines(summary: Summary) -> list[Line]:
    checked = summary.c_rows_checked
    if not checked:
        return []
    what = f"scores on all {checked:,} rows"
    if summary.window:
        what = f"answers in all {checked:,} decisions"
    return [("Checked", f"the compiled C gives Python's {what} tried")]
